"""Plain jax.ffi.ffi_call of a handler. XLA's names are permanent, so after a rebuild it would run the first build."""

from collections.abc import Callable
from typing import Any

import jax

from xlacall import _compat
from xlacall._abi import SharedLibrary

_latest: dict[str, str] = {}
"""XLA's name for each handler, in the build that was loaded last."""
_compiled: set[str] = set()


def follow(library: SharedLibrary) -> None:
    """Has plain calls reach this build from now on."""
    stale = any(_latest[name] != new for name, new in library.registered_names.items() if name in _compiled)
    _latest.update(library.registered_names)
    if stale:
        jax.clear_caches()  # type: ignore[no-untyped-call,unused-ignore]


def is_call(equation: Any) -> bool:
    return equation.primitive is _compat.primitive("ffi_call") and equation.params["target_name"] in _latest


def lower(original: Callable[..., Any], ctx: Any, *values: Any, target_name: str, **params: Any) -> Any:
    if target_name in _latest and not _compat.lowers_for_export(ctx):
        _compiled.add(target_name)
        target_name = _latest[target_name]
    return original(ctx, *values, target_name=target_name, **params)
