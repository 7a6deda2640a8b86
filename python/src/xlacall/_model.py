"""Writing a model: entry points at several sizes, which share weights and state."""

import dataclasses
import inspect
import itertools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xlacall import _batching, _callbacks, _folder, _leaves, _lowering, _padding, _safetensors
from xlacall._errors import ExportError
from xlacall._leaves import Leaf, Tree

_NAME = re.compile(r"\w[\w.-]{0,63}", re.ASCII)

_Sizes = dict[str, int]


@dataclasses.dataclass(frozen=True)
class Entry:
    """One entry point of a model."""

    fn: Callable[..., Any]
    """It is called with the weights, if the model has any, then the state, if it is stateful, and then each input by
    keyword. It returns a pytree of results, or if it is stateful the pair of that and the new state."""
    inputs: Mapping[str, Any]
    """For each keyword, a :class:`Spec`, a ``jax.ShapeDtypeStruct``, an array of that shape, or a pytree of those."""
    _: dataclasses.KW_ONLY
    stateful: bool = False
    sizes: Mapping[str, Iterable[int]] = dataclasses.field(default_factory=dict)
    """Sizes of named axes for this entry point, in place of the model's."""
    batch: str | None = None
    """The axis along which Go may join concurrent calls. The export checks that its rows are independent."""
    check_padding: bool = True
    """With False the function is not run, and you answer for it that padding with the fill values changes no result."""


def export_model(
    directory: str | os.PathLike[str],
    entries: Mapping[str, Entry],
    *,
    weights: Any = None,
    state: Any = None,
    sizes: Mapping[str, Iterable[int]] | None = None,
    platform: str = "cpu",
    stablehlo: str = _lowering.CPU_PLUGIN_STABLEHLO,
) -> None:
    """Writes a model for Go's package pjrt/model, and for the xlacall command.

    Each entry point gets a program for every combination of the ``sizes`` of its named axes, as in
    ``sizes={"batch": [1, 8], "length": [32, 128]}``. Go calls the smallest one that fits. It pads an axis only if every
    input with that axis declares a fill value, and then trims the results' axes that follow it. Such an entry
    point is run on the CPU with made-up inputs, padded and not, and must give the same results. Its side effects are
    not run.

    ``weights`` is a pytree of arrays, which are written once, as safetensors, even if they are tied. A leaf's name is
    its path, joined with dots. If the leaves are ``jax.ShapeDtypeStruct``, none is written, and Go reads them from
    files that you supply.

    ``state`` is a pytree that stays on the device between the calls of stateful entry points, such as a KV cache. A
    leaf is an array, which is its first value, or a :class:`Spec`, which starts as its fill value or zero.

    Go binds a host callback by the name that :func:`named` gave it. The others are numbered from 0 through all the
    entry points, in their order.

    The new model replaces an earlier export in the directory in one step, and other files stay. ``platform`` and
    ``stablehlo`` are as for :func:`export`.

    Raises:
        ExportError: if a leaf, a name or a size is wrong, a value does not fit JAX's type for it, padding changes a
            result or cannot be checked, the rows of a batch depend on each other, a program needs several devices or a
            newer StableHLO, or the files cannot be written.
    """
    host = _lowering.Host(platform, stablehlo)
    if not entries:
        raise ExportError("xlacall: export: the model has no entry point")
    weight_tree, state_tree = Tree("weight", weights), Tree("state", state)
    stored_weights = _stored_weights(weight_tree.leaves)
    stored_state, described_state = _stored_state(state_tree.leaves)
    all_sizes = _checked_sizes(sizes or {})
    points = [
        _EntryPoint(name, entry, None if weights is None else weight_tree, state_tree, all_sizes)
        for name, entry in entries.items()
    ]
    if unused := sorted(set(all_sizes).difference(*(point.sizes for point in points))):
        raise ExportError(f"xlacall: export: sizes has the axis {unused[0]!r}, which no entry point has")
    if state_tree.leaves and not any(entry.stateful for entry in entries.values()):
        raise ExportError("xlacall: export: the model has state, and no entry point has stateful=True")
    numbering = _callbacks.Numbering()
    lowered = [point.lower(host, numbering) for point in points]
    subjects = [point.subject() for point in points]
    _padding.check(subjects, weight_tree.leaves)
    for subject, entry in zip(subjects, entries.values(), strict=True):
        if entry.batch is not None:
            _batching.check(subject, entry.batch, weight_tree.leaves)
    ties = _safetensors.find_ties(stored_weights)

    manifest: dict[str, Any] = {"platform": platform}
    with _folder.draft(Path(directory)) as draft:
        for kind, stored, tied in (("weights", stored_weights, ties), ("state", stored_state, {})):
            if stored:
                manifest[f"{kind}_file"] = draft.add(kind, ".safetensors", _safetensors.encode(stored, tied))
        manifest["entries"] = [
            {**entry, "programs": [_add_program(draft, entry["name"], *program) for program in programs]}
            for entry, programs in lowered
        ]
        manifest |= {"state": described_state, "weights": [w.describe() for w in weight_tree.leaves]}
        draft.commit(manifest, version=2 if ties else 1)


