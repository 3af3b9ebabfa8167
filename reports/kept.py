"""The slow parts of a report are kept in its folder until what they rest on changes.

A part is a JSON value and some of the report's files. Its record is named by a digest of its basis
and of this program, and holds a checksum of itself and of each file. So nothing has to be marked
as stale: a part that is out of date is never asked for, and one that is not whole is made again.
"""

import os
import zlib
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import decode, encode

FOLDER = "kept"
_HEAD = b'{"crc":"%08x","part":'
_HEAD_LENGTH = len(_HEAD % 0)


class KeptPart(NamedTuple):
    """One part, as the last report may have left it and as the new one will."""

    old: Path  # the last report's folder
    new: Path  # the folder that is being written
    record: str

    def reuse(self) -> Any:
        """Copy the part into the new report and return its value. None if it has to be made."""
        try:
            record = (self.old / self.record).read_bytes()
            body = record[_HEAD_LENGTH:-1]
            if record != _sealed(body):
                return None
            checksums, value = decode(body)
            files = {name: (self.old / name).read_bytes() for name in filter(_is_inside, checksums)}
        except (OSError, ValueError):
            return None
        if {name: zlib.crc32(data) for name, data in files.items()} != checksums:
            return None
        for name, data in (*files.items(), (self.record, record)):
            self._write(name, data)
        return value

    def keep(self, value: Any, files: Iterable[Path] = ()) -> None:
        """Record the value, and the files of the new report that belong with it."""
        checksums = {
            path.relative_to(self.new).as_posix(): zlib.crc32(path.read_bytes()) for path in files
        }
        self._write(self.record, _sealed(encode([checksums, value])))

    def _write(self, name: str, data: bytes) -> None:
        (self.new / name).parent.mkdir(parents=True, exist_ok=True)
        (self.new / name).write_bytes(data)


class ReportFolder(NamedTuple):
    """Where a report is being written, and where the last one lies."""

    old: Path
    new: Path

    def part(self, kind: str, *basis: Any) -> KeptPart:
        """The part that rests on these JSON values. Only their digest is ever written."""
        digest = blake2b(_program() + encode(basis), digest_size=16).hexdigest()
        return KeptPart(self.old, self.new, f"{FOLDER}/{kind}-{digest}.json")


def _sealed(body: bytes) -> bytes:
    return _HEAD % zlib.crc32(body) + body + b"}"


def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


@cache
def _program() -> bytes:
    """A digest of the package's files. The version number would miss an edited checkout."""
    digest = blake2b()
    for folder, folders, names in os.walk(str(resources.files("seatau_harness")), followlinks=True):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(names):
            digest.update(Path(folder, name).read_bytes())
    return digest.digest()
