"""CSV text as people and spreadsheets save it: where its header is, and what its numbers mean.

Nothing ambiguous is guessed. An error names the file, the line, the column and the value.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from seatau_harness.common.errors import InputError

DELIMITERS = ",;\t|"
MOST_ROWS = 5000
MOST_TITLE_ROWS = 50
LONGEST_VALUE = 1000
_BLANKS = frozenset(("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "#div/0!"))
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’]\d{3})+")


@dataclass
class SheetLine:
    source: str
    number: int
    values: dict[str, str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.source}, line {self.number}: {problem}")

    def text(self, column: str) -> str:
        return self.values.get(column, "")

    def figure(self, column: str) -> tuple[float, bool] | None:
        """The number in this column, if there is one, and whether it has a percent sign."""
        if not (text := self._squeezed(column)):
            return None
        if not _NUMBER.fullmatch(digits := text.removesuffix("%")):
            raise self.error(f"{column} is {self.text(column)!r}, which is not a number.")
        return float(digits.replace(",", ".")), digits != text

    def count(self, column: str) -> int | None:
        if not (text := self._squeezed(column)):
            return None
        digits = (
            re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else re.sub(r"[.,]0*$", "", text)
        )
        if not re.fullmatch(r"\d{1,9}", digits):
            raise self.error(f"{column} is {self.text(column)!r}, which is not a count.")
        return int(digits)

    def _squeezed(self, column: str) -> str:
        text = "".join(unicodedata.normalize("NFKC", self.text(column)).lower().split())
        return "" if text in _BLANKS else text.removeprefix("'").replace("−", "-")


@dataclass
class Sheet:
    lines: list[SheetLine] = field(default_factory=list)
    in_percent: set[str] = field(default_factory=set)  # columns whose heading says so
    notes: list[str] = field(default_factory=list)


def plain(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def read_sheet(
    text: str, source: str, columns: Mapping[str, str], needed: Mapping[str, set[str]]
) -> Sheet:
    """`columns` maps plain headings to names. Each of `needed` is met by any of its columns."""
    delimiter, start, header = _find_header(text, source, columns, needed)
    names = [columns.get(plain(heading)) for heading in header]
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"{source}, line {start}: two columns both mean {twice[0]}.")
    width = max(at for at, heading in enumerate(header, 1) if heading)
    sheet = Sheet(in_percent={n for n, h in zip(names, header, strict=True) if n and "%" in h})
    for number, cells in _rows(text, delimiter, source):
        filled = [cell for cell in cells if cell]
        if number <= start or not filled or cells == header:
            continue
        line = SheetLine(source, number, {n: c for n, c in zip(names, cells, strict=False) if n})
        if len(filled) == 1 or filled[0].startswith("#") or plain(filled[0]) in ("total", "mean"):
            sheet.notes.append(f"Line {number} was taken for a note or a total, and left out.")
        elif len(cells) < width or any(cells[len(header) :]):
            hint = " Quote values that hold the separator." if len(cells) > width else ""
            raise line.error(f"{len(cells)} values stand under {len(header)} headings.{hint}")
        elif max(map(len, line.values.values())) > LONGEST_VALUE:
            raise line.error(f"a value is longer than {LONGEST_VALUE:,} characters.")
        elif len(sheet.lines) == MOST_ROWS:
            raise InputError(f"{source} has more than the limit of {MOST_ROWS:,} rows.")
        else:
            sheet.lines.append(line)
    if not sheet.lines:
        raise InputError(f"{source} has no row under its header.")
    return sheet


def _find_header(
    text: str, source: str, columns: Mapping[str, str], needed: Mapping[str, set[str]]
) -> tuple[str, int, list[str]]:
    fewest = list(needed)
    for delimiter in DELIMITERS:
        rows = (row for row in _rows(text, delimiter, source, strict=False) if any(row[1]))
        for number, cells in islice(rows, MOST_TITLE_ROWS):
            found = {columns.get(plain(cell)) for cell in cells}
            missing = [name for name, any_of in needed.items() if not any_of & found]
            if not missing:
                return delimiter, number, cells
            fewest = min(fewest, missing, key=len)
    raise InputError(
        f"{source} has no column for {', '.join(fewest)}. A cell table is a CSV file whose header "
        f"has {', '.join(needed)}."
    )


def _rows(
    text: str, delimiter: str, source: str, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, [unicodedata.normalize("NFC", cell).strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{source}, line {number}: this is not CSV ({error}).") from None
