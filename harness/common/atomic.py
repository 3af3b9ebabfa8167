"""Writing a file so that a reader, or a crash, finds the old one or the new one, whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from seatau_harness.common.errors import InputError


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden name next to `path`, for a file or a folder. What is left under it is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        yield scratch
    finally:
        with suppress(OSError):  # so that it hides no earlier error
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
