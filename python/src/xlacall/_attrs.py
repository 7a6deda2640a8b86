"""Attributes, from the values that users pass to the forms that the library and JAX take."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jaxlib.mlir import ir
from numpy.typing import NDArray

from xlacall._dtypes import from_xla_name, xla_name
from xlacall._errors import CallError

_MAX_DEPTH = 64


class Attribute:
    """A copy of one attribute's value, equal to another only if the type and every bit are.

    JAX caches by equality, for which 1, 1.0 and True are one value, and so are 0.0 and -0.0. It also refuses what it
    cannot hash, such as a dictionary inside a dictionary.
    """

    def __init__(self, value: object, depth: int) -> None:
        self._value: object
        self.description: dict[str, object]
        if isinstance(value, Mapping):
            entries = convert(value, depth + 1)
            self._value = entries
            self.description = {"type": "dictionary", "entries": describe(entries)}
        elif isinstance(value, str | bytes):
            data = _utf8(value) if isinstance(value, str) else value
            self._value = data
            self.description = {"type": "string", "data": _base64(data)}
        else:
            array = _numbers(value)
            self._value = array if array.ndim else array[()]
            self.description = {
                "type": xla_name(array.dtype),
                "array": array.ndim > 0,
                "data": _base64(array.tobytes()),
            }
        self._key = json.dumps(self.description, sort_keys=True)

    def __jax_array__(self) -> object:
        """Gives JAX's lowering the value to write."""
        if isinstance(self._value, np.uint64):
            # Older versions fail on one above the range of int64.
            return ir.Attribute.parse(f"{self._value} : ui64")
        return self._value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attribute) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return str(self._value)


def convert(values: Mapping[str, object], depth: int = 0) -> dict[str, Attribute]:
    if depth > _MAX_DEPTH:
        raise CallError(f"dictionaries are nested more than {_MAX_DEPTH} deep")
    attrs = {}
    for name, value in values.items():
        if not isinstance(name, str):
            raise CallError(f"expected a string as an attribute's name, got {name!r}")
        try:
            attrs[name] = Attribute(value, depth)
        except CallError as error:
            raise CallError(f'attribute "{name}": {error}') from None
    return attrs


def describe(attrs: Mapping[str, Attribute]) -> dict[str, object]:
    return {name: attribute.description for name, attribute in attrs.items()}


def from_descriptions(descriptions: Mapping[str, Any]) -> dict[str, Attribute]:
    """Is the inverse of describe."""
    return convert({name: _value(description) for name, description in descriptions.items()})


def _value(description: Mapping[str, Any]) -> object:
    if description["type"] == "dictionary":
        return {name: _value(entry) for name, entry in (description.get("entries") or {}).items()}
    data = base64.b64decode(description.get("data") or "")
    if description["type"] == "string":
        return data
    array = np.frombuffer(data, from_xla_name(description["type"]))
    return array if description.get("array") else array[0]


def _numbers(value: object) -> NDArray[np.generic]:
    try:
        array = np.array(value)
    except jax.errors.TracerArrayConversionError:
        raise CallError(
            "its value must be known while JAX traces; make it a static argument of jit, or an operand"
        ) from None
    except (TypeError, ValueError) as error:
        raise CallError(f"expected numbers of one type: {error}") from None
    if array.dtype.kind in "OSU" or array.ndim > 1:
        raise CallError(f"expected a bool, number, string, flat sequence of numbers or dict, got {value!r:.60}")
    if array.dtype.kind == "f" and array.size and isinstance(value, list | tuple) and all(map(_is_integer, value)):
        raise CallError(f"no one integer type holds all of {value!r:.60}")
    if array.dtype.kind in "iu":
        # NumPy has two types for some widths, and JAX knows only the usual one.
        return np.array(array.tolist(), array.dtype.name)
    return array.astype(array.dtype.newbyteorder("<"))


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer)


def _utf8(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise CallError(f"the string has no UTF-8 form: {error.reason}") from None


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
