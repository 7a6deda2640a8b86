"""Writing one JAX function as a program that Go runs."""

import dataclasses
import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from xlacall import _callbacks, _folder, _leaves, _lowering
from xlacall._errors import ExportError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Program:
    """The files of one export."""

    path: Path
    """The program, as StableHLO text."""
    inputs: tuple[Path, ...]
    """A sample of each argument, in the order of jax.tree.leaves. There are none if the function was not run."""
    outputs: tuple[Path, ...]
    """JAX's results for those samples, in that order too."""
    targets: tuple[str, ...]
    """The custom-call targets that the program calls, sorted."""


def export(
    fn: Callable[..., Any],
    directory: str | os.PathLike[str],
    /,
    *args: Any,
    stablehlo: str = _lowering.CPU_PLUGIN_STABLEHLO,
    platform: str = "cpu",
    donate_argnums: int | Sequence[int] = (),
) -> Program:
    """Writes ``fn``, specialized to the shapes of ``args``, for the ``platform`` "cpu" or "cuda".

    The directory gets program.mlir, and xlacall.json with the names of its parameters and results. Arguments and
    results may be pytrees, and each leaf is one parameter or result, used or not. A typed random key is passed as its
    data. What ``fn`` closes over becomes a constant: for large weights or several sizes, use :func:`export_model`.

    If any argument is a ``jax.ShapeDtypeStruct``, the function is only traced. Otherwise it also runs once, on the
    CPU, and the directory gets the arguments as in0.npy, in1.npy and so on, and the results as out0.npy and so on.
    These files replace those that an earlier export wrote. Any other file stays, and is an error if it is in the way.

    The program may overwrite the arguments in ``donate_argnums``, and those that a jitted ``fn`` donates.

    ``stablehlo`` is the newest version that the plugin reads, as "xlacall info" shows it. The default is that of the
    plugin that "xlacall install cpu" gets.

    Raises:
        ExportError: if an argument is no array or has a value that JAX's type for it cannot hold, the program needs
            several devices or a newer StableHLO, or the files cannot be written.
    """
    host = _lowering.Host(platform, stablehlo)
    donated = {donate_argnums} if isinstance(donate_argnums, int) else set(donate_argnums)
    if not donated <= set(range(len(args))):
        raise ExportError(f"xlacall: export: donate_argnums is {donate_argnums}, and there are {len(args)} arguments")
    names = _argument_names(fn, len(args))
    trees = [_leaves.Tree("argument", arg, name) for name, arg in zip(names, args, strict=True)]
    leaves = [leaf for tree in trees for leaf in tree.leaves]
    owners = [i for i, tree in enumerate(trees) for _ in tree.leaves]
    for leaf in leaves:
        if any(isinstance(dim, str) for dim in leaf.shape):
            raise ExportError(f"xlacall: export: argument {leaf.name!r} has a named axis, which needs export_model")
    result_names: list[str] = []

    def main(*arrays: jax.Array) -> list[Any]:
        remaining = iter(arrays)
        results = _leaves.named_results(fn(*(tree.rebuild(remaining) for tree in trees)))
        result_names[:] = [name for name, _ in results]
        return [value for _, value in results]

    structs = [leaf.struct({}) for leaf in leaves]
    lowered = _lowering.lower(main, structs, host, donated=[i for i, owner in enumerate(owners) if owner in donated])
    (text,) = _callbacks.Numbering().renumber([lowered])
    inputs, outputs = [], []
    if all(leaf.value is not None for leaf in leaves):
        inputs = [leaf.array() for leaf in leaves]
        with _lowering.on_cpu():
            outputs = [np.asarray(result, order="C") for result in jax.jit(main)(*inputs)]

    directory = Path(directory)
    program = Program(
        path=directory / _folder.PROGRAM,
        inputs=tuple(directory / f"in{i}.npy" for i in range(len(inputs))),
        outputs=tuple(directory / f"out{i}.npy" for i in range(len(outputs))),
        targets=tuple(sorted(lowered.targets)),
    )
    input_names = _leaves.distinct([leaf.name for leaf in leaves], "in")
    entry = {
        "name": "main",
        "inputs": [
            {**leaf.describe(), "name": input_names[i], "donated": i in lowered.donated}
            for i, leaf in enumerate(leaves)
        ],
        "results": [
            _leaves.Leaf(name, result.shape, result.dtype).describe()
            for name, result in zip(result_names, lowered.results, strict=True)
        ],
        "targets": program.targets,
        **_callbacks.describe([text]),
        "programs": [{"file": _folder.PROGRAM, "sizes": {}}],
    }
    with _folder.draft(directory) as draft:
        draft.path(_folder.PROGRAM).write_text(text, encoding="utf-8")
        for path, array in zip(program.inputs + program.outputs, inputs + outputs, strict=True):
            np.save(draft.path(path.name), array)
        draft.commit({"platform": platform, "entries": [entry]})
    return program


def _argument_names(fn: Callable[..., Any], count: int) -> list[str]:
    """Returns the names of the function's first parameters, with args.0, args.1 and so on for ``*args``."""
    try:
        bound = inspect.signature(fn).bind_partial(*range(count)).arguments
    except (TypeError, ValueError):
        bound = {"args": tuple(range(count))}
    names = []
    for name, value in bound.items():
        names += [f"{name}.{i}" for i in range(len(value))] if isinstance(value, tuple) else [name]
    return names
