"""Checking that padding changes no result, by running an entry point on short inputs and on the same ones padded."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from xlacall import _dryrun, _lowering, _rounding, _samples
from xlacall._errors import ExportError
from xlacall._leaves import Leaf

_Sizes = dict[str, int]

# Few elements make the padding weigh the most. With 3 there is still a middle one.
_EXTENTS = (3, 2)
_OPT_OUT = "If you know that padding changes nothing for real inputs, give the Entry check_padding=False"


@dataclasses.dataclass(frozen=True, eq=False)
class Subject:
    """An entry point, which takes the weights, its state and its inputs, and gives its results and its state."""

    name: str
    state: Sequence[Leaf]
    inputs: Sequence[Leaf]
    sizes: Mapping[str, Sequence[int]]
    padded: Sequence[str]
    """The axes to check."""
    trace: Callable[[_Sizes], tuple[Any, list[str]]]
    """Returns the jaxpr at those sizes, and the names of the results."""


@dataclasses.dataclass(frozen=True)
class _Outcome:
    results: dict[str, NDArray[Any]]
    state: list[NDArray[Any]]
    skipped: list[_dryrun.Skipped]
    precision: float
    """The relative error that another order of summation explains."""
    noise: Mapping[str, float] = dataclasses.field(default_factory=dict)
    """The absolute error that it explains in each result, if that was measured."""


class _UndecidedError(Exception):
    """Why an entry point cannot be checked."""


def check(subjects: Sequence[Subject], weights: Sequence[Leaf]) -> None:
    """Raises unless each entry point gives the same with padding as without, and leaves state that does."""
    checker = _Checker(subjects, weights)
    for subject in subjects:
        prefix = f"xlacall: export: entry point {subject.name!r}"
        try:
            with _lowering.on_cpu():
                finding = checker.check(subject)
        except _UndecidedError as cause:
            raise ExportError(
                f"{prefix}: whether padding changes a result cannot be checked: {cause}; "
                f"declare no fill value. {_OPT_OUT}"
            ) from cause.__cause__
        if finding:
            raise ExportError(
                f"{prefix}: with made-up inputs, {finding}; "
                f"mask the padding, choose a fill value that has no effect, or declare none. {_OPT_OUT}"
            )


class _Checker:
    def __init__(self, subjects: Sequence[Subject], weights: Sequence[Leaf]) -> None:
        self._subjects, self._weight_leaves, self._runner = subjects, weights, _dryrun.Runner()
        self._traces: dict[Any, tuple[Any, list[str]]] = {}

    @functools.cached_property
    def _weights(self) -> list[Any]:
        return _samples.weights(self._weight_leaves)

    def check(self, subject: Subject) -> str | None:
        """Returns what padding changes, if anything."""
        short, telling = self._short_sizes(subject), False
        larger = list(_larger_sizes(subject, short))
        for trial in range(len(_samples.RANGES) if larger else 0):
            state, inputs = _samples.state(subject.state, short, trial), self._inputs(subject, short, trial)
            want = self._reference(subject, short, state, inputs)
            telling = telling or not any(a.size and np.isnan(a).all() for a in want.results.values())
            for sizes in larger:
                padded = _pad([*subject.state, *subject.inputs], state + inputs, sizes)
                got = self._call(subject, sizes, padded[: len(state)], padded[len(state) :])
                got = self._trim(subject, got, short, sizes)
                if change := _change(want, got) or self._state_change(subject, short, state, want, got):
                    axes = ", ".join(f"{a!r} from {short[a]} to {sizes[a]}" for a in sizes if sizes[a] != short[a])
                    return f"padding the axis {axes} changes {change}"
        if larger and not telling:
            raise _UndecidedError("a result is all NaN for every made-up input")
        return None

    def _trace(self, subject: Subject, sizes: _Sizes) -> tuple[Any, list[str]]:
        key = subject, *sizes.items()
        if key not in self._traces:
            self._traces[key] = subject.trace(sizes)
        return self._traces[key]

    def _short_sizes(self, subject: Subject) -> _Sizes:
        """Returns the smallest exported sizes, with an extent that needs padding for each axis that can have one."""
        sizes = {axis: exported[0] for axis, exported in subject.sizes.items()}
        for axis in subject.padded:
            smallest, largest = subject.sizes[axis][0], subject.sizes[axis][-1]
            for extent in (*_EXTENTS, largest // 2, largest - 1, smallest):
                if 0 < extent < largest and self._traces_at(subject, {**sizes, axis: extent}):
                    sizes[axis] = extent
                    break
        return sizes

    def _traces_at(self, subject: Subject, sizes: _Sizes) -> bool:
        try:
            self._trace(subject, sizes)
        except Exception:
            return False
        return True

    def _inputs(self, subject: Subject, sizes: _Sizes, trial: int) -> list[Any]:
        sources = [frozenset([i]) for i in range(len(subject.inputs))]
        selecting, _ = _samples.selectors(self._trace(subject, sizes)[0], sources)
        return _samples.inputs(subject.inputs, sizes, selecting, trial)

    def _call(self, subject: Subject, sizes: _Sizes, state: Sequence[Any], inputs: Sequence[Any]) -> _Outcome:
        jaxpr, names = self._trace(subject, sizes)
        try:
            arrays, skipped = self._runner.run(jaxpr, [*self._weights, *map(jnp.asarray, [*state, *inputs])])
        except Exception as error:
            raise _UndecidedError(f"JAX cannot run {subject.name!r} on the CPU ({error!s:.300})") from error
        return _Outcome(
            dict(zip(names, arrays, strict=False)), arrays[len(names) :], skipped, _rounding.precision(jaxpr)
        )

    def _reference(self, subject: Subject, sizes: _Sizes, state: Sequence[Any], inputs: Sequence[Any]) -> _Outcome:
        """Also sees how far the inputs' last digits move each result, which tells a tiny one from one that cancels."""
        want = self._call(subject, sizes, state, inputs)
        moved = [self._call(subject, sizes, state, jittered).results for jittered in _samples.jitter(inputs)]
        noise = {name: _rounding.noise(a, [m[name] for m in moved]) for name, a in want.results.items() if moved}
        return dataclasses.replace(want, noise=noise)

    def _trim(self, subject: Subject, got: _Outcome, short: _Sizes, sizes: _Sizes) -> _Outcome:
        """Cuts the results as Go does, along the dimensions that follow an axis, and the state likewise."""
        shapes = [v.aval.shape for v in _dryrun.opened(self._trace(subject, short)[0]).outvars]
        cuts = {(sizes[axis], short[axis]) for axis in sizes}

        def cut(array: NDArray[Any], shape: Sequence[int]) -> NDArray[Any]:
            ends = [pair[1] if pair in cuts else None for pair in zip(array.shape, shape, strict=False)]
            return np.asarray(array[tuple(map(slice, ends))])

        arrays = [cut(array, shape) for array, shape in zip([*got.results.values(), *got.state], shapes, strict=False)]
        results = dict(zip(got.results, arrays, strict=False))
        return dataclasses.replace(got, results=results, state=arrays[len(results) :])

    def _state_change(
        self, subject: Subject, sizes: _Sizes, before: Sequence[Any], want: _Outcome, got: _Outcome
    ) -> str | None:
        """Lets padding write where the real inputs do not, as in a KV cache, if later calls read round it."""
        touched, scrambled = [], []
        first = _samples.state(subject.state, sizes, 0)
        for leaf, initial, old, a, b in zip(subject.state, first, before, want.state, got.state, strict=True):
            if difference := _rounding.difference(a, b, want.precision):
                touched.append(f"the state {leaf.name!r} {difference}")
                if _rounding.difference(a, np.where((a == old) | (a == initial), a, b), want.precision):
                    return touched[-1]
            scrambled.append(np.asarray(a == 0).astype(a.dtype) if difference else a)
        if not touched:
            return None
        shared = {dim: sizes[dim] for leaf in subject.state for dim in leaf.shape if isinstance(dim, str)}
        is_read = False
        for later in (s for s in self._subjects if s.state):
            own = self._short_sizes(later) | shared
            if not self._traces_at(later, own):
                raise _UndecidedError(f"it changes {touched[0]}, and {later.name!r} cannot be traced with {own}")
            plain, padded = want, got
            for trial in range(len(_samples.RANGES)):
                inputs = self._inputs(later, own, trial)
                plain, padded = (self._call(later, own, outcome.state, inputs) for outcome in (plain, padded))
                if change := _change(plain, padded):
                    return f"{touched[0]}, and so, in a later call of {later.name!r}, {change}"
                if trial == 0 and not is_read:
                    is_read = _differs(plain, self._call(later, own, scrambled, inputs))
        # State that no call reads is there for Session.State, which shows all of it.
        return None if is_read else touched[0]


