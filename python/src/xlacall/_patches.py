"""Changes to JAX's own primitives. Each is made when something first needs it, and then stays."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import jax

from xlacall import _compat, _masks, _plain, _replays, _steps, _together
from xlacall._abi import SharedLibrary

_lock = threading.RLock()
_made: set[Callable[[], None]] = set()


def _once(patch: Callable[[], None]) -> Callable[[], bool]:
    """The result reports whether it was the call that made the patch. No thread goes on while it is half made."""

    @functools.wraps(patch)
    def make() -> bool:
        with _lock:
            if patch in _made:
                return False
            patch()
            _made.add(patch)
            return True

    return make


def for_library(library: SharedLibrary) -> None:
    """Is for each load."""
    _notice_plain_calls()
    if any(target.side_effects for target in library.targets.values()):
        _for_effects()
    # Until the first rebuild, nothing notes which plain calls are compiled.
    if (moved := _plain.follow(library)) and (_redirect_plain_calls() or _plain.any_compiled(moved)):
        jax.clear_caches()  # type: ignore[no-untyped-call,unused-ignore]


@_once
def for_traced_calls() -> None:
    """Keeps a handler that may fail from members that skip it, and from failing on one device alone."""
    _compat.wrap_rule("batch", "cond", _masks.cond)
    _compat.wrap_rule("batch", "while", _masks.while_loop)
    _compat.wrap_lowering("shard_map", _together.lower_shard_map)


@_once
def _notice_plain_calls() -> None:
    """A program that uses only jax.ffi.ffi_call never comes to this package again. This changes no call."""

    def bind(original: Callable[..., Any], *values: Any, **params: Any) -> Any:
        if _plain.is_handler(params["target_name"]):
            for_traced_calls()
        return original(*values, **params)

    _compat.wrap_bind("ffi_call", bind)


@_once
def _redirect_plain_calls() -> None:
    _compat.wrap_lowering("ffi_call", _plain.lower)


@_once
def _for_effects() -> None:
    _compat.wrap_bind("scan", _steps.bind_scan)
    _compat.wrap_rule("split", "jit", _steps.split_jit)
    _compat.wrap_lowering("jit", _steps.lower_jit)
    _compat.wrap_rule("jvp", "while", _replays.jvp)
    _compat.wrap_rule("split", "while", _replays.split)
    _compat.wrap_rule("split_checkpoint", "while", _replays.split_checkpoint)
    _compat.recover_from_ordered_failures()
