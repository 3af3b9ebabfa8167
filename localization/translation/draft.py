"""A draft decides, for each text of a translation, whether it stays or is translated.

A person's text always stays. A model's stays while it passes the checks, which it no longer does
once the glossary's terms in it have changed. A term has one translation everywhere, the latest.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import parse_json
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import json_bytes
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.shapes import Language
from seatau_harness.localization.translation import slots
from seatau_harness.localization.translation.checks import slips
from seatau_harness.localization.translation.corpus import GLOSSARY, GREETING
from seatau_harness.localization.translation.documents import Document, Segment
from seatau_harness.localization.translation.memory import MemoryEntry
from seatau_harness.localization.translation.passage import Passage
from seatau_harness.localization.translation.prompts import Brief
from seatau_harness.localization.translation.slots import TERMS
from seatau_harness.localization.translation.translation import Copy, Translation
from seatau_harness.localization.translation.translator import clashes


class TranslationDraft:
    def __init__(
        self,
        translation: Translation,
        components: Collection[str],
        *,
        fresh: Collection[str] | None = None,
    ) -> None:
        """Unless `fresh` is None, a model's translations stay only if it holds their ids."""
        self.translation, self.name, self._fresh = translation, translation.corpus.name, fresh or ()
        self.documents = [d for d in translation.corpus.documents if d.component in components]
        # A term is redone only along with a file that tools read it from.
        redone = () if fresh is None else self.documents[1:] or self.documents
        self._redone = {s.text for document in redone for s in document.segments.values()}
        self._known = grouped(translation.memory.entries.values(), lambda entry: entry.source)
        self._passages: dict[str, Passage] = {}
        self._verdicts: dict[tuple[str, str], bool] = {}

    @cached_property
    def glossary(self) -> dict[str, str]:
        terms = (segment.text for segment in self.translation.corpus.documents[0].segments.values())
        return {term: entry.text for term in terms if (entry := self._best(term))}

    def brief(self, language: Language) -> Brief:
        corpus = self.translation.corpus
        fields: dict[str, list[str]] = {}
        for segment in (s for d in corpus.documents[1:] for s in d.segments.values()):
            if segment.kind == "label":
                fields.setdefault(segment.text, []).append(segment.key.split("/")[1])
        domain = None if corpus.name == GREETING else corpus.name
        return Brief(
            language.display_name,
            domain,
            self.glossary,
            fields,
            source=corpus.source.display_name,
            keeps_names=corpus.protection.has_documents,
        )

    def pending(self, *, terms: bool) -> list[Passage]:
        """The glossary's texts, or all the others, that a model has to translate."""
        sources = dict.fromkeys(
            segment.text
            for document in self.documents
            for segment, entry in self._choices(document)
            if entry is None
        )
        return [p for p in map(self._passage, sources) if (p.kind in TERMS) == terms]

    def displaced(self) -> list[str]:
        """The files in which a person's text translates an original that is gone."""
        texts = self.translation.corpus.texts
        return [
            copy.document.path
            for document in self.documents
            if (copy := self.translation.copies.get(document.path)) and not copy.is_current
            if any(e.is_human and e.source not in texts for e in copy.entries.values())
        ]

    def refuse_ambiguity(self) -> None:
        """A model is asked for another word. A person has to choose one."""
        theirs = {t: e.text for t in self.glossary if (e := self._best(t)) and e.origin == "person"}
        others = {term: text for term, text in self.glossary.items() if term not in theirs}
        for term, other in clashes(theirs, others, self.glossary).items():
            raise InputError(
                f"{self.documents[0].path}: {theirs[term]!r} stands for both {term!r} and "
                f"{other!r}. Give each its own translation."
            )

    def write(self, *, terms: bool) -> Iterator[tuple[str, bytes]]:
        """The files that have all their texts and have changed: the glossary alone, or all."""
        translation = self.translation
        for document in self.documents[: 1 if terms else None]:
            choices = list(self._choices(document))
            entries = {segment.key: entry for segment, entry in choices if entry}
            copy = translation.copies.get(document.path)
            if len(entries) < len(choices) or self._is_rearranged(document):
                continue
            texts = {key: entry.text for key, entry in entries.items()}
            if copy and copy.is_current and copy.entries.keys() >= texts.keys():
                data = document.write(texts, copy.data)
            else:
                data = document.write(texts, _with_aliases(document, copy))
                if copy and document.component != GLOSSARY and data != copy.data:
                    yield f"{document.path}~", copy.data  # it may hold changes outside its texts
            for entry in entries.values():
                translation.memory.entries.setdefault(entry.id, entry)
            translation.record(Copy(document, data, entries, is_current=True))
            is_settled = (
                copy and copy.is_current and translation.manifest.has_sources(document.name)
            )
            if not (copy and is_settled and data == copy.data):
                translation.manifest.translated(document, entries.values())
                yield document.path, data
            translation.manifest.reviewed(document, entries.values())
        if translation.manifest.is_changed:
            yield translation.manifest.path, translation.manifest.to_bytes()

    def _is_rearranged(self, document: Document) -> bool:
        """A person has added or removed sections of a policy whose original is unchanged."""
        copy = self.translation.copies.get(document.path)
        return bool(copy and copy.document.is_whole and copy.is_current)

    def _choices(self, document: Document) -> Iterator[tuple[Segment, MemoryEntry | None]]:
        if self._is_rearranged(document):
            return
        copy = self.translation.copies.get(document.path)
        held = {s.key: entry for s, entry in copy.pairs()} if copy and not copy.is_doubtful else {}
        for segment in document.segments.values():
            own = held.get(segment.key)
            own = own if own and self._may_stay(own) else None
            if own and segment.kind not in TERMS:
                yield segment, own
            else:
                best = self._best(segment.text)
                yield segment, own if own and best and best.origin == "inherited" else best

    def _best(self, source: str) -> MemoryEntry | None:
        usable = [entry for entry in self._known.get(source, ()) if self._may_stay(entry)]
        if usable := [entry for entry in usable if entry.is_human] or usable:
            return usable[-1]
        passage = self._passage(source)
        if passage.has_words:
            return None
        return MemoryEntry(source=source, text=passage.untranslated, origin="model")

    def _may_stay(self, entry: MemoryEntry) -> bool:
        if entry.is_human:
            return True
        if (pair := (entry.source, entry.text)) not in self._verdicts:
            is_wanted = entry.source not in self._redone or entry.id in self._fresh
            self._verdicts[pair] = is_wanted and (
                entry.origin == "inherited" or not any(slips(self._passage(pair[0]), pair[1]))
            )
        return self._verdicts[pair]

    def _passage(self, source: str) -> Passage:
        if source not in self._passages:
            is_term = self.translation.corpus.texts[source].kind in TERMS
            glossary: Mapping[str, str] = {} if is_term else self.glossary
            self._passages[source] = self.translation.passage(source, glossary)
        return self._passages[source]


def _with_aliases(document: Document, copy: Copy | None) -> bytes:
    """The original, with the other spellings that people have listed for its labels."""
    if copy is None or document.name not in layout.SCHEMA_FILES:
        return document.original
    old, new = (parse_json(data, document.path) for data in (copy.data, document.original))
    before, after = (
        {s.key: slots.at(tree, s.steps[:-1]) for s in slots.in_schema(tree) if s.kind == "label"}
        for tree in (old, new)
    )
    for key in before.keys() & after.keys():
        if aliases := before[key].get("aliases"):
            after[key]["aliases"] = aliases
    return json_bytes(new)
