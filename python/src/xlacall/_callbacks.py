"""Naming and numbering JAX's host callbacks, so that a name or an index stands for one function in a whole model.

JAX counts from 0 in each program, and Go binds a function to a name or an index.
"""

import functools
import re
import types
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from xlacall._errors import CallError, ExportError
from xlacall._lowering import Lowered

_JAX_CALL = r"custom_call @xla_\w*python_\w*callback\w*\("
_INDEX = re.compile(rf"({_JAX_CALL}.*?\b)index = (\d+)( : \w+)?")
_NAME = re.compile(rf'(?:{_JAX_CALL}|custom_call @xlacall_callback(?:_async)?\().*?[{{ ]name = "([^"]*)"')
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|\\)")
_PLAIN = re.compile(r"\w[\w.-]*", re.ASCII)
_EMPTY = types.CellType()


class _Named:
    def __init__(self, name: str, fn: Callable[..., Any] | None) -> None:
        self.name, self._fn = name, fn

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._fn is None:
            raise CallError(f"xlacall: the callback {self.name!r} has no Python function; export it, or give named one")
        return self._fn(*args, **kwargs)


def named(name: str, fn: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Returns a function for one of JAX's host callbacks, which Go binds by that name once it is exported.

    Pass it straight to JAX, as in ``io_callback(xlacall.named("token"), None, token)``. Under JAX it calls ``fn``.

    Raises:
        ExportError: if the name has anything but letters, digits, '_', '.' and '-'.
    """
    if not isinstance(name, str) or not _PLAIN.fullmatch(name):
        raise ExportError(f"xlacall: {name!r} cannot name a callback; use letters, digits, '_', '.' and '-'")
    return _Named(name, fn)


def describe(texts: Iterable[str]) -> dict[str, Any]:
    """Returns what the manifest says of the callbacks in an entry point's programs."""
    indices, names = set[int](), set[str]()
    for text in texts:
        indices.update(int(match[2]) for match in _INDEX.finditer(text))
        names.update(map(_unescape, _NAME.findall(text)))
    return {"callbacks": sorted(indices), "callback_names": sorted(names)}


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode()).decode()


class Numbering:
    """Gives each entry point the indices after those of the one before it. A callback with a name gets none."""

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
                if name := next((part.name for part in identity if isinstance(part, _Named)), None):
                    own.append(f'name = "{name}"')
                    continue
                seen[identity] += 1
                number = numbers.setdefault((identity, seen[identity]), self._next + len(numbers))
                own.append(f"index = {number} : ui64")
            texts.append(_replace(program.text, own))
        self._next += len(numbers)
        return texts


def _replace(text: str, attributes: Sequence[str]) -> str:
    return _INDEX.sub(lambda match: match[1] + attributes[int(match[2])], text)


def _identify(value: Any, depth: int = 12) -> Iterator[Any]:
    """Yields the user's code and format string from inside JAX's wrappers. Each trace makes new function objects."""
    parts: Sequence[Any] = ()
    if isinstance(value, str | _Named):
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
