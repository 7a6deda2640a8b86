"""Opening a private copy of a library, so that nothing that happens to its file can damage the running code."""

import contextlib
import ctypes
import hashlib
import os
import struct
import tempfile
from pathlib import Path

from xlacall._errors import LoadError

_ELF_HEADER = struct.Struct("<40xQ10xHH2x")
_MFD_CLOEXEC = 1

# Go cannot be unloaded, so a build is opened once, even if it then fails to load.
_opened: dict[tuple[Path, bytes], ctypes.CDLL] = {}


def open_library(path: Path) -> ctypes.CDLL:
    """Returns the same object for as long as the file has the same contents."""
    code = path.read_bytes()
    key = path, hashlib.sha256(code).digest()
    if key not in _opened:
        _check_whole(code)
        _opened[key] = _open(path, code)
    return _opened[key]


def _check_whole(code: bytes) -> None:
    """The system's loader crashes on an ELF file that lacks its end, where the table of sections is."""
    if len(code) >= _ELF_HEADER.size and code.startswith(b"\x7fELF\x02\x01"):
        table, entry_size, entries = _ELF_HEADER.unpack_from(code)
        if len(code) < table + entry_size * entries:
            raise LoadError("the file is cut short; copy or build it again")


def _open(path: Path, code: bytes) -> ctypes.CDLL:
    # A library finds its dependencies through $ORIGIN only from its own folder.
    if b"$ORIGIN" not in code and b"${ORIGIN}" not in code:
        # Some systems have no such files, or do not run them. A fault of the library shows again below.
        with contextlib.suppress(AttributeError, OSError, LoadError):
            return _open_in_memory(path, code)
    try:
        return _open_beside(path, code)
    except OSError:
        return _open_in_place(path)


def _open_in_memory(path: Path, code: bytes) -> ctypes.CDLL:
    # Some builds of Python lack os.memfd_create.
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(os.fsencode(path.name), _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "memfd_create")
    try:
        with open(descriptor, "wb", closefd=False) as file:
            file.write(code)
        # The loader knows a library by this name, so the descriptor stays open and its number is never reused.
        # A debugger would take /proc/self for itself.
        return _dlopen(f"{os.path.realpath('/proc/self')}/fd/{descriptor}", path)
    except BaseException:
        os.close(descriptor)
        raise


def _open_beside(path: Path, code: bytes) -> ctypes.CDLL:
    with tempfile.NamedTemporaryFile(prefix=".xlacall-", dir=path.parent) as file:
        file.write(code)
        file.flush()
        return _dlopen(file.name, path)


def _open_in_place(path: Path) -> ctypes.CDLL:
    """Serves a folder that takes no copy. The loader knows a file by its inode, and by the spelling of its path."""
    earlier = [library._handle for (other, _), library in _opened.items() if other == path]
    library = _dlopen(f"{path.parent}/{'./' * len(earlier)}{path.name}", path)
    if library._handle in earlier:
        raise LoadError("the file was overwritten in place, in a folder that takes no private copy; restart Python")
    return library


def _dlopen(name: str, path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(name)
    except OSError as error:
        cause = str(error).replace(name, str(path))
        raise LoadError(f"{cause}; build it for this machine with go build -buildmode=c-shared") from None
