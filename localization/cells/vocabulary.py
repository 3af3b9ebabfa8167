"""One domain's words in one language: descriptions, enum values and fixed tool messages.

Every look-up is on the whole string, and letter case matters.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.shapes import SchemaFile, Template, ToolReturns

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Vocabulary:
    descriptions: dict[str, str] = field(default_factory=dict)
    # One flat table for all value sets, as in the reference: a later entry overwrites an earlier.
    forward: dict[str, str] = field(default_factory=dict)
    reverse: dict[str, set[str]] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    templates: list[Template] = field(default_factory=list)

    def localize(self, text: str) -> str:
        """A string of a tool's reply."""
        text = self.forward.get(text, text)
        if text in self.messages:
            return self.messages[text]
        for template in self.templates:
            if found := template.pattern.match(text):
                return _fill(template.localized, found.groupdict(""))
        return text

    def canonical(self, text: str) -> str:
        """The source's value, if there is exactly one."""
        values = self.reverse.get(text, ())
        return next(iter(values)) if len(values) == 1 else text


def map_strings(value: Any, convert: Callable[[str], str]) -> Any:
    """A copy of a JSON value with every string converted. Keys are not."""
    if isinstance(value, str):
        return convert(value)
    if isinstance(value, dict):
        return {key: map_strings(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, convert) for item in value]
    return value


def _fill(text: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda slot: values.get(slot[1], slot[0]), text)


def load_vocabulary(pack: Pack, folder: str, language: str) -> Vocabulary:
    """Raises InputError if a file that the domain calls for is missing. The source needs none."""
    if language == pack.source_language(folder):
        return Vocabulary()
    return pack.share(("vocabulary", folder, language), lambda: _load(pack, folder, language))


def vocabulary_files(pack: Pack, folder: str) -> list[str]:
    """The files that some language of this domain has, and so every translation needs."""
    return [
        name
        for name in (*layout.SCHEMA_FILES, layout.TOOL_RETURNS)
        if any(pack.exists(layout.domain_file(folder, name, code)) for code in pack.languages)
    ]


def _load(pack: Pack, folder: str, language: str) -> Vocabulary:
    words = Vocabulary()
    for name in vocabulary_files(pack, folder):
        path = layout.domain_file(folder, name, language)
        if name == layout.TOOL_RETURNS:
            returns = pack.load(path, ToolReturns)
            words.messages.update((m.source, m.localized) for m in returns.exact.values())
            words.templates.extend(returns.templates.values())
            continue
        schema = pack.load(path, SchemaFile)
        translated = dict(_descriptions(schema))
        for place, text in _descriptions(english_schema(pack, folder, name)):
            if place in translated:
                words.descriptions[text] = translated[place]
        for value in (v for values in schema.value_sets.values() for v in values.values):
            if isinstance(value.canonical, str) and isinstance(value.localized, str):
                words.forward[value.canonical] = value.localized
                for spelling in value.localized, *value.aliases:
                    words.reverse.setdefault(spelling, set()).add(value.canonical)
    return words


def english_schema(pack: Pack, folder: str, name: str) -> SchemaFile:
    path = layout.domain_file(folder, name, pack.source_language(folder))
    return pack.load(path, SchemaFile) if pack.exists(path) else SchemaFile()


def _descriptions(schema: SchemaFile) -> Iterator[tuple[tuple[str, ...], str]]:
    for name, record in schema.models.items():
        if record.description:
            yield ("models", name), record.description
        for field_name, described in record.fields.items():
            if described.description:
                yield ("models", name, field_name), described.description
    for name, values in schema.value_sets.items():
        if values.description:
            yield ("value_sets", name), values.description
