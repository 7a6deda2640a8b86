"""The gradient rows under JAX. Each turn is a call from Python, as a step of an optimizer would be."""

import functools
from collections.abc import Callable
from typing import Any

import gradients_jax
import jax
import jax.numpy as jnp
import problems
from problem import Differentiable
from side import Side

import xlacall


def with_gradients(function: Callable[..., Any], problem: Differentiable) -> Any:
    """Returns a jitted function of the operands and the cotangents, which gives the results and the gradients."""

    def both(operands: list[jax.Array], cotangents: list[jax.Array]) -> list[jax.Array]:
        active, rest = operands[: problem.active], operands[problem.active :]
        results, pull_back = jax.vjp(lambda *a: jax.tree.leaves(function(*a, *rest, **problem.attrs)), *active)
        return [*results, *pull_back(cotangents)]

    return jax.jit(both)


def function_of(library: xlacall.Library, who: str, name: str) -> Callable[..., Any]:
    """Returns the kernel in plain JAX if who is "xla", and otherwise ours."""
    return gradients_jax.FORMS_FOR_GRADIENTS[name] if who == "xla" else library[name]


def gradient(library: xlacall.Library, who: str, name: str) -> Side:
    """Times the value and gradient as "compiled" or in "xla", or our "value" alone."""
    problem, function = problems.named(name), function_of(library, who, name)
    assert isinstance(problem, Differentiable)
    operands, cotangents = ([jnp.asarray(a) for a in arrays] for arrays in (problem.operands, problem.cotangents))
    if who == "value":
        once, check = functools.partial(jax.jit(lambda *a: function(*a, **problem.attrs)), *operands), problem.check
    else:
        once, check = (
            functools.partial(with_gradients(function, problem), operands, cotangents),
            problem.check_gradients,
        )

    def run(turns: jax.Array) -> Any:
        for _ in range(int(turns)):
            results = jax.block_until_ready(once())  # type: ignore[no-untyped-call]
        return jax.tree.leaves(results)

    return Side(run, lambda results, _: check(results), 1)
