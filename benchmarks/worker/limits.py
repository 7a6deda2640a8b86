"""The least time that a problem's bytes and its operations need on this machine, each measured alone."""

import ctypes
import time
from typing import Any

import numpy as np
from problem import Problem

BLOCK_BYTES = 32768


def sample(library: ctypes.CDLL, problem: Problem, turns: int) -> dict[str, Any]:
    """Returns the slower of the two. The arrays are as large as the problem's, and so are in the same cache."""
    sizes = [sum(a.nbytes for a in arrays) for arrays in (problem.operands, problem.wants)]
    blocks = -(-sum(sizes) // BLOCK_BYTES)
    reads, writes = (size // blocks // 64 * 16 for size in sizes)  # In words, as whole cache lines.
    memory = np.full(blocks * (reads + writes) + 16, 3, np.uint32)
    source, target = np.split(memory[-memory.ctypes.data % 64 // 4 :][: len(memory) - 16], [blocks * reads])
    streams = [
        *map(ctypes.c_int64, (blocks, reads, writes)),
        *(ctypes.c_void_p(a.ctypes.data) for a in (source, target)),
    ]
    operations, width = int(problem.operations), 8 if problem.operands[-1].itemsize == 8 else 4
    sums = ctypes.c_int64(operations), width, ctypes.c_double(1)
    traffic, arithmetic = library.traffic, library.arithmetic
    arithmetic.restype = ctypes.c_double

    start = time.perf_counter_ns()
    totals = {traffic(*streams) for _ in range(turns)}
    middle = time.perf_counter_ns()
    counts = {arithmetic(*sums) for _ in range(turns)}
    moving, computing = middle - start, time.perf_counter_ns() - middle

    if totals != {3 * source.size} or (target != 1).any() or not all(0 < n - operations <= 384 for n in counts):
        raise AssertionError(f"the limits' loops did other work: sums of {totals}, and {counts} operations")
    note = (
        f"{'memory' if moving > computing else 'arithmetic'} limits it: "
        f"{sum(sizes) / 1e6:.3g} MB at {sum(sizes) * turns / moving:.3g} GB/s, "
        f"{operations / 1e6:.3g} million operations at {operations * turns / computing:.3g} per ns"
    )
    return {"Elapsed": max(moving, computing), "Operations": turns, "Note": note}
