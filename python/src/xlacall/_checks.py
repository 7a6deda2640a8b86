"""Failing a program while it runs, for a fault that only the values show."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive

from xlacall import _compat
from xlacall._abi import Target

REPORT_SIZE = 4096
"""A report is an error as bytes: its status code and then its message, or all zeros. docs/cpp.md has the details."""
_INVALID_ARGUMENT = 3

check_p: Any = Primitive("xlacall_check")
"""Takes a flag and a value. It returns the value, unless the flag is set."""
raise_p: Any = Primitive("xlacall_raise")
"""Fails with a report, through the custom-call target of any handler. It has a result so that others can wait."""


def check(target: Target, wrong: Any, value: Any, cause: str) -> Any:
    """Returns the value. On the CPU, its use fails the program if any element of wrong is set."""
    return check_p.bind(jnp.any(wrong), value, target=target, message=f"xlacall: call {target.name}: {cause}")[0]


def report_of(message: str) -> Any:
    return np.frombuffer(bytes([_INVALID_ARGUMENT, *message.encode()]).ljust(REPORT_SIZE, b"\0"), np.uint8, REPORT_SIZE)


def fail_if(
    failed: Any, report: Callable[[], Any], values: Sequence[Any], target: Target, effects: frozenset[Any] = frozenset()
) -> list[Any]:
    """Returns the values, in a form that nothing can read before the failure. The effects keep it in its place."""
    passed = jax.lax.cond(
        failed, lambda: raise_p.bind(report(), target=target, kinds=effects)[0], lambda: np.bool_(True)
    )
    return [_compat.select(passed, value, _compat.zeros(jax.typeof(value))) for value in values]


def abstract_raise(_: Any, *, target: Target, kinds: frozenset[Any]) -> tuple[list[Any], frozenset[Any]]:
    """kinds holds its effects. JAX reserves that word."""
    return [_compat.array_type((), np.dtype(bool))], kinds


def abstract(_failed: Any, value: Any, **_: Any) -> tuple[list[Any], set[Any]]:
    return [value], set()


def lower(ctx: Any, *values: Any, target: Target, message: str) -> Any:
    # On a GPU the check would wait for the stream, and a recorded command buffer would always fail.
    if not _compat.lowers_for_cpu(ctx):
        return values[1:]
    return _compat.lower_function(
        lambda failed, x: fail_if(failed, lambda: report_of(message), [x], target), ctx, values
    )


def batch(values: Sequence[Any], dims: Sequence[int | None], **params: Any) -> tuple[list[Any], list[int | None]]:
    return check_p.bind(jnp.any(values[0]), values[1], **params), [dims[1]]


def jvp(values: Sequence[Any], tangents: Sequence[Any], **params: Any) -> tuple[list[Any], list[Any]]:
    return check_p.bind(*values, **params), [tangents[1]]
