"""Says where a tool's reply departs from the one that a transcript holds."""

import json
from typing import Any

from seatau_harness.domains.messages import Message

_BEFORE, _AFTER = 40, 120  # characters shown around the first that differs


def mismatch(tool: str, result: Message, recorded: Message) -> str:
    ours, theirs, place = result.content or "", recorded.content or "", ""
    try:
        place, *parts = _first_difference(json.loads(ours), json.loads(theirs))
        ours, theirs = (json.dumps(part, ensure_ascii=False) for part in parts)
    except (ValueError, RecursionError):
        pass
    unlike = (i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    start = max(0, next(unlike, min(len(ours), len(theirs))) - _BEFORE)
    where = f" at {place}" if place else ""
    return (
        f"Run again, {tool} gives {_excerpt(ours, start)}{where}, "
        f"but the transcript has {_excerpt(theirs, start)}"
    )


def _first_difference(ours: Any, theirs: Any, path: str = "") -> tuple[str, Any, Any]:
    """The path to the smallest parts that differ, and those parts."""
    keys: Any = ()
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        keys = ours
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        keys = range(len(ours))
    for key in keys:
        if ours[key] != theirs[key]:
            return _first_difference(ours[key], theirs[key], f"{path}/{key}")
    return path, ours, theirs


def _excerpt(text: str, start: int) -> str:
    end = start + _BEFORE + _AFTER
    return repr(f"{'...' if start else ''}{text[start:end]}{'...' if text[end:] else ''}")
