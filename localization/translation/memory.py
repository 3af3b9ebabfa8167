"""The memory of one language: each translation that it has had, who made it and who reviewed it.

It also records which of them stood in each place of each file, and that is how a rerun tells a
person's edit from a change of the English. Nothing is ever dropped from it.
"""

from hashlib import blake2b
from typing import Literal

from pydantic import BaseModel

from seatau_harness.common.jsontext import json_bytes
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.shapes import validate
from seatau_harness.localization.translation.corpus import NOTES

Status = Literal["approved", "edited"]
# `inherited` was in the pack before its memory began, and was never checked.
Origin = Literal["model", "person", "inherited"]


class EntryReview(BaseModel):
    reviewer: str
    status: Status
    at: str
    note: str = ""


class MemoryEntry(BaseModel):
    source: str
    text: str
    origin: Origin
    model: str | None = None
    reviews: list[EntryReview] = []

    @property
    def id(self) -> str:
        return short_digest(self.source, self.text)

    @property
    def is_human(self) -> bool:
        return self.origin == "person" or bool(self.reviews)


class FileRecord(BaseModel):
    english: str  # the digest of the document that the file was made from
    places: dict[str, str]  # the digest of a key -> the id of an entry


class TranslationMemory(BaseModel):
    """The translations that one corpus has had in the language."""

    entries: dict[str, MemoryEntry] = {}  # by id, the latest last
    files: dict[str, FileRecord] = {}

    def add(self, entry: MemoryEntry) -> MemoryEntry:
        """Make it the latest. What is known of the same translation is kept."""
        known = self.entries.pop(entry.id, None)
        if known and known.is_human:
            entry = known
        self.entries[entry.id] = entry
        return entry


class MemoryFile(BaseModel):
    version: Literal[1] = 1
    shelves: dict[str, TranslationMemory] = {}  # by corpus; the name is the file's key

    def of(self, corpus: str) -> TranslationMemory:
        return self.shelves.setdefault(corpus, TranslationMemory())

    def to_bytes(self) -> bytes:
        return json_bytes({"version": self.version} | self.model_dump(exclude_defaults=True))


def memory_file(code: str) -> str:
    return f"{NOTES}/{code}/memory.json"


def load_memory(pack: Pack, code: str) -> MemoryFile:
    name = memory_file(code)
    return validate(MemoryFile, pack.parse(name), name) if pack.exists(name) else MemoryFile()


def short_digest(*texts: str) -> str:
    return blake2b(ascii(texts).encode(), digest_size=7).hexdigest()
