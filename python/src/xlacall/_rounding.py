"""Telling a real difference between two results from one that rounding explains."""

from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from xlacall import _dryrun

# What is left of numbers near 1 when they cancel in float32. It serves where that cannot be measured.
NOISE = 1e-6


def difference(want: NDArray[Any], got: NDArray[Any], precision: float, noise: float = NOISE) -> str | None:
    """Describes the first element that differs by more than rounding explains."""
    if want.shape != got.shape:
        return f"from the shape {list(want.shape)} to {list(got.shape)}"
    unequal = want != got
    a, b = want[unequal], got[unequal]
    if a.size and jnp.issubdtype(want.dtype, jnp.inexact):
        slack = precision * _magnitude(want) + noise
        far = ~np.isclose(b.astype(complex), a.astype(complex), rtol=precision, atol=slack, equal_nan=True)
        a, b = a[far], b[far]
    return f"from {a[0]!s} to {b[0]!s}" if a.size else None


def _magnitude(array: NDArray[Any]) -> float:
    """Returns the size of the largest ordinary element. A huge one, such as a masked score, must excuse nothing."""
    sizes = np.abs(array[np.isfinite(array) & (array != 0)]).astype(float)
    return float(sizes[sizes <= 100 * np.quantile(sizes, 0.25)].max()) if sizes.size else 0


def noise(want: NDArray[Any], moved: Iterable[NDArray[Any]]) -> float:
    """Returns the absolute error to allow in a result, given what it became when the inputs' last digits changed."""
    with np.errstate(invalid="ignore"):
        distances = [abs(array.astype(complex) - want.astype(complex)) for array in moved]
    return max((10 * float(np.max(d, where=np.isfinite(d), initial=0)) for d in distances), default=NOISE)


def precision(jaxpr: Any) -> float:
    """Returns the relative error to allow for the narrowest floats that a function computes in."""
    types = {str(getattr(v.aval, "dtype", "")) for eqn in _dryrun.equations(jaxpr) for v in eqn.outvars}
    return 2**-5 if "bfloat16" in types else 2**-8 if "float16" in types else 1e-4
