"""The derivatives of a handler call, from the rules that its declaration names."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xlacall import _attrs, _callsite, _compat, _levels, _linear, _primitive, _zeros
from xlacall._abi import Target
from xlacall._callsite import CallSite, Level
from xlacall._errors import DerivativeError
from xlacall._levels import Mapped, Sizes
from xlacall._linear import Request

_OPTIONS = {"forward": "Forward, Linear or Partials", "backward": "Backward, Linear or Partials"}
_UNWANTED, _UNWANTED_BITS = "xlacall.unwanted", 63


@dataclasses.dataclass(frozen=True)
class _Rules:
    """The rules of one call site. docs/cpp.md gives the operands and results of each kind."""

    site: CallSite
    inputs: Sequence[int]
    """The operands that have a derivative."""
    outputs: Sequence[int]
    """The results that have one."""
    uses: Mapping[str, Mapping[str, Any]]

    @property
    def live(self) -> list[int]:
        """The outputs that something may read."""
        return [i for i in self.outputs if i not in self.site.ignored]

    @property
    def saves_results(self) -> bool:
        return bool(self.site.target.description.get("saves_results"))

    def target(self, kind: str) -> Target | None:
        return self.site.target.library.targets[self.uses[kind]["target"]] if kind in self.uses else None

    def declare(self, kind: str, wanted: Sequence[Mapped | None] = ()) -> CallSite:
        """Returns the call of a rule for one member of the levels."""
        if (target := self.target(kind)) is None:
            mode = "" if not self.uses else " in forward mode" if kind == "forward" else " in reverse mode"
            advice = self.site.target.description.get("no_rule") or (
                f"give it the option {_OPTIONS[kind]} in Go, or stop the gradient with jax.lax.stop_gradient"
            )
            raise DerivativeError(f"xlacall: `{self.site.target.name}` cannot be differentiated{mode}; {advice}")
        use = self.uses[kind]
        if "error" in use:
            raise self.site.failure(use["error"])
        attrs = _attrs.from_descriptions(use.get("attrs") or {})
        if use.get("unwanted"):
            mask = sum(1 << i for i, like in enumerate(wanted[:_UNWANTED_BITS]) if like is None)
            attrs |= _attrs.convert({_UNWANTED: np.int64(mask)})
        return _callsite.declare(
            target,
            tuple(map(_callsite.parse_shape, use["operands"])),
            tuple(map(_callsite.parse_shape, use["results"])),
            tuple(sorted(attrs.items())),
            use.get("batching", target.batching),
        )

    def call(
        self,
        kind: str,
        sizes: Sizes,
        operands: Sequence[Mapped],
        handles: Sequence[Mapped],
        wanted: Sequence[Mapped | None],
    ) -> list[Any]:
        return _levels.call(self.declare(kind, wanted), sizes, operands, handles, wanted)

    def call_member(self, kind: str, operands: Sequence[Any], handles: Sequence[Any]) -> list[Any]:
        """Calls a rule for one member of the levels, and sums nothing."""
        site = self.declare(kind)
        wanted = [Mapped(result.shape.aval(), ()) for result in site.unsummed.results]
        return _levels.call(site, (), [Mapped(x, ()) for x in operands], [Mapped(x, ()) for x in handles], wanted)

    def for_outputs(self, live: Sequence[Any], other: Any) -> list[Any]:
        """Fills the places of the outputs that are ignored."""
        given = dict(zip(self.live, live, strict=True))
        return [given.get(i, other) for i in self.outputs]

    def cotangents(self, request: Request) -> list[Mapped]:
        def zero(index: int) -> Mapped:
            result = self.site.results[index].with_batch(()).shape.aval()
            return Mapped(jnp.zeros(result.shape, result.dtype), (False,) * len(request.sizes))

        given = dict(zip(self.live, request.varied, strict=True))
        return [given[i] if i in given else zero(i) for i in self.outputs]

    def effects(self, kind: str) -> frozenset[Any]:
        target = self.target(kind)
        return frozenset({_compat.effect(ordered=target.ordered)} if target and target.side_effects else ())

    def multiplies_zeros(self, kind: str) -> bool:
        target = self.target(kind)
        return target is not None and not target.description.get("skips_zeros")

    def gives_partials(self, kind: str) -> bool:
        """Reports whether that rule, given a single derivative of ones, gives the partial derivatives."""
        arrays = [self.site.operands[i] for i in self.inputs] + [self.site.results[i] for i in self.outputs]
        return (
            len(self.inputs if kind == "forward" else self.outputs) == 1
            and self.site.batch is not None
            and all(not a.core and not a.shape.type.startswith("c") for a in arrays)
            and kind in self.uses
            and "error" not in self.uses[kind]
            and not self.effects(kind)
        )


@functools.lru_cache(maxsize=1024)
def _rules(site: CallSite) -> _Rules:
    operands, results = [a.shape for a in site.operands], [a.shape for a in site.unsummed.results]
    outputs = [i for i, shape in enumerate(results) if shape.is_inexact]
    reply = _callsite.ask(site.target, operands, results, site.attrs, rules=True)
    inputs = [i for i, operand in enumerate(reply["operands"]) if operand.get("differentiable")]
    return _Rules(site, inputs, outputs, reply.get("rules") or {})


def _operands(values: Sequence[Any], levels: Sequence[Level]) -> list[Mapped]:
    return [Mapped(x, tuple(level.mapped[i] for level in levels)) for i, x in enumerate(values)]


def _result(value: Any, index: int, levels: Sequence[Level]) -> Mapped:
    if _compat.is_token(value):
        return Mapped(value, (False,) * len(levels))
    along = tuple(index not in level.summed for level in levels)
    return Mapped(_primitive.squeeze(value, _primitive.summed_levels(levels, index)), along)


def _type(x: Mapped) -> Mapped:
    return Mapped(jax.typeof(x.value), x.along)


def _constant(x: Mapped) -> Mapped:
    return x if _compat.is_token(x.value) else Mapped(jax.lax.stop_gradient(x.value), x.along)


def jvp(
    values: Sequence[Any], tangents: Sequence[Any], *, site: CallSite, levels: tuple[Level, ...]
) -> tuple[list[Any], list[Any]]:
    rules = _rules(site)
    # Partial derivatives may be infinite, so they must not meet a tangent that is known to be zero.
    zero = [_compat.is_zero(tangents[i]) for i in rules.inputs]
    results = _primitive.call_p.bind(*values, site=site, levels=levels)
    out = [_compat.zero_tangent(result) for result in results]
    if not rules.live or all(zero):
        return results, out
    if not rules.uses:
        rules.declare("backward")
    operands, outputs = _operands(values, levels), [_result(y, i, levels) for i, y in enumerate(results)]
    known = [*operands[: len(site.operands)], *_saved(rules, values, levels, outputs), *operands[len(site.operands) :]]
    moved = [Mapped(_compat.instantiate(tangents[i]), operands[i].along) for i in rules.inputs]
    live = [outputs[i] for i in rules.live]
    request = Request(
        tuple(level.size for level in levels), known, moved, zero, [*map(_type, live)], [True] * len(live)
    )
    handles = len(values) - len(site.operands)
    if "transpose" in rules.uses:
        derivatives = _linear_maps(rules)[0](request._replace(fixed=_constants(rules, operands)))
    elif "partials" in rules.uses:
        derivatives = _by_partials(rules, request, handles)
    else:
        derivatives = _by_handlers(rules, request, handles, live)
    for index, tangent in zip(rules.live, derivatives, strict=True):
        if summed := _primitive.summed_levels(levels, index):
            tangent = jax.lax.expand_dims(tangent, summed)
        out[index] = _compat.shard_like(tangent, jax.typeof(results[index]))
    return results, out


def _saved(rules: _Rules, values: Sequence[Any], levels: Sequence[Level], results: Sequence[Mapped]) -> list[Mapped]:
    """Returns the results that the rules receive. They are each member's, so a sum needs another call."""
    if not rules.saves_results:
        return []
    site, plain = rules.site, tuple(level._replace(summed=frozenset()) for level in levels)
    if site != site.unsummed or plain != tuple(levels):
        attrs = tuple(attr for attr in site.attrs if attr[0] != _UNWANTED)
        each = _primitive.call_p.bind(*values, site=dataclasses.replace(site.unsummed, attrs=attrs), levels=plain)
        results = [_result(y, i, plain) for i, y in enumerate(each)]
    return [y for y in results if not _compat.is_token(y.value)]


