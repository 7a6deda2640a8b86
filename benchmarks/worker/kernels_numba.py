"""The kernels of package compiled in numba. Each takes a row at a time, its fastest form for element-wise work too."""

import math
import os
from collections.abc import Callable
from typing import Any

import loops_numba
import numba  # type: ignore[import-not-found]
import numpy as np
from problem import Array, Problem
from problems import BINS, WIDTH

F32 = np.float32


def gelu_of(x: Any) -> Any:
    return x / (F32(1) + math.exp(F32(-1.5957691216057308) * (x + F32(0.044715) * x * x * x)))


compiled_gelu = numba.njit(gelu_of, fastmath=True, error_model="numpy", inline="always")


def gelu(x: Array, y: Array) -> None:
    for i in range(len(x)):
        y[i] = compiled_gelu(x[i])


def gelu_bf16(x: Array, y: Array) -> None:
    for i in range(len(x)):
        bits = F32(compiled_gelu(np.uint32(np.uint32(x[i]) << 16).view(F32))).view(np.uint32)
        y[i] = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def softmax(x: Array, y: Array) -> None:
    most, total = x[0], F32(0)
    for i in range(len(x)):
        most = max(most, x[i])
    for i in range(len(x)):
        y[i] = math.exp(x[i] - most)
        total += y[i]
    for i in range(len(x)):
        y[i] /= total


def layer_norm(x: Array, gain: Array, bias: Array, y: Array) -> None:
    total, squares = F32(0), F32(0)
    for i in range(len(x)):
        total += x[i]
    mean = total / F32(len(x))
    for i in range(len(x)):
        squares += (x[i] - mean) * (x[i] - mean)
    scale = F32(1) / np.sqrt(squares / F32(len(x)) + F32(1e-5))
    for i in range(len(x)):
        y[i] = (x[i] - mean) * scale * gain[i] + bias[i]


def potential(x: Any, y: Any, z: Any, xs: Array, ys: Array, zs: Array, masses: Array, out: Array) -> None:
    total = F32(0)
    for j in range(len(masses)):
        dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
        total += masses[j] / np.sqrt(dx * dx + dy * dy + dz * dz + F32(0.01))
    out[0] = total


def lookup(k: Array, table: Array, y: Array) -> None:
    for i in range(len(k)):
        y[i] = table[k[i]]


def formula(x: Array, y: Array) -> None:
    for i in range(len(x)):
        y[i] = math.log(x[i]) * math.erf(x[i] - 2) + math.sin(3 * x[i])


def hashes(xs: Array, y: Array) -> None:
    for i in range(len(xs)):
        x = np.uint32((xs[i] ^ xs[i] >> np.uint32(16)) * np.uint32(0x85EBCA6B))
        x = np.uint32((x ^ x >> np.uint32(13)) * np.uint32(0xC2B2AE35))
        y[i] = x ^ x >> np.uint32(16)


def kepler(mean: Array, eccentricity: Array, y: Array) -> None:
    for i in range(len(mean)):
        anomaly, e = mean[i], eccentricity[i]
        for _ in range(20):
            step = (anomaly - e * math.sin(anomaly) - mean[i]) / (1 - e * math.cos(anomaly))
            anomaly -= step
            if abs(step) < 1e-12:
                break
        y[i] = anomaly


def histogram(x: Array, _like: Array, bins: Array) -> None:
    bins[:] = 0
    for i in range(len(x)):
        bins[np.int32(x[i] * F32(BINS))] += 1


SIGNATURES: dict[str, tuple[Callable[..., None], str]] = {
    "gelu": (gelu, "(n)->(n)"),
    "softmax": (softmax, "(n)->(n)"),
    "layer_norm": (layer_norm, "(n),(n),(n)->(n)"),
    "potential": (potential, "(),(),(),(m),(m),(m),(m)->()"),
    "lookup": (lookup, "(n),(m)->(n)"),
    "formula": (formula, "(n)->(n)"),
    "hash": (hashes, "(n)->(n)"),
    "kepler": (kepler, "(n),(n)->(n)"),
    "histogram": (histogram, "(n),(m)->(m)"),
    "gelu_bf16": (gelu_bf16, "(n)->(n)"),
}


def prepare(name: str, problem: Problem, results: list[Array]) -> Callable[[], object]:
    """Returns a function that computes the results once."""
    cores = len(os.sched_getaffinity(0))
    if name not in SIGNATURES:
        loop = loops_numba.compile_for(name, cores)
        arguments = *problem.sizes, *problem.attrs.values(), *np.atleast_1d(*problem.operands, *results)
        return lambda: loop(*arguments)
    (function, signature), (result,) = SIGNATURES[name], results
    arrays = [a.view(np.uint16) if a.itemsize == 2 else a for a in [*problem.operands, result]]
    if name == "histogram":
        # numba has no atomics on the CPU, so each core counts its own part.
        arrays = [arrays[0].reshape(cores, -1), result, np.empty((cores, BINS), np.int32)]
    elif name != "potential":
        arrays = [a.reshape(-1, WIDTH) if a.size == result.size else a for a in arrays]
    types = [numba.from_dtype(a.dtype) for a in arrays]
    scalars = signature.split("->")[0].count("()")
    types[scalars:] = [element[::1] for element in types[scalars:]]
    target = "parallel" if cores > 1 else "cpu"
    compiled = numba.guvectorize([tuple(types)], signature, target=target, fastmath=True)(function)
    if name == "histogram":
        return lambda: compiled(*arrays).sum(0, out=result)
    return lambda: compiled(*arrays)
