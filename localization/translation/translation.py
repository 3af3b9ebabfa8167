"""A translation is one corpus in one language, as a pack holds it now.

Opening one takes note of what people have changed in its files since they were last written.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.staleness import stale_files
from seatau_harness.localization.translation.corpus import GREETING, Corpus
from seatau_harness.localization.translation.documents import Document, Segment
from seatau_harness.localization.translation.manifest import Manifest
from seatau_harness.localization.translation.memory import (
    FileRecord,
    MemoryEntry,
    TranslationMemory,
    short_digest,
)
from seatau_harness.localization.translation.passage import Passage


@dataclass
class Copy:
    """A translated file."""

    document: Document
    data: bytes
    entries: dict[str, MemoryEntry]  # by key
    is_current: bool  # made from the original as it is now
    is_doubtful: bool = False  # made from another original, and nobody knows which texts differed

    def pairs(self) -> Iterator[tuple[Segment, MemoryEntry]]:
        """Each text that still translates the original in its place."""
        for key, segment in self.document.segments.items():
            if (entry := self.entries.get(key)) and entry.source == segment.text:
                yield segment, entry


class Translation:
    def __init__(self, pack: Pack, code: str, corpus: Corpus, memory: TranslationMemory) -> None:
        self.corpus, self.memory = corpus, memory
        self.manifest = Manifest(pack, corpus.name, code, corpus.source)
        self._into_english = code == ENGLISH
        self._stale = {} if corpus.name == GREETING else stale_files(pack, corpus.name, code)
        # The glossary is read last, so that an edit there is the latest.
        held = [document for document in reversed(corpus.documents) if pack.exists(document.path)]
        copies = [self._read(document, pack.read(document.path)) for document in held]
        self.copies = {copy.document.path: copy for copy in reversed(copies)}

    def passage(self, source: str, glossary: Mapping[str, str]) -> Passage:
        text = self.corpus.texts.get(source)
        kind, task_ids = (text.kind, text.task_ids) if text else ("policy", {})  # a whole file
        spans = self.corpus.protection.spans(source, kind, task_ids, glossary)
        passage = Passage(source, kind, tuple(spans))
        # A domain in another language may well have English docstrings and enum values.
        return replace(passage, may_stay=self._into_english and passage.masked.isascii())

    def record(self, copy: Copy) -> None:
        """Remember what the file holds."""
        self.copies[copy.document.path] = copy
        self._remember(copy)

    def _remember(self, copy: Copy) -> None:
        if copy.is_doubtful:
            return
        path = copy.document.path
        english = copy.document.digest if copy.is_current else self.memory.files[path].english
        places = {short_digest(key): entry.id for key, entry in copy.entries.items()}
        self.memory.files[path] = FileRecord(english=english, places=places)

    def _read(self, document: Document, data: bytes) -> Copy:
        record, texts = self.memory.files.get(document.path), document.read(data)
        is_current = record is None or record.english == document.digest
        # Sections are paired by position, which means nothing once one is added or removed.
        expected = record.places if record and not is_current else document.segments
        if document.is_markdown and len(texts) != len(expected):
            document = document.whole()
            texts = document.read(data)
            if not is_current:
                return self._inherit(document, data, texts, is_doubtful=True)
        if record is None:
            is_stale = document.name in self._stale and self.manifest.has_sources(document.name)
            return self._inherit(document, data, texts, is_doubtful=is_stale)

        entries = {}
        for key, text in texts.items():
            before = self.memory.entries.get(record.places.get(short_digest(key), ""))
            segment = document.segments.get(key) if is_current else None
            source = segment.text if segment else before and before.source
            if before and (before.source, before.text) == (source, text):
                entries[key] = before
            elif source:
                entries[key] = self.memory.add(
                    MemoryEntry(source=source, text=text, origin="person")
                )
        copy = Copy(document, data, entries, is_current)
        self._remember(copy)
        return copy

    def _inherit(
        self, document: Document, data: bytes, texts: Mapping[str, str], *, is_doubtful: bool
    ) -> Copy:
        """A file older than the memory. If no manifest names a model, a person wrote it."""
        model = self.manifest.model(document.name)
        pairs = {k: (s.text, texts[k]) for k, s in document.segments.items() if k in texts}
        entries = {}
        for (source, text), _ in reversed(Counter(pairs.values()).most_common()):
            origin = "inherited" if model else "person"
            entry = MemoryEntry(source=source, text=text, origin=origin, model=model)
            known = self.memory.entries.get(entry.id)
            entries[source, text] = known or (entry if is_doubtful else self.memory.add(entry))
        held = {key: entries[pair] for key, pair in pairs.items()}
        copy = Copy(document, data, held, not is_doubtful, is_doubtful)
        self._remember(copy)
        return copy
