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
    sums: bool = False
    """Whether the handler can add this result up over the batch."""

    @property
    def core(self) -> tuple[int, ...]:
        return self.shape.dims[self.leading :]

    def with_batch(self, batch: Sequence[int]) -> "Array":
        """Returns the array with other axes before its core. They are the major ones."""
        if tuple(batch) == self.shape.dims[: self.leading]:
            return self
        added = len(batch) - self.leading
        layout = (*(axis + added for axis in self.layout if axis >= self.leading), *reversed(range(len(batch))))
        return self._replace(shape=Shape(self.shape.type, (*batch, *self.core)), layout=layout, leading=len(batch))


_REPORT = Array(Shape("u8", (_checks.REPORT_SIZE,)), (0,), None, 0)


class Level(NamedTuple):
    """One vmap around a call."""

    size: int
    mapped: tuple[bool, ...]
    """Which operands have its axis."""
    summed: frozenset[int] = frozenset()
    """The results that are added up along it, where they have the size 1."""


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
    ignored: frozenset[int] = frozenset()
    """The results of a rule that nothing reads. They are summed over the whole batch, and over any vmap."""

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
        """Returns the same call with other dimensions. With a signature, a result that lacks axes is summed."""

        def shapes(arrays: Sequence[Array], dims: Sequence[Sequence[int]]) -> tuple[Shape, ...]:
            types = (array.shape.type for array in arrays)
            return tuple(Shape(t, () if t == TOKEN else tuple(d)) for t, d in zip(types, dims, strict=True))

        def batches(arrays: Sequence[Array], dims: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
            return [tuple(d[: len(d) - len(array.core)]) for array, d in zip(arrays, dims, strict=True)]

        whole = results
        if self.batch is not None:
            batch = jnp.broadcast_shapes(*batches(self.operands, operands))
            whole = [(*batch, *result.core) for result in self.results]
        site = declare(
            self.target, shapes(self.operands, operands), shapes(self.results, whole), self.attrs, self.batching
        )
        site = dataclasses.replace(site, reports=self.reports, ignored=self.ignored)
        return site if self.batch is None else site.summed_to(batches(self.results, results))

    def summed_to(self, batches: Sequence[Sequence[int]]) -> "CallSite":
        """Returns the call whose results have these axes before their cores."""
        results = (result.with_batch(batch) for result, batch in zip(self.results, batches, strict=True))
        return dataclasses.replace(self, results=tuple(results))

    @property
    def unsummed(self) -> "CallSite":
        """The call that gives each member's results."""
        if self.batch is None:
            return self
        return dataclasses.replace(self.summed_to([self.batch] * len(self.results)), ignored=frozenset())

    def summed_axes(self, result: Array) -> list[int]:
        """Returns the axes of the batch along which a result that has them all is added up."""
        return [axis for axis, size in enumerate(self.batch or ()) if result.shape.dims[axis] != size]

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

        results = [
            tuple(1 if index in level.summed else level.size for level in levels) + result.shape.dims
            for index, result in enumerate(self.results)
        ]
        try:
            return self.reshaped([dims(*operand) for operand in enumerate(self.operands)], results)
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
    leading = len(shape.dims) - declared.get("core", 0)
    return Array(shape, tuple(declared["layout"]), declared.get("alias"), leading, declared.get("sum", False))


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
