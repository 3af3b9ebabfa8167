"""A pack of the user's own: a folder that starts as a copy of another pack, which is never written.

A commit is all or nothing. Its files are staged first, and one that a kill has cut short is
finished when the folder is next opened.
"""

import shutil
from collections.abc import Mapping
from importlib.resources import files as package_files
from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import cache_dir, read_bytes
from seatau_harness.common.jsontext import encode
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import (
    Held,
    blob_hash,
    is_litter,
    list_folder,
    recall,
)
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.tree import Tree

_BASE = ".base.json"  # which pack this is a copy of, and its files' hashes when they were taken
_STAGING, _STAGED = ".staging", ".staged"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._taken: dict[str, bytes] = {}  # from the base, and not yet written
        for reserved in (cache_dir(), Path(str(package_files("seatau_harness.data")))):
            if folder.resolve().is_relative_to(reserved.resolve()):
                raise InputError(f"{folder} is the harness's own. Give --out a folder of yours.")
        for staged in folder.glob(f"{_STAGED}-*"):
            self._move_in(staged)
        is_empty = folder.is_dir() and all(is_litter(path.name) for path in folder.iterdir())
        if folder.exists() and not is_empty and not self.exists:
            raise InputError(f"--out {folder} is neither a pack's folder nor an empty one.")
        nearest = next(
            path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
        )
        if not nearest.is_dir():
            raise InputError(f"--out {folder} cannot be made: {nearest} is a file.")

    @property
    def exists(self) -> bool:
        return (self.folder / layout.DOMAINS).is_dir()

    def follow(self, base: Pack) -> list[str]:
        """Take the base's files, or those that have changed there since. Returns notices."""
        match recall(self.folder / _BASE) if self.exists else {"from": base.location, "hashes": {}}:
            case {"from": base.location, "hashes": dict(before)}:
                pass
            case _ if Path(base.location).resolve() == self.folder.resolve():
                return []
            case _:
                return [f"{self.folder} is a pack already, so {base.location} is not copied."]
        unwritten = {*base.borrowed, *base.written_in}
        hashes = {name: digest for name, digest in base.hashes.items() if name not in unwritten}
        notices = []
        for name in (name for name in hashes if hashes[name] != before.get(name)):
            own = self.folder / name
            if not own.exists() or blob_hash(read_bytes(own)) == before.get(name):
                self._taken[name] = base.read(name)
            else:
                notices.append(f"{name} has changed in both packs. That of {self.folder} is kept.")
        self._taken[_BASE] = encode({"from": base.location, "hashes": hashes})
        return notices

    def pack(self, changes: Mapping[str, bytes] | None = None) -> Pack:
        """As it would be after a commit of these changes."""
        held = {
            n: Held(data) for n, data in (self._taken | dict(changes or {})).items() if n != _BASE
        }
        on_disk = list_folder(self.folder.absolute(), layout.TOP_LEVEL)
        return Pack(Tree(str(self.folder.absolute()), on_disk | held))

    def commit(self, changes: Mapping[str, bytes], language: str) -> list[str]:
        """Returns the names of the changes that made a difference."""
        files = {n: d for n, d in (self._taken | dict(changes)).items() if not self._holds(n, d)}
        made = [name for name in changes if name in files and files[name] != self._taken.get(name)]
        staging = self.folder / f"{_STAGING}-{language}"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staging.mkdir(parents=True)
            for name, data in files.items():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).write_bytes(data)
            self._move_in(staging.rename(self.folder / f"{_STAGED}-{language}"))
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        self._taken = {}
        return [name for name in made if not is_litter(name)]

    def _holds(self, name: str, data: bytes) -> bool:
        return (self.folder / name).is_file() and read_bytes(self.folder / name) == data

    def _move_in(self, staged: Path) -> None:
        for path in sorted(path for path in staged.rglob("*") if path.is_file()):
            target = self.folder / path.relative_to(staged)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
        shutil.rmtree(staged)
