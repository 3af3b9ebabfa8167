"""A corpus: all that one domain has to have translated, in which equal texts count as one.

The greeting belongs to no domain, and has a corpus of its own.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import json_bytes
from seatau_harness.domains.domain import get_domain
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.shapes import Language
from seatau_harness.localization.translation import slots
from seatau_harness.localization.translation.documents import Document
from seatau_harness.localization.translation.originals import domain_documents
from seatau_harness.localization.translation.protection import Protection, domain_protection
from seatau_harness.localization.translation.slots import Kind

NOTES = "seatau/translations"  # glossaries and memories, in a folder for each language
GLOSSARY = "glossary"
GREETING = "greeting"
# A cell with translated tools or records also reads the translated schema files.
_COMPONENTS = {
    "tools": ("tools", "schema"),
    "schema": ("schema",),
    "policy": ("policy",),
    "db": ("db", "schema"),
    "tasks": ("tasks",),
    "context": ("policy", "db", "schema", "tasks"),
    "all": ("tools", "schema", "policy", "db", "tasks"),
}


@dataclass
class SourceText:
    """A distinct text of the original, and the tasks that it stands in."""

    source: str
    kind: Kind
    task_ids: dict[str, None] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    documents: list[Document]  # the glossary first
    protection: Protection
    source: Language
    domain: str | None = None  # as a sweep names it

    @cached_property
    def texts(self) -> dict[str, SourceText]:
        found: dict[str, SourceText] = {}
        for segment in (s for document in self.documents for s in document.segments.values()):
            text = found.setdefault(segment.text, SourceText(segment.text, segment.kind))
            if segment.task_id:
                text.task_ids[segment.task_id] = None
        return found


def expand_components(names: Iterable[str]) -> frozenset[str]:
    found = {GLOSSARY}
    for name in (word.lower() for word in names):
        if name not in _COMPONENTS:
            raise unknown("component", name, _COMPONENTS)
        found.update(_COMPONENTS[name])
    return frozenset(found)


def domains_by_folder(pack: Pack, code: str, domains: Iterable[str] = ()) -> dict[str, str]:
    """Return a domain of each data folder, of these domains or of all, that can be translated.

    Raises InputError if they are all written in this language.
    """
    found: dict[str, str] = {}
    for cell in plan_cells(pack, (), domains, [ENGLISH]):
        if pack.source_language(folder := get_domain(cell.domain).folder) != code:
            found.setdefault(folder, cell.domain)
    if not found:
        raise InputError(f"The original is in {code!r} already. Name another language.")
    return found


def greeting_corpus(pack: Pack, code: str) -> Corpus:
    entries, english = pack.parse(layout.LANGUAGES), pack.languages[ENGLISH]
    entries[code][GREETING] = english.greeting
    in_entry = partial(slots.listed, "greeting", f"{code}/{GREETING}")
    document = Document(layout.LANGUAGES, GLOSSARY, in_entry, json_bytes(entries))
    return Corpus(GREETING, [document], Protection(), english)


def domain_corpus(pack: Pack, name: str, code: str) -> Corpus:
    """Return the corpus of a domain, which its variants share."""
    folder = get_domain(name).folder
    variants = (other for other in pack.domains if get_domain(other).folder == folder)
    domains = [pack.domain(one) for one in dict.fromkeys([name, *variants])]
    tasks = pack.tasks(name, None)
    documents = list(domain_documents(pack, domains, tasks, code))

    terms: dict[Kind, dict[str, str]] = {"label": {}, "name": {}}
    for segment in (s for document in documents for s in document.segments.values()):
        terms.get(segment.kind, {})[segment.text] = segment.text
    protection = domain_protection(pack, domains, tasks, terms["label"], terms["name"])
    labels = {term: term for term in terms["label"] if not protection.is_kept(term, "label")}
    names = {
        term: term
        for term in terms["name"]
        if term not in terms["label"] and not protection.is_kept(term, "name")
    }
    original = json_bytes({"labels": labels, "names": names})
    glossary = Document(
        f"{NOTES}/{code}/{folder}.{GLOSSARY}.json", GLOSSARY, slots.in_glossary, original
    )
    source = pack.languages[pack.source_language(folder)]
    return Corpus(folder, [glossary, *documents], protection, source, name)