def _add_program(draft: _folder.Draft, entry: str, sizes: _Sizes, text: str) -> dict[str, Any]:
    stem = "-".join([entry, *(f"{axis}{size}" for axis, size in sizes.items())])
    return {"file": draft.add(stem, ".mlir", [text.encode()]), "sizes": sizes}


def _stored_weights(leaves: Sequence[Leaf]) -> list[Leaf]:
    _check_distinct("weights", leaves)
    _safetensors.check("weight", leaves)
    stored = [leaf for leaf in leaves if leaf.value is not None]
    for leaf in leaves:
        if _axes([leaf]):
            raise ExportError(f"xlacall: export: weight {leaf.name!r} has a named axis, and all sizes share it")
        if stored and leaf.value is None:
            raise ExportError(f"xlacall: export: weight {leaf.name!r} has no values, and {stored[0].name!r} has")
    return stored


def _stored_state(leaves: Sequence[Leaf]) -> tuple[list[Leaf], list[dict[str, Any]]]:
    """Returns the leaves whose first values need a file, and the manifest's description of all leaves."""
    _check_distinct("leaves of the state", leaves)
    stored, described = [], []
    for leaf in leaves:
        if leaf.value is not None and leaf.array().reshape(-1).view(np.uint8).any():
            stored.append(leaf)
        elif leaf.fill is None:
            leaf = dataclasses.replace(leaf, fill=bytes(leaf.dtype.itemsize))
        described.append(leaf.describe())
    _safetensors.check("state", stored)
    return stored, described


def _check_distinct(kinds: str, leaves: Sequence[Leaf]) -> None:
    for name, count in Counter(leaf.name for leaf in leaves).items():
        if count > 1:
            raise ExportError(f"xlacall: export: {count} {kinds} have the name {name!r}")


def _check_name(kind: str, name: str) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ExportError(f"xlacall: export: {name!r} cannot name an {kind}; use letters, digits, '_', '.' and '-'")


def _checked_sizes(sizes: Mapping[str, Iterable[int]]) -> dict[str, list[int]]:
    checked = {}
    for axis, given in sizes.items():
        _check_name("axis", axis)
        values = list(given) if isinstance(given, Iterable) else []
        if not values or not all(isinstance(size, int | np.integer) and size > 0 for size in values):
            raise ExportError(f"xlacall: export: axis {axis!r}: expected a list of sizes of 1 or more, got {given!r}")
        checked[axis] = sorted(set(map(int, values)))
    return checked


def _axes(leaves: Iterable[Leaf]) -> list[str]:
    return list(dict.fromkeys(dim for leaf in leaves for dim in leaf.shape if isinstance(dim, str)))


