"""Adds a task to a file of tasks, and keeps the comments and the layout of one in YAML."""

import json
from collections.abc import Collection
from itertools import count
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from seatau_harness.common import yaml_text
from seatau_harness.common.atomic import replacing
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import decode_text, parse_json, parse_yaml, read_bytes
from seatau_harness.common.jsontext import Json
from seatau_harness.localization.packs.task_file import TaskFile


def free_id(wanted: str, taken: Collection[str]) -> str:
    """Return the id, with the first number after it that makes it new."""
    numbered = (f"{wanted}_{number}" for number in count(2))
    return next(key for key in numbered if key not in taken) if wanted in taken else wanted


def with_task(path: Path, task: Json) -> tuple[bytes, str]:
    """Return the file as it would be with the task added, and the id that the task has there."""
    if path.suffix not in (".yaml", ".json"):
        raise InputError(f"Tasks are saved in a .yaml or a .json file, which {path} is not.")
    name, parse = str(path), parse_json if path.suffix == ".json" else parse_yaml
    text = decode_text(read_bytes(path), name) if path.exists() else ""
    document = parse(text.encode(), name) if text.strip() else None
    is_new, document = document is None, [] if document is None else document
    task = task | {"id": free_id(task["id"], TaskFile(name, document).ids)}
    (document["tasks"] if isinstance(document, dict) else document).append(task)
    if path.suffix == ".json":
        return f"{json.dumps(document, ensure_ascii=False, indent=2)}\n".encode(), task["id"]
    text = text and text.rstrip("\n") + "\n"
    data = (text + yaml_text.dump([task]) if is_new else _inserted(text, task, name)).encode()
    if parse(data, name) != document:
        raise _not_a_list(name)
    return data, task["id"]


def add_task(path: Path, task: Json) -> str:
    """Add the task to the file, which need not exist. Returns the task's id there."""
    data, key = with_task(path, task)
    with replacing(path) as file:
        file.write(data)
    return key


def _inserted(text: str, task: Json, name: str) -> str:
    tasks: Any = yaml.compose(text, yaml.SafeLoader)
    if isinstance(tasks, yaml.MappingNode):
        tasks = next(value for key, value in tasks.value if key.value == "tasks")
    if tasks.flow_style:
        raise _not_a_list(name)
    first = tasks.value[0].start_mark.index
    column = text.rindex("-", 0, first) - text.rfind("\n", 0, text.rindex("-", 0, first)) - 1
    end = tasks.end_mark.index - tasks.end_mark.column
    return f"{text[:end]}\n{indent(yaml_text.dump([task]), ' ' * column)}{text[end:]}"


def _not_a_list(name: str) -> InputError:
    return InputError(
        f"A task cannot be added to {name}. List its tasks with `-`, one under another."
    )
