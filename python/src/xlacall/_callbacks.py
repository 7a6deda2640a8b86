"""Numbering JAX's host callbacks, so that an index stands for one function in all the programs of a model.

JAX counts from 0 in each program, and Go binds a function to an index.
"""

import functools
import re
import types
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from xlacall._lowering import Lowered

_INDEX = re.compile(r"(custom_call @xla_\w*python_\w*callback\w*\(.*?\bindex = )(\d+)")
_EMPTY = types.CellType()


def indices(text: str) -> list[int]:
    """Returns the sorted indices of a program's callbacks."""
    return sorted({int(match[2]) for match in _INDEX.finditer(text)})


class Numbering:
    """Gives each entry point the indices after those of the one before it."""

    def __init__(self) -> None:
        self._next = 0

    def renumber(self, programs: Sequence[Lowered]) -> list[str]:
        """Returns the texts of one entry point's programs, whose callbacks may differ from size to size."""
        numbers: dict[Any, int] = {}
        texts = []
        for program in programs:
            seen: Counter[Any] = Counter()
            own = []
            for callback in program.callbacks:
                identity = tuple(_identify(callback))
                seen[identity] += 1
                own.append(numbers.setdefault((identity, seen[identity]), self._next + len(numbers)))
            texts.append(_replace(program.text, own))
        self._next += len(numbers)
        return texts


def _replace(text: str, numbers: Sequence[int]) -> str:
    return _INDEX.sub(lambda match: f"{match[1]}{numbers[int(match[2])]}", text)


def _identify(value: Any, depth: int = 12) -> Iterator[Any]:
    """Yields the user's code and format string from inside JAX's wrappers. Each trace makes new function objects."""
    parts: Sequence[Any] = ()
    if isinstance(value, str):
        yield value
    elif isinstance(value, functools.partial):
        parts = [value.func, *value.args]
    elif hasattr(value, "callback_func"):
        parts = [value.callback_func]
    elif callable(value) and str(getattr(value, "__module__", "")).startswith("jax._src."):
        parts = [cell.cell_contents for cell in getattr(value, "__closure__", None) or () if cell != _EMPTY]
    elif callable(value):
        yield getattr(value, "__code__", None) or getattr(value, "__name__", type(value))
    for part in parts if depth else ():
        yield from _identify(part, depth - 1)
