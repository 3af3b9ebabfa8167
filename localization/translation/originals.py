"""Which files a translation of a domain has, and what each is made from."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from seatau_harness.common.jsontext import Json, json_bytes
from seatau_harness.domains.domain import Domain
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.schemas import source_docstrings
from seatau_harness.localization.cells.toolset import DOC_FILES
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.domain_files import TOOL_TEXTS
from seatau_harness.localization.packs.pack import Pack, starter_pack
from seatau_harness.localization.packs.shapes import ToolReturns
from seatau_harness.localization.translation import from_code, slots
from seatau_harness.localization.translation.documents import Document

_WORD = re.compile(r"[a-z]{3}|[^\W\d\x00-\x7f]")


def domain_documents(
    pack: Pack, domains: Sequence[Domain], tasks: Sequence[Task], code: str
) -> Iterator[Document]:
    """`domains` share one data folder."""
    domain, folder = domains[0], domains[0].folder
    source, path = pack.source_language(folder), partial(layout.domain_file, folder)
    databases = dict.fromkeys(name for one in domains for name in one.database_files)
    answers = () if domain.is_built_in else _answers(pack, domain, tasks)
    for component, finder, language, files in (
        ("policy", slots.in_sections, None, policy_files(pack, domains)),
        ("policy", slots.in_document, None, knowledge_files(pack, domain)),
        ("tasks", partial(slots.in_tasks, answers=answers), None, [layout.TASKS]),
        ("db", slots.in_records, None, databases),
        ("db", slots.in_replies, source, [TOOL_TEXTS]),
        ("schema", slots.in_schema, source, layout.SCHEMA_FILES),
    ):
        for name in files:
            if pack.exists(origin := path(name, language)):
                yield Document(path(name, code), component, finder, pack.read(origin), origin)
    yield from code_documents(pack, domain, code)


def code_documents(pack: Pack, domain: Domain, code: str) -> Iterator[Document]:
    """Yield the files whose original may be the domain's code."""
    folder = domain.folder
    source, path = pack.source_language(folder), partial(layout.domain_file, folder)
    for side, name in DOC_FILES.items():
        origin = path(name, source)
        if side in domain.toolkits:
            docstrings = source_docstrings(pack, domain, name)
            is_whole = pack.exists(origin) and pack.parse(origin) == docstrings
            original = pack.read(origin) if is_whole else json_bytes(docstrings)
            yield Document(path(name, code), "tools", slots.in_docstrings, original, origin)
    name = layout.SCHEMA_FILES[0]
    if _may_add(pack, domain, name) and (values := from_code.value_sets(domain)):
        origin = path(name, source)
        yield Document(path(name, code), "schema", slots.in_schema, json_bytes(values), origin)
    name, messages = layout.TOOL_RETURNS, _listed_messages(pack, folder, code)
    if _may_add(pack, domain, name):
        for kind, entries in from_code.fixed_messages(domain).items():
            messages[kind] = entries | messages.get(kind, {})
    if messages:
        origin = path(layout.TOOLS, source)
        yield Document(path(name, code), "schema", slots.in_messages, json_bytes(messages), origin)


def policy_files(pack: Pack, domains: Sequence[Domain]) -> list[str]:
    """Return the policies, and the templates of a domain with documents."""
    named = [name for domain in domains for name in (*domain.policies, *domain.solo_policies)]
    found = (
        name
        for name in _files(pack, domains[0])
        if name.endswith(".md") and name != "README.md"
        if "/" not in name or (name.startswith("prompts/") and domains[0].configure)
    )
    return sorted({*named, *found})


def knowledge_files(pack: Pack, domain: Domain) -> list[str]:
    names = _files(pack, domain) if domain.configure else []
    return [name for name in names if name.startswith("documents/") and name.endswith(".json")]


def _files(pack: Pack, domain: Domain) -> list[str]:
    own = layout.domain_file(domain.folder, "")
    return [path.removeprefix(own) for path in pack.files() if path.startswith(own)]


def _answers(pack: Pack, domain: Domain, tasks: Sequence[Task]) -> set[str]:
    """What the agent has to say, where that is words and no value that stays in the database."""
    kept = set()
    for name in domain.database_files:
        tree = pack.parse(layout.domain_file(domain.folder, name))
        translated = {slot.steps for slot in slots.in_records(tree)}
        kept |= {text for steps, text in slots.strings(tree) if steps not in translated}
    kept -= set(from_code.enum_values([tool.parameters for tool in domain.agent.tools]))
    return {
        f"{task.id}/{position}"
        for task in tasks
        if (criteria := task.evaluation_criteria)
        for position, text in enumerate(criteria.communicate_info or ())
        if _WORD.search(text) and not re.search("[@_]", text)
        if not any(text in value for value in kept)
    }


def _may_add(pack: Pack, domain: Domain, name: str) -> bool:
    """Whether a file that the original lacks may be made from the code of a domain of one's own.

    Once one language has the file, all need it, so none is made beside a translation without it.
    """
    path, source = partial(layout.domain_file, domain.folder), pack.source_language(domain.folder)
    translated = (
        code
        for code in pack.languages.keys() - {source}
        if any(pack.exists(path(file, code)) for file in (layout.TOOLS, domain.agent.file))
    )
    is_alike = all(pack.exists(path(name, code)) for code in translated)
    return is_alike and not domain.is_built_in and not pack.exists(path(name, source))


def _listed_messages(pack: Pack, folder: str, code: str) -> Json:
    """A pack need not list its tools' fixed messages in the original, since each translation does.

    Upstream's packs have no translation, and the built-in pack's list serves for them.
    """
    source = pack.source_language(folder)
    for holder in (pack, starter_pack()):
        codes = sorted(holder.languages, key=lambda other: (other != source, other == code))
        paths = (layout.domain_file(folder, layout.TOOL_RETURNS, other) for other in codes)
        if path := next(filter(holder.exists, paths), None):
            holder.load(path, ToolReturns)
            tree: Json = holder.parse(path)
            for slot in list(slots.in_messages(tree)):
                message = slots.at(tree, slot.steps[:-1])
                message["localized"] = message.get("source", "")
            return tree
    return {}
