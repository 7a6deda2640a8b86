"""Plain jax.ffi.ffi_call of a handler. XLA's names are permanent, so after a rebuild it would run the first build."""

from collections.abc import Callable
from typing import Any

from xlacall import _compat
from xlacall._abi import SharedLibrary

_latest: dict[str, str] = {}
"""XLA's name for each handler, in the build that was loaded last."""
_compiled: set[str] = set()


def follow(library: SharedLibrary) -> set[str]:
    """Has plain calls reach this build from now on. It returns the handlers for which they reached another."""
    moved = {name for name, new in library.registered_names.items() if _latest.get(name, new) != new}
    _latest.update(library.registered_names)
    return moved


def any_compiled(names: set[str]) -> bool:
    return bool(names & _compiled)


def is_handler(name: str) -> bool:
    return name in _latest


def is_call(equation: Any) -> bool:
    return equation.primitive is _compat.primitive("ffi_call") and is_handler(equation.params["target_name"])


def lower(original: Callable[..., Any], ctx: Any, *values: Any, target_name: str, **params: Any) -> Any:
    if target_name in _latest and not _compat.lowers_for_export(ctx):
        _compiled.add(target_name)
        target_name = _latest[target_name]
    return original(ctx, *values, target_name=target_name, **params)
