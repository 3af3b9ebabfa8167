"""Text in a spreadsheet's cell, and the columns of a review sheet.

What XML cannot hold, or Excel would read as an escape of its own, is spelt out as ⟪U+001B⟫.
"""

import re
from typing import NamedTuple

GUIDELINE, FINDINGS, EXAMPLES = "Annotation guideline", "Audit findings", "Examples"
REVIEWER = "reviewer"
UNREVIEWED = "unreviewed"
STATUSES = ("approved", "edited", UNREVIEWED)
# Excel holds 32,767 UTF-16 units. A part leaves room for a longer translation.
CELL_LIMIT, PART_LENGTH = 32_767, 15_000
PART = re.compile(r"(.*) \(part (\d{1,4}) of (\d{1,4})\)", re.DOTALL)

_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{1,4}_)|⟪(?=U\\+)"
)
_SPELT = re.compile(r"⟪U\+([0-9A-F]{4})⟫")


class Columns(NamedTuple):
    """The first six are the reference's."""

    address: str
    english: str
    translated_address: str
    shown: str
    final: str
    note: str
    status: str = "status"
    findings: str = "findings"
    domain: str = "domain"


def columns(code: str) -> Columns:
    text = f"name.{code}"
    return Columns(
        "address", "name", f"address.{code}", text, f"{text}.final", f"review_notes.{code}"
    )


def to_cell(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"⟪U+{ord(found[0]):04X}⟫", text)


def from_cell(text: str) -> str:
    text = text.replace("_x000D_", "\r").replace("\r\n", "\n").replace("\r", "\n")
    return _SPELT.sub(lambda found: chr(int(found[1], 16)), text)


def length(cell: str) -> int:
    return len(cell.encode("utf-16-le")) // 2


def split(text: str) -> list[str]:
    """Parts that each fit a cell, cut after a line or a word where there is one."""
    parts: list[str] = []
    while length(to_cell(text)) > (PART_LENGTH if parts else CELL_LIMIT):
        end = PART_LENGTH
        while length(to_cell(text[:end])) > PART_LENGTH:
            end //= 2
        breaks = (text.rfind(mark, end // 2, end) + 1 for mark in "\n ")
        end = next(filter(None, breaks), end)
        parts.append(text[:end])
        text = text[end:]
    return [*parts, text]
