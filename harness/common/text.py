"""Forms of model and user text: safe for a terminal or a spreadsheet, or without accents."""

import re
import unicodedata

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ACCENTS = re.compile("[\u0300-\u036f]")


def printable(text: str) -> str:
    """Spell out escape codes and other controls. Wrap the result in `rich.text.Text` for rich."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def unaccented(text: str) -> str:
    """Return lower-case Vietnamese as it is typed without its marks. Thai keeps its own."""
    return _ACCENTS.sub("", unicodedata.normalize("NFD", text)).replace("đ", "d")


def inert(text: str) -> str:
    """A CSV cell that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
