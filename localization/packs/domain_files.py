"""A domain's folder in a pack, as a domain that is built from its files sees it.

The domain asks for each file by its name in the source. A cell gives it the translation instead.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack

T = TypeVar("T")
TOOL_TEXTS = "tool_texts.json"


class LanguageFolders(NamedTuple):
    """The language folder that each component reads, or None for the source."""

    policy: str | None = None  # with the documents
    tools: str | None = None
    db: str | None = None  # with the tools' replies


_SOURCE = LanguageFolders()


class PackFolder:
    def __init__(self, pack: Pack, folder: str, languages: LanguageFolders = _SOURCE) -> None:
        self._pack, self._folder, self._languages = pack, folder, languages
        self._root = layout.domain_file(folder, "")

    @property
    def source(self) -> "PackFolder":
        return PackFolder(self._pack, self._folder)

    @property
    def is_english(self) -> bool:
        language = self._languages.policy or self._pack.source_language(self._folder)
        return language == layout.ENGLISH

    def names(self, folder: str) -> list[str]:
        """Those of the source, so that a translation which lacks one is refused."""
        inside = (name for name in self._pack.files() if name.startswith(f"{self._root}{folder}/"))
        return [name.removeprefix(self._root) for name in inside]

    def text(self, name: str) -> str:
        return self._pack.text(self._path(name))

    def load(self, name: str, shape: type[T]) -> T:
        return self._pack.load(self._path(name), shape)

    def prompt(self, key: str) -> str:
        return self._pack.prompt(key)

    def share(self, key: Any, make: Callable[[], T]) -> T:
        return self._pack.share((self._root, self._languages, key), make)

    def _path(self, name: str) -> str:
        short = name.removeprefix(f"{layout.ENGLISH}/")
        if short == name:
            return layout.domain_file(self._folder, name, self._languages.policy)
        language = self._languages.db if short == TOOL_TEXTS else self._languages.tools
        language = language or self._pack.source_language(self._folder)
        return layout.domain_file(self._folder, short, language)
