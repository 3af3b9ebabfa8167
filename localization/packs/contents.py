"""What a pack is made of: names with `/`, each leading to bytes on disk or in memory.

The cache only saves time. Whatever cannot be written there is kept in memory or worked out again.
"""

import hashlib
import os
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from seatau_harness.common.atomic import write_atomically
from seatau_harness.common.files import cache_dir, check_count, read_bytes, reading

MOST_FILES = 20_000
_LITTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
_SETTLED_SECONDS = 3  # a file changed again within the clock's resolution would look unchanged


class Held:
    """A file in memory. Packs shrink about tenfold, and each worker gets a copy."""

    def __init__(self, data: bytes) -> None:
        self.compressed = zlib.compress(data, 1)


Content = Path | Held


def read(content: Content) -> bytes:
    return zlib.decompress(content.compressed) if isinstance(content, Held) else read_bytes(content)


def blob_hash(data: bytes) -> str:
    """The hash that git gives a file, by which the release's files are known."""
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def is_litter(name: str) -> bool:
    """What editors and file managers leave behind."""
    return name.startswith((".", "~$")) or name.endswith("~") or name in _LITTER


def list_folder(root: Path, names: Iterable[str]) -> dict[str, Content]:
    """The named files, and all that is under the named folders."""
    found: dict[str, Content] = {}
    for name in names:
        if (root / name).is_file():
            found[name] = root / name
        for count, (folder, folders, files) in enumerate(os.walk(root / name, followlinks=True)):
            folders[:] = [child for child in folders if not is_litter(child)]
            paths = (Path(folder, file) for file in files if not is_litter(file))
            found |= {path.relative_to(root).as_posix(): path for path in paths if path.is_file()}
            check_count(root, len(found) + count, MOST_FILES)
    return found


def hash_all(contents: Mapping[str, Content]) -> dict[str, str]:
    """Each file's hash. Files on disk are read again only when one of them has changed."""
    paths = {name: path for name, path in contents.items() if isinstance(path, Path)}
    held = {name: blob_hash(read(contents[name])) for name in contents if name not in paths}
    stamps = {name: _stamp(path) for name, path in paths.items()}
    key = hashlib.sha256(ascii(sorted(paths.items())).encode()).hexdigest()
    note = cache_dir() / "hashes" / f"{key[:32]}.json"
    match recall(note):
        case {"stamps": seen, "hashes": dict(hashes)} if seen == stamps:
            return hashes | held
    hashes = {name: blob_hash(read(path)) for name, path in paths.items()}
    if all(changed / 1e9 < time.time() - _SETTLED_SECONDS for *_, changed in stamps.values()):
        remember(note, {"stamps": stamps, "hashes": hashes})
    return hashes | held


def _stamp(path: Path) -> list[int]:
    with reading(path):
        status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def recall(note: Path) -> Any:
    """A note from the cache, or None if it is absent or damaged."""
    try:
        return orjson.loads(note.read_bytes())
    except (OSError, ValueError):
        return None


def remember(note: Path, value: Any) -> None:
    with suppress(OSError, TypeError):  # TypeError: a file name that is not Unicode
        write_atomically(note, orjson.dumps(value))
