"""Writing a file so that a reader, or a crash, finds the old one or the new one, whole."""

import os
import platform
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from seatau_harness.common.errors import InputError

ABANDONED_SECONDS = 86_400  # for a file from another machine, whose process cannot be asked after
_SCRATCH = re.compile(r"\..+\.seatau-(?P<machine>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{12}")
_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden name next to `path`, for a file or a folder. What is left under it is removed.

    So is what a killed process has left in that folder.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in path.parent.glob(".*"):
        with suppress(OSError):
            if _is_abandoned(other):
                _remove(other)
    mark = f"seatau-{_MACHINE}-{os.getpid()}-{os.urandom(6).hex()}"
    scratch = path.with_name(f".{path.name}.{mark}")
    try:
        yield scratch
    finally:
        with suppress(OSError):  # so that it hides no earlier error
            _remove(scratch)


def _is_abandoned(other: Path) -> bool:
    if not (found := _SCRATCH.fullmatch(other.name)):
        return False
    if found["machine"] == _MACHINE:
        return not psutil.pid_exists(int(found["pid"]))
    return time.time() - other.stat().st_mtime > ABANDONED_SECONDS


def _remove(scratch: Path) -> None:
    if scratch.is_dir():
        shutil.rmtree(scratch)
    else:
        scratch.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with scratch_beside(path) as scratch:
        scratch.write_bytes(data)
        scratch.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """For a path that the user chose: one that cannot be written is an `InputError`."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(scratch_beside(path))
            file = scratch.open("xb")
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"Cannot write to the folder {path.parent}: {cause}.") from None
        with file:
            yield file
        scratch.replace(path)
