"""Walks a call's arguments beside the tool's English schema, to find where enum values stand."""

from collections.abc import Callable, Iterator
from typing import Any

from seatau_harness.common.jsontext import Json

Convert = Callable[[str, list[Any]], str]  # a string, and the values allowed at its place
_UNIONS = ("anyOf", "oneOf", "allOf")


def map_enums(arguments: Json, parameters: Json, convert: Convert, *, unions: bool = False) -> Json:
    """The reference does not look inside a record or a list that is one branch of a union."""
    definitions = parameters.get("$defs", {})

    def resolve(schema: Any) -> Json:
        if not isinstance(schema, dict):
            return {}
        name = schema.get("$ref", "").rpartition("/")[2]
        return dict(definitions.get(name, schema))

    def branches(schema: Json) -> Iterator[Json]:
        yield schema
        for key in _UNIONS:
            for branch in schema.get(key, ()):
                yield from branches(resolve(branch))

    def walk(value: Any, schema: Json) -> Any:
        if isinstance(value, str):
            allowed = [v for branch in branches(schema) for v in _fixed_values(branch)]
            return convert(value, allowed) if allowed else value
        for branch in branches(schema) if unions else (schema,):
            if isinstance(value, list) and "items" in branch:
                value = [walk(item, resolve(branch["items"])) for item in value]
            elif isinstance(value, dict):
                known, rest = branch.get("properties", {}), branch.get("additionalProperties")
                value = {k: walk(item, resolve(known.get(k, rest))) for k, item in value.items()}
        return value

    mapped: Json = walk(arguments, parameters)
    return mapped


def has_enums(schema: Any) -> bool:
    if isinstance(schema, dict):
        return "enum" in schema or "const" in schema or any(map(has_enums, schema.values()))
    return isinstance(schema, list) and any(map(has_enums, schema))


def _fixed_values(schema: Json) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))
