"""Searching and evaluating JAX's programs, for the rules that rewrite control flow around handlers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from xlacall import _checks, _compat, _linear, _plain, _primitive


def equations(top: Iterable[Any]) -> Iterator[Any]:
    """Yields these equations and all inside them. A program that is used twice is searched once."""
    pending, seen = list(top), set()
    while pending:
        yield (equation := pending.pop())
        for jaxpr in _compat.inner_jaxprs(equation):
            if id(jaxpr) not in seen:
                seen.add(id(jaxpr))
                pending += jaxpr.eqns


def may_fail(top: Iterable[Any]) -> bool:
    """Reports whether a handler among the equations can end the program, which XLA's own operations never do."""
    return any(map(_may_fail, equations(top)))


def _may_fail(equation: Any) -> bool:
    if equation.primitive is _primitive.call_p:
        return not equation.params["site"].reports
    return equation.primitive in (_linear.linear_p, _checks.check_p) or _plain.is_call(equation)


def evaluate(jaxpr: Any, arguments: Sequence[Any], apply: Callable[[Any, list[Any]], Sequence[Any]]) -> list[Any]:
    """Evaluates an open or closed program. apply takes an equation and its operands, and returns its results."""
    inner = getattr(jaxpr, "jaxpr", jaxpr)
    values = dict(zip([*inner.constvars, *inner.invars], [*getattr(jaxpr, "consts", ()), *arguments], strict=True))

    def read(atoms: Sequence[Any]) -> list[Any]:
        return [atom.val if _compat.is_literal(atom) else values[atom] for atom in atoms]

    for equation in inner.eqns:
        with _compat.context_of(equation):
            values.update(zip(equation.outvars, apply(equation, read(equation.invars)), strict=True))
    return read(inner.outvars)


def run(jaxpr: Any, arguments: Sequence[Any]) -> list[Any]:
    return evaluate(jaxpr, arguments, _compat.bind)
