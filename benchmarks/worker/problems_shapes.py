"""The problems of package shapes."""

from collections.abc import Callable

import numpy as np
from problem import DIVISION, ROOT, Array, Problem, normal, wide

SUN = (0.48, 0.64, -0.6)


def runge_kutta(slope: Callable[[Array], Array], y: Array, dt: float, steps: int) -> Array:
    """Takes classical steps."""
    for _ in range(steps):
        a = slope(y)
        b = slope(y + dt / 2 * a)
        c = slope(y + dt / 2 * b)
        y = y + dt / 6 * (a + 2 * b + 2 * c + slope(y + dt * c))
    return y


def stencil() -> Problem:
    """A step of the heat equation."""
    plate = normal(1024, 1024)
    want = plate.copy()
    want[1:-1, 1:-1] += 0.2 * (np.diff(plate, 2, 0)[:, 1:-1] + np.diff(plate, 2, 1)[1:-1])
    return Problem([plate], [want], 1e-5, plate.shape, 7 * plate.size)


def bodies() -> Problem:
    """The energy of all pairs."""
    places = wide(normal(1024, 3))
    i, j = np.tril_indices(len(places), -1)
    want = np.asarray(-((((places[i] - places[j]) ** 2).sum(1) + 0.01) ** -0.5).sum())
    return Problem([places], [want], 1e-11, (len(places),), len(i) * (10 + ROOT))


def smooth() -> Problem:
    """A moving average of each row, as a convolution."""
    x = normal(256, 1024)
    response = 0.1 * 0.9 ** np.arange(300)
    want = np.array([np.convolve(row, response)[: len(row)] for row in x], np.float32)
    return Problem([x], [want], 1e-5, x.shape, 3 * x.size)


def lorenz() -> Problem:
    """Lorenz's system, for too short a time to be chaotic."""

    def slope(p: Array) -> Array:
        x, y, z = p
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    start, dt, steps = 5 * wide(normal(4096, 3)), 0.005, 100
    want = np.ascontiguousarray(runge_kutta(slope, start.T, dt, steps).T)
    return Problem([start], [want], 1e-10, (len(start),), len(start) * steps * 71, {"dt": dt, "steps": steps})


def nearest() -> Problem:
    """Points for which rounding cannot change the nearest centre."""
    n, k, d = 16384, 32, 8
    points, centres = normal(n + 256, d), normal(k, d, seed=2)
    distances = ((points[:, None] - centres) ** 2).sum(2)
    clear = np.flatnonzero(np.diff(np.sort(distances)[:, :2]) > 1e-3)[:n]
    want = distances[clear].argmin(1).astype(np.int32)
    return Problem([points[clear], centres], [want], 0, (len(clear), k, d), len(clear) * k * (3 * d + 1))


def product() -> Problem:
    """Many small matrices times one."""
    a, b = normal(4096, 8, 8), normal(8, 8, seed=2)
    return Problem([a, b], [a @ b], 1e-5, (*a.shape, b.shape[1]), 2 * a.size * b.shape[1])


def brightness(rays: Array, scene: Array) -> Array:
    """Traces every ray against every sphere."""
    centres, radii, sun = scene[:, :3], scene[:, 3], np.array(SUN)

    def distances(origins: Array, directions: Array) -> Array:
        offsets = centres - origins[:, None]
        middle = (offsets * directions[:, None]).sum(2)
        square = middle**2 - (offsets**2).sum(2) + radii**2
        entry = middle - np.sqrt(np.abs(square))
        return wide(np.where((square >= 0) & (entry > 0), entry, np.inf))

    first = distances(np.zeros((1, 3)), rays)
    hits = np.flatnonzero(first.min(1) < np.inf)
    seen, points = first[hits].argmin(1), first[hits].min(1)[:, None] * rays[hits]
    shaded = ((distances(points, sun[None]) < np.inf) & (np.arange(len(scene)) != seen[:, None])).any(1)
    result = np.zeros(len(rays))
    result[hits] = 0.1 + np.maximum((points - centres[seen]) @ sun / radii[seen], 0) * ~shaded
    return result


def trace() -> Problem:
    """An image of 256 by 256. A ray so near an edge that rounding decides it is replaced by the one before it."""
    scene = np.random.default_rng(1).uniform([-3, -3, 5, 0.4], [3, 3, 9, 1], (16, 4)).astype(np.float32)
    y, x = np.indices((256, 256)).reshape(2, -1) / 256 - 0.5
    rays = (np.stack([x, y, np.ones_like(x)], 1) / np.sqrt(x * x + y * y + 1)[:, None]).astype(np.float32)
    want, steady = brightness(wide(rays), wide(scene)), np.ones(len(rays), bool)
    for growth in (1e-4, -1e-4):
        steady &= np.abs(brightness(wide(rays), wide(scene) + np.array([0, 0, 0, growth])) - want) < 1e-3
    kept = np.maximum.accumulate(np.where(steady, np.arange(len(rays)), steady.argmax()))
    rays, want = rays[kept], want[kept]
    # What depends on a sphere alone is not counted, and neither are the roots, which few tests reach.
    operations = len(scene) * (8 * len(rays) + 19 * int((want > 0.1).sum())) + int((want > 0).sum()) * (11 + DIVISION)
    return Problem([rays, scene], [want.astype(np.float32)], 2e-3, (len(rays), len(scene)), operations)


def over_root() -> Problem:
    """Few enough numbers to stay in a core's own cache."""
    x, y = normal(32768), np.abs(normal(32768, seed=2)) + np.float32(0.1)
    return Problem([x, y], [x / np.sqrt(y)], 1e-6, x.shape, x.size * (1 + ROOT))


PROBLEMS: dict[str, Callable[[], Problem]] = {
    f.__name__: f for f in (stencil, bodies, smooth, lorenz, nearest, product, trace, over_root)
} | {"lorenz_unrolled": lorenz}
