"""A linear map that is given by two functions: itself and its transpose.

A handler's tangents go through it, so that one rule of JAX serves both modes: forward mode calls the map, and reverse
mode its transpose. Either may raise an error, which then concerns only its own mode.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive

from xlacall import _compat
from xlacall._levels import Mapped, Sizes

linear_p: Any = Primitive("xlacall_linear")


class Request(NamedTuple):
    """The arguments of a map or of its transpose."""

    sizes: Sizes
    fixed: Sequence[Mapped]
    """The values that the map depends on."""
    varied: Sequence[Mapped]
    """Those in which it is linear."""
    zero: Sequence[bool]
    """Which of the latter JAX knows to be zero."""
    results: Sequence[Mapped]
    """The type of each result."""
    wanted: Sequence[bool]
    """Which results to return."""

    @property
    def wanted_results(self) -> list[Mapped | None]:
        return [result if wanted else None for result, wanted in zip(self.results, self.wanted, strict=True)]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Map:
    name: str
    forward: Callable[[Request], list[Any]]
    transpose: Callable[[Request], list[Any]]
    effects: frozenset[Any]

    def __repr__(self) -> str:
        return self.name

    def __call__(self, request: Request) -> list[Any]:
        values = [*request.fixed, *request.varied]
        use = _Use(self, request.sizes, tuple(x.along for x in values), tuple(request.zero), tuple(request.results))
        results = linear_p.bind(*(x.value for x in values), use=use)
        return [result for result, wanted in zip(results, request.wanted, strict=True) if wanted]


@dataclasses.dataclass(frozen=True, repr=False)
class _Use:
    """What is left of a request without its values."""

    map: Map
    sizes: Sizes
    along: tuple[tuple[bool, ...], ...]
    zero: tuple[bool, ...]
    results: tuple[Mapped, ...]

    def __repr__(self) -> str:
        return repr(self.map)

    @property
    def fixed(self) -> int:
        return len(self.along) - len(self.zero)

    def split(self, values: Sequence[Any]) -> tuple[list[Mapped], list[Mapped]]:
        mapped = list(map(Mapped, values, self.along))
        return mapped[: self.fixed], mapped[self.fixed :]


def abstract(*_: Any, use: _Use) -> tuple[list[Any], frozenset[Any]]:
    return [result.value for result in use.results], use.map.effects


def run(*values: Any, use: _Use) -> list[Any]:
    results = use.map.forward(Request(use.sizes, *use.split(values), use.zero, use.results, [True] * len(use.results)))
    return [_compat.shard_like(result, like.value) for result, like in zip(results, use.results, strict=True)]


def lower(ctx: Any, *values: Any, use: _Use) -> Any:
    return _compat.lower_function(lambda *xs: run(*xs, use=use), ctx, values)


def transpose(cotangents: Sequence[Any], *values: Any, use: _Use) -> list[Any]:
    zero = [_compat.is_zero(cotangent) for cotangent in cotangents]
    if all(zero):
        return [None] * len(values)
    fixed, varied = use.split(values)
    given = [Mapped(_compat.instantiate(x), like.along) for x, like in zip(cotangents, use.results, strict=True)]
    return [None] * len(fixed) + pull_back(use.map.transpose, use.sizes, fixed, given, zero, varied)


def pull_back(
    function: Callable[[Request], list[Any]],
    sizes: Sizes,
    fixed: Sequence[Mapped],
    cotangents: Sequence[Mapped],
    zero: Sequence[bool],
    operands: Sequence[Mapped],
) -> list[Any]:
    """Calls a transpose. It returns the cotangent of each operand that JAX asks about, and None for the others."""
    wanted = [_compat.is_undefined(x.value) for x in operands]
    types = [Mapped(x.value.aval if w else jax.typeof(x.value), x.along) for x, w in zip(operands, wanted, strict=True)]
    results = iter(function(Request(sizes, fixed, cotangents, zero, types, wanted)))
    return [_compat.shard_like(next(results), t.value) if w else None for t, w in zip(types, wanted, strict=True)]


def jvp(values: Sequence[Any], tangents: Sequence[Any], *, use: _Use) -> tuple[list[Any], list[Any]]:
    if all(_compat.is_zero(tangent) for tangent in tangents[: use.fixed]):
        varied = [_compat.instantiate(tangent) for tangent in tangents[use.fixed :]]
        return linear_p.bind(*values, use=use), linear_p.bind(*values[: use.fixed], *varied, use=use)
    moving = [i for i, tangent in enumerate(tangents) if not _compat.is_zero(tangent)]

    def forward(*moved: Any) -> list[Any]:
        replaced = dict(zip(moving, moved, strict=True))
        return run(*(replaced.get(i, value) for i, value in enumerate(values)), use=use)

    both: tuple[list[Any], list[Any]] = jax.jvp(forward, [values[i] for i in moving], [tangents[i] for i in moving])
    return both


def batch(values: Sequence[Any], dims: Sequence[int | None], *, use: _Use) -> tuple[list[Any], list[int]]:
    values = [value if dim is None else jnp.moveaxis(value, dim, 0) for value, dim in zip(values, dims, strict=True)]
    model = next(jax.typeof(value) for value, dim in zip(values, dims, strict=True) if dim is not None)
    size, names = model.shape[0], model.sharding.spec[0]

    def widened(result: Mapped) -> Mapped:
        aval = result.value
        like = model if aval.sharding.mesh.empty else aval
        return Mapped(
            _compat.array_type((size, *aval.shape), aval.dtype, like, (names, *aval.sharding.spec)),
            (True, *result.along),
        )

    along = tuple((dim is not None, *own) for dim, own in zip(dims, use.along, strict=True))
    use = _Use(use.map, (size, *use.sizes), along, use.zero, tuple(map(widened, use.results)))
    return linear_p.bind(*values, use=use), [0] * len(use.results)