def _by_partials(rules: _Rules, request: Request, handles: int) -> list[Any]:
    end = len(request.fixed) - handles

    def member(known: Sequence[Any], tangents: Sequence[Any]) -> list[Any]:
        partials = rules.call_member("partials", known[:end], known[end:])
        rows = (partials[start : start + len(tangents)] for start in range(0, len(partials), len(tangents)))
        return [
            functools.reduce(
                jnp.add,
                (p * jnp.asarray(t, p.dtype) for p, t, z in zip(row, tangents, request.zero, strict=True) if not z),
            )
            for index, row in zip(rules.outputs, rows, strict=True)
            if index in rules.live
        ]

    return list(
        map(_levels.sum_to, _levels.each(member, request.sizes, request.fixed, request.varied), request.results)
    )


def _by_handlers(rules: _Rules, request: Request, handles: int, results: Sequence[Mapped]) -> list[Any]:
    last = len(request.fixed)
    end = last - handles

    def call(kind: str, request: Request) -> list[Any]:
        fixed = request.fixed
        varied, zero, wanted = request.varied, request.zero, request.wanted_results
        if kind == "forward":
            wanted = rules.for_outputs(wanted, None)
        else:
            varied, zero = rules.cotangents(request), rules.for_outputs(zero, True)
        types = [like for like in wanted if like is not None]
        at_risk = any(zero) and rules.multiplies_zeros(kind)
        other = "backward" if kind == "forward" else "forward"

        def repaired(known: Sequence[Any], given: Sequence[Any]) -> list[Any]:
            (derivative,) = rules.call_member(kind, [*known[:end], *given], known[end:last])
            constants = jax.lax.stop_gradient(known)
            ones = jnp.ones_like(constants[last if kind == "forward" else rules.inputs[0]])
            partials = functools.partial(rules.call_member, other, [*constants[:end], ones], constants[end:last])
            return [_zeros.repair(derivative, partials, [None if z else x for x, z in zip(given, zero, strict=True)])]

        if at_risk and rules.gives_partials(other):
            return list(map(_levels.sum_to, _levels.each(repaired, request.sizes, fixed, varied), types))
        derivatives = rules.call(kind, request.sizes, [*fixed[:end], *varied], fixed[end:last], wanted)
        if not at_risk:
            return derivatives
        sources = [*varied, *(x for x, a in zip(fixed, rules.site.operands, strict=False) if a.shape.is_inexact)]
        checked = [[y] for y in fixed[last:]] if kind == "forward" else [fixed[last:]] * len(types)
        return [
            _zeros.refuse(rules.site.target, kind, Mapped(derivative, like.along), own, sources)
            for derivative, like, own in zip(derivatives, types, checked, strict=True)
        ]

    # Only a rule that may multiply a zero needs the results for its check.
    if (any(request.zero) and rules.multiplies_zeros("forward")) or (
        len(rules.outputs) > 1 and rules.multiplies_zeros("backward")
    ):
        request = request._replace(fixed=[*request.fixed, *map(_constant, results)])
    forward, backward = functools.partial(call, "forward"), functools.partial(call, "backward")
    return _linear.Map(f"derivative of {rules.site!r}", forward, backward, rules.effects("forward"))(request)


