"""vmap of a cond or while_loop whose condition differs between members.

JAX runs every branch for every member, and discards what it does not need. A handler would then fail on operands that
the condition keeps from it, or have effects that must not happen.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xlacall import _compat, _jaxprs
from xlacall._errors import CallError

_Dims = Sequence[int | None]
_Batched = tuple[list[Any], list[int]]


def cond(original: Callable[..., Any], axis: Any, values: Sequence[Any], dims: _Dims, **params: Any) -> Any:
    branches = params["branches"]
    if dims[0] is None or "branches_platforms" in params or not _can_mask("cond", axis, branches):
        return original(axis, values, dims, **params)
    if any(_compat.acts(branch.effects) for branch in branches):
        return _in_turn(_compat.primitive("cond"), values, dims, params)
    index, *operands = _to_front(values, dims)
    mapped = [dim is not None for dim in dims[1:]]
    results: list[Any] = []
    for number, branch in enumerate(branches):
        taken = index == number
        own = _run_where(taken, _compat.batched(branch, axis, mapped), operands, mapped)
        results = [_compat.select(taken, *pair) for pair in zip(own, results, strict=True)] if number else own
    return results, [0] * len(results)


def while_loop(original: Callable[..., Any], axis: Any, values: Sequence[Any], dims: _Dims, **params: Any) -> Any:
    test, body, tested = params["cond_jaxpr"], params["body_jaxpr"], params["cond_nconsts"]
    # A condition with axes comes from an inner vmap, which has done what follows.
    if (
        test.out_avals[0].shape
        or not _jaxprs.may_fail([*test.eqns, *body.eqns])
        or not _compat.condition_is_batched(axis, [dim is not None for dim in dims], **params)
        or not _can_mask("while_loop", axis, [test, body])
    ):
        return original(axis, values, dims, **params)
    if _compat.acts(test.effects | body.effects):
        return _in_turn(_compat.primitive("while"), values, dims, params)
    end = tested + params["body_nconsts"]

    def guarded(*xs: Any) -> Any:
        (going,) = _jaxprs.run(test, [*xs[:tested], *xs[end:]])
        return jax.lax.cond(going, lambda: _jaxprs.run(body, xs[tested:]), lambda: list(xs[end:]))

    params |= {"body_jaxpr": jax.make_jaxpr(guarded)(*test.in_avals[:tested], *body.in_avals), "body_nconsts": end}
    return original(axis, [*values[:tested], *values], [*dims[:tested], *dims], **params)


def _can_mask(construct: str, axis: Any, jaxprs: Sequence[Any]) -> bool:
    """Reports whether there is a handler to protect, and the members are free to skip it."""
    equations = [equation for jaxpr in jaxprs for equation in jaxpr.eqns]
    if axis.size == 0 or not _jaxprs.may_fail(equations):
        return False
    effects = {effect for jaxpr in jaxprs for effect in jaxpr.effects}
    arrays = all(_compat.is_array_type(aval) for jaxpr in jaxprs for aval in (*jaxpr.in_avals, *jaxpr.out_avals))
    if arrays and not _compat.collective_axes(_jaxprs.equations(equations)) and not _compat.uses_axis(effects, axis):
        return True
    if effects & _compat.handler_effects():
        raise CallError(
            f"xlacall: vmap of a {construct} whose condition differs between members, and that has a collective, a "
            "token or a mutable array, would run a handler's side effects for all of them; use jax.lax.map, or pass "
            "the condition to the handler as an operand"
        )
    return False


def _to_front(values: Sequence[Any], dims: _Dims) -> list[Any]:
    return [value if dim is None else jnp.moveaxis(value, dim, 0) for value, dim in zip(values, dims, strict=True)]


def _in_turn(primitive: Any, values: Sequence[Any], dims: _Dims, params: Any) -> _Batched:
    def member(own: Sequence[Any]) -> Any:
        return primitive.bind(*(v if x is None else x for v, x in zip(values, own, strict=True)), **params)

    results = jax.lax.map(
        member, [None if d is None else x for x, d in zip(_to_front(values, dims), dims, strict=True)]
    )
    return results, [0] * len(results)


def _run_where(taken: Any, branch: Any, operands: Sequence[Any], mapped: Sequence[bool]) -> list[Any]:
    """Runs a batched branch, unless no member takes it. A member that does not take it repeats the first that does."""

    def run() -> list[Any]:
        first = _compat.shard_like(jnp.arange(taken.shape[0]) == jnp.argmax(taken), jax.typeof(taken))
        return _jaxprs.run(
            branch,
            [
                _compat.select(taken, x, _member(jax.lax.stop_gradient(x), first)) if is_mapped else x
                for x, is_mapped in zip(operands, mapped, strict=True)
            ],
        )

    results: list[Any] = jax.lax.cond(jnp.any(taken), run, lambda: [_compat.zeros(a) for a in branch.out_avals])
    return results


def _member(batch: Any, only: Any) -> Any:
    """A reduction, unlike an index, needs no gather if the batch is sharded. A maximum keeps the sign of a zero."""
    chosen = functools.partial(_compat.select, only, batch)
    kind = getattr(batch.dtype, "kind", "")
    if kind == "f":
        return chosen(-jnp.inf).max(0)
    if kind in ("b", "i", "u"):
        return chosen(jnp.zeros((), batch.dtype)).sum(0, dtype=batch.dtype)
    return batch[jnp.argmax(only)]
