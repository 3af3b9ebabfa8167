"""Reads a workbook as people leave it: re-saved, sorted, with columns moved and rows added.

Columns are found by their headings. Nothing is evaluated. A file past the limits is refused before
it is parsed.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import MEGABYTE, check_size, read_bytes
from seatau_harness.localization.workbook import cells

FILE_LIMIT, UNPACKED_LIMIT = 20 * MEGABYTE, 60 * MEGABYTE
MOST_CELLS = 1_000_000
MOST_SHEETS, MOST_COLUMNS, HEADER_ROWS = 200, 100, 50
MOST_ROWS = 3_200_000  # blank ones too: a program may save a sheet's whole million, for its style
_FINAL = {
    re.compile(r"your correction \((.+)\)"): cells.columns,
    re.compile(r"name\.(.+)\.final"): cells.reference_columns,
}
_NEEDED = ("address", "original", "shown", "final")
_READ = (*_NEEDED, "note", "status", "domain")
_CELL = re.compile(rb"<(?:\w+:)?(?:c|si|row)[\s>/]")


@dataclass(frozen=True)
class ReviewedRow:
    """A row of a review sheet."""

    sheet: str
    number: int
    address: str = ""
    original: str = ""
    shown: str = ""
    final: str = ""
    note: str = ""
    status: str = ""
    domain: str = ""

    @property
    def is_reviewed(self) -> bool:
        return bool(self.final.strip()) or self.status.strip().lower() not in ("", cells.UNREVIEWED)


@dataclass
class Book:
    path: Path
    language: str = ""
    reviewer: str = ""
    lines: list[ReviewedRow] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def where(self, line: ReviewedRow) -> str:
        return f"{self.path}, sheet {line.sheet}, row {line.number}"


def read_workbook(path: Path) -> Book:
    book, data = Book(path), read_bytes(path, FILE_LIMIT)
    try:
        _check_archive(data, path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of features that openpyxl would drop if it saved
            _read_sheets(book, load_workbook(io.BytesIO(data), read_only=True, keep_links=False))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes it raise
        raise InputError(
            f"{path} cannot be read as an .xlsx workbook ({type(error).__name__}: {error}). "
            f"Save it in Excel's format, with no password."
        ) from None
    if not book.language:
        raise InputError(
            f"{path} has no sheet with a column Your correction (CODE) or name.CODE.final."
        )
    return book


def _check_archive(data: bytes, path: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        check_size(f"{path}, unpacked,", sum(part.file_size for part in parts), UNPACKED_LIMIT)
        count = 0
        for content in map(archive.read, parts):
            if b"<!DOCTYPE" in content.replace(b"\0", b""):
                raise InputError(
                    f"{path} declares XML entities, which no spreadsheet program does."
                )
            if (count := count + sum(1 for _ in _CELL.finditer(content))) > MOST_CELLS:
                raise InputError(
                    f"{path} has more than the limit of {MOST_CELLS:,} rows and cells."
                )


def _read_sheets(book: Book, workbook: Any) -> None:
    if len(workbook.worksheets) > MOST_SHEETS:
        raise InputError(f"{book.path} has more than the limit of {MOST_SHEETS} sheets.")
    allowance = iter(range(MOST_ROWS))

    def filled(sheet: Any) -> Iterator[tuple[int, Sequence[Any]]]:
        sheet.reset_dimensions()  # some programs state them wrongly
        for number, row in enumerate(sheet.iter_rows(), 1):
            if next(allowance, None) is None:
                raise InputError(f"{book.path} runs past the limit of {MOST_ROWS:,} rows.")
            if row and any(cell.value is not None for cell in row[:MOST_COLUMNS]):
                yield number, row[:MOST_COLUMNS]

    for sheet in workbook.worksheets:
        if sheet.title == cells.GUIDELINE:
            book.reviewer = book.reviewer or _reviewer(row for _, row in filled(sheet))
        elif sheet.title != cells.EXAMPLES:
            book.lines += _joined(book, list(_lines(book, sheet.title, filled(sheet))))


def _reviewer(rows: Iterable[Sequence[Any]]) -> str:
    """Under the heading `value`, in the row that is called `reviewer`."""
    column = None
    for row in rows:
        texts = [" ".join(str(cell.value or "").split()) for cell in row]
        titles = [text.lower() for text in texts]
        if column is not None and cells.REVIEWER in titles:
            return "".join(texts[column : column + 1])
        column = titles.index("value") if "value" in titles else column
    return ""


def _lines(
    book: Book, sheet: str, rows: Iterator[tuple[int, Sequence[Any]]]
) -> Iterator[ReviewedRow]:
    positions = _header(book, sheet, rows)
    for number, row in rows if positions else ():
        line = ReviewedRow(sheet, number)
        held = {name: row[place] for name, place in positions.items() if place < len(row)}
        for name in (name for name in ("final", "status") if name in held):
            if wrong := _not_text(held[name]):
                book.problems.append(f"{book.where(line)}: the {name} cell holds {wrong}.")
                del held[name]
        texts = {n: cells.from_cell(str(c.value)) for n, c in held.items() if c.value is not None}
        line = replace(line, **texts)  # type: ignore[arg-type]
        is_header = line.address.strip().lower() == "address"
        if not is_header and ("::" in line.address or line.is_reviewed):
            yield line


def _not_text(cell: Any) -> str | None:
    if cell.data_type == "f":
        return "a formula. Paste its value instead, or start the text with an apostrophe"
    if cell.data_type == "e" or not isinstance(cell.value, str | None):
        return f"{cell.value}, which is not text. Start the text with an apostrophe"
    return None


def _header(book: Book, sheet: str, rows: Iterator[tuple[int, Sequence[Any]]]) -> dict[str, int]:
    """Where each column is. A sheet with no heading of ours is somebody's own."""
    for number, row in rows:
        titles = [str(cell.value or "").strip().lower() for cell in row]
        codes = {
            found[1]: headings
            for pattern, headings in _FINAL.items()
            for found in map(pattern.fullmatch, titles)
            if found
        }
        if cells.YOUR_NAME.lower() in titles:
            place = titles.index(cells.YOUR_NAME.lower())
            beside = (*row[place + 1 : place + 2], *row[max(place - 1, 0) : place])
            names = (" ".join(str(cell.value or "").split()) for cell in beside)
            book.reviewer = next(filter(None, names), "")
        where = book.where(ReviewedRow(sheet, number))
        if not codes and any(re.match(r"[^:]+\.\w+::", title) for title in titles):
            book.problems.append(f"{where}: no row above has the heading Your correction (CODE).")
        elif len(codes.keys() | {book.language} - {""}) > 1:
            book.problems.append(f"{where}: the workbook has columns for several languages.")
        elif codes:
            book.language, headings = codes.popitem()
            wanted = {name: getattr(headings(book.language), name) for name in _READ}
            counts = {name: titles.count(title.lower()) for name, title in wanted.items()}
            wrong = [n for n, count in counts.items() if count > 1 or (n in _NEEDED and not count)]
            if not wrong:
                return {name: titles.index(wanted[name].lower()) for name in _READ if counts[name]}
            book.problems += [f"{where}: there should be one column {wanted[n]}." for n in wrong]
        elif number < HEADER_ROWS:
            continue
        break
    return {}


