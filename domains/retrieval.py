"""How an agent reaches a domain's documents, and the files that such a domain is built from."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from seatau_harness.common.jsontext import Json

T = TypeVar("T")


class Retrieval(NamedTuple):
    """A variant and its options, under the names that the benchmark's result files give them."""

    retrieval_config: str | None = None  # None stands for the domain's default
    retrieval_config_kwargs: Json | None = None


class DomainFiles(Protocol):
    """A domain's folder in a pack, in the languages of a cell. Names are relative to it."""

    @property
    def source(self) -> "DomainFiles":
        """The same files, untranslated."""

    @property
    def is_english(self) -> bool:
        """Whether the policy and the documents are."""

    def names(self, folder: str) -> list[str]: ...

    def text(self, name: str) -> str: ...

    def load(self, name: str, shape: type[T]) -> T: ...

    def prompt(self, key: str) -> str:
        """One of the pack's prompts."""

    def share(self, key: Any, make: Callable[[], T]) -> T:
        """`make()`, called once for each key in the pack's life."""
