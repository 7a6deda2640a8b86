"""Derivatives that JAX knows to be zero, and that a Forward or Backward rule receives as numbers.

JAX drops the terms that have such a factor. A rule multiplies, which gives NaN where a partial derivative is infinite.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xlacall import _checks
from xlacall._abi import Target
from xlacall._levels import Mapped

_CAUSES = {
    "forward": "its Forward rule gave NaN, as it does where the zero tangent of an operand that is not differentiated "
    "meets an infinite derivative; have the rule skip a tangent of 0, or use the option Partials",
    "backward": "its Backward rule gave NaN, as it does where the zero cotangent of a result that is not "
    "differentiated meets an infinite derivative; have the rule skip a cotangent of 0, or use the option Partials",
}


def repair(derivative: Any, partials: Callable[[], Sequence[Any]], given: Sequence[Any | None]) -> Any:
    """Computes the NaNs of an element-wise derivative again, from the given derivatives that are not None."""
    known = jax.lax.stop_gradient(derivative)

    def again() -> Any:
        terms = (p * jax.lax.stop_gradient(d) for p, d in zip(partials(), given, strict=True) if d is not None)
        return jnp.where(jnp.isnan(known), functools.reduce(jnp.add, terms).astype(known.dtype), known)

    return _with_value(derivative, jax.lax.cond(jnp.isnan(known).any(), again, lambda: known))


@jax.custom_jvp
def _with_value(_: Any, value: Any) -> Any:
    """Has the derivatives of its first operand."""
    return value


_with_value.defjvp(lambda values, tangents: (_with_value(*values), tangents[0]))


def refuse(target: Target, kind: str, derivative: Mapped, results: Sequence[Mapped], sources: Sequence[Mapped]) -> Any:
    """Fails for a NaN where the handler's own results are finite, unless the rule was given a NaN.

    A tangent has one result, which counts element by element.
    """
    conditions = [Mapped(~jnp.isnan(source.value), source.along) for source in sources]
    finite = [Mapped(jnp.isfinite(result.value), result.along) for result in results]
    wrong = jnp.isnan(derivative.value)
    if kind == "forward":
        wrong &= _throughout(finite.pop(), derivative, elements=True)
    for condition in conditions + finite:
        wrong &= _throughout(condition, derivative, elements=False)
    return _checks.check(target, wrong, derivative.value, _CAUSES[kind])


def _throughout(condition: Mapped, derivative: Mapped, *, elements: bool) -> Any:
    """Reports whether it holds in all members of vmap that each part of the derivative comes from."""
    levels = list(zip(derivative.along, condition.along, strict=True))
    kept = [own for own, other in levels if other] + [elements] * len(condition.dims)
    shared = [other for own, other in levels if own] + [elements] * len(derivative.dims)
    flags = condition.value.all([axis for axis, keep in enumerate(kept) if not keep])
    return jnp.expand_dims(flags, [axis for axis, share in enumerate(shared) if not share])
