"""Takes samples under JAX for the Go program one folder up: main.py BUILD_FOLDER.

Each line of input names a function of SIDES, its arguments and a count. Each line of output is a
sample. A wrong result ends the process.
"""

import ctypes
import functools
import json
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from unittest import mock

import calls
import differentiate
import eager
import jax
import kernels_jax
import linalg
import numpy as np
from side import Side

import xlacall
from xlacall import _compat

SIDES: dict[str, Callable[..., Side]] = {
    "shift": calls.shift,
    "wide": calls.wide,
    "buffer_callback": calls.through_buffer_callback,
    "pure_callback": calls.through_pure_callback,
    "rms_norm": calls.rms_norm,
    "from_python": eager.from_python,
    "kernel": kernels_jax.kernel,
    "lapack": linalg.lapack,
    "lapack_briefly": linalg.lapack_briefly,
}


def load_go(path: Path) -> xlacall.Library:
    """Registers the Go handlers, with a prefix on the names that jaxlib has taken."""
    register = _compat.register_on_cpu

    def rename(name: str, stages: Mapping[str, int]) -> None:
        taken = name.startswith(("lapack_", "tridiagonal_", "cpu_csr_"))
        register(linalg.PREFIXES["go"] + name if taken else name, stages)

    with mock.patch.object(_compat, "register_on_cpu", rename):
        return xlacall.load(path)


def load_cpp(path: Path, go: ctypes.CDLL) -> None:
    """Registers the C++ handlers."""
    library = ctypes.CDLL(str(path))
    library.set_go_shift(go.go_bare_shift)
    capsule: Callable[[object], object] = jax.ffi.pycapsule
    for name in ("cpp_shift", "cpp_wide", "bare_shift"):
        jax.ffi.register_ffi_target(name, capsule(library[name]))
    stages = {"instantiate": library.cpp_instantiate, "execute": library.cpp_stateful}
    jax.ffi.register_ffi_target("cpp_stateful", {s: capsule(f) for s, f in stages.items()})


def warm_up(side: Side) -> None:
    """Runs single turns for as long as the side asks."""
    end = time.monotonic() + side.warm_up_seconds
    while time.monotonic() < end:
        jax.block_until_ready(side.run(jax.device_put(np.int32(1))))  # type: ignore[no-untyped-call]


def main() -> None:
    """Answers requests until the input ends."""
    build = Path(sys.argv[1]).resolve()
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    library = load_go(build / "kernels.so")
    go = xlacall.cdll(library)
    go.go_allocations.restype = ctypes.c_uint64
    sides = SIDES | {"gradient": functools.partial(differentiate.gradient, library)}
    load_cpp(build / "handlers-jax.so", go)
    prepare = functools.lru_cache(maxsize=2)(lambda function, *args: sides[function](*args))
    for line in sys.stdin:
        request = json.loads(line)
        side: Side = prepare(request["function"], *request["args"])
        turns = min(request["n"], side.most_turns)
        count = jax.device_put(np.int32(turns))
        warm_up(side)
        before = go.go_allocations()
        start = time.perf_counter_ns()
        results = jax.block_until_ready(side.run(count))  # type: ignore[no-untyped-call]
        elapsed = time.perf_counter_ns() - start
        allocations = go.go_allocations() - before
        side.check(results, turns)
        operations = turns * side.operations_per_turn
        sample = {"Elapsed": elapsed, "Operations": operations, "Allocations": allocations}
        print(json.dumps(sample) + "\n", end="", flush=True)


if __name__ == "__main__":
    main()
