"""Writes a workbook. Every cell is text: none is a formula, a number or a date."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from unicodedata import east_asian_width

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from seatau_harness.localization.packs.shapes import Language
from seatau_harness.localization.workbook import cells
from seatau_harness.localization.workbook.cells import Columns, to_cell
from seatau_harness.localization.workbook.listing import SheetRow

_WIDTHS = (48, 48, 48, 12, 20, 40, 12, 22)  # of the `Columns`
_BLUE, _YELLOW = (PatternFill("solid", fgColor=colour) for colour in ("D9EAF7", "FFFBE6"))
_WRAPPED, _BOLD = Alignment(vertical="top", wrap_text=True), Font("Calibri", 11, b=True)
_RULED = Border(bottom=Side("thin", "D9D9D9"), right=Side("thin", "D9D9D9"))
_TO_FILL_IN = ("final", "note", "status")
_MOST_POINTS = 409  # Excel's limit
_LINE_POINTS = 16
_HEADER = 3  # the row of the headings
_HOW = (
    "If a row's {} is right, set its status to approved. If not, write the whole corrected text "
    "under Your correction. Rows with findings come first, and you may stop at any point."
)
_GUIDELINE = (
    ("To skip a row", f"Leave it {cells.UNREVIEWED}. It then changes nothing."),
    ("One row", "A row stands for every place in its domain that has this original text."),
    (
        "Keep as it is",
        "Numbers, in digits. Ids, e-mail addresses, people's names, street addresses, tool names, "
        "{slots}, values in quotes that tools take, the # of headings, and `Args:` and its names.",
    ),
    (
        "Layout",
        "You may sort, filter, move columns and add rows or columns of your own. Keep the column "
        "headings, and save as .xlsx.",
    ),
)


def write_workbook(
    rows: Sequence[SheetRow], language: Language, reviewer: str, other_findings: Iterable[str]
) -> bytes:
    """The first sheet has every row, those with the gravest findings at the top."""
    book = Workbook()
    ordered = sorted(rows, key=lambda row: (not row.flags, row.rank))
    _fill_review(book.worksheets[0], ordered, language, reviewer)
    lines = [("Subject", "Guideline"), *_GUIDELINE, *(("Audit", text) for text in other_findings)]
    _fill(book.create_sheet(cells.GUIDELINE), lines, (16, 110), header=1)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _fill_review(
    sheet: Worksheet, rows: Iterable[SheetRow], language: Language, reviewer: str
) -> None:
    sheet.title = cells.REVIEW
    top = [(cells.YOUR_NAME, reviewer), (_HOW.format(language.display_name),)]
    lines = (line for row in rows for line in _lines(row))
    _fill(sheet, [*top, cells.columns(language.code), *lines], _WIDTHS, header=_HEADER)
    sheet.merge_cells("A2:E2")
    sheet.row_dimensions[2].height = 2 * _LINE_POINTS
    sheet["B1"].fill = _YELLOW
    for cell in (cell for name in _TO_FILL_IN for cell in sheet[_letter(name)][_HEADER:]):
        cell.fill = _YELLOW
    sheet.auto_filter.ref = f"A{_HEADER}:{_letter('address')}{sheet.max_row}"
    choice = DataValidation("list", formula1=f'"{",".join(cells.STATUSES)}"', allow_blank=True)
    choice.add(f"{_letter('status')}{_HEADER + 1}:{_letter('status')}{sheet.max_row + 1}")
    sheet.add_data_validation(choice)


def _lines(row: SheetRow) -> Iterator[Columns]:
    """One, unless the text is too long for a cell."""
    parts = list(zip_longest(cells.split(row.original), cells.split(row.shown), fillvalue=""))
    said = "\n".join([*row.flags, *row.remarks])
    for number, (original, shown) in enumerate(parts, 1):
        address = row.address + (f" (part {number} of {len(parts)})" if parts[1:] else "")
        yield Columns(original, shown, "", cells.UNREVIEWED, "", said, row.domain, address)


def _fill(
    sheet: Worksheet, lines: Iterable[Sequence[str]], widths: Sequence[int], *, header: int
) -> None:
    for number, line in enumerate(lines, 1):
        for column, text in enumerate(line, 1):
            cell = sheet.cell(number, column)
            cell.alignment, cell.border, cell.number_format = _WRAPPED, _RULED, "@"
            if number == header:
                cell.fill, cell.font = _BLUE, _BOLD
            if text:
                cell.value = to_cell(cells.split(text)[0])
                cell.data_type = "s"
                cell.quotePrefix = text.startswith(("=", "+", "-", "@", "'"))
        lines_high = max(map(_lines_high, line, widths))
        sheet.row_dimensions[number].height = min(_LINE_POINTS * lines_high, _MOST_POINTS)
    for column, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
    sheet.freeze_panes = f"A{header + 1}"
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToPage, sheet.page_setup.fitToHeight = True, 0


def _lines_high(text: str, width: int) -> int:
    """A guess, since not every program fits a row to its wrapped text."""
    sizes = (sum(1 + (east_asian_width(c) in "WF") for c in line) for line in text.split("\n"))
    return sum(math.ceil(size / (0.9 * width)) or 1 for size in sizes)


def _letter(column: str) -> str:
    return get_column_letter(Columns._fields.index(column) + 1)
