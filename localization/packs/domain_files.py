"""A domain's folder in a pack, as a domain that is built from its files sees it."""

from collections.abc import Callable
from typing import Any, TypeVar

from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack

T = TypeVar("T")


class PackFolder:
    def __init__(self, pack: Pack, folder: str) -> None:
        self._pack = pack
        self._root = layout.domain_file(folder, "")

    def names(self, folder: str) -> list[str]:
        inside = (name for name in self._pack.files() if name.startswith(f"{self._root}{folder}/"))
        return [name.removeprefix(self._root) for name in inside]

    def text(self, name: str) -> str:
        return self._pack.text(self._root + name)

    def load(self, name: str, shape: type[T]) -> T:
        return self._pack.load(self._root + name, shape)

    def prompt(self, key: str) -> str:
        return self._pack.prompt(key)

    def share(self, key: Any, make: Callable[[], T]) -> T:
        return self._pack.share((self._root, key), make)
