"""The kernels of package gradients in plain JAX, each in the fastest form that was found."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from problems_gradients import GRAVITY, KNOTS, SUBSTRATE
from shapes_jax import runge_kutta


def softdtw(a: jax.Array, b: jax.Array, gamma: float) -> Any:
    """Scans the anti-diagonals, with the batch as the last axis."""
    (batch, n, _), m, far = a.shape, b.shape[1], 1e30
    costs = (a * a).sum(2)[:, :, None] + (b * b).sum(2)[:, None] - 2 * a @ b.mT
    # With one element fewer in a row, each row starts one place later than the one before.
    padded = jnp.pad(costs, ((0, 0), (0, 0), (0, n)), constant_values=far).reshape(batch, -1)
    diagonals = padded[:, :-n].reshape(batch, n, n + m - 1).T

    def step(carry: tuple[Any, Any], cost: jax.Array) -> tuple[tuple[Any, Any], None]:
        older, last = carry
        ways = older[:-1], last[:-1], last[1:]
        low = jax.lax.stop_gradient(jnp.minimum(jnp.minimum(ways[0], ways[1]), ways[2]))
        total = cost + low - gamma * jnp.log(sum(jnp.exp((low - way) / gamma) for way in ways))
        return (last, jnp.pad(total, ((1, 0), (0, 0)), constant_values=far)), None

    edge = jnp.full((n + 1, batch), far)
    return jax.lax.scan(step, (edge.at[0].set(0), edge), diagonals)[0][1][n]


def lennardjones(places: jax.Array, epsilon: jax.Array, sigma: jax.Array, box: float, cutoff: float) -> Any:
    def pair(square: Any) -> Any:
        attraction = (sigma * sigma / square) ** 3
        return attraction * attraction - attraction

    gaps = (places[:, :, None, axis] - places[:, None, :, axis] for axis in range(3))
    squares: Any = sum((gap - box * jnp.rint(gap / box)) ** 2 for gap in gaps)
    counted = jnp.where((squares > 0) & (squares < cutoff**2), squares, cutoff**2)
    return 2 * epsilon * (pair(counted) - pair(cutoff**2)).sum((1, 2))


def lennardjones_by_box(places: jax.Array, *rest: Any, **attrs: Any) -> Any:
    """Computes each box again for its gradient, which then stays in the cache."""
    one = jax.checkpoint(lambda atoms: lennardjones(atoms[None], *rest, **attrs)[0])
    return jax.lax.map(one, places)


def pendulum(start: jax.Array, masses: jax.Array, rods: jax.Array, dt: float, steps: int) -> Any:
    share, (first, second) = masses[:, 1] / masses.sum(1), rods

    def slope(y: Any) -> Any:
        sin, cos = jnp.sin(y[0] - y[1]), jnp.cos(y[0] - y[1])
        upper = -share * second * y[3] ** 2 * sin - GRAVITY * jnp.sin(y[0])
        lower = first * y[2] ** 2 * sin - GRAVITY * jnp.sin(y[1])
        coupling = 1 - share * cos * cos
        return *y[2:], (upper - share * cos * lower) / (coupling * first), (lower - cos * upper) / (coupling * second)

    return jnp.stack(runge_kutta(slope, jnp.unstack(start, axis=1), dt, steps), 1)


def gridsample(image: jax.Array, at: jax.Array) -> Any:
    return jax.scipy.ndimage.map_coordinates(image, jnp.unstack(at, axis=1), order=1)


def layers(indices: jax.Array, depths: jax.Array, wavelength: jax.Array, angle: jax.Array) -> Any:
    def admittances(index: Any) -> jax.Array:
        normal = jnp.sqrt(index * index - jnp.sin(angle) ** 2)
        return jnp.stack([normal, index * index / normal])

    def step(fields: tuple[Any, Any], film: tuple[Any, Any]) -> tuple[tuple[Any, Any], None]:
        (electric, magnetic), y = fields, admittances(film[0])
        wave = jnp.exp(y[0] * (2j * np.pi * film[1] / wavelength))
        even, odd = (1 / wave + wave) / 2, (1 / wave - wave) / 2
        return (even * electric + odd * magnetic / y, odd * y * electric + even * magnetic), None

    below = admittances(jnp.interp(wavelength, KNOTS, SUBSTRATE))
    electric, magnetic = jax.lax.scan(step, (jnp.ones_like(below), below), (indices, depths), reverse=True)[0]
    air = admittances(1.0)
    r = (air * electric - magnetic) / (air * electric + magnetic)
    return tuple(r.real**2 + r.imag**2)


def llsq(coefficients: jax.Array, points: int) -> Any:
    t = jnp.linspace(-1, 1, points)
    return ((jnp.sign(t) - jnp.polyval(coefficients[::-1], t, unroll=len(coefficients))) ** 2).sum() / 2


def ode(x: jax.Array, steps: int) -> Any:
    return runge_kutta(lambda y: x * jnp.pad(y[:-1], (1, 0), constant_values=1), jnp.zeros_like(x), 2 / steps, steps)


def ba(cameras: jax.Array, points: jax.Array, weights: jax.Array, features: jax.Array) -> Any:
    c = jnp.unstack(cameras, axis=1)
    axis, p = c[:3], [part - c[3 + i] for i, part in enumerate(jnp.unstack(points, axis=1))]
    square: Any = sum(a * a for a in axis)
    angle = jnp.sqrt(jnp.where(square == 0, 1, square))
    sinc, cos = jnp.where(square == 0, 1, jnp.sin(angle) / angle), jnp.where(square == 0, 1, jnp.cos(angle))
    along = (1 - cos) * sum(a * b for a, b in zip(axis, p, strict=True)) / angle**2
    x, y, z = (
        cos * p[i] + sinc * (axis[i - 2] * p[i - 1] - axis[i - 1] * p[i - 2]) + along * axis[i] for i in range(3)
    )
    u, v = x / z, y / z
    radial = u * u + v * v
    scale = c[6] * (1 + c[9] * radial + c[10] * radial * radial)
    errors = scale * u + c[7] - features[:, 0], scale * v + c[8] - features[:, 1]
    return jnp.stack([weights * errors[0], weights * errors[1], 1 - weights * weights], 1)


def lstm(weights: jax.Array, outer: jax.Array, start: jax.Array, text: jax.Array) -> Any:
    """Scans one layer at a time, with all that does not need the state outside the scan."""
    rows = text[:-1] * outer[0]
    for w, first in zip(weights, start, strict=True):

        def step(state: tuple[Any, Any], gates: tuple[Any, Any], w: Any = w) -> tuple[tuple[Any, Any], Any]:
            (hidden, cell), (forget, let_out) = state, gates
            cell = cell * forget + jax.nn.sigmoid(hidden * w[1] + w[5]) * jnp.tanh(hidden * w[3] + w[7])
            hidden = let_out * jnp.tanh(cell)
            return (hidden, cell), hidden

        gates = jax.nn.sigmoid(rows * w[0] + w[4]), jax.nn.sigmoid(rows * w[2] + w[6])
        rows = jax.lax.scan(step, (first[0], first[1]), gates)[1]
    scores = rows * outer[1] + outer[2]
    return -(text[1:] * (scores - jnp.log(jnp.exp(scores).sum(1, keepdims=True) + 2))).mean()


FORMS: dict[str, Callable[..., Any]] = {
    f.__name__: f for f in (softdtw, lennardjones, pendulum, gridsample, layers, llsq, ode, ba, lstm)
} | {"lse": jax.nn.logsumexp}
FORMS_FOR_GRADIENTS: dict[str, Callable[..., Any]] = FORMS | {"lennardjones": lennardjones_by_box}
