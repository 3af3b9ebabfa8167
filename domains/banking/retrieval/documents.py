"""The documents, in the order of their ids. That order decides ties."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from pydantic import BaseModel

from seatau_harness.common.errors import InputError
from seatau_harness.domains.banking.retrieval.bm25 import BM25
from seatau_harness.domains.retrieval import DomainFiles


class KnowledgeDocument(BaseModel):
    id: str
    title: str
    content: str


class DocumentCollection:
    """What every variant of a pack shares."""

    def __init__(self, files: DomainFiles) -> None:
        names = [name for name in files.names("documents") if name.endswith(".json")]
        self.all = sorted(
            (files.load(name, KnowledgeDocument) for name in names), key=lambda one: one.id
        )
        self.contents = [document.content for document in self.all]
        by_id = {document.id: document for document in self.all}
        if not by_id:
            raise InputError("It has no documents/ folder, or that is empty.")
        if len(by_id) < len(self.all):
            twice = next(one.id for one in self.all if by_id[one.id] is not one)
            raise InputError(f"Two of its documents have the id {twice!r}.")
        self._by_name = by_id | {document.title: document for document in self.all}

    @cached_property
    def bm25(self) -> BM25:
        return BM25(self.contents)

    def named(self, names: Iterable[str]) -> list[KnowledgeDocument]:
        """By title, or else by id. Unknown names are skipped."""
        return [self._by_name[name] for name in names if name in self._by_name]


def joined(documents: Sequence[KnowledgeDocument]) -> str:
    return "\n\n---\n\n".join(f"## {one.title}\n\n{one.content}" for one in documents)
