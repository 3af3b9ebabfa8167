"""Where two states differ, as strictly as a hash of their JSON would tell.

Key order does not count. List order, letter case and the spelling of a number (1 or 1.0, 0.0 or
-0.0) do. Only written records are looked at, unless the tables were loaded apart.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.records import private
from seatau_harness.domains.state import TableView

_ABSENT: Any = object()
_SCALARS = (str, int, float)
_spelling = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def table_differences(path: str, expected: TableView, actual: TableView) -> Iterator[Json]:
    """Field by field. A list whose length differs is given whole, and what is absent is None."""
    if expected.loaded is not actual.loaded:
        yield from _differences(path, expected.dump(), actual.dump())
    elif expected.written or actual.written:
        if actual.loaded.is_list and len(expected) != len(actual):
            yield _difference(path, expected.dump(), actual.dump())
        else:
            yield from _by_member(path, expected, actual, expected.written | actual.written)


def _differences(path: str, expected: Any, actual: Any) -> Iterator[Json]:
    spelling = repr if type(expected) in _SCALARS and type(actual) in _SCALARS else _spelling
    if expected is actual or (expected == actual and spelling(expected) == spelling(actual)):
        return
    if isinstance(expected, dict) and isinstance(actual, dict):
        yield from _by_member(path, expected, actual, expected | actual)
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for position, pair in enumerate(zip(expected, actual, strict=True)):
            yield from _differences(f"{path}/{position}", *pair)
    elif repr(expected) != repr(actual):  # NaN is unequal to itself, but spelt alike
        yield _difference(path, expected, actual)


def _by_member(
    path: str, expected: Mapping[Any, Any], actual: Mapping[Any, Any], keys: Mapping[Any, Any]
) -> Iterator[Json]:
    for key in keys:
        ours, theirs = expected.get(key, _ABSENT), actual.get(key, _ABSENT)
        if ours is not theirs:
            step = str(key).replace("~", "~0").replace("/", "~1")
            yield from _differences(f"{path}/{step}", ours, theirs)


def _difference(path: str, expected: Any, actual: Any) -> Json:
    return {
        "path": path,
        "expected": None if expected is _ABSENT else private(expected),
        "actual": None if actual is _ABSENT else private(actual),
    }
