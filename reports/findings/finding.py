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
