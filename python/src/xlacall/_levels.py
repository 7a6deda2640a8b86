"""Calling a rule for all members of the vmaps around its handler.

JAX's vmap would give each member its own cotangent of an operand that they share, and sum those afterwards. So the
rules of derivatives keep the levels in hand, and ask the one call for the sum.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from xlacall import _compat, _primitive
from xlacall._callsite import CallSite, Level

Sizes = tuple[int, ...]
"""The number of members of each level, the outermost first."""


class Mapped(NamedTuple):
    """An array, or the type of one, whose first axes belong to levels."""

    value: Any
    along: tuple[bool, ...]
    """Which levels have an axis in it."""

    @property
    def dims(self) -> tuple[int, ...]:
        """Those of one member."""
        return () if _compat.is_token(self.value) else tuple(np.shape(self.value)[sum(self.along) :])


def each(function: Callable[..., Sequence[Any]], sizes: Sizes, *groups: Sequence[Mapped]) -> list[Mapped]:
    """Maps a function of lists of arrays over all levels."""
    for level in reversed(range(len(sizes))):
        axes = tuple([0 if x.along[level] else None for x in group] for group in groups)
        function = jax.vmap(function, in_axes=axes, axis_size=sizes[level])
    return [Mapped(y, (True,) * len(sizes)) for y in function(*([x.value for x in group] for group in groups))]


def sum_to(x: Mapped, like: Mapped) -> Any:
    """Is the transpose of broadcasting."""
    levels = [kept for has, kept in zip(x.along, like.along, strict=True) if has]
    added = len(levels) + len(x.dims) - len(like.dims)
    stretched = [added + axis for axis, size in enumerate(like.dims) if size != x.value.shape[added + axis]]
    dropped = [axis for axis in range(added) if axis >= len(levels) or not levels[axis]]
    if not stretched and not dropped:
        return x.value
    return _primitive.squeeze(x.value.sum(stretched + dropped, keepdims=True), dropped)


def broadcast(x: Mapped, sizes: Sizes, dims: tuple[int, ...]) -> Mapped:
    """Gives it every level, and these dimensions in each member."""
    if all(x.along) and x.dims == dims:
        return x
    return each(lambda own: [jnp.broadcast_to(own[0], dims)], sizes, [x])[0]


def call(
    site: CallSite, sizes: Sizes, operands: Sequence[Mapped], handles: Sequence[Mapped], wanted: Sequence[Mapped | None]
) -> list[Any]:
    """Returns those results of a call that are wanted, each summed to the type that is given for it.

    The operands need only broadcast to those of the site.
    """
    site = site.unsummed
    types = [like for like in wanted if like is not None]
    if site.batch is not None and not any(any(handle.along) for handle in handles):
        results = _call_once(site, sizes, operands, handles, wanted)
    else:

        def member(own: Sequence[Any], objects: Sequence[Any]) -> list[Any]:
            own = [
                x if _compat.is_token(x) or jnp.shape(x) == array.shape.dims else jnp.broadcast_to(x, array.shape.dims)
                for x, array in zip(own, site.operands, strict=True)
            ]
            return [y for y, like in zip(_primitive.call(site, own, objects), wanted, strict=True) if like is not None]

        results = each(member, sizes, operands, handles)
    return [sum_to(y, like) for y, like in zip(results, types, strict=True)]


def _call_once(
    site: CallSite, sizes: Sizes, operands: Sequence[Mapped], handles: Sequence[Mapped], wanted: Sequence[Mapped | None]
) -> list[Mapped]:
    aliased = {result.alias: result.shape.dims for result in site.results}
    operands = [broadcast(x, sizes, aliased[i]) if i in aliased else x for i, x in enumerate(operands)]
    ignored = frozenset(i for i, like in enumerate(wanted) if like is None and site.results[i].alias is None)

    def asked(index: int) -> tuple[tuple[int, ...], tuple[bool, ...]]:
        result, like = site.results[index], wanted[index]
        if index in ignored:
            return result.core, (False,) * len(sizes)
        # A call sums only over its own batch, and not into an operand's memory.
        if like is None or result.alias is not None or like.dims[len(like.dims) - len(result.core) :] != result.core:
            return result.shape.dims, (True,) * len(sizes)
        return like.dims, like.along

    dims, along = zip(*map(asked, range(len(wanted))), strict=True)
    site = dataclasses.replace(site.reshaped([x.dims for x in operands], dims), ignored=ignored)
    levels = tuple(
        Level(
            size,
            tuple(x.along[level] for x in (*operands, *handles)),
            frozenset(index for index, own in enumerate(along) if not own[level]),
        )
        for level, size in enumerate(sizes)
    )
    results = _primitive.call(site, [x.value for x in operands], [x.value for x in handles], levels)
    return [Mapped(y, own) for y, own, like in zip(results, along, wanted, strict=True) if like is not None]
