"""Tool schemas as a model sees them: the domain gives the structure, the pack all the prose.

Key order is the reference's, since it reaches the model as text.
"""

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from docstring_parser import ParseError, parse

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.domain import Domain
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
    return pack.share(("docs", path), lambda: _parsed(pack.load(path, dict[str, str]), path))


def source_docstrings(pack: Pack, domain: Domain, name: str) -> dict[str, str]:
    """Return `tools.json` or `user_tools.json` in the source language.

    Where a domain of one's own has no entry for a tool, its function's docstring stands in.
    """
    path = layout.domain_file(domain.folder, name, pack.source_language(domain.folder))
    if domain.is_built_in:
        return pack.load(path, dict[str, str])
    tools = domain.agent_tools if name == layout.TOOLS else domain.user_tools
    written = {key: doc for key, tool in tools.items() if (doc := inspect.getdoc(tool.run))}
    return written | (pack.load(path, dict[str, str]) if pack.exists(path) else {})


def source_docs(pack: Pack, domain: Domain, name: str) -> dict[str, ToolDoc]:
    """Return `source_docstrings`, parsed."""
    path = layout.domain_file(domain.folder, name, pack.source_language(domain.folder))
    return pack.share(
        ("docs", path, domain), lambda: _parsed(source_docstrings(pack, domain, name), path)
    )


def _parsed(docstrings: Mapping[str, str], path: str) -> dict[str, ToolDoc]:
    try:
        return {tool: parse_doc(tool, text) for tool, text in docstrings.items()}
    except (ParseError, IndexError, ValueError) as error:
        raise InputError(f"{path} holds a docstring that cannot be read: {error}") from None


def parse_doc(tool: str, docstring: str) -> ToolDoc:
    """The first physical line is the short description, even if its sentence goes on."""
    doc = parse(docstring.replace("\r\n", "\n"))
    short, long = doc.short_description, doc.long_description
    description = (f"{short}\n\n{long}" if long else short) if short else tool
    return ToolDoc(description, {p.arg_name: p.description for p in doc.params if p.description})


def record_docs(pack: Pack, folder: str) -> dict[str, Described]:
    """The source's descriptions of the records and enums that a schema may define."""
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
