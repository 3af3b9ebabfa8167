"""The door by which domains, agents and users enter, the built-in ones included."""

import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from seatau_harness.common.errors import InputError, unknown

_entry_points = cache(entry_points)  # a search of every distribution takes tens of milliseconds


def plugin_names(group: str) -> list[str]:
    return sorted(_installed(group))


def load_plugin(group: str, name: str) -> Any:
    """What an entry point of this name refers to, or `Thing` for `my_module:Thing`."""
    kind = group.rpartition(".")[2].removesuffix("s")
    target = name if ":" in name else _installed(group).get(name)
    if target is None:
        raise unknown(kind, name, plugin_names(group))
    if not EntryPoint.pattern.match(target):
        raise InputError(
            f"Cannot load the {kind} {name!r}: write my_module:name, with no folder or hyphen."
        )
    if ":" in name and (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that a stray file cannot shadow a library
    try:
        return EntryPoint(name, target, group).load()
    except Exception as error:
        raise InputError(
            f"Cannot load the {kind} {name!r}: {type(error).__name__}: {error}"
        ) from error


@cache
def _installed(group: str) -> dict[str, str]:
    return {point.name: point.value for point in _entry_points().select(group=group)}
