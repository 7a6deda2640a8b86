"""Running a traced function for a check, without its side effects and without the calls that only Go can make."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core

# Made-up inputs, and the results that stand in for a call's, may never end a loop.
_MOST_STEPS, _MOST_STEPS_ON_STAND_INS = 10_000, 8

_StandIn = Callable[[tuple[int, ...], Any], Any]


@dataclasses.dataclass(frozen=True)
class Skipped:
    """A call that was not made. Made-up values stood in for its results."""

    name: str
    reason: str
    operands: list[Any]
    has_results: bool


def inner_jaxprs(eqn: Any) -> Iterator[Any]:
    """Yields the bodies of a call, a loop or a branch."""
    for value in eqn.params.values():
        for item in value if isinstance(value, tuple | list) else [value]:
            if isinstance(opened(item), core.Jaxpr):
                yield item


def opened(jaxpr: Any) -> Any:
    """Returns a jaxpr without its constants, in the versions that have a type for each."""
    return getattr(jaxpr, "jaxpr", jaxpr)


def equations(jaxpr: Any) -> Iterator[Any]:
    """Yields the equations at every depth."""
    for eqn in opened(jaxpr).eqns:
        yield eqn
        for inner in inner_jaxprs(eqn):
            yield from equations(inner)


def name_of(eqn: Any) -> str:
    """Returns what to call a handler or a callback in a message."""
    return str(eqn.params.get("target_name") or eqn.params.get("site") or eqn.primitive.name)


def is_callback(eqn: Any) -> bool:
    """Reports whether Go would serve the equation with a callback."""
    name = eqn.primitive.name
    return name == "debug_print" or "callback" in name or name_of(eqn).startswith("xlacall_callback")


def _leaves_jax(eqn: Any) -> bool:
    name = eqn.primitive.name
    return name == "ffi_call" or name.startswith("xlacall") or is_callback(eqn)


class Runner:
    """Compiles what JAX can run by itself, once, and steps through the rest."""

    def __init__(self) -> None:
        self._compiled: dict[int, tuple[Any, Any]] = {}
        self._skipped: list[Skipped] = []
        self._stand_in: _StandIn = jnp.ones

    def run(self, jaxpr: Any, args: Sequence[Any], stand_in: _StandIn = jnp.ones) -> tuple[list[Any], list[Skipped]]:
        """Returns the results, and the calls that were skipped. stand_in makes up a result of those."""
        self._skipped, self._stand_in = [], stand_in
        return [np.asarray(result) for result in self._evaluate(jaxpr, args)], self._skipped

    def _evaluate(self, jaxpr: Any, args: Sequence[Any]) -> list[Any]:
        body, consts = opened(jaxpr), getattr(jaxpr, "consts", ())
        if id(jaxpr) not in self._compiled:
            stepwise = any(_leaves_jax(eqn) or eqn.primitive.name == "while" for eqn in equations(jaxpr))
            compiled = None if stepwise else jax.jit(lambda consts, args: jax.core.eval_jaxpr(body, consts, *args))
            self._compiled[id(jaxpr)] = jaxpr, compiled
        if compiled := self._compiled[id(jaxpr)][1]:
            return list(compiled(list(consts), list(args)))
        values = dict(zip([*body.constvars, *body.invars], [*consts, *args], strict=True))

        def read(variables: Sequence[Any]) -> list[Any]:
            return [jnp.asarray(v.val, v.aval.dtype) if hasattr(v, "val") else values[v] for v in variables]

        for eqn in body.eqns:
            values.update(zip(eqn.outvars, self._apply(eqn, read(eqn.invars)), strict=True))
        return read(body.outvars)

    def _apply(self, eqn: Any, args: list[Any]) -> list[Any]:
        name, params, inner = eqn.primitive.name, eqn.params, list(inner_jaxprs(eqn))
        if name == "while":
            return self._while(params, args)
        if name == "scan":
            return self._scan(eqn, args)
        if name == "cond":
            return self._evaluate(inner[int(np.clip(args[0], 0, len(inner) - 1))], args[1:])
        if len(inner) == 1 and ("jit" in name or "call" in name or name in ("checkpoint", "remat", "remat2")):
            return self._evaluate(inner[0], args)
        foreign = _leaves_jax(eqn) or any(_leaves_jax(e) for jaxpr in inner for e in equations(jaxpr))
        if foreign and (eqn.effects or params.get("has_side_effect")):
            return self._skip(eqn, args, "it has side effects")
        try:
            results = jax.block_until_ready(eqn.primitive.bind(*args, **params))  # type: ignore[no-untyped-call]
        except Exception as error:
            if not foreign:
                raise
            return self._skip(eqn, args, f"JAX cannot run it here ({error!s:.200})")
        return list(results) if eqn.primitive.multiple_results else [results]

    def _skip(self, eqn: Any, args: Sequence[Any], reason: str) -> list[Any]:
        operands = [np.asarray(arg) for arg, v in zip(args, eqn.invars, strict=True) if _is_numbers(v.aval)]
        self._skipped.append(Skipped(name_of(eqn), reason, operands, any(_is_numbers(v.aval) for v in eqn.outvars)))
        return [self._stand_in(v.aval.shape, v.aval.dtype) if _is_numbers(v.aval) else None for v in eqn.outvars]

    def _while(self, params: Any, args: list[Any]) -> list[Any]:
        first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        carry, earlier, guessed = args[second:], len(self._skipped), False
        for step in range(_MOST_STEPS):
            guessed = guessed or any(call.has_results for call in self._skipped[earlier:])
            earlier = len(self._skipped)
            going = np.asarray(self._evaluate(params["cond_jaxpr"], args[:first] + carry)[0])
            if not going.any() or (guessed and step >= _MOST_STEPS_ON_STAND_INS):
                break
            new = self._evaluate(params["body_jaxpr"], args[first:second] + carry)
            # Under vmap each member has a condition of its own.
            carry = new if going.all() else [_where_leading(going, *pair) for pair in zip(new, carry, strict=True)]
        return carry

    def _scan(self, eqn: Any, args: list[Any]) -> list[Any]:
        body, length, reverse = eqn.params["jaxpr"], eqn.params["length"], eqn.params["reverse"]
        # What is scanned over has one more dimension outside the body than inside.
        sliced = [_rank(a) > _rank(b) for a, b in zip(eqn.invars, opened(body).invars, strict=True)]
        carried = sum(_rank(a) == _rank(b) for a, b in zip(eqn.outvars, opened(body).outvars, strict=True))
        consts = sliced.count(False) - carried
        carry, steps = args[consts : consts + carried], []
        for i in range(length)[:: -1 if reverse else 1]:
            results = self._evaluate(body, args[:consts] + carry + [xs[i] for xs in args[consts + carried :]])
            carry = results[:carried]
            steps.append(results[carried:])
        if not steps:
            return carry + [jnp.zeros(v.aval.shape, v.aval.dtype) for v in eqn.outvars[carried:]]
        return carry + [jnp.stack(ys) for ys in zip(*steps[:: -1 if reverse else 1], strict=True)]


def _rank(variable: Any) -> int:
    return len(getattr(variable.aval, "shape", ()))


def _is_numbers(aval: Any) -> bool:
    return isinstance(getattr(aval, "dtype", None), np.dtype)


def _where_leading(condition: Any, a: Any, b: Any) -> Any:
    return jnp.where(condition.reshape(condition.shape + (1,) * (a.ndim - condition.ndim)), a, b)