def _constants(rules: _Rules, operands: Sequence[Mapped]) -> list[Mapped]:
    """Returns the operands in which a linear handler is not linear, and then the handles."""
    return [_constant(x) for i, x in enumerate(operands) if i not in rules.inputs]


def _linear_maps(rules: _Rules) -> tuple[_linear.Map, _linear.Map]:
    """Returns a linear handler and its transpose. Each is the other's transpose, to any order."""
    site = rules.site
    end = len(site.operands) - len(rules.inputs)

    def apply(request: Request) -> list[Any]:
        sources = iter(request.fixed), iter(request.varied)
        operands = [next(sources[i in rules.inputs]) for i in range(len(site.operands))]
        wanted = dict(zip(rules.live, request.results, strict=True))
        types = [wanted.get(i) for i in range(len(site.results))]
        return _levels.call(site, request.sizes, operands, request.fixed[end:], types)

    def apply_transpose(request: Request) -> list[Any]:
        # Without the operands, it may be only the cotangents that show the batch.
        dims = [site.unsummed.results[i].shape.dims for i in rules.outputs]
        given = [_levels.broadcast(x, request.sizes, d) for x, d in zip(rules.cotangents(request), dims, strict=True)]
        return rules.call(
            "transpose", request.sizes, [*request.fixed[:end], *given], request.fixed[end:], request.results
        )

    forward: _linear.Map = _linear.Map(repr(site), apply, lambda request: backward(request), frozenset(site.effects))
    backward = _linear.Map(f"transpose of {site!r}", apply_transpose, forward, rules.effects("transpose"))
    return forward, backward


def transpose(cotangents: Sequence[Any], *values: Any, site: CallSite, levels: tuple[Level, ...]) -> list[Any]:
    """Serves jax.linear_transpose, and a custom_jvp rule that applies a linear handler to a tangent."""
    rules = _rules(site)
    wanted = [i for i, value in enumerate(values) if _compat.is_undefined(value)]
    if "transpose" not in rules.uses or not set(wanted) <= set(rules.inputs):
        raise DerivativeError(
            f"xlacall: `{site.target.name}` cannot be transposed: it lacks the option Linear for the operands {wanted}"
        )
    operands, sizes = _operands(values, levels), tuple(level.size for level in levels)
    given = [_result(_compat.instantiate(cotangents[i]), i, levels) for i in rules.live]
    inputs = [operands[i] for i in rules.inputs]
    backward = _linear_maps(rules)[1]
    results = _linear.pull_back(backward, sizes, _constants(rules, operands), given, [False] * len(given), inputs)
    found = dict(zip(rules.inputs, results, strict=True))
    return [found.get(i) for i in range(len(values))]
