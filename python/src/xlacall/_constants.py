"""Finding the 64-bit integers that a function closes over, and that JAX cuts to 32 bits without a word.

A jaxpr has only what is left of them. Tracing again with x64 would not do, since JAX caches an array's conversion
whatever that flag says. So this looks among the values that the function refers to.
"""

import functools
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlacall import _dryrun
from xlacall._errors import ExportError

_NARROWER = {"int64": "int32", "uint64": "uint32"}
# A smaller number may be in a program for any other reason.
_DISTINCTIVE = 1 << 16
_MOST_OBJECTS = 100_000


def check(fn: Any, jaxpr: Any) -> None:
    """Raises if the jaxpr has a constant that is what remains of a larger number that ``fn`` refers to."""
    constants = list(_constants(jaxpr))
    for wide in _wide_arrays(fn) if constants else ():
        cut = wide.astype(_NARROWER[wide.dtype.name])
        lost = cut != wide
        if not lost.any():
            continue
        telling = cut[lost & (abs(cut.astype(np.int64)) >= _DISTINCTIVE)]
        if any((c.ndim and np.array_equal(c, cut)) or np.isin(telling, c).any() for c in constants):
            raise ExportError(
                f"xlacall: export: the function closes over the value {wide[lost][0]}, which does not fit "
                f"{cut.dtype.name}, JAX's type for {wide.dtype.name}; enable jax_enable_x64 to export 64-bit numbers"
            )


def _constants(jaxpr: Any) -> Iterator[NDArray[Any]]:
    """Yields the constants that the program has as 32-bit integers. Older versions convert them only later."""
    body = _dryrun.opened(jaxpr)
    pairs = list(zip(body.constvars, getattr(jaxpr, "consts", ()), strict=False))
    pairs += [(v, v.val) for eqn in body.eqns for v in eqn.invars if hasattr(v, "val")]
    for variable, value in pairs:
        if str(getattr(variable.aval, "dtype", "")) in _NARROWER.values():
            yield np.asarray(value).astype(variable.aval.dtype)
    for eqn in body.eqns:
        for inner in _dryrun.inner_jaxprs(eqn):
            yield from _constants(inner)


def _wide_arrays(fn: Any) -> Iterator[NDArray[Any]]:
    found, seen = [fn], {id(fn)}
    for value in found:
        if type(value) is np.ndarray or isinstance(value, np.generic):
            if value.dtype.name in _NARROWER:
                yield np.asarray(value)
        elif len(found) < _MOST_OBJECTS:
            new = {id(other): other for other in _referents(value) if id(other) not in seen}
            seen.update(new)
            found += new.values()


def _referents(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple):
        return [item for item in value if not isinstance(item, int | float | str)]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, types.ModuleType | type):
        return []
    # A proxy may answer for any attribute, or raise.
    referents: list[Any] = [vars(value)] if type(value).__dictoffset__ else []
    if isinstance(value, types.FunctionType) and not str(value.__module__).startswith(("jax.", "numpy.")):
        referents += [value.__defaults__, value.__kwdefaults__]
        referents += [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
        referents += [value.__globals__.get(name) for name in _names(value.__code__)]
    return referents


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _names(inner)
