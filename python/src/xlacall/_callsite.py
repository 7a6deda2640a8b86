"""One checked use of a handler: what the library declares for given operands and attributes."""

import dataclasses
import functools
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from xlacall import _attrs, _checks, _compat, _dtypes, _symbolic
from xlacall._abi import Target
from xlacall._errors import CallError

TOKEN = "token"
# The library's advice ends with these words when a handler does not declare its results.
_UNDECLARED = "or give the results"

Attrs = tuple[tuple[str, _attrs.Attribute], ...]


class Shape(NamedTuple):
    type: str
    dims: tuple[int, ...]
    """Under jax.export, some may be symbolic."""

    @property
    def is_inexact(self) -> bool:
        return self.type != TOKEN and bool(jnp.issubdtype(_dtypes.from_xla_name(self.type), jnp.inexact))

    def aval(self, like: Any = None, spec: Sequence[Any] = ()) -> Any:
        if self.type == TOKEN:
            return _compat.token_type()
        return _compat.array_type(self.dims, _dtypes.from_xla_name(self.type), like, spec)


class Array(NamedTuple):
    """An operand or result of a call site."""

    shape: Shape
    layout: tuple[int, ...]
    """The axes from minor to major."""
    alias: int | None
    """The operand whose memory a result takes over."""
    leading: int
    """With a signature, the number of axes before its core."""


_REPORT = Array(Shape("u8", (_checks.REPORT_SIZE,)), (0,), None, 0)


class Level(NamedTuple):
    """One vmap around a call."""

    size: int
    mapped: tuple[bool, ...]
    """Which operands have its axis."""


@dataclasses.dataclass(frozen=True, repr=False)
class CallSite:
    """Get one from declare. Equal ones make the same call."""

    target: Target
    operands: tuple[Array, ...]
    results: tuple[Array, ...]
    attrs: Attrs
    batching: str
    batch: tuple[int, ...] | None
    """The leading axes of all operands, broadcast together. It is None if the handler has no signature."""
    mistakes: tuple[str, ...]
    reports: bool = False
    """Whether the call returns its error in one more result, in place of failing."""

    def __repr__(self) -> str:
        return f"{self.target.name}({', '.join(f'{name}={value}' for name, value in self.attrs)})"

    @property
    def is_sequential(self) -> bool:
        return self.batch is None and self.batching == "sequential"

    @property
    def all_results(self) -> tuple[Array, ...]:
        return (*self.results, _REPORT) if self.reports else self.results

    @property
    def effects(self) -> set[Any]:
        return {_compat.effect(ordered=self.target.ordered)} if self.target.side_effects else set()

    def failure(self, cause: object) -> CallError:
        return failure(self.target, cause)

    def reshaped(self, operands: Sequence[Sequence[int]], results: Sequence[Sequence[int]]) -> "CallSite":
        """Returns the same call with other dimensions."""

        def shapes(arrays: Sequence[Array], dims: Sequence[Sequence[int]]) -> tuple[Shape, ...]:
            types = (array.shape.type for array in arrays)
            return tuple(Shape(t, () if t == TOKEN else tuple(d)) for t, d in zip(types, dims, strict=True))

        site = declare(
            self.target, shapes(self.operands, operands), shapes(self.results, results), self.attrs, self.batching
        )
        return dataclasses.replace(site, reports=self.reports)

    def over(self, levels: Sequence[Level]) -> "CallSite":
        """Returns the one call that does the work of all members of these batches."""
        if not levels:
            return self
        sizes = tuple(level.size for level in levels)
        aliased = {result.alias for result in self.results}

        def dims(index: int, operand: Array) -> tuple[int, ...]:
            whole = index in aliased or (self.batch is None and self.batching == "broadcast_all")
            outer = tuple(level.size if whole or level.mapped[index] else 1 for level in levels)
            if self.batch is None:
                return outer + operand.shape.dims
            if not whole and not any(level.mapped[index] for level in levels):
                return operand.shape.dims
            return outer + (1,) * (len(self.batch) - operand.leading) + operand.shape.dims

        try:
            return self.reshaped(
                [dims(*operand) for operand in enumerate(self.operands)], [sizes + r.shape.dims for r in self.results]
            )
        except CallError as error:
            raise CallError(f"{error} (vmap added the leading axes {list(sizes)})") from None


