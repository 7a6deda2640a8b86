"""From the values that a user passes to the operands that a handler takes."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xlacall import _callsite, _checks, _compat, _dtypes
from xlacall._abi import Target
from xlacall._callsite import Attrs, CallSite, Shape
from xlacall._errors import CallError

_SCALARS = (bool, int, float, complex)
_KINDS: tuple[Any, ...] = (jnp.bool_, jnp.integer, jnp.floating, jnp.complexfloating)
_X64_ADVICE = "JAX has 64-bit types only with the option jax_enable_x64"


def convert(index: int, value: Any) -> Any:
    """Returns an array or token. A Python scalar stays one, since its type is not settled yet."""
    if type(value) in _SCALARS or _compat.is_token(value):
        return value
    try:
        # JAX would narrow these without a look at their values.
        for part in map(_compat.untraced, jax.tree.leaves(value)):
            if not isinstance(part, jax.Array) and (lost := _lost_in_jax(np.asarray(part))) is not None:
                narrow = _dtypes.xla_name(jax.dtypes.canonicalize_dtype(lost.dtype))
                raise CallError(f"operand {index}: {lost} does not fit {narrow}; {_X64_ADVICE}")
        return value if isinstance(value, jax.Array) else jnp.asarray(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise CallError(f"operand {index}: expected an array, got {value!r:.60}: {error}") from None


def _lost_in_jax(array: Any) -> Any | None:
    """Returns an element that JAX's type for the array cannot hold, if there is one."""
    if array.dtype.itemsize <= 4 or array.dtype.kind not in "iufc":
        return None
    dtype = jax.dtypes.canonicalize_dtype(array.dtype)
    if dtype == array.dtype:
        return None
    with np.errstate(all="ignore"):
        lost = _lost(np, array, array.astype(dtype))
    return array[lost][0] if lost.any() else None


def _lost(numpy: Any, wide: Any, narrow: Any) -> Any:
    """Says where a conversion did more than round. numpy is NumPy or JAX's version of it."""
    if jnp.issubdtype(narrow.dtype, jnp.integer):
        return (narrow.astype(wide.dtype) != wide) | ((narrow < 0) != (wide < 0))
    return numpy.isfinite(wide) & ~numpy.isfinite(narrow)


def jit_test(target: Target) -> Callable[[Any], bool]:
    """Returns a quick test for a NumPy or Python value that keeps its value in jit, whatever type the handler picks."""
    fields = (field for overload in target.overloads for field in overload.get("operands") or ())
    names = {field.get("type") for field in fields} - {None, _callsite.TOKEN}
    types = [_dtypes.from_xla_name(name) for name in ("s32", "f32", *names)]
    limits: Any = jnp
    ints = [limits.iinfo(t) for t in types if jnp.issubdtype(t, jnp.integer)]
    floats = [limits.finfo(t) for t in types if jnp.issubdtype(t, jnp.inexact)]
    tiny, huge = max(float(f.tiny) for f in floats), min(float(f.max) for f in floats)
    low, high = max(-huge, *(i.min for i in ints)), min(huge, *(i.max for i in ints))

    def survives(value: Any) -> bool:
        kind = type(value)
        if kind is int:
            return bool(low <= value <= high)
        if kind is float or kind is complex:
            return bool(tiny <= abs(value) <= huge or value == 0)
        return (kind is np.ndarray or isinstance(value, np.generic)) and _lost_in_jax(np.asarray(value)) is None

    return survives


def settle(
    target: Target, values: Sequence[Any], results: tuple[Shape, ...] | None, attrs: Attrs
) -> tuple[CallSite, list[Any]]:
    """Returns the call site for these converted values, and the values with the types that it takes.

    A weakly typed value keeps JAX's default type if the handler takes that. Otherwise it gets the type that is nearest
    to that, among the overloads that suit the other operands.
    """
    avals = [jax.typeof(type(value)() if type(value) in _SCALARS else value) for value in values]
    try:
        given = [_callsite.shape_of(f"operand {i}", aval) for i, aval in enumerate(avals)]
    except CallError as error:
        raise _callsite.failure(target, error) from None
    errors = []
    for shapes in _typings(target, given, [getattr(aval, "weak_type", False) for aval in avals]):
        try:
            site = _callsite.declare(target, shapes, results, attrs, target.batching)
        except CallError as error:
            errors.append(error)
            continue
        _check_results(site)
        return site, [_cast(site, i, value) for i, value in enumerate(values)]
    # The second typing is the best that an overload has, so its error is the least likely to be about a scalar's type.
    raise errors[:2][-1] from None


