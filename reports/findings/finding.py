"""One finding, and where on the page its evidence is."""

from typing import NamedTuple
from urllib.parse import urlencode


class Link(NamedTuple):
    title: str
    address: str


class KeyFinding(NamedTuple):
    figure: str
    headline: str
    text: str
    link: Link | None = None


def address(**parameters: str) -> str:
    return f"#{urlencode(parameters)}"
