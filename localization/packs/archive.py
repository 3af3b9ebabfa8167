"""Reads a tar or zip archive, once: later opens find its files in the cache.

An archive's names never become paths. Each file is stored under the hash of its bytes and the index
is written last, so processes may unpack the same archive at once, with no lock.
"""

import hashlib
import shutil
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from seatau_harness.common.archive import DAMAGE, members
from seatau_harness.common.atomic import write_atomically
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import FILE_LIMIT, MEGABYTE, cache_dir, check_size, reading
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import (
    MOST_FILES,
    Content,
    Held,
    blob_hash,
    is_litter,
    recall,
    remember,
)

UNPACKED_LIMIT = 2_000 * MEGABYTE
_WRITES_AHEAD = 16


class UnpackedFile(NamedTuple):
    content: Content
    hash: str
    size: int


def unpack(archive: Path) -> dict[str, UnpackedFile]:
    """The files that a pack or a checkout could need, by their names in the archive."""
    folder = cache_dir() / "archives" / _identity(archive)
    if cached := _cached(folder):
        return cached
    try:
        with ExitStack() as stack:
            files = _store_all(_checked(archive, stack), folder)
    except (InputError, *DAMAGE) as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, InputError):
            raise
        reason = str(error).partition("\n")[0].rstrip(":")
        raise InputError(f"{archive} is not a sound tar or zip archive ({reason}).") from None
    if files and all(isinstance(file.content, Path) for file in files.values()):
        remember(folder / "index.json", {name: file[1:] for name, file in files.items()})
    return files


def _identity(archive: Path) -> str:
    with reading(archive), archive.open("rb") as file:
        check_size(archive, archive.stat().st_size, UNPACKED_LIMIT)
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _cached(folder: Path) -> dict[str, UnpackedFile] | None:
    """None unless every file is still there: people and cleaners delete parts of caches."""
    try:
        index = recall(folder / "index.json")
        if all((folder / key).stat().st_size == size for key, size in index.values()):
            return {
                name: UnpackedFile(folder / key, key, size) for name, (key, size) in index.items()
            }
    except (OSError, AttributeError, TypeError, ValueError):
        pass
    return None


def _store_all(files: Iterator[tuple[str, bytes]], folder: Path) -> dict[str, UnpackedFile]:
    """Hash and write on a second core while this one decompresses."""
    stored: dict[str, Future[UnpackedFile]] = {}
    waiting: deque[Future[UnpackedFile]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for name, data in files:
            stored[name] = pool.submit(_store, data, folder)
            waiting.append(stored[name])
            if len(waiting) > _WRITES_AHEAD:
                waiting.popleft().result()
    return {name: future.result() for name, future in stored.items()}


def _store(data: bytes, folder: Path) -> UnpackedFile:
    key = blob_hash(data)
    try:
        write_atomically(folder / key, data)
    except OSError:
        return UnpackedFile(Held(data), key, len(data))
    return UnpackedFile(folder / key, key, len(data))


def _checked(archive: Path, stack: ExitStack) -> Iterator[tuple[str, bytes]]:
    stray_link, is_checkout = None, False
    for member in members(archive, stack, MOST_FILES, UNPACKED_LIMIT):
        if member.points_outside:
            raise InputError(f"{archive} is refused: {member.name!r} points outside the archive.")
        check_size(f"{member.name} in {archive}", member.size, FILE_LIMIT)
        name = member.path.as_posix()
        is_checkout |= f"/{layout.CHECKOUT_MARK}/" in f"/{name}"
        needed = layout.may_be_needed(name) and not any(map(is_litter, member.path.parts))
        if member.open is None and needed:
            raise _link_error(archive, name)
        if member.open is None:
            stray_link = name
        elif needed:
            with member.open() as file:
                yield name, file.read(member.size + 1)  # no more than it declares
    if stray_link and not is_checkout:  # the release's own web site has a link
        raise _link_error(archive, stray_link)


def _link_error(archive: Path, name: str) -> InputError:
    return InputError(f"{archive} is refused: {name!r} is a link or a device, not a plain file.")
