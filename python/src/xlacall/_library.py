"""Loading a library, and registering its handlers with JAX."""

import ctypes
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax

from xlacall import _abi, _compat, _interface, _interrupt, _patches, _rules
from xlacall._abi import SharedLibrary
from xlacall._errors import LoadError
from xlacall._handler import Handler


class Library:
    """The handlers of one library, by attribute (``lib.rms_norm``) or by name (``lib["acme.rms_norm"]``).

    Iteration yields the names. There is no other public attribute, so none hides a handler.
    """

    def __init__(self, path: Path, library: SharedLibrary) -> None:
        self._path = path
        self._shared = library
        self._handlers = {name: Handler(self, library.targets[name]) for name in sorted(library.targets)}
        # Reaching __getattr__ would take half as long as the call itself.
        vars(self).update((name, handler) for name, handler in self._handlers.items() if not name.startswith("_"))

    def __getitem__(self, name: str) -> Handler:
        if name not in self._handlers:
            raise KeyError(self._absent(name))
        return self._handlers[name]

    def __getattr__(self, name: str) -> Handler:
        if name not in self._handlers:
            raise AttributeError(self._absent(name))
        return self._handlers[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._handlers)

    def __len__(self) -> int:
        return len(self._handlers)

    def __dir__(self) -> list[str]:
        return list(self._handlers)

    def __repr__(self) -> str:
        return f"<xlacall.Library {self._path}: {', '.join(self)}>"

    def __copy__(self) -> "Library":
        return self

    def __deepcopy__(self, memo: object) -> "Library":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self._path,)

    def _absent(self, name: str) -> str:
        return f"xlacall: {self._path} has no handler {name}; it has {', '.join(self)}"


_lock = threading.Lock()
_builds: dict[Path, dict[ctypes.CDLL, Library | None]] = {}
_owners: dict[str, Path] = {}


def load(path: str | os.PathLike[str]) -> Library:
    """Loads a library built with ``go build -buildmode=c-shared``, and registers its handlers with JAX.

    It works before or after JAX's backend starts, and does not start it. Loading the same file again returns the same
    object. A rebuilt file gives a new one, and the handlers of the old one keep their code. What runs is a private
    copy, so the file may be overwritten or deleted. It enables :mod:`faulthandler`, which must then stay enabled, and
    has Ctrl-C cancel the handlers that are running.

    Raises:
        LoadError: if the file is no such library, a handler's definition is wrong, another library has taken a name,
            the library is of another release of xlacall, or this JAX is not supported.
    """
    try:
        with _lock:
            library = _load(Path(path).expanduser().resolve())
            _patches.for_library(library._shared)
            _interrupt.watch(library._shared)
            return library
    except (LoadError, OSError) as error:
        raise LoadError(f"xlacall: load {os.fspath(path)}: {error}") from None


def stubs(library: Library) -> str:
    """Returns the text of a .pyi file with the types of the library's handlers, for editors and type checkers."""
    return _interface.stubs(library._shared.targets.values())


def cdll(library: Library) -> ctypes.CDLL:
    """Returns the library for calls of its own C functions.

    Opening its file with ctypes would start a second instance, whose Go variables the handlers do not see.
    """
    return library._shared.cdll


def _load(path: Path) -> Library:
    opened = _abi.open_library(path)
    builds = _builds.setdefault(path, {})
    if (library := builds.setdefault(opened, None)) is None:
        shared = SharedLibrary(opened)
        _check_jax(shared)
        _register(path, shared, list(builds).index(opened))
        _rules.install()
        library = builds[opened] = Library(path, shared)
    return library


def _check_jax(library: SharedLibrary) -> None:
    if not _compat.jaxlib_is_supported():
        raise LoadError(
            f"{_compat.describe_host()} is too old: the library needs jaxlib {_compat.OLDEST_JAXLIB} or later "
            f"(XLA FFI {library.ffi_versions})"
        )
    if _compat.missing_names:
        raise LoadError(
            f"JAX {jax.__version__} lacks {', '.join(_compat.missing_names)}, which xlacall needs; upgrade xlacall, "
            f"or install a JAX from {_compat.OLDEST_JAXLIB} to {_compat.NEWEST_TESTED_JAX}"
        )


def _register(path: Path, library: SharedLibrary, build: int) -> None:
    taken = [f"{name} by {_owners[name]}" for name in library.targets if _owners.get(name, path) != path]
    if taken:
        raise LoadError(f"registration is permanent, and these names are taken: {', '.join(taken)}")
    for target in library.targets.values():
        name = f"{target.name}.xlacall_build_{build}" if target.name in _owners else target.name
        try:
            _compat.register_on_cpu(name, target.host)
            if target.device:
                _compat.register_on_gpus(name, target.device)
        except RuntimeError as error:
            raise LoadError(
                f"{_compat.describe_host()} refuses the handler {target.name} (XLA FFI {library.ffi_versions}): {error}"
            ) from None
        _owners[target.name] = path
        library.registered_names[target.name] = name
