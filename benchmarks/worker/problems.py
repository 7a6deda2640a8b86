"""The operands of the kernel rows, and their results by NumPy."""

import functools
import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import problems_gradients
import problems_shapes
from problem import DIVISION, FUNCTION, ROOT, Problem, normal

ROWS, WIDTH = 256, 1024
BODIES, TABLE, BINS = 1024, 4096, 256
FLOAT64_ELEMENTS = 65536


def gelu(dtype: Any = np.float32, tolerance: float = 1e-5) -> Problem:
    """GELU in its approximation by tanh."""
    x = normal(ROWS * WIDTH).astype(dtype)
    wide = x.astype(np.float64)
    want = wide / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (wide + 0.044715 * wide**3)))
    return Problem([x], [want.astype(dtype)], tolerance, x.shape, x.size * (6 + FUNCTION + DIVISION))


def softmax() -> Problem:
    """Softmax of each row."""
    x = 3 * normal(ROWS, WIDTH)
    e = np.exp(x.astype(np.float64))
    want = (e / e.sum(1, keepdims=True)).astype(np.float32)
    return Problem([x], [want], 1e-4, x.shape, x.size * (4 + FUNCTION))


def layer_norm() -> Problem:
    """Layer norm of each row."""
    x, gain, bias = 3 * normal(ROWS, WIDTH) + 1, normal(WIDTH, seed=2), normal(WIDTH, seed=3)
    want = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain + bias
    return Problem([x, gain, bias], [want], 1e-4, x.shape, 8 * x.size)


def potential() -> Problem:
    """The softened gravitational potential at each body."""
    places, masses = normal(3, BODIES), np.abs(normal(BODIES, seed=2))
    squares = ((places[:, :, None] - places[:, None, :]) ** 2).sum(0)
    want = (masses / np.sqrt(squares + 0.01)).sum(1)
    return Problem([*places, *places, masses], [want], 1e-4, squares.shape, squares.size * (11 + ROOT))


def lookup() -> Problem:
    """Reads from a table at random places."""
    k, table = np.random.default_rng(1).integers(TABLE, size=ROWS * WIDTH, dtype=np.int32), normal(TABLE)
    return Problem([k, table], [table[k]], 0, k.shape, 0)


def formula() -> Problem:
    """A float64 formula with three transcendental functions."""
    x = np.random.default_rng(1).uniform(0.1, 4, FLOAT64_ELEMENTS)
    want = np.log(x) * np.vectorize(math.erf)(x - 2) + np.sin(3 * x)
    return Problem([x], [want], 1e-13, x.shape, x.size * (4 + 3 * FUNCTION))


def mix(x: Any) -> Any:
    """The last step of Austin Appleby's MurmurHash3, on an array of NumPy or JAX."""
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return x ^ x >> 16


def hashes() -> Problem:
    """An integer hash."""
    x = np.random.default_rng(1).integers(2**32, size=ROWS * WIDTH, dtype=np.uint32)
    return Problem([x], [mix(x)], 0, x.shape, 8 * x.size)


def kepler() -> Problem:
    """Kepler's equation, set up from its solutions."""
    rng = np.random.default_rng(1)
    anomaly, eccentricity = rng.uniform(0, 2 * math.pi, FLOAT64_ELEMENTS), rng.uniform(0, 0.8, FLOAT64_ELEMENTS)
    mean = anomaly - eccentricity * np.sin(anomaly)
    guess, going, steps = mean, np.ones(mean.shape, bool), 0
    while going.any():
        step = (guess - eccentricity * np.sin(guess) - mean) / (1 - eccentricity * np.cos(guess))
        guess, going, steps = guess - step, going & (np.abs(step) >= 1e-12), steps + int(going.sum())
    return Problem([mean, eccentricity], [anomaly], 1e-12, mean.shape, steps * (8 + 2 * FUNCTION + DIVISION))


def histogram() -> Problem:
    """Counts values from 0 up to 1."""
    x = np.random.default_rng(1).random(ROWS * WIDTH, np.float32)
    want = np.bincount((x * BINS).astype(np.int32), minlength=BINS).astype(np.int32)
    return Problem([x], [want], 0, (x.size, BINS), 3 * x.size)


PROBLEMS: dict[str, Callable[[], Problem]] = {
    "gelu": gelu,
    "softmax": softmax,
    "layer_norm": layer_norm,
    "potential": potential,
    "lookup": lookup,
    "formula": formula,
    "hash": hashes,
    "kepler": kepler,
    "histogram": histogram,
    "gelu_bf16": lambda: gelu(ml_dtypes.bfloat16, 2**-7),
    **problems_shapes.PROBLEMS,
    **problems_gradients.PROBLEMS,
}


@functools.lru_cache(maxsize=1)
def named(name: str) -> Problem:
    """Returns a problem, which the rows of one kernel share."""
    return PROBLEMS[name]()


def twin(name: str) -> str:
    """Returns the name of a kernel's peers. Two ways to write it in Go have the same ones."""
    return name.removesuffix("_unrolled")
