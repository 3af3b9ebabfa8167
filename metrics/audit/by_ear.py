"""Values that a task needs in writing, and that no listener could tell from their sound."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.packs.layout import domain_file
from seatau_harness.metrics.audit.finding import Finding, excerpt
from seatau_harness.metrics.audit.lost_values import decides_reward
from seatau_harness.metrics.speech.hearing import leaves

_SILENT = re.compile(r"[\s#_.,'’/-]+")
_HOMOPHONOUS = re.compile("[ก-๛㐀-鿿]")  # Thai and Chinese write one sound in many ways


def sound_alikes(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    is_translated = "db" in cell.components and cell.language.code != cell.source.code
    language = cell.language.code if is_translated else None
    files = [domain_file(cell.domain.folder, name, language) for name in cell.domain.database_files]
    stored = cell.pack.share(
        ("sounds", *files), lambda: _by_sound(list(map(cell.pack.parse, files)))
    )
    offered = {text for _, text in leaves(cell.agent_schemas)}
    for task in tasks:
        needed = (one for action in task.actions for one in leaves(action.arguments))
        for field, value in dict.fromkeys(one for one in needed if one[1] not in offered):
            alike = stored.get(_sound(value), set())
            if others := sorted(text for key, text in alike if key == field and text != value):
                if (field, value) in alike:
                    message = f"The {field} {excerpt(value)} sounds like {excerpt(others[0])}."
                    yield Finding("sound_alike", "warning", message, (task.id,))
            elif not alike and _HOMOPHONOUS.search(value) and decides_reward(cell, task, value):
                message = (
                    f"The {field} {excerpt(value)} is in no record, and the task fails if it is "
                    "written with other characters of the same sound."
                )
                yield Finding("sound_alike", "warning", message, (task.id,))


def _sound(text: str) -> str:
    """Case and punctuation are silent, and in a code the letter O is said as zero is."""
    text = _SILENT.sub("", text.casefold())
    return text.replace("o", "0") if any(map(str.isdigit, text)) else text


def _by_sound(databases: list[Json]) -> dict[str, set[tuple[str, str]]]:
    """Return the databases' values, each with its field."""
    found = defaultdict(set)
    for field, text in set(leaves(databases)):
        found[_sound(text)].add((field, text))
    return found
