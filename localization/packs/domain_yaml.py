"""`domain.yaml`: a domain's language and rules, and optionally its database and tasks.

YAML stands for the JSON files of the benchmark's layout, so all other code reads only those.
"""

from collections.abc import Mapping
from typing import Any

import orjson
from pydantic import ConfigDict, Field

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import parse_json, parse_yaml
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import Content, Held, read
from seatau_harness.localization.packs.shapes import Shape, validate

_STANDS_FOR = {"tasks": layout.TASKS, "db": "db.json", "user_db": "user_db.json"}


class DomainFile(Shape):
    model_config = ConfigDict(extra="forbid")

    language: str = Field(
        layout.ENGLISH, description="The code of the language that the domain is written in."
    )
    rules: list[Any] = Field([], description="Rules of the policy, which every task checks.")
    db: Json | None = Field(None, description="The agent's database: an object of tables.")
    user_db: Json | None = Field(None, description="The user's database, if the user has tools.")
    tasks: list[Any] | None = Field(None, description="What users want, and how it is checked.")


def files_from_yaml(contents: Mapping[str, Content]) -> dict[str, tuple[str, Held]]:
    """Return each JSON file that YAML stands for, with the name of the YAML file."""
    found: dict[str, tuple[str, Held]] = {}
    for name in sorted(contents):
        folder, _, file = name.rpartition("/")
        stem, _, suffix = file.rpartition(".")
        if not name.startswith(layout.DOMAINS) or stem not in ("domain", *_STANDS_FOR):
            continue
        if suffix == "yml":
            raise InputError(f"{name} is not read. Rename it to {stem}.yaml.")
        if suffix != "yaml":
            continue
        if (parsed := parse_yaml(read(contents[name]), name)) is None:
            raise InputError(f"{name} is empty.")
        parts = vars(validate(DomainFile, parsed, name)) if stem == "domain" else {stem: parsed}
        for key, short in _STANDS_FOR.items():
            if (value := parts.get(key)) is None:
                continue
            if key == "tasks" and isinstance(value, list):
                value = list(map(_written_out, value))
            target = f"{folder}/{short}"
            if target in found or (
                target in contents and parse_json(read(contents[target]), target) != value
            ):
                other = found[target][0] if target in found else target
                raise InputError(f"{name} and {other} both give the {key}. Keep one of them.")
            found[target] = name, Held(_as_json(value, name))
    return found


def _written_out(task: Any) -> Any:
    """Return a task of a YAML file without its shorthands. What is malformed stays as it is."""
    if not isinstance(task, dict):
        return task
    task = dict(task)
    if isinstance(scenario := task.get("user_scenario"), str):
        task["user_scenario"] = {"instructions": scenario}
    if isinstance(criteria := task.get("evaluation_criteria"), dict):
        task["evaluation_criteria"] = criteria = dict(criteria)
        if isinstance(actions := criteria.get("actions"), list):
            criteria["actions"] = [
                {"action_id": str(number), "arguments": {}} | one if isinstance(one, dict) else one
                for number, one in enumerate(actions, 1)
            ]
        if isinstance(facts := criteria.get("communicate_info"), list):
            criteria["communicate_info"] = [str(f) if type(f) in (int, float) else f for f in facts]
    return task


def domain_schema() -> Json:
    """Return the JSON Schema of `domain.yaml`, with the shorthands of its tasks."""
    schema, task = DomainFile.model_json_schema(), Task.model_json_schema()
    shapes = schema["$defs"] = task.pop("$defs") | {"Task": task}
    for shape in shapes.values():
        shape["additionalProperties"] = False
    for key, name in ("tasks", "Task"), ("rules", "Rule"):
        listed = {"type": "array", "items": {"$ref": f"#/$defs/{name}"}}
        schema["properties"][key] = listed | {
            "description": DomainFile.model_fields[key].description
        }
    scalar = {"type": ["string", "number"]}
    fields = task["properties"]
    fields["id"] = scalar
    fields["user_scenario"] = {"anyOf": [{"type": "string"}, fields["user_scenario"]]}
    shapes["Action"]["required"] = ["name"]
    shapes["Action"]["properties"]["action_id"] = scalar
    for name, key in ("Criteria", "communicate_info"), ("Rule", "never_say"):
        shapes[name]["properties"][key]["anyOf"][0]["items"] = scalar
    return schema


def _as_json(value: Any, name: str) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    except TypeError as error:
        raise InputError(f"{name} holds a value that JSON cannot: {error}.") from None
