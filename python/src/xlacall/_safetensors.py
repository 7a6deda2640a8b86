"""Writing safetensors files whose tensors XLA can use where they lie.

The safetensors package aligns a tensor only to its element's size, and XLA's CPU backend needs 64 bytes.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlacall import _dtypes
from xlacall._errors import ExportError
from xlacall._leaves import Leaf

_ALIGNMENT = 64
# The format allows no gaps, so aligning takes a tensor of filler. Below this size a copy is cheaper than the clutter.
_WORTH_ALIGNING = 1 << 14
_METADATA, _FILLER = "__metadata__", "__filler__."

_TYPES = {
    "pred": "BOOL",
    **{f"s{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{name: name.upper() for name in ("u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64", "c64")},
    "f8e5m2": "F8_E5M2",
    "f8e4m3fn": "F8_E4M3",
    "f8e5m2fnuz": "F8_E5M2FNUZ",
    "f8e4m3fnuz": "F8_E4M3FNUZ",
    "f8e8m0fnu": "F8_E8M0",
}


def check(kind: str, leaves: Sequence[Leaf]) -> None:
    """Raises unless the format has the type of each leaf, and room for its name."""
    for leaf in leaves:
        if leaf.name == _METADATA or leaf.name.startswith(_FILLER):
            raise ExportError(f"xlacall: export: {kind} {leaf.name!r} has a name that its file reserves; rename it")
        if _dtypes.xla_name(leaf.dtype) not in _TYPES:
            raise ExportError(
                f"xlacall: export: {kind} {leaf.name!r} is {leaf.dtype.name}, which safetensors lacks; "
                "store it in another type, and convert it in the function"
            )


def find_ties(leaves: Sequence[Leaf]) -> dict[str, str]:
    """Returns the name of the first leaf for each later one that is the same array, or is large and has its bytes."""
    ties = {}
    candidates: dict[Any, list[Leaf]] = {}
    for leaf in leaves:
        mark = _bytes(leaf)[:256].tobytes() if _size(leaf) >= _WORTH_ALIGNING else id(leaf.value)
        alike = candidates.setdefault((leaf.dtype, leaf.shape, mark), [])
        first = next((a for a in alike if a.value is leaf.value or np.array_equal(_bytes(a), _bytes(leaf))), None)
        if first is None:
            alike.append(leaf)
        else:
            ties[leaf.name] = first.name
    return ties


def encode(leaves: Sequence[Leaf], ties: Mapping[str, str]) -> Iterator[Any]:
    """Yields the file piece by piece, so that only one tensor at a time is converted."""
    tensors: list[Leaf] = []
    header: dict[str, Any] = {_METADATA: ties} if ties else {}
    end = 0

    def add(leaf: Leaf) -> None:
        nonlocal end
        start, end = end, end + _size(leaf)
        tensors.append(leaf)
        kind = _TYPES[_dtypes.xla_name(leaf.dtype)]
        header[leaf.name] = {"dtype": kind, "shape": leaf.shape, "data_offsets": [start, end]}

    def rank(leaf: Leaf) -> tuple[bool, bool, int]:
        return _size(leaf) % _ALIGNMENT != 0, _size(leaf) < _WORTH_ALIGNING, -leaf.dtype.itemsize

    for leaf in sorted((leaf for leaf in leaves if leaf.name not in ties), key=rank):
        gap = -end % (_ALIGNMENT if _size(leaf) >= _WORTH_ALIGNING else leaf.dtype.itemsize)
        if gap:
            add(Leaf(f"{_FILLER}{len(tensors)}", (gap,), np.dtype(np.uint8), np.zeros(gap, np.uint8)))
        add(leaf)

    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    yield len(text).to_bytes(8, "little") + text
    for leaf in tensors:
        yield _bytes(leaf).data


def _bytes(leaf: Leaf) -> NDArray[np.uint8]:
    return leaf.array().reshape(-1).view(np.uint8)


def _size(leaf: Leaf) -> int:
    return math.prod(map(int, leaf.shape)) * leaf.dtype.itemsize
