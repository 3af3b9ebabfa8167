"""Writes a workbook. Every cell is text: none is a formula, a number or a date."""

import io
import math
import re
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

_WIDTHS = (22, 48, 22, 48, 48, 20, 12, 40, 10)  # of the `Columns`
_BLUE, _YELLOW = (PatternFill("solid", fgColor=colour) for colour in ("D9EAF7", "FFFBE6"))
_WRAPPED, _BOLD = Alignment(vertical="top", wrap_text=True), Font("Calibri", 11, b=True)
_RULED = Border(bottom=Side("thin", "D9D9D9"), right=Side("thin", "D9D9D9"))
_TO_FILL_IN = ("final", "note", "status")
_NAME_LENGTH, _MOST_POINTS = 31, 409  # Excel's limits
_LINE_POINTS = 16


def write_workbook(
    rows: Sequence[SheetRow], language: Language, reviewer: str, other_findings: Iterable[str]
) -> bytes:
    book = Workbook()
    guideline = book.worksheets[0]
    guideline.title = cells.GUIDELINE
    lines = [*_guideline(language, reviewer), *(("Audit", "finding", f) for f in other_findings)]
    _fill(guideline, ("section", "key", "value"), lines, (12, 20, 110))
    guideline["C2"].fill = _YELLOW

    sheets = {cells.FINDINGS: sorted((row for row in rows if row.flags), key=lambda row: row.rank)}
    for row in (row for row in rows if not row.flags):
        sheets.setdefault(row.sheet, []).append(row)
    for title, listed in sheets.items():
        if listed:
            _add_sheet(book.create_sheet(_sheet_name(title, book.sheetnames)), listed, language)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _guideline(language: Language, reviewer: str) -> Iterator[tuple[str, str, str]]:
    names = cells.columns(language.code)
    yield "Review", cells.REVIEWER, reviewer
    yield "Review", "language", language.display_name
    for key, value in {
        "start": "Type your name in the yellow cell above. If there is a sheet called "
        f"“{cells.FINDINGS}”, begin there, then read the glossaries. You may stop at any point.",
        "to approve": f"Compare {names.english} (English) with {names.shown}. If it is right, set "
        "status to approved.",
        "to edit": f"Write the whole corrected text in {names.final}, not in {names.shown}.",
        "to skip": f"Leave the row {cells.UNREVIEWED}. It then changes nothing.",
        "one row": "A row stands for every place in its domain that has this English text.",
        "keep as is": "Ids, e-mail addresses, people's names, street addresses, tool names, "
        "{slots}, values in quotes that tools take, the # of headings, and `Args:` and its names.",
        "layout": "You may sort, filter, move columns and add rows or columns of your own. Keep "
        "the column headings, and save as .xlsx.",
    }.items():
        yield "Workflow", key, value


def _add_sheet(sheet: Worksheet, rows: Iterable[SheetRow], language: Language) -> None:
    lines = (line for row in rows for line in _lines(row))
    _fill(sheet, cells.columns(language.code), lines, _WIDTHS)
    for cell in (cell for name in _TO_FILL_IN for cell in sheet[_letter(name)][1:]):
        cell.fill = _YELLOW
    sheet.auto_filter.ref = sheet.dimensions
    sheet.column_dimensions[_letter("translated_address")].hidden = True
    choice = DataValidation("list", formula1=f'"{",".join(cells.STATUSES)}"', allow_blank=True)
    choice.add(f"{_letter('status')}2:{_letter('status')}{sheet.max_row}")
    sheet.add_data_validation(choice)


def _lines(row: SheetRow) -> Iterator[Columns]:
    """One, unless the text is too long for a cell."""
    parts = list(zip_longest(cells.split(row.english), cells.split(row.shown), fillvalue=""))
    said = "\n".join([*row.flags, *row.remarks])
    for number, (english, shown) in enumerate(parts, 1):
        address = row.address + (f" (part {number} of {len(parts)})" if parts[1:] else "")
        yield Columns(
            address,
            english,
            row.translated_address,
            shown,
            "",
            "",
            cells.UNREVIEWED,
            said,
            row.domain,
        )


def _fill(
    sheet: Worksheet, header: Sequence[str], lines: Iterable[Sequence[str]], widths: Sequence[int]
) -> None:
    for number, line in enumerate((header, *lines), 1):
        for column, text in enumerate(line, 1):
            cell = sheet.cell(number, column)
            cell.alignment, cell.border, cell.number_format = _WRAPPED, _RULED, "@"
            if number == 1:
                cell.fill, cell.font = _BLUE, _BOLD
            if text:
                cell.value = to_cell(cells.split(text)[0])
                cell.data_type = "s"
                cell.quotePrefix = text.startswith(("=", "+", "-", "@", "'"))
        lines_high = max(map(_lines_high, line, widths))
        sheet.row_dimensions[number].height = min(_LINE_POINTS * lines_high, _MOST_POINTS)
    for column, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
    sheet.freeze_panes = "A2"
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToPage, sheet.page_setup.fitToHeight = True, 0


def _lines_high(text: str, width: int) -> int:
    """A guess, since not every program fits a row to its wrapped text."""
    sizes = (sum(1 + (east_asian_width(c) in "WF") for c in line) for line in text.split("\n"))
    return sum(math.ceil(size / (0.9 * width)) or 1 for size in sizes)


def _letter(column: str) -> str:
    return get_column_letter(Columns._fields.index(column) + 1)


def _sheet_name(title: str, taken: Sequence[str]) -> str:
    title = re.sub(r"[\[\]:*?/\\]", "", title)
    endings = ("", *(f"_{number}" for number in range(2, len(taken) + 3)))
    names = (title[: _NAME_LENGTH - len(ending)] + ending for ending in endings)
    return next(name for name in names if name.lower() not in map(str.lower, taken))
