"""The kernels of package compiled in NVIDIA Warp, which runs a launch for the CPU on one core."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import warp as wp  # type: ignore[import-not-found]
from problem import Array, Problem
from problems import BINS

# Warp reads its own array objects from the annotations.
if TYPE_CHECKING:
    from typing import Any as Doubles
    from typing import Any as Floats
    from typing import Any as Halves
    from typing import Any as Ints
    from typing import Any as Matrix
    from typing import Any as Words
else:
    Floats, Doubles, Halves = (wp.array(dtype=t) for t in (wp.float32, wp.float64, wp.bfloat16))
    Ints, Words, Matrix = wp.array(dtype=wp.int32), wp.array(dtype=wp.uint32), wp.array2d(dtype=wp.float32)

FIRST_FACTOR, SECOND_FACTOR = wp.uint32(0x85EBCA6B), wp.uint32(0xC2B2AE35)


def gelu(x: Floats, y: Floats) -> None:
    i = wp.tid()
    v = x[i]
    y[i] = v / (1.0 + wp.exp(-1.5957691216057308 * (v + 0.044715 * v * v * v)))


def gelu_bf16(x: Halves, y: Halves) -> None:
    i = wp.tid()
    v = wp.float32(x[i])
    y[i] = wp.bfloat16(v / (1.0 + wp.exp(-1.5957691216057308 * (v + 0.044715 * v * v * v))))


def softmax(x: Matrix, y: Matrix) -> None:
    row = wp.tid()
    most = x[row, 0]
    total = wp.float32(0.0)
    for i in range(x.shape[1]):
        most = wp.max(most, x[row, i])
    for i in range(x.shape[1]):
        e = wp.exp(x[row, i] - most)
        y[row, i] = e
        total += e
    for i in range(x.shape[1]):
        y[row, i] = y[row, i] / total


def layer_norm(x: Matrix, gain: Floats, bias: Floats, y: Matrix) -> None:
    row = wp.tid()
    n = x.shape[1]
    total = wp.float32(0.0)
    squares = wp.float32(0.0)
    for i in range(n):
        total += x[row, i]
    mean = total / float(n)
    for i in range(n):
        squares += (x[row, i] - mean) * (x[row, i] - mean)
    scale = 1.0 / wp.sqrt(squares / float(n) + 1e-5)
    for i in range(n):
        y[row, i] = (x[row, i] - mean) * scale * gain[i] + bias[i]


def potential(x: Floats, y: Floats, z: Floats, xs: Floats, ys: Floats, zs: Floats, masses: Floats, out: Floats) -> None:
    i = wp.tid()
    point = wp.vec3(x[i], y[i], z[i])
    total = wp.float32(0.0)
    for j in range(masses.shape[0]):
        total += masses[j] / wp.sqrt(wp.length_sq(wp.vec3(xs[j], ys[j], zs[j]) - point) + 0.01)
    out[i] = total


def lookup(k: Ints, table: Floats, y: Floats) -> None:
    i = wp.tid()
    y[i] = table[k[i]]


def formula(x: Doubles, y: Doubles) -> None:
    i = wp.tid()
    y[i] = wp.log(x[i]) * wp.erf(x[i] - wp.float64(2.0)) + wp.sin(wp.float64(3.0) * x[i])


def hashes(xs: Words, y: Words) -> None:
    i = wp.tid()
    x = xs[i]
    x = (x ^ x >> wp.uint32(16)) * FIRST_FACTOR
    x = (x ^ x >> wp.uint32(13)) * SECOND_FACTOR
    y[i] = x ^ x >> wp.uint32(16)


def kepler(mean: Doubles, eccentricity: Doubles, y: Doubles) -> None:
    i = wp.tid()
    anomaly = mean[i]
    e = eccentricity[i]
    for _turn in range(20):
        step = (anomaly - e * wp.sin(anomaly) - mean[i]) / (wp.float64(1.0) - e * wp.cos(anomaly))
        anomaly -= step
        if wp.abs(step) < wp.float64(1e-12):
            break
    y[i] = anomaly


def histogram(x: Floats, bins: Ints) -> None:
    wp.atomic_add(bins, int(x[wp.tid()] * float(BINS)), 1)


wp.config.log_level = wp.LOG_WARNING
wp.set_module_options({"enable_backward": False, "fast_math": True})
KERNELS = {
    f.__name__: wp.kernel(f)
    for f in (gelu, gelu_bf16, softmax, layer_norm, potential, lookup, formula, hashes, kepler, histogram)
}
KERNELS["hash"] = KERNELS.pop("hashes")


def shared(a: Array) -> Any:
    """Returns Warp's view of the memory of a."""
    dtype = wp.bfloat16 if a.itemsize == 2 else wp.dtype_from_numpy(np.dtype(a.dtype))
    return wp.array(ptr=a.ctypes.data, dtype=dtype, shape=a.shape, device="cpu")


def prepare(name: str, problem: Problem, results: list[Array]) -> Callable[[], object]:
    """Returns a function that computes the result once."""
    arrays = [shared(a) for a in [*problem.operands, *results]]
    command = wp.launch(KERNELS[name], len(problem.operands[0]), arrays, device="cpu", record_cmd=True)
    if name == "histogram":
        return lambda: (arrays[-1].zero_(), command.launch())
    return lambda: command.launch()
