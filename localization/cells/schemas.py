"""Tool schemas as a model sees them: the domain gives the structure, the pack all the prose.

Key order is the reference's, since it reaches the model as text.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from docstring_parser import ParseError, parse

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.localization.cells.vocabulary import Vocabulary, english_schema, map_strings
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.shapes import Described, RecordDescription

_VALUE_KEYS = ("enum", "const", "default", "examples")


class ToolDoc(NamedTuple):
    description: str
    parameters: dict[str, str]


def tool_docs(pack: Pack, folder: str, name: str, language: str) -> dict[str, ToolDoc]:
    """The docstrings of `tools.json` or `user_tools.json`, parsed."""
    path = layout.domain_file(folder, name, language)

    def load() -> dict[str, ToolDoc]:
        try:
            return {t: parse_doc(t, text) for t, text in pack.load(path, dict[str, str]).items()}
        except (ParseError, IndexError, ValueError) as error:
            raise InputError(f"{path} holds a docstring that cannot be read: {error}") from None

    return pack.share(("docs", path), load)


def parse_doc(tool: str, docstring: str) -> ToolDoc:
    """The first physical line is the short description, even if its sentence goes on."""
    doc = parse(docstring.replace("\r\n", "\n"))
    short, long = doc.short_description, doc.long_description
    description = (f"{short}\n\n{long}" if long else short) if short else tool
    return ToolDoc(description, {p.arg_name: p.description for p in doc.params if p.description})


def record_docs(pack: Pack, folder: str) -> dict[str, Described]:
    """The English descriptions of the records and enums that a schema may define."""
    found: dict[str, Described] = {}
    for name in layout.SCHEMA_FILES:
        schema = english_schema(pack, folder, name)
        found |= {**schema.value_sets, **schema.models}
    return found


def tool_schema(
    name: str, parameters: Json, doc: ToolDoc, records: Mapping[str, Described], words: Vocabulary
) -> Json:
    described = _with_fields(parameters, doc.parameters)
    if "$defs" in described:
        described["$defs"] = {
            title: _definition(definition, records.get(title))
            for title, definition in described["$defs"].items()
        }
    localized = _localized(described, words)
    function = {"name": name, "description": doc.description, "parameters": localized}
    return {"type": "function", "function": function}


def _definition(schema: Json, record: Described | None) -> Json:
    if isinstance(record, RecordDescription):
        schema = _with_fields(schema, {name: f.description for name, f in record.fields.items()})
    return _with_description(schema, record.description if record else None)


def _with_fields(schema: Json, texts: Mapping[str, str | None]) -> Json:
    if "properties" not in schema:
        return dict(schema)
    fields = {n: _with_description(s, texts.get(n)) for n, s in schema["properties"].items()}
    return schema | {"properties": fields}


def _with_description(schema: Json, text: str | None) -> Json:
    return dict(sorted((schema | {"description": text}).items())) if text else schema


def _localized(node: Any, words: Vocabulary) -> Any:
    if isinstance(node, list):
        return [_localized(item, words) for item in node]
    if not isinstance(node, dict):
        return node
    result: Json = {}
    for key, value in node.items():
        if key == "description" and isinstance(value, str):
            result[key] = words.descriptions.get(value, value)
        elif key in _VALUE_KEYS:
            result[key] = map_strings(value, lambda text: words.forward.get(text, text))
        elif key in ("properties", "$defs"):  # whose keys are names, not keywords
            result[key] = {name: _localized(schema, words) for name, schema in value.items()}
        else:
            result[key] = _localized(value, words)
    return result
