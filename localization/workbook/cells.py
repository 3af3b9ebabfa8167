"""Text in a spreadsheet's cell, and the columns of a review sheet.

What XML cannot hold, or Excel would read as an escape of its own, is spelt out as ⟪U+001B⟫.
"""

import re
from typing import NamedTuple

REVIEW, GUIDELINE, EXAMPLES = "Review", "Annotation guideline", "Examples"
YOUR_NAME = "Your name, in the yellow cell:"
REVIEWER = "reviewer"  # the row for it in the guideline of an earlier version's workbook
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
    original: str
    shown: str
    final: str
    status: str
    note: str
    findings: str
    domain: str
    address: str


def columns(code: str) -> Columns:
    shown, final = f"Translation ({code})", f"Your correction ({code})"
    return Columns("Original", shown, final, "Status", "Your note", "Findings", "Domain", "Address")


def reference_columns(code: str) -> Columns:
    """Return the headings of the reference's workbooks, which an earlier version wrote too."""
    text, note = f"name.{code}", f"review_notes.{code}"
    return Columns("name", text, f"{text}.final", "status", note, "findings", "domain", "address")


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
