"""The documents, in the order of their ids. That order decides ties."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from pydantic import BaseModel

from seatau_harness.common.errors import InputError
from seatau_harness.domains.banking.retrieval.bm25 import BM25
from seatau_harness.domains.banking.retrieval.tokens import spaced_words, words_and_ngrams
from seatau_harness.domains.retrieval import DomainFiles


class KnowledgeDocument(BaseModel):
    id: str
    title: str
    content: str


class DocumentCollection:
    """What every variant of a pack shares, in one language."""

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
        # Tasks name a document as the source does.
        originals = {name: files.source.load(name, KnowledgeDocument) for name in names}
        self._by_name = dict(by_id)
        for name, original in sorted(originals.items(), key=lambda item: item[1].id):
            if files.load(name, KnowledgeDocument).id != original.id:
                raise InputError(f"The translation of {name} should keep the id {original.id!r}.")
            self._by_name[original.title] = by_id[original.id]
        self._tokens = spaced_words if files.is_english else words_and_ngrams

    @cached_property
    def bm25(self) -> BM25:
        return BM25(self.contents, self._tokens)

    def named(self, names: Iterable[str]) -> list[KnowledgeDocument]:
        """By title, or else by id. Unknown names are skipped."""
        return [self._by_name[name] for name in names if name in self._by_name]


def joined(documents: Sequence[KnowledgeDocument]) -> str:
    return "\n\n---\n\n".join(f"## {one.title}\n\n{one.content}" for one in documents)
