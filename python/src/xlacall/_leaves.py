"""Pytrees as the flat, named arrays that a program takes and gives."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from numpy.typing import NDArray

from xlacall import _dtypes
from xlacall._errors import ExportError
from xlacall._objects import Object


@dataclasses.dataclass(frozen=True)
class Spec:
    """An array whose axes may have names, as in ``Spec(("batch", "length"), jnp.int32, fill=0)``."""

    shape: Sequence[int | str]
    """Each axis is a size, or a name whose sizes :func:`export_model` is given."""
    dtype: DTypeLike
    fill: complex | None = None
    """For an input, the value with which Go may pad it to an exported size. For state, its first value."""


@dataclasses.dataclass(frozen=True)
class Leaf:
    """One array of a pytree. A typed random key is described by its data."""

    name: str
    shape: tuple[int | str, ...]
    dtype: np.dtype[Any]
    value: Any = None
    """None if only the shape is known."""
    key_impl: Any = None
    fill: bytes | None = None

    def struct(self, sizes: Mapping[str, int]) -> Any:
        """Returns the shape and type with these sizes for the named axes."""
        dims = tuple(sizes[dim] if isinstance(dim, str) else dim for dim in self.shape)
        return jax.ShapeDtypeStruct(dims, self.dtype)  # type: ignore[no-untyped-call]

    def array(self) -> NDArray[Any]:
        """Returns the values as JAX sees them, which for a float64 is usually a float32, with no tie to a device."""
        return np.asarray(plain(self.value), self.dtype, order="C")

    def describe(self) -> dict[str, Any]:
        """Returns the leaf as the manifest has it."""
        fill = {} if self.fill is None else {"fill": self.fill.hex()}
        return {"name": self.name, "type": _dtypes.xla_name(self.dtype), "shape": list(self.shape), **fill}


class Tree:
    """A pytree of arguments, taken apart. Messages call a leaf a ``kind``, and its name starts with ``root``.

    An object of user data is no leaf. It stays in the tree, and Go supplies its value.
    """

    def __init__(self, kind: str, tree: Any, root: str = "") -> None:
        values, self._structure = jax.tree.flatten(tree, is_leaf=_is_object)
        self._objects = {i: value for i, value in enumerate(values) if _is_object(value)}
        self.leaves = [leaf(kind, ".".join(filter(None, [root, path])) or kind, value) for path, value in flatten(tree)]

    def rebuild(self, arrays: Iterable[Any]) -> Any:
        """Returns the pytree with new leaves. It takes only as many of ``arrays`` as it needs."""
        values = [
            array if leaf.key_impl is None else jax.random.wrap_key_data(array, impl=leaf.key_impl)
            for leaf, array in zip(self.leaves, arrays, strict=False)
        ]
        for i, value in self._objects.items():
            values.insert(i, value)
        return jax.tree.unflatten(self._structure, values)


def flatten(tree: Any) -> list[tuple[str, Any]]:
    """Returns each leaf with its path, as in layers.0.weight, which is how Hugging Face names weights."""
    return [
        (jax.tree_util.keystr(path, simple=True, separator="."), value)
        for path, value in jax.tree.flatten_with_path(tree, is_leaf=_is_object)[0]
        if not _is_object(value)
    ]


def _is_object(value: object) -> bool:
    return isinstance(value, Object)


def named_results(tree: Any) -> list[tuple[str, Any]]:
    """Names each leaf by its path, or as out0, out1 and so on if the path has only positions."""
    paths = flatten(tree)
    names = distinct([path if path.strip("0123456789.") else "" for path, _ in paths], "out")
    for name, (_, value) in zip(names, paths, strict=True):
        if not isinstance(value, jax.Array):
            leaf("result", name, value)
    return [(name, plain(value)) for name, (_, value) in zip(names, paths, strict=True)]


def distinct(names: Sequence[str], prefix: str) -> list[str]:
    """Replaces each name that is empty or ambiguous with the prefix and its position."""
    numbered = [f"{prefix}{i}" for i in range(len(names))]
    taken = {"", *numbered}
    chosen = []
    for name, fallback in zip(names, numbered, strict=True):
        chosen.append(fallback if name in taken else name)
        taken.add(name)
    return chosen


def plain(value: Any) -> Any:
    """Returns the data of a typed random key, and any other array as it is."""
    return jax.random.key_data(value) if _is_key(value) else value


def _is_key(value: Any) -> bool:
    return isinstance(value, jax.Array | jax.ShapeDtypeStruct) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)


def leaf(kind: str, name: str, value: Any) -> Leaf:
    """Describes an array, a ShapeDtypeStruct or a Spec."""
    label = f"xlacall: export: {kind} {name!r}"
    abstract = isinstance(value, Spec | jax.ShapeDtypeStruct)
    if abstract and not (isinstance(value.shape, tuple | list) and all(map(_is_dim, value.shape))):
        raise ExportError(f"{label} has the shape {value.shape!r}; give each axis a size, or a name in an xlacall.Spec")
    if _is_key(value):
        impls = []

        def unwrap(key: jax.Array) -> jax.Array:
            impls.append(jax.random.key_impl(key))
            return jax.random.key_data(key)

        data = jax.eval_shape(unwrap, value)
        return Leaf(name, data.shape, data.dtype, None if abstract else value, impls[0])
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ExportError(f"{label} is {value}, which does not fit int64")
    try:
        if not abstract and not isinstance(value, np.ndarray | jax.Array):
            # NumPy keeps all 64 bits, so that what JAX would cut off can be seen.
            whole = isinstance(value, int | float | complex) or hasattr(value, "__array__")
            value = np.asarray(value) if whole else jnp.asarray(value)
        dtype = jax.typeof(np.empty(0, np.dtype(value.dtype).newbyteorder("="))).dtype
    except (TypeError, ValueError, OverflowError) as error:
        raise ExportError(f"{label} is no array; close over it, as functools.partial does: {error}") from None
    if not abstract and value.dtype.itemsize > dtype.itemsize:
        _check_fits(label, np.asarray(value), dtype)
    shape = tuple(dim if isinstance(dim, str) else int(dim) for dim in value.shape)
    if isinstance(value, Spec) and value.fill is not None:
        return Leaf(name, shape, dtype, fill=_encode_fill(label, value.fill, dtype))
    return Leaf(name, shape, dtype, None if abstract else value)


def _check_fits(label: str, array: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """Lets a float be rounded, but not become infinite."""
    with np.errstate(over="ignore"):
        narrow = array.astype(dtype)
    lost = np.isfinite(array) & ~np.isfinite(narrow) if jnp.issubdtype(dtype, jnp.inexact) else narrow != array
    if lost.any():
        raise ExportError(
            f"{label} has the value {array[lost][0]}, which does not fit {dtype.name}, JAX's type for "
            f"{array.dtype.name}; enable jax_enable_x64 to export 64-bit numbers"
        )


def _is_dim(dim: object) -> bool:
    return isinstance(dim, str) or (isinstance(dim, int | np.integer) and int(dim) >= 0)


def _encode_fill(label: str, fill: complex, dtype: np.dtype[Any]) -> bytes:
    try:
        with np.errstate(over="ignore"):
            element = np.array(fill, dtype)
        rounded = jnp.issubdtype(dtype, jnp.inexact) and np.isfinite(element)
        if element.ndim == 0 and (rounded or np.array_equal(element.item(), fill, equal_nan=True)):
            return element.tobytes()
    except (TypeError, ValueError, OverflowError):
        pass
    raise ExportError(f"{label} has the fill value {fill!r}, which does not fit {dtype.name}")
