"""The C interface of a handler library, which docs/cpp.md describes."""

import ctypes
import dataclasses
import faulthandler
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from xlacall import _copies
from xlacall._errors import LoadError

# Each release has its own number, which is the minor version of this package.
_VERSION = 3
_MISMATCH = re.compile(r"the host asks for version \d+ of the library interface")
_STAGES = ("instantiate", "prepare", "initialize", "execute")
_STDERR = 2


class _Stages(ctypes.Structure):
    _fields_ = tuple((stage, ctypes.c_void_p) for stage in _STAGES)

    def addresses(self) -> dict[str, int]:
        return {stage: address for stage in _STAGES if (address := getattr(self, stage))}


class _Handler(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("host", _Stages),
        ("device", _Stages),
        ("traits", ctypes.c_uint32),
        ("side_effects", ctypes.c_uint32),
        ("description", ctypes.c_char_p),
    )


class _Library(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("error", ctypes.c_char_p),
        ("ffi_major", ctypes.c_int32),
        ("ffi_oldest_minor", ctypes.c_int32),
        ("ffi_newest_minor", ctypes.c_int32),
        ("handler_count", ctypes.c_size_t),
        ("handlers", ctypes.POINTER(ctypes.POINTER(_Handler))),
        ("declare", ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)),
        ("release", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("close_value", ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint64)),
        ("live_values", ctypes.CFUNCTYPE(ctypes.c_size_t)),
        ("interrupt", ctypes.CFUNCTYPE(None)),
        ("resume", ctypes.CFUNCTYPE(None)),
    )


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Target:
    """One handler as its library lists it. The mappings go from a stage's name to a C function."""

    library: "SharedLibrary"
    name: str
    host: Mapping[str, int]
    device: Mapping[str, int]
    side_effects: bool
    description: Mapping[str, Any]

    @property
    def batching(self) -> str:
        return str(self.description["batching"])

    @property
    def ordered(self) -> bool:
        return bool(self.description.get("ordered"))

    @property
    def overloads(self) -> Sequence[Mapping[str, Any]]:
        return self.description.get("overloads") or ()

    @property
    def rules(self) -> Mapping[str, str]:
        """The name of the handler for each kind of derivative rule."""
        return self.description.get("rules") or {}


def open_library(path: str | Path) -> ctypes.CDLL:
    # Go turns a nil dereference into a panic only while its signal handler is the outermost one. Enabled later,
    # as absl.app.run does, faulthandler would take that place; enabled now, it stays beneath, and later calls
    # only change its file.
    if not faulthandler.is_enabled():
        faulthandler.enable(_STDERR)
    return _copies.open_library(Path(path).resolve())


class SharedLibrary:
    """An open library. It stays open, since the Go runtime cannot be unloaded."""

    def __init__(self, cdll: ctypes.CDLL) -> None:
        self.cdll = cdll
        try:
            entry = cdll.xlacall_open
        except AttributeError:
            raise LoadError("it has no xlacall_open; its Go code must call export.Handlers in init") from None
        entry.argtypes, entry.restype = (ctypes.c_uint32,), ctypes.POINTER(_Library)
        self._library: _Library = entry(_VERSION).contents
        if self._library.error is not None:
            cause = self._library.error.decode(errors="replace")
            if _MISMATCH.match(cause):
                cause = (
                    f"it was built with another release of xlacall than this Python package, 0.{_VERSION}; rebuild it "
                    f"with release 0.{_VERSION} of the Go module, or install the Python package of its own release"
                )
            raise LoadError(cause)
        handlers = (self._library.handlers[i].contents for i in range(self._library.handler_count))
        self.targets = {target.name: target for target in map(self._target, handlers)}
        self.registered_names: dict[str, str] = {}
        """XLA's name for each target. It differs from the plain one where an earlier build took that."""

    @property
    def ffi_versions(self) -> str:
        """The range of XLA FFI versions that the library speaks, for messages."""
        major = self._library.ffi_major
        return f"{major}.{self._library.ffi_oldest_minor} to {major}.{self._library.ffi_newest_minor}"

    def _target(self, h: _Handler) -> Target:
        return Target(
            library=self,
            name=h.name.decode(),
            host=h.host.addresses(),
            device=h.device.addresses(),
            side_effects=bool(h.side_effects),
            description=json.loads(h.description),
        )

    def declare(self, request: Mapping[str, object]) -> dict[str, Any]:
        address = self._library.declare(json.dumps(request).encode())
        if address is None:
            raise MemoryError
        reply: dict[str, Any] = json.loads(self._take(address))
        return reply

    def close_value(self, number: int) -> str | None:
        """Releases what a constructor built, and returns the error of its Close method, if any."""
        address = self._library.close_value(number)
        return None if address is None else self._take(address).decode(errors="replace")

    def live_values(self) -> int:
        return int(self._library.live_values())

    def interrupt(self) -> None:
        """Cancels the calls that are running, and fails those that start before resume."""
        self._library.interrupt()

    def resume(self) -> None:
        self._library.resume()

    def _take(self, address: int) -> bytes:
        try:
            return ctypes.string_at(address)
        finally:
            self._library.release(address)
