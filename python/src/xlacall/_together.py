"""Having all devices of a program fail together.

A device that stops at a handler's error leaves the others waiting in their next collective, until XLA ends the process.
So the handler returns its error as a report, and the device goes on to the end of its shard_map, where all raise it.
On the way it takes part in the collectives, and tells the others there. A device that knows of a failure skips
handlers, effects and loops, which must not see the results of a failed call.

This is for the CPU. On a GPU, each look at a report would wait for the stream.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive

from xlacall import _checks, _compat, _jaxprs, _linear, _primitive
from xlacall._abi import Target

together_p: Any = Primitive("xlacall_together")
"""The body of a shard_map that calls handlers. It exists only inside a lowering."""

# Once the derivatives are taken, these do no more than call their program.
_CALLS = {"jit", "pjit", "closed_call", "core_call", "checkpoint", "remat2", "custom_jvp_call", "custom_vjp_call"}
_EXPANDED = {_linear.linear_p.name, "custom_linear_solve"}
_FOREIGN = {"ffi_call", "pure_callback", "io_callback"}
_FOLLOWED = {*_CALLS, *_EXPANDED, "cond", "while", "scan", _primitive.call_p.name, _checks.check_p.name}


def lower_shard_map(original: Callable[..., Any], ctx: Any, *values: Any, jaxpr: Any, **params: Any) -> Any:
    axes = _compat.shard_map_axes(params)
    if _compat.lowers_for_cpu(ctx) and axes and _jaxprs.may_fail(jaxpr.eqns) and _can_follow(jaxpr):
        jaxpr = _compat.as_one_equation(jaxpr, together_p, body=jaxpr, axes=axes)
    return original(ctx, *values, jaxpr=jaxpr, **params)


def _can_follow(jaxpr: Any) -> bool:
    """A device that stopped elsewhere would miss the collectives that this module adds."""
    inside = list(_jaxprs.equations(jaxpr.eqns))
    if any(e.primitive.name in _FOREIGN for e in inside) and not _compat.collective_axes(inside):
        return False
    return not any(e.primitive.name not in _FOLLOWED and _jaxprs.may_fail([e]) for e in inside)


def abstract(*_: Any, body: Any, axes: tuple[Any, ...]) -> tuple[list[Any], Any]:
    return [result.aval for result in body.outvars], body.effects


def lower(ctx: Any, *values: Any, body: Any, axes: tuple[Any, ...]) -> Any:
    def run(*arguments: Any) -> list[Any]:
        device = _Device(axes, None)
        results = device.evaluate(body, arguments)
        if device.state is None:
            return results
        effects = frozenset(body.effects & _compat.handler_effects())
        return conclude(device.state.report, results, axes, device.targets[0], effects)

    return _compat.lower_function(run, ctx, values)


def conclude(
    report: Any, results: Sequence[Any], axes: tuple[Any, ...], target: Target, effects: frozenset[Any] = frozenset()
) -> list[Any]:
    """Returns the results, or fails on every device with the report of the first that has one."""
    lax: Any = jax.lax

    def first_report() -> Any:
        # These collectives also fix the failure's place among the program's others, for all devices alike.
        count = math.prod(lax.axis_size(axis) for axis in axes)
        priority = jnp.where(report[0] != 0, count * count - lax.psum_scatter(jnp.arange(count), axes), 0)
        return lax.pmax(jnp.where(priority == lax.pmax(priority, axes), report, 0), axes)

    return _checks.fail_if(lax.pmax(report[0], axes) != 0, first_report, results, target, effects)


class _State(NamedTuple):
    failed: Any
    """Whether the device knows of a failure, here or elsewhere."""
    report: Any
    """Its own failure."""


class _Device:
    """Evaluates a program for one device. Its state is None until something could have failed."""

    def __init__(self, axes: tuple[Any, ...], state: _State | None, targets: list[Target] | None = None) -> None:
        self._axes, self.state = axes, state
        self.targets = [] if targets is None else targets
        self._told: set[Any] = set()
        """The axes along which all devices know what this one knows."""

    def evaluate(self, jaxpr: Any, arguments: Sequence[Any]) -> list[Any]:
        return _jaxprs.evaluate(jaxpr, arguments, self._apply)

    def _apply(self, equation: Any, operands: list[Any]) -> list[Any]:
        name, params = equation.primitive.name, equation.params
        fails = _jaxprs.may_fail([equation])
        if fails and name in _CALLS:
            if params.get("prevent_cse") and params.get("differentiated"):
                operands = jax.lax.optimization_barrier(operands)  # type: ignore[no-untyped-call,unused-ignore]
            return self.evaluate(params.get("jaxpr") or params["call_jaxpr"], operands)
        if fails and name in _EXPANDED:
            traced = jax.make_jaxpr(functools.partial(equation.primitive.impl, **params))(*operands)
            return self.evaluate(traced, operands)
        inside = list(_jaxprs.equations([equation]))
        waits = _compat.collective_axes(inside)
        self._tell(waits)
        # A wrong condition could keep a loop going, or take only some of the devices to a collective.
        steers = any(e.primitive.name == "while" or (waits and e.primitive.name == "cond") for e in inside)
        if self.state is None or not (fails or steers or _compat.acts(equation.effects)):
            return self._run(equation, operands, fails)
        state = self.state
        run = self._branch(lambda device: device._run(equation, operands, fails))
        self.state, results = jax.lax.cond(
            state.failed, lambda: (state, [_compat.zeros(v.aval) for v in equation.outvars]), lambda: run(state)
        )
        if fails:
            self._told.clear()
        return list(results)

    def _branch(self, work: Callable[["_Device"], Any]) -> Callable[[_State], tuple[Any, Any]]:
        """Returns the work as a function from state to state, for a device that knows of no failure."""

        def run(state: _State) -> tuple[Any, Any]:
            device = _Device(self._axes, None, self.targets)
            results = work(device)
            return device.state or state, results

        return run

    def _tell(self, axes: set[Any]) -> None:
        along = tuple(axis for axis in self._axes if axis in axes)
        if self.state is not None and not self._told.issuperset(along):
            lax: Any = jax.lax
            self._set(lax.pmax(self.state.failed.astype(jnp.uint8), along) != 0, self.state.report)
            self._told = set(along)

    def _set(self, failed: Any, report: Any) -> _State:
        self.state = _State(*(_compat.mark_varying(x, frozenset(self._axes)) for x in (failed, report)))
        self._told.clear()
        return self.state

    def _run(self, equation: Any, operands: list[Any], fails: bool) -> list[Any]:
        params = equation.params
        if not fails:
            return _compat.bind(equation, operands)
        if equation.primitive is _primitive.call_p:
            self.targets.append(params["site"].target)
            site = dataclasses.replace(params["site"], reports=True)
            *results, report = _primitive.call_p.bind(*operands, site=site, levels=params["levels"])
            self._set(report[0] != 0, report)
            return list(results)
        if equation.primitive is _checks.check_p:
            self.targets.append(params["target"])
            self._set(operands[0], jnp.where(operands[0], _checks.report_of(params["message"]), 0))
            return operands[1:]
        clean = self._set(jnp.zeros((), bool), jnp.zeros(_checks.REPORT_SIZE, jnp.uint8))
        control = {"cond": self._cond, "scan": self._scan, "while": self._while}[equation.primitive.name]
        self.state, results = control(equation, operands, clean)
        return list(results)

    def _cond(self, equation: Any, operands: list[Any], clean: _State) -> Any:
        index, *arguments = operands
        if "branches_platforms" in equation.params:
            platforms = equation.params["branches_platforms"]
            index = next(i for i, names in enumerate(platforms) if names is None or "cpu" in names)
        works = [functools.partial(_Device.evaluate, jaxpr=b, arguments=arguments) for b in equation.params["branches"]]
        return jax.lax.switch(index, [self._branch(work) for work in works], clean)

    def _scan(self, equation: Any, operands: list[Any], clean: _State) -> Any:
        constants, initial, inputs = _compat.split_scan(operands, equation.params)

        def step(before: tuple[_State, list[Any]], own: Sequence[Any]) -> Any:
            device = _Device(self._axes, before[0], self.targets)
            results = device.evaluate(equation.params["jaxpr"], [*constants, *before[1], *own])
            return (device.state, results[: len(initial)]), results[len(initial) :]

        (state, final), outputs = _compat.scan(step, (clean, initial), inputs, equation.params)
        return state, [*final, *outputs]

    def _while(self, equation: Any, operands: list[Any], clean: _State) -> Any:
        params = equation.params
        tested, end = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        waits = _compat.collective_axes(_jaxprs.equations([equation]))

        def test(device: _Device, carry: list[Any]) -> tuple[Any, ...]:
            (going,) = device.evaluate(params["cond_jaxpr"], [*operands[:tested], *carry])
            device._tell(waits)
            return device.state or clean, going, carry

        def step(before: tuple[Any, ...]) -> tuple[Any, ...]:
            _, going, carry = before
            device = _Device(self._axes, None, self.targets)
            after = device.evaluate(params["body_jaxpr"], [*operands[tested:end], *carry])
            if jnp.ndim(going):  # From vmap.
                after = [_compat.select(going, *pair) for pair in zip(after, carry, strict=True)]
            return test(device, after)

        first = test(_Device(self._axes, None, self.targets), operands[end:])
        state, _, final = jax.lax.while_loop(lambda now: jnp.any(now[1]) & ~now[0].failed, step, first)
        return state, final
