"""What every side of a kernel's rows computes, and how its result is checked."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# What counts as how many operations. An addition, a product or a comparison is one.
DIVISION = ROOT = 8
FUNCTION = 20


def normal(*shape: int, seed: int = 1) -> Array:
    """Returns seeded float32 values."""
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def wide(a: Any) -> Array:
    """Returns a as float64 or complex128."""
    return np.asarray(a, np.complex128 if np.iscomplexobj(a) else np.float64)


@dataclass(frozen=True)
class Problem:
    """The operands of a kernel, and its results by NumPy."""

    operands: list[Array]
    wants: list[Array]
    tolerance: float
    sizes: tuple[int, ...]
    """The first arguments of the twins in C++, ISPC and numba. The attributes follow."""
    operations: float
    """The arithmetic in the kernel's source, for the whole batch."""
    attrs: dict[str, Any] = field(default_factory=dict)

    def check(self, results: Sequence[Any]) -> None:
        """Raises unless these are the results, to within the tolerance."""
        for result, expected in zip(results, self.wants, strict=True):
            got, want = wide(result).ravel(), wide(expected).ravel()
            if not (np.abs(got - want) <= self.tolerance * (np.abs(want) + np.abs(want).mean())).all():
                raise AssertionError(f"wrong result: expected {want}, got {got}")


@dataclass(frozen=True, kw_only=True)
class Differentiable(Problem):
    """A problem whose gradient is timed too: that of the sum of its results, each times a cotangent."""

    function: Callable[..., list[Array]]
    active: int
    """How many of the first operands are differentiated."""

    @functools.cached_property
    def cotangents(self) -> list[Array]:
        """Seeded weights for the results."""
        return [np.asarray(np.random.default_rng(7).uniform(0.5, 1.5, w.shape), w.dtype) for w in self.wants]

    @functools.cached_property
    def slopes(self) -> list[tuple[Array, float]]:
        """For each active operand, a random direction and the slope along it, by central differences."""
        rng, step, found = np.random.default_rng(8), 1e-6, []
        for i, operand in enumerate(self.operands[: self.active]):
            direction: Array = np.asarray(rng.normal(size=operand.shape))
            if np.iscomplexobj(operand):
                direction = direction + 1j * rng.normal(size=operand.shape)
            ends = []
            for sign in (1, -1):
                moved = [wide(a) for a in self.operands]
                moved[i] = moved[i] + sign * step * direction
                ends.append(self.function(*moved, **self.attrs))
            change = sum((c * (a - b)).sum() for c, a, b in zip(self.cotangents, *ends, strict=True))
            found.append((direction, change / (2 * step)))
        return found

    def check_gradients(self, results: Sequence[Any]) -> None:
        """Raises unless these are the results and then the gradients, which follow JAX for complex numbers."""
        self.check(results[: len(self.wants)])
        for i, (gradient, (direction, want)) in enumerate(zip(results[len(self.wants) :], self.slopes, strict=True)):
            terms = (wide(gradient).reshape(direction.shape) * direction).real
            if not abs(terms.sum() - want) <= 1e-5 * np.sqrt((terms**2).sum()) < np.inf:
                raise AssertionError(f"wrong gradient by operand {i}: expected a slope of {want}, got {terms.sum()}")
