"""A language folder's texts, each beside the original that it translates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from seatau_harness.domains.domain import Domain
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.schemas import source_docstrings
from seatau_harness.localization.cells.toolset import DOC_FILES
from seatau_harness.localization.cells.vocabulary import Vocabulary, load_vocabulary
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.domain_files import TOOL_TEXTS
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.task_file import TaskFile
from seatau_harness.localization.translation.originals import knowledge_files, policy_files
from seatau_harness.localization.translation.slots import in_records, joined, strings
from seatau_harness.metrics.audit.finding import Finding, Severity

# The parts of a task that neither a model nor scoring reads.
_UNREAD = {"description", "issues", "required_documents"}


class Text(NamedTuple):
    file: str
    address: str
    english: Any  # a string, but for a `TranslatedTexts`'s mismatches
    translated: Any
    task_ids: tuple[str, ...] = ()

    def finding(self, check: str, severity: Severity, message: str) -> Finding:
        source = self.english if isinstance(self.english, str) else ""
        return Finding(check, severity, message, self.task_ids, self.file, self.address, source)


@dataclass
class TranslatedTexts:
    """One domain in one language. A text that several tasks share is listed once."""

    pack: Pack
    domain: Domain
    language: str
    words: Vocabulary
    tasks: list[Text] = field(default_factory=list)
    documents: list[Text] = field(default_factory=list)  # policies, docstrings, fixed messages
    labels: list[Text] = field(default_factory=list)  # enum values
    records: list[Text] = field(default_factory=list)  # names, and whatever else differs
    left: list[Text] = field(default_factory=list)  # stored words that no translator is given
    mismatches: list[Text] = field(default_factory=list)  # where more than text differs

    @property
    def texts(self) -> list[Text]:
        return [*self.tasks, *self.documents, *self.labels, *self.records]

    @property
    def source(self) -> str:
        return self.pack.source_language(self.domain.folder)

    def file(self, name: str) -> str:
        return layout.domain_file(self.domain.folder, name, self.language)


def read_translation(
    pack: Pack, domain: Domain, language: str, tasks: Sequence[Task]
) -> TranslatedTexts:
    """Files that the folder lacks are passed over: compiling a cell names them."""
    found = TranslatedTexts(pack, domain, language, load_vocabulary(pack, domain.folder, language))
    _add_tasks(found, tasks)
    _add_documents(found)
    _add_vocabulary(found)
    _add_records(found)
    return found


def is_name(address: str) -> bool:
    return address.rpartition("/")[2] in ("name", "title")


def leaves(value: Any, address: str = "") -> Iterator[tuple[str, str]]:
    """Every string in a JSON value, with its address."""
    if isinstance(value, str):
        yield address.removeprefix("/"), value
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(member, f"{address}/{key}")


def _add_tasks(found: TranslatedTexts, tasks: Sequence[Task]) -> None:
    file = found.file(layout.TASKS)
    if not found.pack.exists(file):
        return
    translations = found.pack.share(("tasks", file), lambda: TaskFile(file, found.pack.parse(file)))
    distinct: dict[tuple[str, str], Text] = {}
    for task in (task for task in tasks if task.id in translations):
        ours, theirs = (one.model_dump(exclude=_UNREAD) for one in (task, translations[task.id]))
        for place, english, translated in _pairs(ours, theirs):
            text = Text(file, f"{task.id}/{place}", english, translated, (task.id,))
            is_answer = "/communicate_info/" in place and not found.domain.is_built_in
            if _are_strings(text) and (_is_prose(place) or is_answer):
                first = distinct.setdefault((english, translated), text)
                if task.id not in first.task_ids:
                    distinct[english, translated] = first._replace(
                        task_ids=(*first.task_ids, task.id)
                    )
            elif english != translated or not _are_strings(text):
                found.mismatches.append(text)
    found.tasks += distinct.values()


def _is_prose(place: str) -> bool:
    told = place.startswith(("user_scenario/", "ticket", "evaluation_criteria/nl_assertions/"))
    preloaded = place.startswith("initial_state/") and place.endswith(
        ("/content", "/name", "/title", "/description", "/summary", "/notes")
    )
    return (told and not place.endswith("/domain")) or preloaded


def _add_documents(found: TranslatedTexts) -> None:
    pack, domain = found.pack, found.domain
    names = policy_files(pack, [domain]) if domain.configure else []
    for name in dict.fromkeys((*names, *domain.policies, *domain.solo_policies)):
        original, file = layout.domain_file(domain.folder, name), found.file(name)
        if pack.exists(original) and pack.exists(file):
            found.documents.append(Text(file, "", pack.text(original), pack.text(file)))
    for name in knowledge_files(pack, domain):
        if pack.exists(found.file(name)):
            document = pack.parse(layout.domain_file(domain.folder, name))
            _add_entries(found, name, {key: document[key] for key in ("title", "content")})
    for side, name in DOC_FILES.items():
        if side in domain.toolkits and pack.exists(found.file(name)):
            _add_entries(found, name, source_docstrings(pack, domain, name))
    if pack.exists(found.file(TOOL_TEXTS)):
        original = layout.domain_file(domain.folder, TOOL_TEXTS, found.source)
        _add_entries(found, TOOL_TEXTS, pack.load(original, dict[str, str]))


def _add_entries(found: TranslatedTexts, name: str, originals: dict[str, str]) -> None:
    """A tool that a translation lacks is shown in the original."""
    file = found.file(name)
    texts = found.pack.load(file, dict[str, Any])
    found.documents += [
        Text(file, key, text, str(texts.get(key, text))) for key, text in originals.items()
    ]


def _add_vocabulary(found: TranslatedTexts) -> None:
    pack = found.pack
    for name in (*layout.SCHEMA_FILES, layout.TOOL_RETURNS):
        if not pack.exists(file := found.file(name)):
            continue
        original = layout.domain_file(found.domain.folder, name, found.source)
        english = dict(leaves(pack.parse(original))) if pack.exists(original) else {}
        texts = dict(leaves(pack.parse(file)))
        for place, text in texts.items():
            entry, _, key = place.rpartition("/")
            if key == "description" and place in english:
                found.documents.append(Text(file, place, english[place], text))
            elif key == "localized" and f"{entry}/source" in texts:
                found.documents.append(Text(file, place, texts[f"{entry}/source"], text))
            elif key == "localized" and f"{entry}/canonical" in texts:
                found.labels.append(Text(file, place, texts[f"{entry}/canonical"], text))


def _add_records(found: TranslatedTexts) -> None:
    pack = found.pack
    for name in found.domain.database_files:
        if not pack.exists(file := found.file(name)):
            continue
        english = pack.parse(layout.domain_file(found.domain.folder, name))
        worded = {joined(slot.steps) for slot in in_records(english)}
        translated, originals = pack.parse(file), {text for _, text in strings(english)}
        for place, *pair in _pairs(english, translated):
            text = Text(file, place, *pair)
            if not _are_strings(text):
                found.mismatches.append(text)
            elif text.english != text.translated or (is_name(place) and place in worded):
                found.records.append(text)
        if found.source != layout.ENGLISH:  # whose script tells words from codes
            found.left += (
                Text(file, joined(steps), text, text)
                for steps, text in strings(translated)
                if text in originals and text not in found.words.forward
                if any(c.isalpha() and not c.isascii() for c in text)
                if not re.search("name|address", str(steps[-1]))
            )


def _pairs(english: Any, translated: Any, address: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Strings side by side, and anything else only where it differs. What is absent is None."""
    if isinstance(english, dict) and isinstance(translated, dict):
        members = [(key, english.get(key), translated.get(key)) for key in english | translated]
    elif isinstance(english, list) and isinstance(translated, list):
        if len(english) != len(translated):
            yield address[1:], english, translated
            return
        members = list(zip(range(len(english)), english, translated, strict=True))
    else:
        if isinstance(english, str) or english != translated:
            yield address[1:], english, translated
        return
    for key, ours, theirs in members:
        yield from _pairs(ours, theirs, f"{address}/{key}")


def _are_strings(text: Text) -> bool:
    return isinstance(text.english, str) and isinstance(text.translated, str)
