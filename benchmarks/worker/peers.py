"""Takes samples in C++, ISPC, numba and Warp: peers.py BUILD_FOLDER. It talks as main.py does."""

import contextlib
import ctypes
import functools
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import limits
import numpy as np
import problems
from problem import Array, Differentiable, Problem


@functools.cache
def library(name: str) -> ctypes.CDLL:
    """Loads a library whose OpenMP takes every core that the process has."""
    # Unbound, OpenMP's threads sometimes spin on one core. Binding also confines this thread, which is undone.
    os.environ["OMP_PROC_BIND"], cores = "true", os.sched_getaffinity(0)
    loaded = ctypes.CDLL(str(Path(sys.argv[1], f"{name}.so").resolve()))
    os.sched_setaffinity(0, cores)
    return loaded


def native(peer: str, name: str, problem: Problem, results: list[Array]) -> Callable[[], object]:
    """Returns a function that computes the results once, in C++ or ISPC."""
    numbers = [ctypes.c_double(n) if isinstance(n, float) else n for n in (*problem.sizes, *problem.attrs.values())]
    addresses = [ctypes.c_void_p(a.ctypes.data) for a in [*problem.operands, *results]]
    return functools.partial(library(peer)[name], *numbers, *addresses)


def aligned(a: Array) -> Array:
    """Returns a copy that starts on a cache line, as XLA's buffers do."""
    memory = np.empty(a.nbytes + 64, np.uint8)
    copy = memory[-memory.ctypes.data % 64 :][: a.nbytes].view(a.dtype).reshape(a.shape)
    copy[...] = a
    return copy


@functools.lru_cache(maxsize=1)
def prepare(function: str, peer: str, name: str) -> tuple[Problem, list[Array], Callable[[], object]]:
    """Compiles a "kernel" or a "gradient", and runs it once."""
    problem, name = problems.named(name), problems.twin(name)
    problem = replace(problem, operands=[aligned(a) for a in problem.operands])
    results = [aligned(a) for a in problem.wants]
    with contextlib.redirect_stdout(sys.stderr):
        if peer in ("cpp", "ispc"):
            once = native(peer, name, problem, results)
        else:
            if function == "gradient":
                assert isinstance(problem, Differentiable)
                results += map(aligned, problem.operands[: problem.active])
            once = importlib.import_module(f"{function}s_{peer}").prepare(name, problem, results)
        once()
    return problem, results, once


def sample(function: str, peer: str, name: str, turns: int) -> dict[str, Any]:
    """Times that many turns, and checks the last."""
    if peer == "limit":
        return limits.sample(library("cpp"), problems.named(name), turns)
    problem, results, once = prepare(function, peer, name)
    for result in results:
        result.fill(0)
    start = time.perf_counter_ns()
    for _ in range(turns):
        once()
    elapsed = time.perf_counter_ns() - start
    if function == "gradient":
        assert isinstance(problem, Differentiable)
        problem.check_gradients(results)
    else:
        problem.check(results)
    return {"Elapsed": elapsed, "Operations": turns}


def main() -> None:
    """Answers requests until the input ends."""
    for line in sys.stdin:
        request = json.loads(line)
        peer, name = request["args"]
        print(json.dumps(sample(request["function"], peer, name, request["n"])) + "\n", end="", flush=True)


if __name__ == "__main__":
    main()
