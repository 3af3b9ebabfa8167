"""Walks a tar or zip archive, within limits. Nothing is extracted: names never become paths."""

import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from seatau_harness.common.files import MEGABYTE, check_count, check_size

# RuntimeError: a zip file that is encrypted, or compressed by a method that Python lacks.
DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error),
    *(EOFError, OSError, RuntimeError, ValueError),
)


class Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any] | None  # gives a binary file; None for a link or a device
    is_streamed: bool  # a compressed tar file can only be read in order, so read this one now

    @property
    def path(self) -> PureWindowsPath:
        return PureWindowsPath(self.name)  # which splits at either kind of slash

    @property
    def points_outside(self) -> bool:
        return bool(self.path.anchor) or ".." in self.path.parts


def members(archive: Path, stack: ExitStack, most_files: int, most_bytes: int) -> Iterator[Member]:
    """All but the folders. The archive stays open as long as `stack` does."""
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        zipped = stack.enter_context(zipfile.ZipFile(archive))
        check_size(f"{archive}, unpacked,", sum(e.file_size for e in zipped.infolist()), most_bytes)
        found = _zipped(zipped)
    else:
        found = _tarred(stack.enter_context(tarfile.open(archive)))  # noqa: SIM115
    total = 0
    for count, member in enumerate(found, 1):
        total += member.size
        check_count(archive, count, most_files)
        yield member  # first, so that a file too large in itself is refused by name, unread
        check_size(f"{archive}, unpacked,", total, most_bytes)


def _zipped(archive: zipfile.ZipFile) -> Iterator[Member]:
    for entry in archive.infolist():
        if not entry.is_dir():
            is_link = stat.S_ISLNK(entry.external_attr >> 16)
            opener = None if is_link else partial(archive.open, entry)
            yield Member(entry.filename, entry.file_size, opener, is_streamed=False)


def _tarred(archive: tarfile.TarFile) -> Iterator[Member]:
    for entry in archive:
        if not entry.isdir():
            opener = partial(archive.extractfile, entry) if entry.isreg() else None
            yield Member(entry.name, entry.size, opener, is_streamed=True)
    # tarfile takes a damaged header for the end; the checksum comes at the stream's true end.
    if archive.fileobj.read(MEGABYTE).strip(b"\0"):
        raise tarfile.ReadError("a header cannot be read")
