"""Adding up a rule's results over the batch, where the handler writes one for each member.

The call is made on chunks of the batch, in a loop that adds them in their order. So the memory does not grow with the
batch, and the sum is the same on every run.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xlacall import _compat, _dtypes
from xlacall._callsite import TOKEN, Array, CallSite

CHUNK_BYTES = 8 << 20
"""The most memory that one chunk needs, unless a single member needs more."""
SMALL_BYTES = 256
"""Up to this much for each member, copying the chunks would take longer than the rule."""

# It takes the operands and the handles, and the site by its name.
_Once = Callable[..., Sequence[Any]]


def applies(site: CallSite) -> bool:
    return any(site.summed_axes(result) and not result.sums for result in site.results)


def widen(value: Any) -> Any:
    """A long sum of 16-bit floats would lose its small terms."""
    return value.astype(jnp.float32) if jnp.issubdtype(value.dtype, jnp.floating) and value.itemsize < 4 else value


def call(once: _Once, site: CallSite, *values: Any) -> list[Any]:
    """Makes the call, however many times that takes."""
    results = _wide(once, site, values)
    return [
        y if array.shape.type == TOKEN else y.astype(_dtypes.from_xla_name(array.shape.type))
        for y, array in zip(results, site.all_results, strict=True)
    ]


def _wide(once: _Once, site: CallSite, values: Sequence[Any]) -> list[Any]:
    """Returns the results, of which the sums may have a wider type."""
    if not applies(site):
        return list(once(*values, site=site))
    batch = site.batch or ()
    ours = [i for i, result in enumerate(site.results) if site.summed_axes(result) and not result.sums]
    whole = site.summed_to([batch if i in ours else r.shape.dims[: r.leading] for i, r in enumerate(site.results)])
    if _needs_chunks(site, size := _bytes(whole.results[i] for i in ours)):
        axis = next(axis for axis, members in enumerate(batch) if members > 1)
        size += _bytes(array for array in site.operands + site.results if _own_axis(site, array, axis) is not None)
        return _in_chunks(once, site, values, axis, max(1, CHUNK_BYTES * batch[axis] // size))
    results = list(once(*values, site=whole))
    for i in ours:
        results[i] = widen(results[i]).sum(site.summed_axes(site.results[i]), keepdims=True)
    return results


def _bytes(arrays: Iterable[Array]) -> Any:
    return sum(math.prod(a.shape.dims) * _dtypes.from_xla_name(a.shape.type).itemsize for a in arrays)


def _needs_chunks(site: CallSite, size: Any) -> bool:
    """size is that of the results that are to be summed, for the whole batch."""
    present = _bytes(site.operands + site.results)
    # An effect must happen once, and a symbolic size says nothing of the memory.
    if site.target.side_effects or not isinstance(size + present, int):
        return False
    return bool(size > max(CHUNK_BYTES, min(present, SMALL_BYTES * math.prod(site.batch or ()))))


def _own_axis(site: CallSite, array: Array, axis: int) -> int | None:
    """Returns the axis of an array that runs along this one of the batch, unless it is broadcast or summed there."""
    own = axis - len(site.batch or ()) + array.leading
    return own if own >= 0 and array.shape.dims[own] != 1 else None


def _in_chunks(once: _Once, site: CallSite, values: Sequence[Any], axis: int, length: int) -> list[Any]:
    batch = site.batch or ()

    def own_axis(array: Array) -> int | None:
        return _own_axis(site, array, axis)

    def dims(arrays: Sequence[Array], count: int) -> list[list[int]]:
        return [[count if own == own_axis(a) else size for own, size in enumerate(a.shape.dims)] for a in arrays]

    def add(totals: Sequence[Any], start: Any, count: int) -> list[Any]:
        operands = [
            x if (own := own_axis(array)) is None else jax.lax.dynamic_slice_in_dim(x, start, count, own)
            for x, array in zip(values, site.operands, strict=False)
        ]
        chunk = site.reshaped(dims(site.operands, count), dims(site.results, count))
        parts = _wide(once, chunk, [*operands, *values[len(operands) :]])
        results = [
            total + part.astype(total.dtype)
            if own_axis(array) is None
            else jax.lax.dynamic_update_slice_in_dim(total, part.astype(total.dtype), start, axis)
            for total, part, array in zip(totals, parts, site.results, strict=False)
        ]
        # The first failure is the one to report.
        return [*results, jnp.where(totals[-1][0] != 0, totals[-1], parts[-1])] if site.reports else results

    zeros = [_compat.zeros(array.shape.aval()) for array in site.all_results]
    totals = [
        widen(zero) if own_axis(array) is None else zero for zero, array in zip(zeros, site.results, strict=False)
    ]
    steps, rest = divmod(batch[axis], length)
    totals = jax.lax.fori_loop(0, steps, lambda i, xs: add(xs, i * length, length), totals + zeros[len(totals) :])
    return add(totals, steps * length, rest) if rest else totals
