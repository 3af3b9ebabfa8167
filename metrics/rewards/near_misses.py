"""Misses that are only of order or of format: the same things, listed or spelt another way."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any
from unicodedata import normalize

from seatau_harness.common.jsontext import Json
from seatau_harness.metrics.rewards.numbers import ascii_digits

ORDER_ONLY = "order only"
FORMAT_ONLY = "format only"
UNICODE_ONLY = "unicode_form_only"  # a note in a score, where that alone spoilt the state
_POSITION = re.compile(r"/\d{1,3}(?=/|$)")  # longer numbers are ids


def argument_miss(expected: Json, actual: Json) -> str | None:
    """The kind of near miss between a call's arguments and the expected ones, if it is one."""
    for key, value in expected.items():  # most misses are plain from one text, such as an id
        if type(value) is type(actual.get(key)) is str and _plain(value) != _plain(actual[key]):
            return None
    if _spelt_alike(expected) == _spelt_alike(actual):
        return FORMAT_ONLY
    if _unordered(_paired(expected)) == _unordered(_paired(actual)):
        return ORDER_ONLY
    return None


def state_miss(differences: Sequence[Json], *, same_calls: bool) -> str | None:
    """The kind of near miss that all of a state's differences amount to, if they are one.

    Differences leave out the fields that agree, so two amounts that swapped cards look just like
    two payments that swapped places. `same_calls`, that the expected writes were made but for
    order, tells them apart.
    """
    if all(_spelt_alike(one["expected"]) == _spelt_alike(one["actual"]) for one in differences):
        return FORMAT_ONLY

    def values(side: str) -> Counter[Hashable]:
        return Counter(
            (_POSITION.sub("/*", one["path"]), _unordered(one[side])) for one in differences
        )

    return ORDER_ONLY if same_calls and values("expected") == values("actual") else None


def _paired(arguments: Json) -> Json:
    """Lists of plain values that are equally long go together, as old and new item ids do."""
    lists = {
        key: value
        for key, value in sorted(arguments.items())
        if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)
    }
    if len(lists) < 2 or len(set(map(len, lists.values()))) > 1:
        return arguments
    rows = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return arguments | dict.fromkeys(lists, rows)


def _spelt_alike(value: Any) -> Hashable:
    """Equal for values that differ in case, outer spaces, Unicode form, digits or 1 and 1.0."""
    return _frozen(value, tuple, _plain)


def _unordered(value: Any) -> Hashable:
    return _frozen(value, lambda items: frozenset(Counter(items).items()), lambda leaf: leaf)


def _frozen(
    value: Any, sequence: Callable[[Any], Hashable], leaf: Callable[[Any], Hashable]
) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _frozen(item, sequence, leaf)) for key, item in value.items())
    if isinstance(value, list):
        return sequence(_frozen(item, sequence, leaf) for item in value)
    return leaf(value)


def _plain(value: Any) -> Hashable:
    if isinstance(value, str):
        return ascii_digits(normalize("NFKC", value)).strip().casefold()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value).casefold()
