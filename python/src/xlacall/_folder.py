"""Replacing the export in a folder, as docs/formats.md describes it."""

import contextlib
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from xlacall._errors import ExportError

MANIFEST = "xlacall.json"
PROGRAM = "program.mlir"

_NAMED_BY_CONTENT = re.compile(r".+-([0-9a-f]{16})\.(?:mlir|safetensors)")


class Draft:
    """The files of an export, out of sight until all of them are on the disk."""

    def __init__(self, directory: Path, staging: Path) -> None:
        self._directory, self._staging = directory, staging
        self._digests: dict[str, str] = {}

    def path(self, name: str) -> Path:
        """Returns where to write the file of that name."""
        return self._staging / name

    def add(self, stem: str, suffix: str, chunks: Iterable[Any]) -> str:
        """Writes a file, and returns its name. That holds a digest, so no file of another export is overwritten."""
        digest, partial = hashlib.sha256(), self.path("partial")
        with partial.open("wb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        name = f"{stem}-{digest.hexdigest()[:16]}{suffix}"
        partial.replace(self.path(name))
        self._digests[name] = digest.hexdigest()
        return name

    def commit(self, manifest: Mapping[str, Any], version: int = 1) -> None:
        """Moves the files into place with the manifest last, and then removes those that the earlier export wrote."""
        new = {path.name: self._digests.get(path.name) or _digest(path) for path in sorted(self._staging.iterdir())}
        earlier = _earlier_files(self._directory)
        for name, digest in new.items():
            path = self._directory / name
            if name not in earlier and os.path.lexists(path) and _digest(path) != digest:
                raise ExportError(
                    f"xlacall: export would overwrite {path}, and has no record that it wrote what that file holds; "
                    "move or delete it, or export to another folder"
                )
        for name in new:
            _sync(self.path(name))
        if PROGRAM in new:
            # These names are reused, and the earlier manifest must never describe the new files. This one describes no
            # model, and tells the next export which files are its own if this one stops halfway.
            self._publish({"version": version}, [*earlier.items(), *new.items()])
        for name in new:
            self.path(name).replace(self._directory / name)
        _sync(self._directory)
        self._publish({"version": version, **manifest}, new.items())
        for name in earlier.keys() - new.keys():
            (self._directory / name).unlink()

    def _publish(self, manifest: Mapping[str, Any], written: Iterable[tuple[str, str]]) -> None:
        record = [{"file": name, "sha256": digest} for name, digest in written]
        self.path(MANIFEST).write_text(json.dumps({**manifest, "written": record}, indent=1) + "\n", encoding="utf-8")
        _sync(self.path(MANIFEST))
        self.path(MANIFEST).replace(self._directory / MANIFEST)
        _sync(self._directory)


def _earlier_files(directory: Path) -> dict[str, str]:
    """Returns the digest of each file that an earlier export wrote, and that nobody has changed since."""
    present = {path.name for path in directory.iterdir() if path.is_file()}
    try:
        manifest = json.loads((directory / MANIFEST).read_bytes())
        if "written" in manifest:
            claims = [(file["file"], file["sha256"]) for file in manifest["written"]]
        else:
            claims = _unrecorded_claims(directory, manifest, present)
        digests = {name: _digest(directory / name) for name, _ in claims if name in present}
        return {name: digests[name] for name, start in claims if name in digests and digests[name].startswith(start)}
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return {}


def _unrecorded_claims(directory: Path, manifest: Any, present: set[str]) -> list[tuple[str, str]]:
    """Returns the files of an export whose manifest has no record of them, each with what is known of its digest."""
    listed = [program["file"] for entry in manifest["entries"] for program in entry["programs"]]
    listed += [manifest[key] for key in ("weights_file", "state_file") if key in manifest]
    if listed != [PROGRAM]:
        return [(name, match[1]) for name in listed if (match := _NAMED_BY_CONTENT.fullmatch(name))]
    # An export writes all of its samples or none, and writes the manifest last.
    (entry,) = manifest["entries"]
    samples = [f"in{i}.npy" for i in range(len(entry["inputs"]))]
    samples += [f"out{i}.npy" for i in range(len(entry["results"]))]
    names = present.intersection([PROGRAM, *samples] if present.issuperset(samples) else [PROGRAM])
    finished = (directory / MANIFEST).stat().st_mtime_ns
    return [(name, "") for name in names if (directory / name).stat().st_mtime_ns <= finished]


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


@contextlib.contextmanager
def draft(directory: Path) -> Iterator[Draft]:
    """Yields a draft, and discards whatever of it was not committed."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=directory) as staging:
            yield Draft(directory, Path(staging))
    except OSError as error:
        raise ExportError(f"xlacall: export to {directory}: {error}") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
