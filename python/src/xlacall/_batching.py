"""Checking that the rows of a batch are independent, so that Go may join the calls of strangers.

A row must give the same among other rows as among copies of itself, and as alone.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from xlacall import _dryrun, _lowering, _rounding, _samples
from xlacall._errors import ExportError
from xlacall._leaves import Leaf
from xlacall._padding import Subject

_Arrays = list[NDArray[Any]]


@dataclasses.dataclass(frozen=True)
class _Outcome:
    labels: list[str]
    arrays: _Arrays
    """The results, and then the operands of the calls that were skipped."""


def check(subject: Subject, axis: str, weights: Sequence[Leaf]) -> None:
    """Raises unless each row of the entry point's results, and of what it passes to Go, depends on that row alone."""
    with _lowering.on_cpu():
        checker = _Checker(subject, axis, _samples.weights(weights))
        for size in subject.sizes[axis]:
            if size > 1:
                checker.check(size)


class _Checker:
    def __init__(self, subject: Subject, axis: str, weights: Sequence[Any]) -> None:
        self._subject, self._axis, self._weights, self._runner = subject, axis, weights, _dryrun.Runner()
        self._traces: dict[int, tuple[Any, list[str]]] = {}

    def check(self, size: int) -> None:
        self._check_callbacks(size)
        precision = _rounding.precision(self._trace(size)[0])
        for trial in range(len(_samples.RANGES)):
            inputs = self._inputs(size, trial)
            alone, together = self._run(inputs, [0]), self._run(inputs, range(size))
            moved = [self._run(jittered, range(size)) for jittered in _samples.jitter(inputs)]
            noise = [
                _rounding.noise(array, [m.arrays[i] for m in moved if m.labels == together.labels])
                for i, array in enumerate(together.arrays)
            ]
            for want, got, row in self._pairs(inputs, size, alone, together):
                if not alone.labels == want.labels == got.labels:
                    raise self._refusal("other rows change which handlers and callbacks a row calls, or how often")
                for label, one, a, b, slack in zip(
                    got.labels, alone.arrays, want.arrays, got.arrays, noise, strict=True
                ):
                    a, b = self._row(label, a, one, 0), self._row(label, b, one, row)
                    if difference := _rounding.difference(a, b, precision, slack):
                        raise self._refusal(
                            f"with made-up inputs, a batch of {size} changes a row of {label} {difference}"
                        )

    def _pairs(
        self, inputs: _Arrays, size: int, alone: _Outcome, together: _Outcome
    ) -> Iterator[tuple[_Outcome, _Outcome, int]]:
        """Yields two outcomes, and the row of the second that must equal the first row of the first."""
        yield alone, together, 0
        for row in sorted({1, size // 2, size - 1}):
            yield self._run(inputs, [row] * size), together, row
        if spoiled := self._spoiled(inputs):
            # A product with zero hides every neighbour but a NaN. A handler may refuse one, which shows nothing.
            outcome = self._run(spoiled, range(size))
            if outcome.labels == together.labels:
                yield alone, outcome, 0

    def _refusal(self, cause: str) -> ExportError:
        return ExportError(
            f"xlacall: export: entry point {self._subject.name!r}: calls cannot be joined along {self._axis!r}: {cause}"
        )

    def _sizes(self, size: int) -> dict[str, int]:
        # With one element along another axis, rows often look alike.
        others = {axis: next((s for s in sizes if s > 1), 1) for axis, sizes in self._subject.sizes.items()}
        return others | {self._axis: size}

    def _trace(self, size: int) -> tuple[Any, list[str]]:
        if size not in self._traces:
            try:
                self._traces[size] = self._subject.trace(self._sizes(size))
            except Exception as error:
                raise self._refusal(f"it cannot be traced with a batch of {size} ({error!s:.300})") from error
        return self._traces[size]

    def _check_callbacks(self, size: int) -> None:
        """Go gives each call's callback its own rows, which it looks for along the first dimension."""
        calls = ([eqn for eqn in _dryrun.equations(self._trace(n)[0]) if _dryrun.is_callback(eqn)] for n in (1, size))
        for one, many in itertools.zip_longest(*calls):
            if one is None or many is None:
                raise self._refusal("the number of its callbacks depends on the size of the batch")
            for kind, few, all_ in (("operand", one.invars, many.invars), ("result", one.outvars, many.outvars)):
                for a, b in zip(_shapes(few), _shapes(all_), strict=False):
                    if (b or kind == "result") and (a[:1], b) != ((1,), (size, *a[1:])):
                        raise self._refusal(
                            f"{_dryrun.name_of(many)} has the {kind} {list(b)} in a batch of {size}; give each array "
                            "of a callback that axis first, unless it is a scalar operand that all rows share"
                        )

    def _inputs(self, size: int, trial: int) -> _Arrays:
        """Returns inputs whose rows differ, also in masks and indices. Those of the first row are valid for any use."""
        leaves, random = self._subject.inputs, np.random.default_rng(trial)
        selecting, _ = _samples.selectors(self._trace(size)[0], [frozenset([i]) for i in range(len(leaves))])
        arrays = _samples.inputs(leaves, self._sizes(size), selecting, trial)
        for rows in self._batched(arrays):
            if (rows == rows[0]).all():
                # The first trial's rows are sure to differ, and the last one's have another index.
                rows[1:] = random.integers(0, trial + 1, rows[1:].shape) if trial else rows[0] == 0
        return arrays

    def _spoiled(self, inputs: _Arrays) -> _Arrays:
        """Returns the inputs with NaN in all rows but the first, or nothing if they have no floats."""
        arrays = [array.copy() for array in inputs]
        floats = [rows for rows in self._batched(arrays) if jnp.issubdtype(rows.dtype, jnp.inexact)]
        for rows in floats:
            rows[1:] = np.nan
        return arrays if floats else []

    def _batched(self, arrays: _Arrays) -> _Arrays:
        """Returns views of the inputs that have the axis, with that axis first."""
        pairs = zip(self._subject.inputs, arrays, strict=True)
        return [np.moveaxis(a, leaf.shape.index(self._axis), 0) for leaf, a in pairs if self._axis in leaf.shape]

    def _run(self, inputs: _Arrays, rows: Sequence[int]) -> _Outcome:
        """Runs a batch that is made of those rows of the inputs."""

        def stand_in(shape: tuple[int, ...], dtype: Any) -> Any:
            # These differ from row to row, so that it shows if the program goes on to mix them.
            values = np.ones(shape)
            if shape[:1] == (len(rows),):
                values[np.asarray(rows) % 2 == 1] = 0
            return jnp.asarray(values.astype(dtype))

        jaxpr, names = self._trace(len(rows))
        chosen = [
            jnp.asarray(array.take(rows, leaf.shape.index(self._axis)) if self._axis in leaf.shape else array)
            for leaf, array in zip(self._subject.inputs, inputs, strict=True)
        ]
        try:
            results, skipped = self._runner.run(jaxpr, [*self._weights, *chosen], stand_in)
        except Exception as error:
            raise self._refusal(f"JAX cannot run it on the CPU to check that ({error!s:.300})") from error
        labels = [f"result {name!r}" for name in names]
        labels += [f"operand {i} of {call.name}" for call in skipped for i in range(len(call.operands))]
        return _Outcome(labels, results + [operand for call in skipped for operand in call.operands])

    def _row(self, label: str, array: NDArray[Any], alone: NDArray[Any], row: int) -> NDArray[Any]:
        """Returns one row's part of an array, which has the shape that the array has in a batch of one."""
        grown = [d for d, (a, b) in enumerate(zip(alone.shape, array.shape, strict=False)) if a != b]
        if len(grown) > 1 or array.ndim != alone.ndim:
            raise self._refusal(f"{label} is {list(alone.shape)} for one row, and {list(array.shape)} for several")
        return array.take(np.arange(alone.shape[grown[0]]) + row * alone.shape[grown[0]], grown[0]) if grown else array


def _shapes(variables: Sequence[Any]) -> list[tuple[int, ...]]:
    return [v.aval.shape for v in variables if hasattr(v.aval, "dtype") and hasattr(v.aval, "shape")]
