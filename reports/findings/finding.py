"""One finding, and where on the page its evidence is."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode


class Link(NamedTuple):
    title: str
    address: str


class KeyFinding(NamedTuple):
    topic: str
    sentence: str
    links: Sequence[Link] = ()


def address(**parameters: str) -> str:
    return f"#{urlencode(parameters)}"


def in_words(items: Sequence[str]) -> str:
    """Return "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
