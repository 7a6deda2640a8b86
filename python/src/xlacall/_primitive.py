"""The JAX primitive of a handler call, with its types and its rule for vmap.

Its operands are the handler's, then the handles of the objects. vmap only records a level and leaves the operands as
they are: they are broadcast when the call is lowered, and a derivative rule is called over the same levels in its own
way. Its results have every axis of the levels and of the batch, with the size 1 where they are summed.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive

from xlacall import _compat
from xlacall._callsite import TOKEN, CallSite, Level

call_p: Any = Primitive("xlacall")


def call(site: CallSite, operands: Sequence[Any], handles: Sequence[Any], levels: tuple[Level, ...] = ()) -> list[Any]:
    """Returns results that have the axes of the levels over which they are not summed, and then the site's."""
    # Unless told, shard_map would take a result to be the same on every device, and would not sum the gradient of a
    # replicated operand.
    values = [*operands, *handles]
    axes = frozenset[Any]().union(*map(_compat.varying_axes, values))
    values = [_compat.mark_varying(value, axes) for value in values]
    if site.batch is None:
        return list(call_p.bind(*values, site=site, levels=levels))
    missing = [len(site.batch) - result.leading for result in site.results]
    site = site.summed_to([(1,) * n + r.shape.dims[: r.leading] for n, r in zip(missing, site.results, strict=True)])
    return [
        squeeze(result, [*summed_levels(levels, i), *range(len(levels), len(levels) + missing[i])])
        for i, result in enumerate(call_p.bind(*values, site=site, levels=levels))
    ]


def summed_levels(levels: Sequence[Level], result: int) -> list[int]:
    return [axis for axis, level in enumerate(levels) if result in level.summed]


def squeeze(value: Any, axes: Sequence[int]) -> Any:
    return jax.lax.squeeze(value, axes) if axes else value


def abstract(*avals: Any, site: CallSite, levels: tuple[Level, ...]) -> tuple[list[Any], set[Any]]:
    arrays = (aval for aval in avals if aval is not _compat.token_type())
    like = next((aval for aval in arrays if not aval.sharding.mesh.empty), None)
    spec = _batch_spec(avals, site, levels) if like is not None else ()

    def own_spec(index: int) -> list[Any]:
        if index == len(site.results):
            return []
        summed = summed_levels(levels, index) + [len(levels) + axis for axis in site.summed_axes(site.results[index])]
        return [None if axis in summed else names for axis, names in enumerate(spec)]

    return [r.shape.aval(like, own_spec(i)) for i, r in enumerate(site.over(levels).all_results)], site.effects


def operand_axes(site: CallSite, levels: Sequence[Level], index: int) -> list[int]:
    """Returns the axis of the results that each batch axis of an operand of the primitive stands for."""
    axes = [axis for axis, level in enumerate(levels) if level.mapped[index]]
    if site.batch is not None:
        end = len(levels) + len(site.batch)
        axes += range(end - site.operands[index].leading, end)
    return axes


def _batch_spec(avals: Sequence[Any], site: CallSite, levels: Sequence[Level]) -> list[Any]:
    """On a mesh with explicit axes, the results are sharded as the batch axes of the operands are."""
    spec: list[Any] = [None] * (len(levels) + len(site.batch or ()))
    for index, aval in enumerate(avals[: len(site.operands)]):
        if aval is _compat.token_type():
            continue
        for axis, names in zip(operand_axes(site, levels, index), aval.sharding.spec, strict=False):
            if spec[axis] is None and names not in spec:
                spec[axis] = names
    return spec


def batch(
    values: Sequence[Any], dims: Sequence[int | None], *, site: CallSite, levels: tuple[Level, ...]
) -> tuple[list[Any], list[int | None]]:
    values = [value if dim is None else jnp.moveaxis(value, dim, 0) for value, dim in zip(values, dims, strict=True)]
    mapped = tuple(dim is not None for dim in dims)
    out_dims = [None if result.shape.type == TOKEN else 0 for result in site.results]
    # A call sees one object of each type, so a batch of objects needs a call for each.
    if not site.is_sequential and not any(mapped[len(site.operands) :]):
        levels = (Level(values[mapped.index(True)].shape[0], mapped, site.ignored), *levels)
        site.over(levels)
        results = list(call_p.bind(*values, site=site, levels=levels))
        for index in site.ignored:
            results[index], out_dims[index] = squeeze(results[index], [0]), None
        return results, out_dims
    if None in out_dims:
        raise site.failure("vmap cannot repeat a call that returns a token; use the option Ordered in place of tokens")

    def member(_: None, members: Sequence[Any]) -> tuple[None, list[Any]]:
        operands = (value if member is None else member for value, member in zip(values, members, strict=True))
        return None, call_p.bind(*operands, site=site, levels=levels)

    return jax.lax.scan(member, None, [v if m else None for v, m in zip(values, mapped, strict=True)])[1], out_dims
