"""Writes a pack folder from a checkout or an archive: all of it, or nothing."""

import shutil
from collections.abc import Callable
from pathlib import Path

from seatau_harness.common.atomic import scratch_beside
from seatau_harness.common.errors import InputError
from seatau_harness.localization.fetching.checkout import Converted, convert
from seatau_harness.localization.packs.contents import read
from seatau_harness.localization.packs.pack import Pack, open_pack
from seatau_harness.localization.packs.tree import Tree, open_tree


def import_pack(
    source: Path, target: Path, check: Callable[[Pack, list[str]], None] | None = None
) -> tuple[Pack, list[str]]:
    """Return the new pack, and notes on what was left out. Nothing is ever overwritten.

    `check` is given both before anything is written, and may refuse them.
    """
    tree = open_tree(source)
    tree, notes = convert(tree) if tree.is_checkout else Converted(tree, [])
    if check:
        check(Pack(tree), notes)
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        if not _holds(target, Pack(tree)):
            raise InputError(f"{target} exists and holds something else. Name a new folder.")
    else:
        _write(tree, target.resolve())
    return open_pack(target.absolute()), notes


def _holds(folder: Path, pack: Pack) -> bool:
    try:
        return folder.is_dir() and open_pack(folder.absolute()).fingerprint == pack.fingerprint
    except InputError:
        return False


def _write(tree: Tree, target: Path) -> None:
    try:
        with scratch_beside(target) as scratch:
            for name, content in tree.contents.items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(read(content))
            if target.exists():  # kept in place: it may be the current folder, or a mount point
                for child in scratch.iterdir():
                    shutil.move(child, target)
            else:
                scratch.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from None
