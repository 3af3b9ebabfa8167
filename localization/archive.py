"""Reads a tar or zip archive, once: later opens find its files in the cache.

An archive's names never become paths. Each file is stored under the hash of its bytes and the index
is written last, so processes may unpack the same archive at once, with no lock.
"""

import hashlib
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import FILE_LIMIT, MEGABYTE, cache_dir, too_large
from seatau_harness.localization import layout
from seatau_harness.localization.contents import (
    MOST_FILES,
    Content,
    Held,
    blob_hash,
    is_litter,
    recall,
    remember,
    write_atomically,
)

UNPACKED_LIMIT = 2_000 * MEGABYTE
_WRITES_AHEAD = 16
# RuntimeError: a zip file that is encrypted, or compressed by a method that Python lacks.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error),
    *(EOFError, OSError, RuntimeError, ValueError),
)


class Unpacked(NamedTuple):
    content: Content
    hash: str
    size: int


class _Member(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes] | None  # None for a link or a device


def unpack(archive: Path) -> dict[str, Unpacked]:
    """The files that a pack or a checkout could need, by their names in the archive."""
    folder = cache_dir() / "archives" / _identity(archive)
    if cached := _cached(folder):
        return cached
    try:
        files = _store_all(_checked(archive), folder)
    except (InputError, *_DAMAGE) as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, InputError):
            raise
        reason = str(error).partition("\n")[0].rstrip(":")
        raise InputError(f"{archive} is not a sound tar or zip archive ({reason}).") from None
    if files and all(isinstance(file.content, Path) for file in files.values()):
        remember(folder / "index.json", {name: file[1:] for name, file in files.items()})
    return files


def _identity(archive: Path) -> str:
    try:
        if archive.stat().st_size > UNPACKED_LIMIT:
            raise too_large(str(archive), UNPACKED_LIMIT)
        with archive.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        raise InputError(f"Cannot read {archive}: {error.strerror}.") from None


def _cached(folder: Path) -> dict[str, Unpacked] | None:
    """None unless every file is still there: people and cleaners delete parts of caches."""
    try:
        index = recall(folder / "index.json")
        if all((folder / key).stat().st_size == size for key, size in index.values()):
            return {name: Unpacked(folder / key, key, size) for name, (key, size) in index.items()}
    except (OSError, AttributeError, TypeError, ValueError):
        pass
    return None


def _store_all(files: Iterator[tuple[str, bytes]], folder: Path) -> dict[str, Unpacked]:
    """Hash and write on a second core while this one decompresses."""
    stored: dict[str, Future[Unpacked]] = {}
    waiting: deque[Future[Unpacked]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for name, data in files:
            stored[name] = pool.submit(_store, data, folder)
            waiting.append(stored[name])
            if len(waiting) > _WRITES_AHEAD:
                waiting.popleft().result()
    return {name: future.result() for name, future in stored.items()}


def _store(data: bytes, folder: Path) -> Unpacked:
    key = blob_hash(data)
    try:
        write_atomically(folder / key, data)
    except OSError:
        return Unpacked(Held(data), key, len(data))
    return Unpacked(folder / key, key, len(data))


def _checked(archive: Path) -> Iterator[tuple[str, bytes]]:
    total, stray_link, is_checkout = 0, None, False
    for count, member in enumerate(_members(archive), 1):
        path = PureWindowsPath(member.name)  # which splits at either kind of slash
        if path.anchor or ".." in path.parts:
            raise InputError(f"{archive} is refused: {member.name!r} points outside the archive.")
        if member.size > FILE_LIMIT:
            raise too_large(f"{member.name} in {archive}", FILE_LIMIT)
        if (total := total + member.size) > UNPACKED_LIMIT:
            raise too_large(f"{archive}, unpacked,", UNPACKED_LIMIT)
        if count > MOST_FILES:
            raise InputError(f"{archive} holds more than the limit of {MOST_FILES:,} files.")
        name = path.as_posix()
        is_checkout |= f"/{layout.CHECKOUT_MARK}/" in f"/{name}"
        needed = layout.may_be_needed(name) and not any(map(is_litter, path.parts))
        if member.read is None and needed:
            raise _link_error(archive, name)
        if member.read is None:
            stray_link = name
        elif needed:
            yield name, member.read()
    if stray_link and not is_checkout:  # the release's own web site has a link
        raise _link_error(archive, stray_link)


def _link_error(archive: Path, name: str) -> InputError:
    return InputError(f"{archive} is refused: {name!r} is a link or a device, not a plain file.")


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
            if sum(entry.file_size for entry in entries) > UNPACKED_LIMIT:
                raise too_large(f"{archive}, unpacked,", UNPACKED_LIMIT)
            for entry in entries:
                is_link = stat.S_ISLNK(entry.external_attr >> 16)
                reader = None if is_link else partial(_read_zipped, zipped, entry)
                yield _Member(entry.filename, entry.file_size, reader)
        return
    with tarfile.open(archive) as tar:
        for info in tar:
            if not info.isdir():
                opened = tar.extractfile(info) if info.isreg() else None
                yield _Member(info.name, info.size, opened.read if opened else None)
        # tarfile takes a damaged header for the end; the checksum comes at the stream's true end.
        if tar.fileobj.read(MEGABYTE).strip(b"\0"):
            raise tarfile.ReadError("a header cannot be read")


def _read_zipped(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with zipped.open(entry) as file:
        return file.read(entry.file_size + 1)  # no more than it declares
