"""Lowering a handler call to StableHLO."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive

from xlacall import _checks, _compat, _primitive, _sharding, _sums, _together
from xlacall._abi import Target
from xlacall._callsite import TOKEN, CallSite, Level, Shape
from xlacall._errors import CallError

# The library takes these attributes, and the operands that they announce, off a call before the handler sees it.
_HANDLES, _TOKEN, _REPORT, _RAISE = "xlacall.handles", "xlacall.token", "xlacall.report", "xlacall.raise"
_HANDLE = Shape("u32", (2,))

shard_p: Any = Primitive("xlacall_shard")
"""A call on one device's part of a batch. It exists only inside a lowering."""


def lower(ctx: Any, *values: Any, site: CallSite, levels: tuple[Level, ...]) -> Any:
    if _compat.aborts_on_custom_calls(ctx):
        raise site.failure("a shard_map over only some of the mesh's axes needs the option jax_use_shardy_partitioner")
    whole = site.over(levels)
    count = len(site.operands)
    operands = [_broadcast(ctx, x, site, levels, i, whole.operands[i].shape) for i, x in enumerate(values[:count])]
    # In Go, Type.With supplies the values.
    handles = () if _compat.lowers_for_go(ctx) else values[count:]
    ctx_for_call = ctx.replace(
        avals_in=[operand.shape.aval() for operand in whole.operands] + [_HANDLE.aval()] * len(handles)
    )
    if _sharding.applies(ctx, whole):
        on_shard = _call_together if _compat.lowers_for_cpu(ctx) else _call
        return _sharding.lower(ctx_for_call, [*operands, *handles], whole, _call, on_shard)
    if function := _placed(ctx, whole) or _summed(whole):
        results = _compat.lower_function(function, ctx_for_call, [*operands, *handles])
        ctx.set_tokens_out(ctx_for_call.tokens_out)
        return results
    if not site.target.ordered:
        return write(ctx_for_call, *operands, *handles, site=whole)
    token = _compat.token_type()
    ctx_for_call = ctx.replace(avals_in=[*ctx_for_call.avals_in, token], avals_out=[*ctx.avals_out, token])
    *results, done = write(ctx_for_call, *operands, *handles, _compat.order_token(ctx), site=whole)
    _compat.set_order_token(ctx, done)
    return results


def _call(site: CallSite, *values: Any) -> list[Any]:
    return _sums.call(shard_p.bind, site, *values)


def _call_together(site: CallSite, *values: Any) -> list[Any]:
    # The caller's mesh would give these shards' operations a sharding.
    with _compat.use_abstract_mesh(_compat.abstract_mesh((), ())):
        *results, report = _call(dataclasses.replace(site, reports=True), *values)
        return _together.conclude(report, results, (_sharding.AXIS,), site.target)


def _placed(ctx: Any, site: CallSite) -> Callable[..., Any] | None:
    """Returns the call inside a shard_map, if XLA would repeat an effect, or let one of its repetitions fail alone."""
    call = functools.partial(_primitive.call_p.bind, site=site, levels=())
    together = _compat.lowers_for_cpu(ctx) and _compat.automatic_devices(ctx) > 1
    if not (automatic := _compat.automatic_mesh(ctx, any_partitioner=together)):
        return None
    if site.target.side_effects:
        return _sharding.on_first_device(call, site, *automatic)
    return _sharding.on_every_device(call, *automatic) if together else None


def _summed(site: CallSite) -> Callable[..., Any] | None:
    """Returns the call as several, if a result is summed that the handler does not sum."""
    once = functools.partial(_primitive.call_p.bind, levels=())
    return functools.partial(_sums.call, once, site) if _sums.applies(site) else None


def _broadcast(ctx: Any, value: Any, site: CallSite, levels: Sequence[Level], index: int, shape: Shape) -> Any:
    if shape.type == TOKEN or ctx.avals_in[index].shape == shape.dims:
        return value
    axes = [axis for axis, level in enumerate(levels) if level.mapped[index]]
    axes += range(len(shape.dims) - len(site.operands[index].shape.dims), len(shape.dims))
    own = ctx.replace(avals_in=[Shape(shape.type, ctx.avals_in[index].shape).aval()], avals_out=[shape.aval()])
    return _compat.lower_function(lambda x: [jax.lax.broadcast_in_dim(x, shape.dims, axes)], own, [value])[0]


def write(ctx: Any, *values: Any, site: CallSite) -> list[Any]:
    """Writes the call. The values are the operands, the handles and, for an ordered handler, a token."""
    target = site.target
    tokens = [()] if target.ordered else []
    handles = len(values) - len(site.operands) - len(tokens)
    attrs: dict[str, object] = dict(site.attrs)
    if handles:
        attrs[_HANDLES] = np.int64(handles)
    if tokens:
        attrs[_TOKEN] = True
    if site.reports:
        attrs[_REPORT] = True
    operation = _compat.custom_call(
        ctx,
        _name(ctx, target),
        values,
        attrs,
        has_side_effect=target.side_effects,
        operand_layouts=[operand.layout for operand in site.operands] + [(0,)] * handles + tokens,
        result_layouts=[result.layout for result in site.all_results] + tokens,
        operand_output_aliases={r.alias: i for i, r in enumerate(site.results) if r.alias is not None},
    )
    if target.side_effects:
        _compat.place_effect(ctx, operation)
    return list(operation.results)


def _name(ctx: Any, target: Target) -> str:
    registered = target.library.registered_names[target.name]
    if _compat.lowers_for_go(ctx):
        return target.name
    if registered != target.name and _compat.lowers_for_export(ctx):
        raise CallError(
            f"xlacall: call {target.name}: the library was rebuilt, and a program from jax.export would run its first "
            "build in this process; restart Python to export it"
        )
    return registered


def lower_raise(ctx: Any, report: Any, *, target: Target, kinds: frozenset[Any]) -> Any:
    if kinds and (automatic := _compat.automatic_mesh(ctx)):
        fail = functools.partial(_checks.raise_p.bind, target=target, kinds=kinds)
        return _compat.lower_function(_sharding.on_every_device(fail, *automatic), ctx, [report])
    tokens = [_compat.order_token(ctx)] if _compat.effect(ordered=True) in kinds else []
    types = [_compat.token_type()] * len(tokens)
    operation = _compat.custom_call(
        ctx.replace(avals_in=[*ctx.avals_in, *types], avals_out=[*ctx.avals_out, *types]),
        _name(ctx, target),
        [report, *tokens],
        {_RAISE: True},
        has_side_effect=bool(kinds),
    )
    if kinds:
        _compat.place_effect(ctx, operation)
    if tokens:
        _compat.set_order_token(ctx, operation.results[1])
    return [operation.results[0]]


def abstract_shard(*_: Any, site: CallSite) -> tuple[list[Any], set[Any]]:
    return [result.shape.aval() for result in site.all_results], set()
