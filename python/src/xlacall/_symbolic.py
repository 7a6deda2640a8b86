"""The symbolic dimensions of jax.export. A library knows only numbers, so it is asked with stand-ins."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from xlacall._errors import CallError

# Far from the sizes that handlers treat specially, and small enough to multiply several.
_FIRST_STAND_IN = 101
_ATTEMPTS = 4


def ask(question: Callable[[Mapping[Any, int]], Any], dims: Iterable[Any]) -> Any:
    """Returns the reply for these dimensions. question takes the stand-in for each that is symbolic."""
    sizes = list(dims)
    symbols = list(dict.fromkeys(size for size in sizes if not isinstance(size, int)))
    if not symbols:
        return question({})
    free = (n for n in itertools.count(_FIRST_STAND_IN) if n not in sizes)
    # A size that comes from an attribute may happen to equal a stand-in, so a reply must come twice.
    replies = []
    for _ in range(_ATTEMPTS):
        reply = _attempt(question, {symbol: next(free) for symbol in symbols})
        if reply in replies:
            return reply
        replies.append(reply)
    raise CallError(f"xlacall: a handler's declaration depends on the values of the symbolic dimensions {symbols}")


def _attempt(question: Callable[[Mapping[Any, int]], Any], stand_ins: Mapping[Any, int]) -> Any:
    try:
        return _restore(question(stand_ins), {number: symbol for symbol, number in stand_ins.items()})
    except CallError as error:
        meanings = ", ".join(f"{number} stands for {symbol}" for symbol, number in stand_ins.items())
        raise CallError(f"{error} (the shapes are symbolic: {meanings})") from None


def _restore(reply: Any, symbols: Mapping[int, Any]) -> Any:
    if isinstance(reply, list):
        return [_restore(item, symbols) for item in reply]
    if not isinstance(reply, dict):
        return reply
    return {
        key: [symbols.get(size, size) for size in value]
        if key in ("dims", "batch") and isinstance(value, list)
        else _restore(value, symbols)
        for key, value in reply.items()
    }
