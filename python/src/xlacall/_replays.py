"""Keeping the effects in a while_loop from happening twice.

JAX cannot save the steps of such a loop. To split a derivative off it, or under checkpoint, it runs it again.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xlacall import _compat
from xlacall._errors import CallError


def _has_effects(params: Mapping[str, Any]) -> bool:
    return bool((params["cond_jaxpr"].effects | params["body_jaxpr"].effects) & _compat.handler_effects())


def jvp(original: Callable[..., Any], values: Sequence[Any], tangents: Sequence[Any], **params: Any) -> Any:
    """The tangents come from a second loop that has no effects, unless it needs their results."""
    if not _has_effects(params) or (quiet := _without_effects(params)) is None:
        return original(values, tangents, **params)
    return _compat.primitive("while").bind(*values, **params), original(values, tangents, **quiet)[1]


def split(original: Callable[..., Any], trace: Any, *tracers: Any, **params: Any) -> Any:
    _refuse_to_split([not tracer.is_known() for tracer in tracers], params)
    return original(trace, *tracers, **params)


def split_checkpoint(original: Callable[..., Any], policy: Any, unknown: Sequence[bool], kept: Any, loop: Any) -> Any:
    _refuse_to_split(unknown, loop.params)
    if any(unknown) or not _has_effects(loop.params):
        return original(policy, unknown, kept, loop)
    # It runs in the forward pass only, which saves its results.
    return loop, None, [False] * len(loop.outvars), [False] * len(loop.outvars), []


def _refuse_to_split(unknown: Sequence[bool], params: Mapping[str, Any]) -> None:
    if any(unknown) and not all(unknown) and _has_effects(params):
        raise CallError(
            "xlacall: grad or linearize would run a while_loop twice, and with it a handler's side effects, whose "
            "results it needs; use jax.lax.scan, or apply jax.lax.stop_gradient to what goes into the loop"
        )


def _without_effects(params: Mapping[str, Any]) -> dict[str, Any] | None:
    """Returns the parameters of a loop less the calls with effects, or None if a result of one is used."""
    ours = _compat.handler_effects()
    needed = False

    def quiet(jaxpr: Any) -> Any:
        nonlocal needed
        used = {id(atom) for atom in jaxpr.outvars} | {id(atom) for e in jaxpr.eqns for atom in e.invars}
        equations = []
        for e in jaxpr.eqns:
            if not e.effects & ours:
                equations.append(e)
            elif not list(_compat.inner_jaxprs(e)):
                needed |= any(id(result) in used for result in e.outvars)
            else:
                equations.append(e.replace(params=_compat.map_jaxprs(quiet, e.params), effects=e.effects - ours))
        return jaxpr.replace(eqns=equations, effects=jaxpr.effects - ours)

    result = _compat.map_jaxprs(quiet, params)
    return None if needed else result
