"""The derivatives of a handler call, from the rules that its declaration names."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xlacall import _attrs, _callsite, _compat, _linear, _primitive, _zeros
from xlacall._callsite import CallSite, Level
from xlacall._errors import DerivativeError

_OPTIONS = {"forward": "Forward, Linear or Partials", "backward": "Backward, Linear or Partials"}


@dataclasses.dataclass(frozen=True)
class _Rules:
    """The rules of one call site. docs/cpp.md gives the operands and results of each kind."""

    site: CallSite
    inputs: Sequence[int]
    """The operands that have a derivative."""
    outputs: Sequence[int]
    """The results that have one."""
    uses: Mapping[str, Mapping[str, Any]]

    def call(self, kind: str, operands: Sequence[Any], handles: Sequence[Any]) -> list[Any]:
        if kind not in self.uses:
            mode = "" if not self.uses else " in forward mode" if kind == "forward" else " in reverse mode"
            raise DerivativeError(
                f"xlacall: `{self.site.target.name}` cannot be differentiated{mode}; "
                f"give it the option {_OPTIONS[kind]} in Go, or stop the gradient with jax.lax.stop_gradient"
            )
        use = self.uses[kind]
        target = self.site.target.library.targets[use["target"]]
        if "error" in use:
            raise self.site.failure(use["error"])
        site = _callsite.declare(
            target,
            tuple(map(_callsite.parse_shape, use["operands"])),
            tuple(map(_callsite.parse_shape, use["results"])),
            tuple(sorted(_attrs.from_descriptions(use.get("attrs") or {}).items())),
            use.get("batching", target.batching),
        )
        operands = [
            x if _compat.is_token(x) or jnp.shape(x) == array.shape.dims else jnp.broadcast_to(x, array.shape.dims)
            for x, array in zip(operands, site.operands, strict=True)
        ]
        return _primitive.call(site, operands, handles)

    def effects(self, kind: str) -> frozenset[Any]:
        target = self.site.target.library.targets[self.uses[kind]["target"]] if kind in self.uses else None
        return frozenset({_compat.effect(ordered=target.ordered)} if target and target.side_effects else ())

    def saved(self, results: Sequence[Any]) -> list[Any]:
        """Returns those of the results that the rules receive."""
        return (
            [y for y in results if not _compat.is_token(y)] if self.site.target.description.get("saves_results") else []
        )

    def gives_partials(self, kind: str) -> bool:
        """Reports whether that rule, given a single derivative of ones, gives the partial derivatives."""
        arrays = [self.site.operands[i] for i in self.inputs] + [self.site.results[i] for i in self.outputs]
        return (
            len(self.inputs if kind == "forward" else self.outputs) == 1
            and self.site.batch is not None
            and all(a.leading == len(a.shape.dims) and not a.shape.type.startswith("c") for a in arrays)
            and kind in self.uses
            and "error" not in self.uses[kind]
            and not self.effects(kind)
        )

    def summed(self, cotangents: Sequence[Any]) -> list[Any]:
        """A rule of reverse mode answers for the whole batch, so a broadcast operand gets the sum."""
        sums = []
        for cotangent, index in zip(cotangents, self.inputs, strict=True):
            dims = self.site.operands[index].shape.dims
            if cotangent.shape != dims:
                added = cotangent.ndim - len(dims)
                stretched = [added + axis for axis, size in enumerate(dims) if size != cotangent.shape[added + axis]]
                cotangent = cotangent.sum(stretched, keepdims=True).sum(range(added))
            sums.append(cotangent)
        return sums


@functools.lru_cache(maxsize=1024)
def _rules(site: CallSite) -> _Rules:
    operands, results = [a.shape for a in site.operands], [a.shape for a in site.results]
    outputs = [i for i, shape in enumerate(results) if shape.is_inexact]
    reply = _callsite.ask(site.target, operands, results, site.attrs, rules=True)
    inputs = [i for i, operand in enumerate(reply["operands"]) if operand.get("differentiable")]
    return _Rules(site, inputs, outputs, reply.get("rules") or {})


def jvp(
    values: Sequence[Any], tangents: Sequence[Any], *, site: CallSite, levels: tuple[Level, ...]
) -> tuple[list[Any], list[Any]]:
    results = _primitive.call_p.bind(*values, site=site, levels=levels)
    out = [_compat.zero_tangent(result) for result in results]
    rules = _rules(site)
    if not rules.outputs or all(_compat.is_zero(tangents[i]) for i in rules.inputs):
        return results, out
    if not rules.uses:
        rules.call("backward", (), ())
    rule = _by_transpose if "transpose" in rules.uses else _by_partials if "partials" in rules.uses else _by_handlers
    moved = [_compat.instantiate(tangents[i]) for i in rules.inputs]
    # Partial derivatives may be infinite, so they must not meet a tangent that is known to be zero.
    zero = [_compat.is_zero(tangents[i]) for i in rules.inputs]
    result_axes = [None if _compat.is_token(result) else 0 for result in results]
    mapped = _primitive.vmapped(
        functools.partial(rule, rules, zero), levels, lambda axes: (axes, result_axes, [axes[i] for i in rules.inputs])
    )
    for index, tangent in zip(rules.outputs, mapped(list(values), list(results), moved), strict=True):
        out[index] = _compat.shard_like(tangent, jax.typeof(results[index]))
    return results, out


def _by_partials(
    rules: _Rules, zero: Sequence[bool], values: Sequence[Any], results: Sequence[Any], tangents: Sequence[Any]
) -> list[Any]:
    count = len(rules.site.operands)
    partials = rules.call("partials", [*values[:count], *rules.saved(results)], values[count:])
    rows = (partials[start : start + len(tangents)] for start in range(0, len(partials), len(tangents)))
    return [
        functools.reduce(
            jnp.add, (p * jnp.asarray(t, p.dtype) for p, t, z in zip(row, tangents, zero, strict=True) if not z)
        )
        for row in rows
    ]


def _by_handlers(
    rules: _Rules, zero: Sequence[bool], values: Sequence[Any], results: Sequence[Any], tangents: Sequence[Any]
) -> list[Any]:
    count = len(rules.site.operands)
    known = [*values[:count], *rules.saved(results)]
    outputs = [results[i] for i in rules.outputs]
    # Only a rule that may receive a zero needs the results for its check.
    checked = jax.lax.stop_gradient(outputs) if any(zero) or len(outputs) > 1 else []
    end, last = len(known), len(known) + len(values) - count

    def call(kind: str, fixed: Sequence[Any], varied: Sequence[Any], zero: Sequence[bool]) -> list[Any]:
        derivatives = rules.call(kind, [*fixed[:end], *varied], fixed[end:last])
        if not any(zero):
            return derivatives
        other = "backward" if kind == "forward" else "forward"
        if rules.gives_partials(other):
            constants = [x if _compat.is_token(x) else jax.lax.stop_gradient(x) for x in fixed]
            ones = jnp.ones_like(constants[last if kind == "forward" else rules.inputs[0]])
            partials = functools.partial(rules.call, other, [*constants[:end], ones], constants[end:last])
            given = [None if is_zero else x for x, is_zero in zip(varied, zero, strict=True)]
            return [_zeros.repair(derivatives[0], partials, given)]
        finite = [jnp.isfinite(y) for y in fixed[last:]]
        if kind == "backward":
            finite = [functools.reduce(jnp.logical_and, map(jnp.all, finite))] * len(derivatives)
        sources = [*varied, *(x for x, a in zip(fixed, rules.site.operands, strict=False) if a.shape.is_inexact)]
        return [_zeros.refuse(rules.site.target, kind, d, f, sources) for d, f in zip(derivatives, finite, strict=True)]

    derivative = _linear.Map(
        name=f"derivative of {rules.site!r}",
        forward=lambda fixed, varied: call("forward", fixed, varied, zero),
        transpose=lambda fixed, varied, unused: rules.summed(call("backward", fixed, varied, unused)),
        results=tuple(map(jax.typeof, outputs)),
        effects=rules.effects("forward"),
    )
    return derivative([*known, *values[count:], *checked], tangents)


def _by_transpose(
    rules: _Rules, _: Sequence[bool], values: Sequence[Any], results: Sequence[Any], tangents: Sequence[Any]
) -> list[Any]:
    forward = _linear_maps(rules, [jax.typeof(t) for t in tangents], [jax.typeof(results[i]) for i in rules.outputs])[0]
    return forward(_constants(rules, values), tangents)


def _constants(rules: _Rules, values: Sequence[Any]) -> list[Any]:
    """Returns the operands in which a linear handler is not linear, and then the handles."""
    return [
        jax.lax.stop_gradient(value) if array.shape.is_inexact else value
        for i, (value, array) in enumerate(zip(values, rules.site.operands, strict=False))
        if i not in rules.inputs
    ] + list(values[len(rules.site.operands) :])


def _linear_maps(rules: _Rules, inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[_linear.Map, _linear.Map]:
    """Returns a linear handler and its transpose, for these types. Each is the other's transpose, to any order."""
    site = rules.site
    end = len(site.operands) - len(rules.inputs)

    def apply(fixed: Sequence[Any], varied: Sequence[Any]) -> list[Any]:
        sources = iter(fixed), iter(varied)
        operands = [next(sources[i in rules.inputs]) for i in range(len(site.operands))]
        results = _primitive.call(site, operands, fixed[end:])
        return [results[i] for i in rules.outputs]

    def apply_transpose(fixed: Sequence[Any], varied: Sequence[Any]) -> list[Any]:
        return rules.summed(rules.call("transpose", [*fixed[:end], *varied], fixed[end:]))

    forward: _linear.Map = _linear.Map(
        repr(site), apply, lambda fixed, varied, _: backward(fixed, varied), tuple(outputs), frozenset(site.effects)
    )
    backward = _linear.Map(
        f"transpose of {site!r}",
        apply_transpose,
        lambda fixed, varied, _: forward(fixed, varied),
        tuple(inputs),
        rules.effects("transpose"),
    )
    return forward, backward


