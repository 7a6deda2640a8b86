"""The kernel rows under JAX: the Go handlers, and the same work in XLA's own operations."""

from collections.abc import Callable
from typing import Any

import gradients_jax
import jax
import jax.numpy as jnp
import numpy as np
import problems
import shapes_jax
from side import Side


def gelu(x: jax.Array) -> Any:
    """Computes in float32, as the other sides do for bfloat16."""
    return jax.nn.gelu(x.astype(np.float32)).astype(x.dtype)


def layer_norm(x: jax.Array, gain: jax.Array, bias: jax.Array) -> Any:
    """Normalizes each row."""
    centred = x - x.mean(1, keepdims=True)
    return centred * jax.lax.rsqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * gain + bias


def potential(*operands: jax.Array) -> Any:
    """Takes the three coordinates of the points and of the bodies, and the masses."""
    dx, dy, dz = (operands[3 + axis] - operands[axis][:, None] for axis in range(3))
    return (operands[6] * jax.lax.rsqrt(dx * dx + dy * dy + dz * dz + 0.01)).sum(1)


def kepler(mean: jax.Array, eccentricity: jax.Array) -> Any:
    """Takes Newton's steps until every element has converged."""

    def step(state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        anomaly, _, turn = state
        change = (anomaly - eccentricity * jnp.sin(anomaly) - mean) / (1 - eccentricity * jnp.cos(anomaly))
        return anomaly - change, jnp.abs(change).max(), turn + 1

    return jax.lax.while_loop(lambda s: (s[1] >= 1e-12) & (s[2] < 20), step, (mean, np.float64(1), 0))[0]


IN_XLA: dict[str, Callable[..., Any]] = {
    "gelu": gelu,
    "softmax": jax.nn.softmax,
    "layer_norm": layer_norm,
    "potential": potential,
    "lookup": lambda k, table: table[k],
    "formula": lambda x: jnp.log(x) * jax.lax.erf(x - 2) + jnp.sin(3 * x),
    "hash": problems.mix,
    "kepler": kepler,
    "histogram": lambda x: jnp.zeros(problems.BINS, np.int32).at[(x * problems.BINS).astype(np.int32)].add(1),
    "gelu_bf16": gelu,
    **shapes_jax.FORMS,
    **gradients_jax.FORMS,
}


def kernel(who: str, name: str) -> Side:
    """Times one kernel as "compiled", as "plain" Go, or in "xla"."""
    problem = problems.named(name)

    def once(operands: list[jax.Array]) -> Any:
        if who == "xla":
            return IN_XLA[problems.twin(name)](*operands, **problem.attrs)
        target = ("plain_" if who == "plain" else "") + name.removesuffix("_bf16")
        attrs = {key: np.asarray(value)[()] for key, value in problem.attrs.items()}
        return jax.ffi.ffi_call(target, problem.wants)(*operands, **attrs)

    @jax.jit
    def loop(operands: list[jax.Array], turns: jax.Array) -> Any:
        def body(state: tuple[Any, Any]) -> tuple[Any, Any]:
            # The barrier ties the operands to the turn, so that XLA cannot move the work out of the loop.
            turn, tied = jax.lax.optimization_barrier((state[0], operands))  # type: ignore[no-untyped-call]
            return turn + 1, jax.tree.leaves(once(tied))

        start = np.int32(0), [jnp.zeros_like(want) for want in problem.wants]
        return jax.lax.while_loop(lambda state: state[0] < turns, body, start)[1]

    operands = [jnp.asarray(operand) for operand in problem.operands]
    return Side(lambda turns: loop(operands, turns), lambda got, _: problem.check(got), 1)