def _typings(target: Target, given: Sequence[Shape], weak: Sequence[bool]) -> list[tuple[Shape, ...]]:
    """Returns the types to try, the best first."""
    if not any(weak):
        return [tuple(given)]
    typings = []
    others = [shape.type for shape, is_weak in zip(given, weak, strict=True) if not is_weak]
    for overload in target.overloads or [{"operands": [{"variadic": True}]}]:
        fields = list(overload.get("operands") or ())
        if fields and fields[-1].get("variadic"):
            fields = fields[:-1] + fields[-1:] * (len(given) - len(fields) + 1)
        if len(fields) != len(given):
            continue
        shapes = []
        for shape, is_weak, field in zip(given, weak, fields, strict=True):
            choices = [field["type"]] if field.get("type") else [*others, shape.type] if is_weak else [shape.type]
            shapes += [Shape(t, shape.dims) for t in choices if t == shape.type or (is_weak and _holds(t, shape.type))][
                :1
            ]
        if len(shapes) == len(given):
            typings.append(tuple(shapes))

    def distance(shapes: Sequence[Shape]) -> list[int]:
        """As in JAX's arithmetic, a weak value takes the type of another operand, or else the widest of its kind."""
        pairs = [(new.type, old.type) for new, old, is_weak in zip(shapes, given, weak, strict=True) if is_weak]
        return [
            sum(_kind(new) - _kind(old) for new, old in pairs),
            sum(new not in others for new, _ in pairs),
            -sum(_dtypes.from_xla_name(new).itemsize for new, _ in pairs),
            sum(new.startswith("u") for new, _ in pairs),
        ]

    return [tuple(given), *sorted(typings, key=distance)]


def _kind(name: str) -> int:
    return next(i for i, kind in enumerate(_KINDS) if jnp.issubdtype(_dtypes.from_xla_name(name), kind))


def _holds(wanted: str, weak: str) -> bool:
    """Reports whether JAX has the type, and a scalar of that kind would take it in JAX's own arithmetic."""
    if wanted == _callsite.TOKEN:
        return False
    dtype = _dtypes.from_xla_name(wanted)
    return _kind(wanted) >= _kind(weak) and jax.dtypes.canonicalize_dtype(dtype) == dtype


def _cast(site: CallSite, index: int, value: Any) -> Any:
    wanted = site.operands[index].shape.type
    if wanted == _callsite.TOKEN:
        return value
    dtype = _dtypes.from_xla_name(wanted)
    if type(value) in _SCALARS:
        if (scalar := _scalar(value, dtype)) is None:
            raise site.failure(f"operand {index}: {value!s:.60} does not fit {wanted}")
        return scalar
    if value.dtype == dtype:
        return value
    # It is weakly typed, as a Python scalar that has passed through jit is, and only the running program has its value.
    narrow = jax.lax.convert_element_type(value, dtype)
    if _largest(value.dtype) <= _largest(dtype) and not jnp.issubdtype(dtype, jnp.unsignedinteger):
        return narrow
    lost = _lost(jnp, *jax.lax.stop_gradient((value, narrow)))
    return _checks.check(site.target, lost, narrow, f"operand {index}: its {value.dtype} value does not fit {wanted}")


def _largest(dtype: np.dtype[Any]) -> float:
    limits: Any = jnp.finfo if jnp.issubdtype(dtype, jnp.inexact) else jnp.iinfo
    return 1.0 if dtype == np.bool_ else float(limits(dtype).max)


def _scalar(value: Any, dtype: np.dtype[Any]) -> Any | None:
    """Returns None for a value that would wrap, or become infinite or zero."""
    limits: Any = jnp.iinfo
    if not jnp.issubdtype(dtype, jnp.inexact):
        fits = dtype == np.bool_ or limits(dtype).min <= value <= limits(dtype).max
        return np.asarray(value, dtype) if fits else None
    try:
        wide = np.asarray(float(value) if type(value) is int else value)
    except OverflowError:
        return None
    with np.errstate(all="ignore"):
        narrow = wide.astype(dtype)
    return None if _lost(np, wide, narrow) or (narrow == 0 and value != 0) else narrow


def _check_results(site: CallSite) -> None:
    for index, result in enumerate(site.results):
        if result.shape.type != _callsite.TOKEN:
            dtype = _dtypes.from_xla_name(result.shape.type)
            if jax.dtypes.canonicalize_dtype(dtype) != dtype:
                raise site.failure(f"result {index} is {dtype}; {_X64_ADVICE}")
