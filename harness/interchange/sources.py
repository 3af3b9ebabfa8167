"""Finding result files in a file, a folder or an archive, each of which may be compressed.

The kind of a file is told from its first bytes. An archive's names never become paths.
"""

import bz2
import gzip
import lzma
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from seatau_harness.common.archive import DAMAGE, members
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import MEGABYTE, check_count, check_size, parse_json
from seatau_harness.localization.packs.contents import is_litter

FILE_LIMIT = 500 * MEGABYTE  # unpacked
ARCHIVE_LIMIT = 20_000 * MEGABYTE
MOST_FILES = 500_000
_JSON = re.compile(r"(.*)\.json(\.(gz|xz|bz2))?", re.IGNORECASE)
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ": lzma, b"BZh": bz2}


class SourceFile(NamedTuple):
    """A JSON file."""

    place: PurePosixPath  # from the root, since its folders say which cell it holds
    name: str  # for messages
    open: Callable[[], IO[bytes]]

    @property
    def stem(self) -> str:
        match = _JSON.fullmatch(self.place.name)
        return match[1] if match else self.place.stem

    def parse(self) -> Any:
        data = bytearray()
        with _blaming(self.name), self.open() as file, _decompressed(file) as plain:
            while chunk := plain.read(MEGABYTE):
                data += chunk
                check_size(f"{self.name}, unpacked,", len(data), FILE_LIMIT)
        return parse_json(bytes(data), self.name)


class Found(NamedTuple):
    source: SourceFile
    parts: list[SourceFile]  # the directory format's `simulations/*.json`
    is_certain: bool  # if not, it may be any other JSON file


@contextmanager
def find_results(path: Path) -> Iterator[list[Found]]:
    """The sources can be read until the context ends."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    with ExitStack() as stack:
        with _blaming(str(path)):
            found = _choose(list(_on_disk(path))) if path.is_dir() else _in_file(path, stack)
        yield found


def _in_file(path: Path, stack: ExitStack) -> list[Found]:
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save it as a file first.")
    with path.open("rb") as file, _decompressed(file) as plain:
        start = plain.read(512)
    if start.startswith(b"PK") or start[257:262] == b"ustar":
        return _choose(list(_in_archive(path, stack)))
    if start.startswith((b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!")):
        raise InputError(f"Unpack {path} first: only zip, tar, gzip, xz and bzip2 are read.")
    parts = sorted((path.parent / "simulations").glob("[!.]*.json*"))
    return [Found(_source(path), list(map(_source, parts)), is_certain=True)]


def _choose(sources: list[SourceFile]) -> list[Found]:
    """Each run's own files, and whatever lies outside the folders of runs."""
    results = {s for s in sources if s.stem.lower() in ("results", "results_reviewed")}
    run_folders = {source.place.parent for source in results}
    parts: dict[PurePosixPath, list[SourceFile]] = {folder: [] for folder in run_folders}
    found = []
    for source in sorted(sources, key=lambda source: source.place):
        folder = source.place.parent
        if source in results:
            found.append(Found(source, parts[folder], is_certain=True))
        elif folder.name == "simulations" and folder.parent in run_folders:
            parts[folder.parent].append(source)
        elif run_folders.isdisjoint(source.place.parents):
            found.append(Found(source, [], is_certain=False))
    return found


def _source(path: Path) -> SourceFile:
    def open_file() -> IO[bytes]:
        check_size(path, path.stat().st_size, FILE_LIMIT)
        return path.open("rb")

    return SourceFile(_place(path), str(path), open_file)


def _place(path: Path) -> PurePosixPath:
    return PurePosixPath(Path(os.path.normpath(path.absolute())).as_posix())


def _on_disk(root: Path) -> Iterator[SourceFile]:
    seen: set[Path] = set()
    count = 0
    for name, folders, files in os.walk(root, onerror=_raise, followlinks=True):
        folder = Path(name)
        seen.add(folder.resolve())
        folders[:] = [f for f in folders if not is_litter(f) and (folder / f).resolve() not in seen]
        count += len(files) + len(folders)
        check_count(root, count, MOST_FILES)
        paths = (folder / file for file in files if _JSON.fullmatch(file) and not is_litter(file))
        yield from (_source(path) for path in paths if path.is_file())


def _raise(error: OSError) -> None:
    raise error


def _in_archive(path: Path, stack: ExitStack) -> Iterator[SourceFile]:
    root = _place(path).with_name(path.name.partition(".")[0] or "_")
    scratch = Path(stack.enter_context(TemporaryDirectory()))
    for number, member in enumerate(members(path, stack, MOST_FILES, ARCHIVE_LIMIT)):
        if member.points_outside or member.open is None:
            raise InputError(f"{path} is refused: {member.name!r} is a link, or points outside it.")
        if not _JSON.fullmatch(member.path.name) or any(map(is_litter, member.path.parts)):
            continue
        name, opener = f"{member.name} in {path}", member.open
        check_size(name, member.size, FILE_LIMIT)
        if member.is_streamed:
            copy = scratch / str(number)
            with copy.open("wb") as file:
                shutil.copyfileobj(member.open(), file)
            opener = _source(copy).open
        yield SourceFile(root / member.path.as_posix(), name, opener)


def _decompressed(file: IO[bytes]) -> IO[bytes]:
    start = file.read(5)
    file.seek(0)
    module = next((m for magic, m in _COMPRESSIONS.items() if start.startswith(magic)), None)
    return module.open(file) if module else file


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(f"{name} is damaged or cut off: {cause}.") from None