def transpose(cotangents: Sequence[Any], *values: Any, site: CallSite, levels: tuple[Level, ...]) -> list[Any]:
    """Serves jax.linear_transpose, and a custom_jvp rule that applies a linear handler to a tangent."""
    rules = _rules(site)
    wanted = [i for i, value in enumerate(values) if _compat.is_undefined(value)]
    if "transpose" not in rules.uses or not set(wanted) <= set(rules.inputs):
        raise DerivativeError(
            f"xlacall: `{site.target.name}` cannot be transposed: it lacks the option Linear for the operands {wanted}"
        )

    def member(constants: Sequence[Any], given: Sequence[Any]) -> list[Any]:
        outputs = [jax.typeof(cotangent) for cotangent in given]
        like = None if outputs[0].sharding.mesh.empty else outputs[0]
        _, backward = _linear_maps(rules, [site.operands[i].shape.aval(like) for i in rules.inputs], outputs)
        return backward(constants, given)

    mapped = _primitive.vmapped(
        member, levels, lambda axes: ([a for i, a in enumerate(axes) if i not in rules.inputs], 0)
    )
    results = mapped(_constants(rules, values), [_compat.instantiate(cotangents[i]) for i in rules.outputs])
    out: list[Any] = [None] * len(values)
    for index, result in zip(rules.inputs, results, strict=True):
        if index in wanted:
            shared = [axis for axis, level in enumerate(levels) if not level.mapped[index]]
            out[index] = _compat.shard_like(result.sum(shared) if shared else result, values[index].aval)
    return out
