"""The kernels of package shapes in plain JAX, each in the fastest form that was found."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from problems_shapes import SUN


def runge_kutta(slope: Callable[[Any], Any], start: Any, dt: float, steps: int) -> Any:
    """Takes classical steps from a state that is an array or a tuple of them."""

    def step(y: Any, _: None) -> tuple[Any, None]:
        def probe(h: float, rate: Any) -> Any:
            return slope(jax.tree.map(lambda v, r: v + h * r, y, rate))

        a = slope(y)
        b = probe(dt / 2, a)
        c = probe(dt / 2, b)
        return jax.tree.map(lambda v, a, b, c, d: v + dt / 6 * (a + 2 * (b + c) + d), y, a, b, c, probe(dt, c)), None

    return jax.lax.scan(step, start, length=steps)[0]


def stencil(plate: jax.Array) -> Any:
    middle = plate[1:-1, 1:-1]
    around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
    return plate + jnp.pad(0.2 * (around - 4 * middle), 1)


def bodies(places: jax.Array) -> Any:
    """Sums the whole square, less its diagonal."""
    squares = sum((axis[:, None] - axis) ** 2 for axis in places.T)
    return (len(places) * 0.01**-0.5 - jax.lax.rsqrt(squares + 0.01).sum()) / 2


def smooth(x: jax.Array) -> Any:
    def step(level: jax.Array, column: jax.Array) -> tuple[jax.Array, jax.Array]:
        level += 0.1 * (column - level)
        return level, level

    return jax.lax.scan(step, jnp.zeros_like(x[:, 0]), x.T)[1].T


def lorenz(start: jax.Array, dt: float, steps: int) -> Any:
    def slope(p: Any) -> Any:
        x, y, z = p
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    return jnp.stack(runge_kutta(slope, tuple(start.T), dt, steps), 1)


def nearest(points: jax.Array, centres: jax.Array) -> Any:
    """Leaves out each point's own length, which changes no order, and so needs only a matrix product."""
    return jax.lax.argmin((centres * centres).sum(1) - 2 * points @ centres.T, 1, np.int32)


def trace(rays: jax.Array, scene: jax.Array) -> Any:
    """Unrolls the loops over the spheres, so that all is element-wise."""

    def dot(a: Any, b: Any) -> Any:
        return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]

    def hit(sphere: Any, origin: Any, direction: Any) -> Any:
        offset = [sphere[axis] - origin[axis] for axis in range(3)]
        middle = dot(offset, direction)
        return middle - jnp.sqrt(middle * middle - dot(offset, offset) + sphere[3] * sphere[3])  # NaN for a miss.

    direction, least, seen = list(rays.T), jnp.full(len(rays), np.inf, np.float32), jnp.full(len(rays), -1, np.int32)
    for i, sphere in enumerate(scene):
        distance = hit(sphere, (0, 0, 0), direction)
        nearer = (distance > 0) & (distance < least)
        least, seen = jnp.where(nearer, distance, least), jnp.where(nearer, i, seen)
    point, ball = [least * part for part in direction], [column[seen] for column in scene.T]
    light = jnp.maximum(dot([point[axis] - ball[axis] for axis in range(3)], SUN) / ball[3], 0)
    for i, sphere in enumerate(scene):
        light = jnp.where((hit(sphere, point, SUN) > 0) & (seen != i), 0, light)
    return jnp.where(seen < 0, 0, 0.1 + light)


FORMS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (stencil, bodies, smooth, lorenz, nearest, trace)} | {
    "product": lambda a, b: (a.reshape(-1, len(b)) @ b).reshape(*a.shape[:2], -1),
    "over_root": lambda x, y: x * jax.lax.rsqrt(y),
}