def _joined(book: Book, lines: list[ReviewedRow]) -> Iterator[ReviewedRow]:
    """A text that was too long for one cell becomes one line again."""
    groups: dict[tuple[str, str, int], dict[int, ReviewedRow]] = {}
    for line in lines:
        if part := cells.PART.fullmatch(line.address.strip()):
            groups.setdefault((line.domain, part[1], int(part[3])), {})[int(part[2])] = line
        else:
            yield line
    for (_, address, count), numbered in groups.items():
        parts = [numbered[number] for number in sorted(numbered)]
        reviewed = sum(part.is_reviewed for part in parts)
        if reviewed and not reviewed == len(parts) == count:
            book.problems.append(f"{book.where(parts[0])}: review all {count} parts, or none.")
        elif len(parts) == count:
            is_edited = any(part.final.strip() for part in parts)
            yield replace(
                parts[0],
                address=address,
                original="".join(part.original for part in parts),
                shown="".join(part.shown for part in parts),
                final="".join(map(_final_part, parts)) if is_edited else "",
                note=" ".join(part.note for part in parts).strip(),
            )


def _final_part(part: ReviewedRow) -> str:
    """With the spaces that join it to its neighbours, which nobody sees in a cell."""
    final, shown = part.final.strip(), part.shown
    return shown.replace(shown.strip(), final, 1) if final else shown