def _differs(a: _Outcome, b: _Outcome) -> bool:
    return len(a.skipped) != len(b.skipped) or _change(a, b) is not None


def _change(want: _Outcome, got: _Outcome) -> str | None:
    """Describes how the results differ, or what goes into the calls that were skipped."""
    wanted, given = ([call for call in outcome.skipped if call.has_results] for outcome in (want, got))
    for a, b in itertools.zip_longest(wanted, given):
        if not a or not b or [x.shape for x in a.operands] != [x.shape for x in b.operands]:
            raise _UndecidedError(f"the padding reaches {(b or a).name}, which is not run because {(b or a).reason}")
    # A call with no results, such as a print, may see the padding, or be made for each padded step.
    calls = (want.skipped, got.skipped) if len(want.skipped) == len(got.skipped) else (wanted, given)
    for a, b in zip(*calls, strict=True):
        for i, (x, y) in enumerate(zip(a.operands, b.operands, strict=False)):
            if x.shape == y.shape and (difference := _rounding.difference(x, y, want.precision)):
                return f"operand {i} of {b.name} {difference}"
    if want.results.keys() != got.results.keys():
        return f"the names of the results from {list(want.results)} to {list(got.results)}"
    for name, result in want.results.items():
        noise = want.noise.get(name, _rounding.NOISE)
        if difference := _rounding.difference(result, got.results[name], want.precision, noise):
            return f"result {name!r} {difference}"
    return None


def _larger_sizes(subject: Subject, short: _Sizes) -> Iterator[_Sizes]:
    """Yields sizes to pad to, among which each exported size of each axis occurs."""
    larger = {axis: [size for size in subject.sizes[axis] if size > short[axis]] for axis in subject.padded}
    for i in range(max(map(len, larger.values()), default=0)):
        yield short | {axis: sizes[min(i, len(sizes) - 1)] for axis, sizes in larger.items() if sizes}


def _pad(leaves: Sequence[Leaf], arrays: Sequence[Any], sizes: _Sizes) -> list[NDArray[Any]]:
    padded = [np.full(leaf.struct(sizes).shape, _samples.fill(leaf)) for leaf in leaves]
    for whole, array in zip(padded, arrays, strict=True):
        whole[tuple(map(slice, array.shape))] = array
    return padded