def failure(target: Target, cause: object) -> CallError:
    return CallError(f"xlacall: call {target.name}: {cause}")


@functools.lru_cache(maxsize=1024)
def declare(
    target: Target, operands: tuple[Shape, ...], results: tuple[Shape, ...] | None, attrs: Attrs, batching: str
) -> CallSite:
    """Raises CallError unless the handler takes these operands, results and attributes."""
    reply = ask(target, operands, results, attrs)
    if results is None and any(overload.get("computes_shapes") for overload in target.overloads):
        # Go's rule sees only core axes, if there is a signature.
        for index, operand in enumerate(map(_array, reply["operands"])):
            seen = operand.shape.dims[operand.leading if target.description.get("signature") else 0 :]
            if not all(isinstance(size, int) for size in seen):
                raise failure(
                    target,
                    f"operand {index} has the symbolic shape {operand.shape.dims}, and the option ResultShapes needs "
                    "numbers; give the results with Handler.with_results",
                )
    return CallSite(
        target=target,
        operands=tuple(map(_array, reply["operands"])),
        results=tuple(map(_array, reply["results"])),
        attrs=attrs,
        batching=batching,
        batch=tuple(reply.get("batch", ())) if target.description.get("signature") else None,
        mistakes=tuple(reply.get("mistakes", ())),
    )


def ask(
    target: Target, operands: Sequence[Shape], results: Sequence[Shape] | None, attrs: Attrs, **more: object
) -> dict[str, Any]:
    def question(stand_ins: Mapping[Any, int]) -> dict[str, Any]:
        def encode(shapes: Sequence[Shape]) -> list[dict[str, object]]:
            return [{"type": s.type, "dims": [stand_ins.get(size, size) for size in s.dims]} for s in shapes]

        reply = target.library.declare(
            {
                "target": target.name,
                "operands": encode(operands),
                "results": None if results is None else encode(results),
                "attrs": _attrs.describe(dict(attrs)),
                **more,
            }
        )
        if "error" in reply:
            raise failure(target, reply["error"].replace(_UNDECLARED, f"{_UNDECLARED} with Handler.with_results"))
        return reply

    reply: dict[str, Any] = _symbolic.ask(question, (size for s in (*operands, *(results or ())) for size in s.dims))
    return reply


def parse_shape(declared: Mapping[str, Any]) -> Shape:
    return Shape(declared["type"], tuple(declared["dims"]))


def _array(declared: Mapping[str, Any]) -> Array:
    shape = parse_shape(declared)
    return Array(shape, tuple(declared["layout"]), declared.get("alias"), len(shape.dims) - declared.get("core", 0))


def shape_of(label: str, array_type: Any) -> Shape:
    if array_type is _compat.token_type():
        return Shape(TOKEN, ())
    if not hasattr(array_type, "shape") or not hasattr(array_type, "dtype"):
        raise CallError(f"{label}: expected an object with a shape and a dtype, got {array_type!r:.60}")
    dims = [int(size) if isinstance(size, numbers.Integral) else size for size in array_type.shape]
    if not all(isinstance(size, int) or _compat.is_symbolic(size) for size in dims):
        raise CallError(f"{label}: expected a shape of integers, got {array_type.shape}")
    if jnp.issubdtype(array_type.dtype, jax.dtypes.prng_key):
        raise CallError(f"{label} is a random key; pass its jax.random.key_data")
    return Shape(_dtypes.xla_name(jnp.dtype(array_type.dtype)), tuple(dims))
