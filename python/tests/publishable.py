"""Checks wheels against the rules that PyPI publishes for an upload, which twine does not: publishable.py WHEEL..."""

import base64
import csv
import email
import hashlib
import re
import struct
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

_LARGEST = 100 << 20
_PLATFORM = re.compile(r"any|manylinux_2_\d+_(x86_64|aarch64)")
_LOCAL_HEADER = struct.Struct("<4s2xH6xIIIHH")
_END_SIZE = 22
_HAS_DESCRIPTOR = 8


def archive_faults(data: bytes, archive: zipfile.ZipFile) -> Iterator[str]:
    """A reader that walks the entries must see what one sees that reads the central directory."""
    at = 0
    for entry in archive.infolist():
        magic, flags, checksum, stored, size, name, extra = _LOCAL_HEADER.unpack_from(data, entry.header_offset)
        start = entry.header_offset + _LOCAL_HEADER.size
        if flags & _HAS_DESCRIPTOR:
            yield f"{entry.filename} has a data descriptor"
        own = entry.header_offset, magic, data[start : start + name], checksum, stored, size
        if own != (at, b"PK\3\4", entry.filename.encode(), entry.CRC, entry.compress_size, entry.file_size):
            yield f"{entry.filename} is not as the central directory says"
        if entry.comment or not re.fullmatch(r"[!-~]+", entry.filename):
            yield f"{entry.filename} has a comment, or a name that is not printable"
        at = start + name + extra + stored
    if data[at : at + 4] != b"PK\1\2" or data[-_END_SIZE:][:4] != b"PK\5\6":
        yield "there are bytes outside the entries"
    if len(set(archive.namelist())) < len(archive.namelist()):
        yield "two entries have one name"


def record_faults(archive: zipfile.ZipFile, record: str) -> Iterator[str]:
    def row(name: str) -> list[str]:
        data = archive.read(name)
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        return [name, "", ""] if name == record else [name, f"sha256={digest}", str(len(data))]

    if sorted(csv.reader(archive.read(record).decode().splitlines())) != sorted(map(row, archive.namelist())):
        yield "RECORD does not list the files as they are"


def faults(path: Path) -> Iterator[str]:
    name, version, _, tags = parse_wheel_filename(path.name)
    stem = f"{name.replace('-', '_')}-{version}"
    if not path.name.startswith(f"{stem}-") or version.local:
        yield "the name and the version must be in their normal form, with no local part"
    if not all(_PLATFORM.fullmatch(tag.platform) for tag in tags):
        yield "the platform's tag is not accepted"
    if path.stat().st_size > _LARGEST:
        yield "the file is too large"
    with zipfile.ZipFile(path) as archive:
        yield from archive_faults(path.read_bytes(), archive)
        yield from record_faults(archive, f"{stem}.dist-info/RECORD")
        metadata = email.message_from_bytes(archive.read(f"{stem}.dist-info/METADATA"))
    if (canonicalize_name(metadata["Name"]), metadata["Version"]) != (name, str(version)):
        yield "METADATA has another name or version"


if __name__ == "__main__":
    sys.exit("\n".join(f"{path}: {fault}" for path in sys.argv[1:] for fault in faults(Path(path))) or None)
