"""A linear map that is given by two functions: itself and its transpose.

A handler's tangents go through it, so that one rule of JAX serves both modes: forward mode calls the map, and reverse
mode its transpose. Either may raise an error, which then concerns only its own mode.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive

from xlacall import _compat

linear_p: Any = Primitive("xlacall_linear")

Function = Callable[[Sequence[Any], Sequence[Any]], list[Any]]
"""It takes the values that the map depends on, and those in which it is linear."""
Transpose = Callable[[Sequence[Any], Sequence[Any], Sequence[bool]], list[Any]]
"""It also learns which of the latter JAX knows to be zero."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Map:
    name: str
    forward: Function
    transpose: Transpose
    results: tuple[Any, ...]
    """The abstract values of forward's results."""
    effects: frozenset[Any]

    def __repr__(self) -> str:
        return self.name

    def __call__(self, fixed: Sequence[Any], varied: Sequence[Any]) -> list[Any]:
        return list(linear_p.bind(*fixed, *varied, map=self, fixed=len(fixed)))


def abstract(*_: Any, map: Map, fixed: int) -> tuple[list[Any], frozenset[Any]]:
    return list(map.results), map.effects


def run(*values: Any, map: Map, fixed: int) -> list[Any]:
    results = map.forward(values[:fixed], values[fixed:])
    return [_compat.shard_like(result, aval) for result, aval in zip(results, map.results, strict=True)]


def lower(ctx: Any, *values: Any, map: Map, fixed: int) -> Any:
    return _compat.lower_function(lambda *xs: run(*xs, map=map, fixed=fixed), ctx, values)


def transpose(cotangents: Sequence[Any], *values: Any, map: Map, fixed: int) -> list[Any]:
    zero = [_compat.is_zero(cotangent) for cotangent in cotangents]
    if all(zero):
        return [None] * len(values)
    results = map.transpose(values[:fixed], [_compat.instantiate(cotangent) for cotangent in cotangents], zero)
    return [None] * fixed + [
        _compat.shard_like(result, value.aval) if _compat.is_undefined(value) else None
        for result, value in zip(results, values[fixed:], strict=True)
    ]


def jvp(values: Sequence[Any], tangents: Sequence[Any], *, map: Map, fixed: int) -> tuple[list[Any], list[Any]]:
    if all(_compat.is_zero(tangent) for tangent in tangents[:fixed]):
        varied = [_compat.instantiate(tangent) for tangent in tangents[fixed:]]
        return map(values[:fixed], values[fixed:]), map(values[:fixed], varied)
    moving = [i for i, tangent in enumerate(tangents) if not _compat.is_zero(tangent)]

    def forward(*moved: Any) -> list[Any]:
        replaced = dict(zip(moving, moved, strict=True))
        return run(*(replaced.get(i, value) for i, value in enumerate(values)), map=map, fixed=fixed)

    both: tuple[list[Any], list[Any]] = jax.jvp(forward, [values[i] for i in moving], [tangents[i] for i in moving])
    return both


def batch(values: Sequence[Any], dims: Sequence[int | None], *, map: Map, fixed: int) -> tuple[list[Any], list[int]]:
    values = [value if dim is None else jnp.moveaxis(value, dim, 0) for value, dim in zip(values, dims, strict=True)]
    axes = [None if dim is None else 0 for dim in dims]
    model = jax.typeof(values[axes.index(0)])
    size, names = model.shape[0], model.sharding.spec[0]

    def forward(constants: Sequence[Any], varied: Sequence[Any]) -> list[Any]:
        return jax.vmap(map.forward, (axes[:fixed], axes[fixed:]))(list(constants), list(varied))

    def backward(constants: Sequence[Any], cotangents: Sequence[Any], zero: Sequence[bool]) -> list[Any]:
        results = jax.vmap(lambda *xs: map.transpose(xs[0], xs[1], zero), (axes[:fixed], 0))(
            list(constants), list(cotangents)
        )
        return [x.sum(0) if axis is None else x for x, axis in zip(results, axes[fixed:], strict=True)]

    results = tuple(
        _compat.array_type(
            (size, *aval.shape), aval.dtype, model if aval.sharding.mesh.empty else aval, (names, *aval.sharding.spec)
        )
        for aval in map.results
    )
    batched = dataclasses.replace(map, forward=forward, transpose=backward, results=results)
    return batched(values[:fixed], values[fixed:]), [0] * len(results)
