"""Keeping a handler's effect in every step of a scan.

Under grad, JAX moves out of the loop whatever does not depend on the step, even if it has an effect. So each part of
the body that has one becomes a jitted function with one more operand, the pin, which the loop carries. JAX splits the
body with only the loop's constants known, and a function whose pin is then unknown stays in the loop, whole. The pin
has no elements and no use, so it is gone from the compiled program.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xlacall import _compat, _jaxprs, _primitive

_PIN_SHAPE = (0, 0, 0)
_NAME = "xlacall_step"


def _is_pin(aval: Any) -> bool:
    return bool(getattr(aval, "shape", None) == _PIN_SHAPE and aval.dtype == bool)


def _is_loose(equation: Any) -> bool:
    return (
        bool(equation.effects & _compat.handler_effects())
        and not (equation.params.get("name") == _NAME and any(_is_pin(operand.aval) for operand in equation.invars))
        # The tangents of a loop must stay linear, and the effects of their rules depend on the step anyway.
        and any(e.primitive is _primitive.call_p and e.effects for e in _jaxprs.equations([equation]))
    )


def bind_scan(original: Callable[..., Any], *values: Any, **params: Any) -> Any:
    body = params["jaxpr"]
    if not body.effects or any(params.get("linear", ())) or not any(map(_is_loose, body.eqns)):
        return original(*values, **params)
    constants, initial, inputs = _compat.split_scan(values, params)

    def step(state: tuple[Any, list[Any]], own: Sequence[Any]) -> Any:
        pin, carry = state

        def apply(equation: Any, operands: list[Any]) -> Any:
            nonlocal pin
            if not _is_loose(equation):
                return _compat.bind(equation, operands)

            def pinned(before: Any) -> tuple[Any, list[Any]]:
                """The chain of pins also keeps the order."""
                return ~before, _compat.bind(equation, operands)

            pinned.__name__ = pinned.__qualname__ = _NAME
            pin, results = jax.jit(pinned)(pin)
            return results

        results = _jaxprs.evaluate(body, [*constants, *carry, *own], apply)
        return (pin, results[: len(carry)]), results[len(carry) :]

    (_, final), outputs = _compat.scan(step, (jnp.zeros(_PIN_SHAPE, bool), initial), inputs, params)
    return [*final, *outputs]


def split_jit(original: Callable[..., Any], trace: Any, *tracers: Any, **params: Any) -> Any:
    if params["jaxpr"].effects and any(_is_pin(tracer.aval) and not tracer.is_known() for tracer in tracers):
        return trace.default_process_primitive(_compat.primitive("jit"), tracers, params)
    return original(trace, *tracers, **params)


def lower_jit(original: Callable[..., Any], ctx: Any, *values: Any, **params: Any) -> Any:
    """Leaves no function behind, since XLA can crash while it inlines one that has effects."""
    if params["name"] != _NAME:
        return original(ctx, *values, **params)
    return _compat.lower_function(lambda *xs: _jaxprs.run(params["jaxpr"], xs), ctx, values)
