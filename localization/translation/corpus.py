"""A corpus: all that one domain has to have translated, in which equal texts count as one.

The greeting belongs to no domain, and has a corpus of its own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from seatau_harness.common.errors import unknown
from seatau_harness.common.jsontext import json_bytes
from seatau_harness.domains.domain import get_domain
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.shapes import ToolReturns
from seatau_harness.localization.translation import slots
from seatau_harness.localization.translation.documents import Document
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
    """A distinct English text, and the tasks that it stands in."""

    source: str
    kind: Kind
    task_ids: dict[str, None] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    documents: list[Document]  # the glossary first
    protection: Protection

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


def domain_folders(pack: Pack, domains: Iterable[str] = ()) -> list[str]:
    """The data folders of these domains, or of all."""
    names = (cell.domain for cell in plan_cells(pack, (), domains, [ENGLISH]))
    return list(dict.fromkeys(get_domain(name).folder for name in names))


def greeting_corpus(pack: Pack, code: str) -> Corpus:
    entries = pack.parse(layout.LANGUAGES)
    entries[code][GREETING] = pack.languages[ENGLISH].greeting
    in_entry = partial(slots.listed, "greeting", f"{code}/{GREETING}")
    document = Document(layout.LANGUAGES, GLOSSARY, in_entry, json_bytes(entries))
    return Corpus(GREETING, [document], Protection())


def domain_corpus(pack: Pack, folder: str, code: str) -> Corpus:
    domains = [domain for domain in map(get_domain, pack.domains) if domain.folder == folder]
    databases = dict.fromkeys(name for domain in domains for name in domain.database_files)
    documents = list(_documents(pack, folder, code, databases))

    terms: dict[Kind, dict[str, str]] = {"label": {}, "name": {}}
    for segment in (s for document in documents for s in document.segments.values()):
        terms.get(segment.kind, {})[segment.text] = segment.text
    protection = domain_protection(pack, domains, terms["label"], terms["name"])
    labels = {term: term for term in terms["label"] if not protection.is_kept(term, "label")}
    names = {
        term: term
        for term in terms["name"]
        if term not in terms["label"] and not protection.is_kept(term, "name")
    }
    english = json_bytes({"labels": labels, "names": names})
    path = f"{NOTES}/{code}/{folder}.{GLOSSARY}.json"
    return Corpus(
        folder, [Document(path, GLOSSARY, slots.in_glossary, english), *documents], protection
    )


def _documents(pack: Pack, folder: str, code: str, databases: Iterable[str]) -> Iterator[Document]:
    own = layout.domain_file(folder, "")
    names = (path.removeprefix(own) for path in pack.files() if path.startswith(own))
    policies = [name for name in names if name.endswith(".md") and "/" not in name]
    for component, finder, language, files in (
        ("policy", slots.in_sections, None, policies),
        ("tasks", slots.in_tasks, None, [layout.TASKS]),
        ("db", slots.in_records, None, databases),
        ("tools", slots.in_docstrings, ENGLISH, [layout.TOOLS, layout.USER_TOOLS]),
        ("schema", slots.in_schema, ENGLISH, layout.SCHEMA_FILES),
    ):
        for name in files:
            if pack.exists(source := layout.domain_file(folder, name, language)):
                path = layout.domain_file(folder, name, code)
                yield Document(path, component, finder, pack.read(source), source)
    if english := _english_messages(pack, folder, code):
        path = layout.domain_file(folder, layout.TOOL_RETURNS, code)
        source = layout.domain_file(folder, layout.TOOLS, ENGLISH)
        yield Document(path, "schema", slots.in_messages, english, source)


def _english_messages(pack: Pack, folder: str, code: str) -> bytes | None:
    """A pack need not list its tools' fixed messages in English, since each translation does."""
    codes = sorted(pack.languages, key=lambda other: (other != ENGLISH, other == code))
    paths = (layout.domain_file(folder, layout.TOOL_RETURNS, other) for other in codes)
    if (path := next(filter(pack.exists, paths), None)) is None:
        return None
    pack.load(path, ToolReturns)
    tree = pack.parse(path)
    for slot in list(slots.in_messages(tree)):
        message = slots.at(tree, slot.steps[:-1])
        message["localized"] = message.get("source", "")
    return json_bytes(tree)
