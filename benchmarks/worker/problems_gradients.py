"""The problems of package gradients. Each has its definition in NumPy, which finite differences can use."""

from collections.abc import Callable
from typing import Any

import numpy as np
from problem import DIVISION, FUNCTION, ROOT, Array, Differentiable, wide
from problems_shapes import runge_kutta

GRAVITY = 9.80665
KNOTS = np.array([380.0, 440, 520, 640, 820])
SUBSTRATE = np.array([5.2 + 0.5j, 4.6 + 0.2j, 4.2 + 0.06j, 3.9 + 0.02j, 3.7 + 0.005j])
FEATURES, COEFFICIENTS, CELLS = 5, 64, 14


def define(
    function: Callable[..., list[Array]],
    operands: list[Array],
    active: int,
    sizes: tuple[int, ...],
    operations: float,
    **attrs: Any,
) -> Differentiable:
    """Returns the problem whose results, of the last operand's type, are the function's."""
    dtype = operands[-1].dtype
    wants = [np.asarray(result, dtype) for result in function(*map(wide, operands), **attrs)]
    tolerance = 1e-5 if dtype == np.float32 else 1e-10
    return Differentiable(operands, wants, tolerance, sizes, operations, attrs, function=function, active=active)


def softdtw() -> Differentiable:
    """Soft dynamic time warping of 16 pairs of series."""

    def function(a: Array, b: Array, gamma: float) -> list[Array]:
        costs = ((a[:, :, None] - b[:, None]) ** 2).sum(3)
        total = np.full((batch, n + 1, m + 1), np.inf)
        total[:, 0, 0] = 0
        for diagonal in range(n + m - 1):
            i = np.arange(max(0, diagonal - m + 1), min(n, diagonal + 1))
            j = diagonal - i
            before = np.array([total[:, i, j], total[:, i, j + 1], total[:, i + 1, j]])
            total[:, i + 1, j + 1] = costs[:, i, j] - gamma * np.logaddexp.reduce(-before / gamma)
        return [total[:, n, m]]

    rng, batch, n, m = np.random.default_rng(1), 16, 96, 80
    operands = [rng.normal(size=(batch, length, FEATURES)) for length in (n, m)]
    operations = batch * n * m * (3 * FEATURES + 10 + 3 * DIVISION + 4 * FUNCTION)
    return define(function, operands, 2, (batch, n, m, FEATURES), operations, gamma=0.5)


def lennardjones() -> Differentiable:
    """Four shaken lattices of 512 atoms."""

    def function(places: Array, epsilon: Array, sigma: Array, box: float, cutoff: float) -> list[Array]:
        gaps = (places[:, i] - places[:, j] + box / 2) % box - box / 2
        ratio = (sigma / np.minimum(np.linalg.norm(gaps, axis=2), cutoff)) ** 6
        return [4 * epsilon * (ratio**2 - ratio - (sigma / cutoff) ** 12 + (sigma / cutoff) ** 6).sum(1)]

    places = 1.1 * np.indices((8, 8, 8)).reshape(3, -1).T + np.random.default_rng(1).uniform(0, 0.16, (4, 512, 3))
    i, j = np.tril_indices(512, -1)
    operations = 4 * len(i) * (18 + 3 * DIVISION + 0.1 * (8 + DIVISION))  # A tenth of the pairs are near.
    operands = [places, np.array(1.2), np.array(0.95)]
    return define(function, operands, 3, places.shape[:2], operations, box=8.8, cutoff=2.5)


def pendulum() -> Differentiable:
    """128 double pendulums with the same rods."""

    def function(start: Array, masses: Array, rods: Array, dt: float, steps: int) -> list[Array]:
        (m1, m2), (l1, l2) = masses.T, rods

        def slope(y: Array) -> Array:
            a, b, da, db = y
            sin, cos = np.sin(a - b), np.cos(a - b)
            inertia = m1 + m2 * sin**2
            pull = (m1 + m2) * (l1 * da**2 + GRAVITY * np.cos(a)) + m2 * l2 * db**2 * cos
            upper = m1 * GRAVITY * np.sin(a) + m2 * sin * (GRAVITY * np.cos(b) + l2 * db**2 + l1 * da**2 * cos)
            return np.array([da, db, -upper / (l1 * inertia), sin * pull / (l2 * inertia)])

        return [np.ascontiguousarray(runge_kutta(slope, start.T, dt, steps).T)]

    rng, batch, steps = np.random.default_rng(1), 128, 200
    operands = [rng.uniform(-0.8, 0.8, (batch, 4)), rng.uniform(0.5, 2, (batch, 2)), np.array([1.1, 0.7])]
    operations = batch * steps * (48 + 4 * (20 + 2 * DIVISION + 4 * FUNCTION))
    return define(function, operands, 3, (batch,), operations, dt=0.005, steps=steps)


def gridsample() -> Differentiable:
    """Points in and just outside one image, away from the lines where the slope jumps."""

    def function(image: Array, at: Array) -> list[Array]:
        padded, (i, j), (v, u) = np.pad(image, 1), np.floor(at.T).astype(int) + 1, at.T % 1
        return [wide(sum(padded[i + a, j + b] * abs(1 - a - v) * abs(1 - b - u) for a in (0, 1) for b in (0, 1)))]

    rng, n = np.random.default_rng(1), 262144
    at = (rng.integers(-1, 512, (n, 2)) + rng.uniform(0.02, 0.98, (n, 2))).astype(np.float32)
    return define(function, [rng.random((512, 512), np.float32), at], 2, (n, 512, 512), 40 * n)


