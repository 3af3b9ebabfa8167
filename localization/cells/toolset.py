"""A cell's tools: for each, the schema that a model sees and how its arguments are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import normalize

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.domain import Domain
from seatau_harness.domains.messages import Side
from seatau_harness.domains.tool import Tool
from seatau_harness.localization.cells.arguments import has_enums, map_enums
from seatau_harness.localization.cells.documented import Spellings, documented_spellings
from seatau_harness.localization.cells.schemas import (
    ToolDoc,
    record_docs,
    source_docs,
    tool_docs,
    tool_schema,
)
from seatau_harness.localization.cells.vocabulary import (
    Vocabulary,
    load_vocabulary,
    map_strings,
    vocabulary_files,
)
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.task_file import name_some

DOC_FILES: dict[Side, str] = {"assistant": layout.TOOLS, "user": layout.USER_TOOLS}


@dataclass(frozen=True)
class LocalTool:
    tool: Tool
    schema: Json
    original: ToolDoc
    doc: ToolDoc
    shown: Vocabulary  # whose enum values the schema shows
    mapped: Vocabulary  # whose enum values the reference maps back
    spoken: Vocabulary  # whose values the tool's description, or the policy, may offer

    def canonical_arguments(self, arguments: Json, *, documented: bool) -> Json:
        words = self.spoken if documented else self.mapped
        arguments = self.as_labels_are_written(arguments) if documented else arguments

        def convert(text: str, allowed: list[Any]) -> str:
            meanings = [value for value in words.reverse.get(text, ()) if value in allowed]
            return meanings[0] if len(meanings) == 1 and text not in allowed else text

        if words.reverse and self._has_enums:
            arguments = map_enums(arguments, self.tool.parameters, convert, unions=documented)
        return _respell(arguments, self._spellings) if documented else arguments

    def as_labels_are_written(self, arguments: Json) -> Json:
        """Return the arguments with each label in the pack's Unicode form, such as NFC for NFD."""

        def convert(text: str) -> str:
            if text.isascii() or text in self.spoken.reverse:
                return text
            # An id such as `gift_card_1` opens with a label.
            whole, (opening, _, rest) = normalize("NFKC", text), text.rpartition("_")
            label = self._labels.get(normalize("NFKC", opening))
            return self._labels.get(whole, f"{label}_{rest}" if label else text)

        converted: Json = map_strings(arguments, convert) if self._labels else arguments
        return converted

    def localized_arguments(self, arguments: Json) -> Json:
        def convert(text: str, allowed: list[Any]) -> str:
            return self.shown.forward.get(text, text) if text in allowed else text

        if self.shown.forward and self._has_enums:
            arguments = map_enums(arguments, self.tool.parameters, convert)
        return arguments

    def documented_arguments(self, arguments: Json) -> Json:
        texts = self.doc.parameters
        offered = {name: s.inverted(texts.get(name, "")) for name, s in self._spellings.items()}
        return _respell(self.localized_arguments(arguments), offered)

    @cached_property
    def _labels(self) -> dict[str, str]:
        documented = (label for one in self._spellings.values() for label in one.values)
        return {normalize("NFKC", label): label for label in (*documented, *self.spoken.reverse)}

    @cached_property
    def _has_enums(self) -> bool:
        return has_enums(self.tool.parameters)

    @cached_property
    def _spellings(self) -> dict[str, Spellings]:
        found = {
            name: documented_spellings(text, self.doc.parameters.get(name, text), self.spoken)
            for name, text in self.original.parameters.items()
        }
        return {name: s for name, s in found.items() if s.values or s.openings}


def _respell(arguments: Json, spellings: Mapping[str, Spellings]) -> Json:
    return {
        name: map_strings(value, spellings[name]) if name in spellings else value
        for name, value in arguments.items()
    }


def compile_tools(
    pack: Pack,
    domain: Domain,
    side: Side,
    languages: Mapping[str, str],
    shown: Vocabulary,
    mapped: Vocabulary,
    *,
    is_mix: bool = False,
) -> dict[str, LocalTool]:
    """One side's tools, in the order offered, each described in its language."""
    tools = domain.agent_tools if side == "assistant" else domain.user_tools
    if not tools:
        return {}
    folder, file = domain.folder, DOC_FILES[side]
    source = pack.source_language(folder)
    docs = {source: source_docs(pack, domain, file)}
    docs |= {c: tool_docs(pack, folder, file, c) for c in languages.values() if c != source}
    for code, described in docs.items():
        needed = [name for name in tools if code in (source, languages[name])]
        missing = [name for name in needed if name not in described]
        # Outside a mix, the reference leaves a tool that a translation lacks in English.
        if missing and (is_mix or code == source or missing == needed):
            path = layout.domain_file(folder, file, code)
            advice = "" if code != source or domain.is_built_in else " A docstring will do instead."
            raise InputError(f"{path} lacks the {name_some('tool', missing)}.{advice}")

    records, compiled = record_docs(pack, folder), {}
    for name, tool in tools.items():
        code, original = languages[name], docs[source][name]
        doc = docs[code].get(name, original)
        schema = tool_schema(name, tool.parameters, doc, records, shown)
        spoken = _mix_vocabulary(pack, folder, code) if is_mix and code != source else mapped
        compiled[name] = LocalTool(tool, schema, original, doc, shown, mapped, spoken)
    return compiled


def _mix_vocabulary(pack: Pack, folder: str, language: str) -> Vocabulary:
    """A mix needs only docstrings, but its documented values are best read with the glossary."""
    names = (layout.domain_file(folder, name, language) for name in vocabulary_files(pack, folder))
    return load_vocabulary(pack, folder, language) if all(map(pack.exists, names)) else Vocabulary()