class _EntryPoint:
    """An entry as a function of flat arrays: the weights, the state and the inputs, to the results and the state."""

    def __init__(
        self, name: str, entry: Entry, weights: Tree | None, state: Tree, sizes: Mapping[str, list[int]]
    ) -> None:
        _check_name("entry point", name)
        self._name, self._entry, self._prefix = name, entry, f"xlacall: export: entry point {name!r}"
        if not isinstance(entry, Entry):
            raise ExportError(f"{self._prefix}: expected an xlacall.Entry, got {type(entry).__name__}")
        if entry.stateful and not state.leaves:
            raise ExportError(f"{self._prefix} is stateful, and the model has no state")
        self._leading = [tree for tree in (weights, state if entry.stateful else None) if tree is not None]
        self._weights = weights.leaves if weights else []
        self._state = state.leaves if entry.stateful else []
        self._keywords = {keyword: Tree("input", tree, keyword) for keyword, tree in entry.inputs.items()}
        self._inputs = [leaf for tree in self._keywords.values() for leaf in tree.leaves]
        self._result_names: list[str] = []
        _check_distinct("inputs", self._inputs)

        axes, own = _axes(self._inputs + self._state), _checked_sizes(entry.sizes)
        if missing := [axis for axis in axes if axis not in own and axis not in sizes]:
            raise ExportError(f"{self._prefix} has the axis {missing[0]!r}, and sizes has only {[*sizes, *own]}")
        if unused := [axis for axis in own if axis not in axes]:
            raise ExportError(f"{self._prefix} has sizes for the axis {unused[0]!r}, and its axes are {axes}")
        self.sizes = {axis: own.get(axis) or sizes[axis] for axis in axes}
        exact = _axes(leaf for leaf in self._inputs if leaf.fill is None)
        self._padded = [axis for axis in _axes(self._inputs) if axis not in exact]
        if entry.batch is not None:
            self._check_batch_inputs(entry.batch)

    def _check_batch_inputs(self, axis: str) -> None:
        prefix = f"{self._prefix} has batch={axis!r}"
        if self._entry.stateful:
            raise ExportError(f"{prefix} and is stateful; the calls of different sessions cannot be joined")
        if axis not in self.sizes:
            raise ExportError(f"{prefix}, and the axes of its inputs are {list(self.sizes)}")
        for leaf in self._inputs:
            if leaf.shape.count(axis) > 1:
                raise ExportError(f"{prefix}, and input {leaf.name!r} has that axis twice")
            if axis in leaf.shape and leaf.fill is None:
                raise ExportError(f"{prefix}, so input {leaf.name!r} needs a fill value for a batch that is not full")

    def _describe_batch(self, results: Sequence[Mapping[str, Any]]) -> dict[str, str]:
        if (axis := self._entry.batch) is None:
            return {}
        for result in results:
            if result["shape"].count(axis) != 1:
                raise ExportError(
                    f"{self._prefix} has batch={axis!r}, so each result needs that axis once, "
                    f"and {result['name']!r} has the shape {result['shape']}"
                )
        return {"batch": axis}

    def subject(self) -> _padding.Subject:
        """Returns what the checks of padding and batching need to know."""
        # Padding is only more rows of a batch, which the check of batching covers.
        padded = [axis for axis in self._padded if self._entry.check_padding and axis != self._entry.batch]
        return _padding.Subject(self._name, self._state, self._inputs, self.sizes, padded, self._trace)

    def _trace(self, sizes: _Sizes) -> tuple[Any, list[str]]:
        return jax.make_jaxpr(self._main())(*self._structs(sizes)), self._result_names

    def lower(
        self, host: _lowering.Host, numbering: _callbacks.Numbering
    ) -> tuple[dict[str, Any], list[tuple[_Sizes, str]]]:
        """Returns the manifest's description, and the program for each combination of sizes."""
        first_input = len(self._weights) + len(self._state)
        state = range(len(self._weights), first_input)
        programs, observed = [], []
        for combination in itertools.product(*self.sizes.values()):
            sizes = dict(zip(self.sizes, combination, strict=True))
            lowered = _lowering.lower(self._main(), self._structs(sizes), host, donated=state, shared=state.start)
            programs.append((sizes, lowered))
            observed.append((sizes, self._results(lowered.results)))
        observed += [self._probe(observed[0][0], axis) for axis in self._padded if len(self.sizes[axis]) == 1]
        texts = numbering.renumber([lowered for _, lowered in programs])
        results = self._describe_results(observed)
        entry = {
            "name": self._name,
            "stateful": self._entry.stateful,
            "inputs": [
                {**leaf.describe(), "donated": all(first_input + i in lowered.donated for _, lowered in programs)}
                for i, leaf in enumerate(self._inputs)
            ],
            "results": results,
            "targets": sorted({target for _, lowered in programs for target in lowered.targets}),
            **_callbacks.describe(texts),
            **self._describe_batch(results),
        }
        return entry, [(sizes, text) for (sizes, _), text in zip(programs, texts, strict=True)]

    def _structs(self, sizes: _Sizes) -> list[Any]:
        return [leaf.struct(sizes) for leaf in self._weights + self._state + self._inputs]

    def _results(self, structs: Sequence[Any]) -> list[Leaf]:
        return [Leaf(name, s.shape, s.dtype) for name, s in zip(self._result_names, structs, strict=False)]

    def _main(self) -> Callable[..., list[Any]]:
        """Returns a new function each time, so that JAX's cache skips no trace that sets the results' names."""

        def main(*arrays: jax.Array) -> list[Any]:
            remaining = iter(arrays)
            leading = [tree.rebuild(remaining) for tree in self._leading]
            returned = self._call(leading, {key: tree.rebuild(remaining) for key, tree in self._keywords.items()})
            state = []
            if self._entry.stateful:
                if not isinstance(returned, tuple) or len(returned) != 2:
                    raise ExportError(f"{self._prefix} is stateful, so it must return the pair (results, state)")
                returned, state = returned[0], self._checked_state(returned[1], arrays[len(self._weights) :])
            results = _leaves.named_results(returned)
            self._result_names = [name for name, _ in results]
            return [value for _, value in results] + state

        return main

    def _call(self, leading: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        try:
            return self._entry.fn(*leading, **keywords)
        except TypeError:
            try:
                inspect.signature(self._entry.fn).bind(*leading, **keywords)
            except ValueError:
                pass  # The function has no signature to compare with.
            except TypeError as mismatch:
                weights = "the weights" if len(leading) > self._entry.stateful else "no weights (weights=None)"
                state = "the state" if self._entry.stateful else "no state (stateful=False)"
                raise ExportError(
                    f"{self._prefix} is called with {weights}, {state} and the keywords {list(keywords)}, "
                    f"which its function does not take: {mismatch}"
                ) from None
            raise

    def _checked_state(self, tree: Any, before: Sequence[jax.Array]) -> list[Any]:
        after = {path or "state": value for path, value in _leaves.flatten(tree)}
        if list(after) != (names := [leaf.name for leaf in self._state]):
            raise ExportError(f"{self._prefix} returns state with the leaves {list(after)}, and was given {names}")
        for name, value in after.items():
            if not isinstance(value, jax.Array):
                _leaves.leaf("new state", name, value)
        arrays = [jnp.asarray(_leaves.plain(value)) for value in after.values()]
        for name, new, old in zip(names, arrays, before, strict=False):
            if (new.shape, new.dtype) != (old.shape, old.dtype):
                raise ExportError(
                    f"{self._prefix} returns the state {name!r} as {new.dtype}{list(new.shape)}, "
                    f"and was given {old.dtype}{list(old.shape)}"
                )
        return arrays

    def _probe(self, sizes: _Sizes, axis: str) -> tuple[_Sizes, list[Leaf]]:
        """Traces at a second size of an axis that has only one, to see which axes of the results follow it."""
        failure = None
        for size in filter(None, (sizes[axis] - 1, sizes[axis] // 2, sizes[axis] * 2)):
            other = {**sizes, axis: size}
            try:
                return other, self._results(jax.eval_shape(self._main(), *self._structs(other)))
            except Exception as error:
                failure = error
        raise ExportError(
            f"{self._prefix} traces only with {axis}={sizes[axis]}, so which results to trim after padding is unknown; "
            "export a second size, or declare no fill value"
        ) from failure

    def _describe_results(self, observed: Sequence[tuple[_Sizes, list[Leaf]]]) -> list[dict[str, Any]]:
        if len({tuple((r.name, r.dtype, len(r.shape)) for r in results) for _, results in observed}) > 1:
            raise ExportError(f"{self._prefix} returns results of other names, types or ranks at other sizes")
        described = []
        for i, result in enumerate(observed[0][1]):
            shape = [
                self._result_dim(result.name, d, [(sizes, results[i].shape[d]) for sizes, results in observed])
                for d in range(len(result.shape))
            ]
            described.append({**result.describe(), "shape": shape})
        return described

    def _result_dim(self, name: str, d: int, observed: Sequence[tuple[_Sizes, int | str]]) -> int | str | None:
        """Returns a fixed size, the axis that the dimension equals, or None if it depends on the axes another way."""
        if len({size for _, size in observed}) == 1:
            return observed[0][1]
        for axis in self.sizes:
            if all(sizes[axis] == size for sizes, size in observed):
                return axis
        for (a, size_a), (b, size_b) in itertools.combinations(observed, 2):
            changed = [axis for axis in a if a[axis] != b[axis]]
            if size_a != size_b and len(changed) == 1 and changed[0] in self._padded:
                raise ExportError(
                    f"{self._prefix}: dimension {d} of result {name!r} depends on the axis {changed[0]!r} without "
                    "being equal to it, so padding could not be trimmed; declare no fill value, or reshape the result"
                )
        return None