def layers() -> Differentiable:
    """One stack of films at 1,024 wavelengths and angles, by Airy's sum of reflections."""

    def function(indices: Array, depths: Array, wavelength: Array, angle: Array) -> list[Array]:
        media = np.array(np.broadcast_arrays(1, *indices, np.interp(wavelength, KNOTS, SUBSTRATE)))
        normal = np.sqrt(media**2 - np.sin(angle) ** 2)
        powers = []
        for y in (normal, media**2 / normal):
            faces = (y[:-1] - y[1:]) / (y[:-1] + y[1:])
            r = faces[-1]
            for film in reversed(range(len(indices))):
                echo = r * np.exp(4j * np.pi * normal[film + 1] * depths[film] / wavelength)
                r = (faces[film] + echo) / (1 + faces[film] * echo)
            powers.append(np.abs(r) ** 2)
        return powers

    rng, batch, films = np.random.default_rng(1), 1024, 21
    indices = rng.uniform(1.3, 2.4, films) + 1j * rng.uniform(0.001, 0.02, films)
    operands = [indices, rng.uniform(40, 160, films), rng.uniform(400, 800, batch), rng.uniform(0, 1.2, batch)]
    return define(function, operands, 4, (batch, films), batch * films * (130 + 3 * FUNCTION + 6 * DIVISION + 2 * ROOT))


def lse() -> Differentiable:
    """The logarithm of a sum of exponentials."""
    x = np.random.default_rng(1).normal(size=262144)

    # The long sum rounds too coarsely in float64 for finite differences.
    def function(x: Array) -> list[Array]:
        return [np.log(np.exp(x).sum(dtype=np.longdouble))]

    return define(function, [x], 1, x.shape, x.size * (3 + FUNCTION))


def llsq() -> Differentiable:
    """The error of a polynomial against the sign function."""

    def function(coefficients: Array, points: int) -> list[Array]:
        t = np.linspace(-1, 1, points)
        return [wide(((np.sign(t) - np.polyval(coefficients[::-1], t)) ** 2).sum() / 2)]

    x, points = np.random.default_rng(1).uniform(-1, 1, COEFFICIENTS), 16392
    return define(function, [x], 1, x.shape, points * (3 * x.size + 5 + DIVISION), points=points)


def ode(steps: int = 100) -> Differentiable:
    """A chain of 1,000 integrals."""

    def function(x: Array, steps: int) -> list[Array]:
        return [runge_kutta(lambda y: x * np.append(1, y[:-1]), np.zeros_like(x), 2 / steps, steps)]

    x = np.random.default_rng(1).uniform(0.5, 1.5, 1000)
    return define(function, [x], 1, x.shape, 16 * steps * x.size, steps=steps)


def ba() -> Differentiable:
    """Observations, each with its own camera and point. They are turned by a quaternion."""

    def function(cameras: Array, points: Array, weights: Array, features: Array) -> list[Array]:
        axis, centre, focal, principal, first, second = np.split(cameras, [3, 6, 7, 9, 10], 1)
        angle, p, w = np.linalg.norm(axis, axis=1, keepdims=True), points - centre, weights[:, None]
        q = axis / angle * np.sin(angle / 2)
        seen = p + 2 * np.cross(q, np.cross(q, p) + np.cos(angle / 2) * p)
        flat = seen[:, :2] / seen[:, 2:]
        square = (flat**2).sum(1, keepdims=True)
        projected = flat * focal * (1 + first * square + second * square**2) + principal
        return [np.hstack([w * (projected - features), 1 - w**2])]

    rng, n = np.random.default_rng(1), 32768
    cameras = rng.uniform(-0.3, 0.3, (n, 11)) + np.eye(11)[6]
    operands = [cameras, rng.uniform([-1, -1, 3], [1, 1, 6], (n, 3)), rng.random(n), rng.uniform(-1, 1, (n, 2))]
    return define(function, operands, 3, (n,), n * (62 + ROOT + 3 * DIVISION + 2 * FUNCTION))


def lstm() -> Differentiable:
    """Two layers on a text of 1,024 rows of bits."""

    def function(weights: Array, outer: Array, start: Array, text: Array) -> list[Array]:
        rows = text[:-1] * outer[0]
        for w, (hidden, cell) in zip(weights, start, strict=True):
            for x in rows:
                gates = np.array([x, hidden, x, hidden]) * w[:4] + w[4:]
                forget, let_in, let_out = 1 / (1 + np.exp(-gates[:3]))
                cell = cell * forget + let_in * np.tanh(gates[3])
                x[:] = hidden = let_out * np.tanh(cell)
        scores = rows * outer[1] + outer[2]
        return [-(text[1:] * (scores - np.log(np.exp(scores).sum(1, keepdims=True) + 2))).mean()]

    rng, depth, length = np.random.default_rng(1), 2, 1024
    operands = [rng.uniform(-1, 1, (*shape, CELLS)) for shape in ((depth, 8), (3,), (depth, 2))]
    operands.append(wide(rng.integers(2, size=(length, CELLS))))
    operations = length * CELLS * (depth * (15 + 3 * DIVISION + 5 * FUNCTION) + 7 + FUNCTION)
    return define(function, operands, 2, (depth, CELLS, length), operations)


PROBLEMS: dict[str, Callable[[], Differentiable]] = {
    f.__name__: f for f in (softdtw, lennardjones, pendulum, gridsample, layers, lse, llsq, ode, ba, lstm)
}
