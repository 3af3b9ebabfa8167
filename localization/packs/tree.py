"""Finds the pack, or the checkout of SEATauBench or tau2-bench, in a folder or an archive."""

from dataclasses import dataclass, field
from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import reading
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import Content, is_litter, list_folder

_CHECKOUT_PARTS = (
    *("data/tau2/domains", "data/tau2/user_simulator", f"data/{layout.LANGUAGES}"),
    *(f"data/{layout.SCENARIOS}", layout.CHECKOUT_MARK, "src/seatau", "LICENSE"),
    *("data/tau2/benchmarks", "data/tau2/multilingual"),  # by which tau2-bench 2.0 is known
)


@dataclass(frozen=True)
class Tree:
    """Files by their names below the root."""

    location: str
    contents: dict[str, Content]
    is_checkout: bool = False
    hashes: dict[str, str] = field(default_factory=dict)  # those that are known already


def open_tree(path: Path) -> Tree:
    with reading(path):
        if path.is_dir():
            return _folder(path.absolute())
        if path.is_file():
            return _archive(path.absolute())
    raise InputError(f"There is no pack at {path}: no such folder or archive.")


def _folder(path: Path) -> Tree:
    if path.name == "data" and not (path / layout.PROMPTS).exists() and _is_checkout(path.parent):
        path = path.parent  # the folder that TAU2_DATA_DIR names
    if not _is_root(path):  # perhaps the folder that an archive was unpacked into
        children = [child for child in path.iterdir() if not is_litter(child.name)]
        if len(children) != 1 or not _is_root(children[0]):
            raise _not_a_pack(path)
        path = children[0]
    if _is_checkout(path):
        return Tree(str(path), list_folder(path, _CHECKOUT_PARTS), is_checkout=True)
    return Tree(str(path), list_folder(path, layout.TOP_LEVEL))


def _is_checkout(path: Path) -> bool:
    return (path / layout.CHECKOUT_MARK).is_dir() and (path / "data").is_dir()


def _is_root(path: Path) -> bool:
    return _is_checkout(path) or (path / layout.DOMAINS).is_dir()


def _archive(path: Path) -> Tree:
    from seatau_harness.localization.packs.archive import unpack

    files = unpack(path)
    for mark, parts in (layout.CHECKOUT_MARK, _CHECKOUT_PARTS), (layout.DOMAINS, layout.TOP_LEVEL):
        roots = {
            f"/{name}".partition(f"/{mark}/")[0] for name in files if f"/{mark}/" in f"/{name}"
        }
        if len(roots) > 1:
            raise InputError(f"{path} holds several packs: {', '.join(sorted(roots))}.")
        if roots:
            root = f"{roots.pop()}/"[1:]
            wanted = tuple(f"{root}{part}/" for part in parts)
            kept = {n.removeprefix(root): f for n, f in files.items() if f"{n}/".startswith(wanted)}
            return Tree(
                str(path),
                {name: file.content for name, file in kept.items()},
                is_checkout=mark == layout.CHECKOUT_MARK,
                hashes={name: file.hash for name, file in kept.items()},
            )
    raise _not_a_pack(path)


def _not_a_pack(path: Path) -> InputError:
    return InputError(
        f"{path} is neither a pack (it has no {layout.DOMAINS}/) "
        f"nor a checkout of SEATauBench or tau2-bench (it has no {layout.CHECKOUT_MARK}/ and "
        "data/)."
    )
