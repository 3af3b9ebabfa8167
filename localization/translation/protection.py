"""Which parts of a text a translator may not reword, worked out from the pack itself.

Some must stay as they are, because a tool or a score needs them so. Others must be the glossary's
term, because a model has to match them with a tool's reply. An ordinary word is never among them
unless it is quoted, or its own task needs it: the prose around it would suffer.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import Json, decode
from seatau_harness.domains.domain import Domain
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.arguments import has_enums, map_enums
from seatau_harness.localization.cells.schemas import source_docs
from seatau_harness.localization.cells.toolset import DOC_FILES
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.translation.fidelity import UNSPACED, buddhist_years
from seatau_harness.localization.translation.outline import ENTRY
from seatau_harness.localization.translation.slots import Kind, is_of_person, strings

_VERBATIM = re.compile(
    r"""(?s:```.*?```) | `[^`\n]+`                      # code
      | \#\#\#[A-Z][A-Z_-]*\#\#\#                       # a stop token
      | \{\{[\w:]+\}\} | \{\w+\}                        # a template's slot
      | https?://[^\s<>"')]*[^\s<>"').,;:]
      | (?<![\w#@])(?:
            [\w.+-]{1,64}@\w[\w.-]*\w                   # an e-mail address
          | [A-Za-z0-9]*(?:_+[A-Za-z0-9]+)+_*(?:\(\))?  # snake_case
          | \#?(?=[A-Z]*[0-9])(?=[0-9]*[A-Z])[A-Z0-9]{5,}
          | [0-9]+(?:-[0-9]+){2,}                       # a phone number, or a date
          | \#?[0-9]{5,}(?![.,][0-9])
        )(?!\w)""",
    re.VERBOSE | re.ASCII,
)
_AMOUNT = re.compile(r"(?<![\w.,])[$#]?(?:\d+(?:[.,:]\d+)+|\d{3,})(?!\w)|\$\d+(?!\w)", re.ASCII)
_LETTER = rf"[^\W{UNSPACED}]"  # of a script in which a word has an edge
_QUOTED = re.compile(
    rf"""(?<!{_LETTER})'([^'\n]+)'(?!{_LETTER})|"([^"\n]+)"|\*\*([^*\n]+)\*\*|`([^`\n]+)`"""
)
_LIST = re.compile(r"\b[a-z_]+(?:(?:,? or |, )[a-z_]+)+\b")
_ON_SCREEN = re.compile("[\u2600-\u27bf\U0001f300-\U0001faff]")  # an icon, as a tool shows it
_SECTION = re.compile(
    r"^(?:Args|Arguments|Parameters|Params|Returns|Yields|Raises):$", re.MULTILINE
)
_PROPER = re.compile("[A-Z0-9]")


class Span(NamedTuple):
    start: int
    end: int
    value: str  # what the translation holds in its place
    is_needed: bool  # by a tool or a score, so that a reviewer may not change it either


@dataclass(frozen=True)
class Protection:
    # Values that a tool takes only as the original has them, and the names of the tools.
    arguments: frozenset[str] = frozenset()
    by_task: Mapping[str, frozenset[str]] = field(default_factory=dict)  # those that it expects
    proper: frozenset[str] = frozenset()  # people, streets and places that stay so in the database
    ids: frozenset[str] = frozenset()  # the keys of records
    labels: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    # Such a domain has no glossary: its tools take, and reply with, the original's values alone.
    has_documents: bool = False

    def is_kept(self, term: str, kind: Kind) -> bool:
        """Whether a term stays as it is. A label with a digit, such as `5G`, is a code."""
        is_code = kind == "label" and any(map(str.isdigit, term))
        return is_code or term in self.arguments

    def spans(
        self, text: str, kind: Kind, task_ids: Iterable[str], terms: Mapping[str, str]
    ) -> list[Span]:
        """In order, and with no overlap. `terms` is the glossary."""
        if kind in ("label", "name"):
            return [Span(0, len(text), text, True)] if self.is_kept(text, kind) else []
        found = [*self._quoted(text, kind, terms), *_matches(_VERBATIM, text, is_needed=True)]
        found += _occurrences(self.ids, text, is_needed=True)
        if kind == "tool":
            found += _docstring_marks(text)
        if self.has_documents and kind != "task":
            found += _occurrences(self._titles, text, is_needed=False)
            found += self._listed(text)
        if kind == "task":
            expected = {value for key in task_ids for value in self.by_task.get(key, ())}
            found += _occurrences(expected, text, is_needed=True)
            found += _occurrences(self.proper, text, is_needed=False)
        if kind in ("task", "record", "policy"):
            found += self._named(text, terms)
        if kind == "task":  # a customer who speaks another language counts years as we do
            found += (
                Span(*year.span(), ours, False)
                for year, ours in buddhist_years(text)
                if not any(span.start < year.end() and year.start() < span.end for span in found)
            )
        found += _matches(_AMOUNT, text, is_needed=False)

        chosen: list[Span] = []
        for span in sorted(found, key=lambda span: (span.start, -span.end)):
            if not chosen or span.start >= chosen[-1].end:
                chosen.append(span)
        return chosen

    @cached_property
    def _titles(self) -> list[str]:
        """The stored and expected values that are no ordinary word, such as a product's name."""
        return [value for value in self.proper if re.search(".[A-Z]", value)]

    def _listed(self, text: str) -> Iterator[Span]:
        """Values that are offered without quotes, as in `lost, stolen or fraud_suspected`."""
        for found in _LIST.finditer(text):
            values = [value for value in re.findall(r"\w+", found[0]) if value != "or"]
            if 2 * sum("_" in value or value in self.arguments for value in values) > len(values):
                for span in _occurrences(values, found[0], is_needed=True):
                    yield span._replace(
                        start=found.start() + span.start, end=found.start() + span.end
                    )

    def _quoted(self, text: str, kind: Kind, terms: Mapping[str, str]) -> Iterator[Span]:
        # A tool's docs may be shown beside English schemas and replies, and English always works.
        are_docs = kind in ("tool", "description")
        for quote in _QUOTED.finditer(text):
            group = quote.lastindex or 0
            value, place = quote[group], quote.span(group)
            label = next((v for v in (value, value.replace(" ", "_")) if v in self.labels), None)
            if value in self.arguments or (are_docs and label):
                yield Span(*place, value, value in self.arguments)
            elif label and label in terms:
                # Code is otherwise kept whole, ticks and all.
                tick = "`" if quote[0].startswith("`") else ""
                yield Span(*(quote.span() if tick else place), tick + terms[label] + tick, False)
            elif _ON_SCREEN.search(value):
                yield Span(*place, value, False)

    def _named(self, text: str, terms: Mapping[str, str]) -> Iterator[Span]:
        lower = text.lower()
        for name in (name for name in self.names if name in terms and name.lower() in lower):
            for found in re.finditer(_whole(name, "(?:e?s)?"), text, re.IGNORECASE):
                yield Span(*found.span(), terms[name], False)


def _matches(pattern: re.Pattern[str], text: str, *, is_needed: bool) -> Iterator[Span]:
    return (Span(*found.span(), found[0], is_needed) for found in pattern.finditer(text))


def _occurrences(values: Iterable[str], text: str, *, is_needed: bool) -> Iterator[Span]:
    for value in filter(text.__contains__, values):
        yield from _matches(re.compile(_whole(value)), text, is_needed=is_needed)


def _whole(value: str, ending: str = "") -> str:
    """A pattern for the value as a whole word, in a script that shows where words end."""
    before, after = (not re.match(f"[{UNSPACED}]", edge) for edge in (value[:1], value[-1:]))
    return rf"(?<!{_LETTER})" * before + re.escape(value) + rf"{ending}(?!{_LETTER})" * after


def _docstring_marks(text: str) -> Iterator[Span]:
    """The section headers, and the names and types that open the entries under them."""
    if first := _SECTION.search(text):
        for entry in ENTRY.finditer(text, first.start()):
            yield Span(*entry.span(1), entry[1], True)


def domain_protection(
    pack: Pack,
    domains: Sequence[Domain],
    tasks: Sequence[Task],
    labels: Collection[str],
    names: Collection[str],
) -> Protection:
    """`domains` share one data folder."""
    domain = domains[0]
    documented = {value for one in domains for value in _documented(pack, one)}
    passed = {task.id: frozenset(_passed(domain, task)) for task in tasks}
    arguments = documented.union(*passed.values())
    # A phrase that a tool's description offers reaches the agent there, however the user puts it.
    phrases = {value for value in documented if not _PROPER.search(value)}
    stored, people, ids = set(), set(), set[str]()
    for name in domain.database_files:
        tree = pack.parse(layout.domain_file(domain.folder, name))
        if not domain.is_built_in:  # a record's key is an id, whatever it looks like
            tables = (table for table in tree.values() if isinstance(table, dict))
            ids.update(key for table in tables for key in table if re.search(r"\d", key))
        for steps, text in strings(tree):
            stored.add(text)
            # A script without capitals does not show a name or an address for what it is.
            is_named = not text.isascii() and re.search("name|address", str(steps[-1]))
            if is_named and is_of_person(tree, steps):
                people.add(text)
    return Protection(
        arguments=frozenset(arguments),
        by_task={
            task.id: passed[task.id].union(_told(task).difference(names)) - phrases
            for task in tasks
        },
        proper=frozenset(
            text
            for text in stored.union(*passed.values()).difference(labels, names)
            if text in people or (re.search("[A-Z]", text) and not re.search(r"\d:\d", text))
        ),
        ids=frozenset(key for key in ids if not key.isdigit()),
        labels=tuple(labels),
        names=tuple(names),
        has_documents=bool(domain.configure),
    )


def _documented(pack: Pack, domain: Domain) -> Iterator[str]:
    """The tools' names, and the values that they offer and that nothing would map back."""
    for side, toolkit in domain.toolkits.items():
        docs = source_docs(pack, domain, DOC_FILES[side])
        for tool in toolkit.by_name.values():
            yield tool.name
            schema = tool.parameters
            yield from _unmapped_enums(schema, schema)
            described = docs[tool.name].parameters if tool.name in docs else {}
            for parameter, text in described.items():
                if not has_enums(_resolved(schema["properties"].get(parameter, {}), schema)):
                    yield from ("".join(groups) for groups in _QUOTED.findall(text))


def _resolved(node: Json, root: Json) -> Json:
    name = node.get("$ref", "").rpartition("/")[2]
    return dict(root.get("$defs", {}).get(name, node))


def _unmapped_enums(
    node: Any, root: Json, is_hidden: bool = False, seen: tuple[Json, ...] = ()
) -> Iterator[str]:
    """Values in a record or a list that is one branch of a union, where mapping does not look."""
    if not isinstance(node, dict) or (node := _resolved(node, root)) in seen:
        return
    branches = (
        _resolved(b, root) for key in ("anyOf", "oneOf", "allOf") for b in node.get(key, ())
    )
    for part in (node, *branches):
        if is_hidden:
            yield from (text for _, text in strings([part.get("enum"), part.get("const")]))
        members = part.get("properties", {}).values()
        for child in (*members, part.get("items"), part.get("additionalProperties")):
            yield from _unmapped_enums(child, root, is_hidden or part is not node, (*seen, node))


def _passed(domain: Domain, task: Task) -> Iterator[str]:
    """The expected arguments, but for enum values, which are mapped back."""
    for action in task.actions:
        tool = domain.tool(action.name)
        schema = tool.parameters if tool else {}
        arguments = map_enums(action.arguments, schema, lambda text, allowed: "")
        yield from (text for text in _values(arguments) if re.search(r"\w\w", text))


def _values(arguments: Any) -> Iterator[str]:
    """The strings, with those of an argument that holds a hidden tool's arguments as JSON."""
    for _, text in strings(arguments):
        yield text
        if text.startswith("{"):
            with suppress(ValueError):
                yield from (inner for _, inner in strings(decode(text)))


def _told(task: Task) -> set[str]:
    """What the agent must say to the letter, where that counts."""
    criteria = task.evaluation_criteria
    counts = criteria and "COMMUNICATE" in criteria.reward_basis
    told = (counts and criteria and criteria.communicate_info) or []
    return {text for text in told if re.search(r"\w\w", text)}
