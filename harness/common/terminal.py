"""Lines and tables on a terminal. No text is read as markup, and no figure is cut short."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from seatau_harness.common.text import printable

Cell = Text | str | int
# How a table is spaced, in the terms of `rich.table.Table`.
TIGHT: dict[str, Any] = {"show_edge": False, "padding": 0}
SPACED: dict[str, Any] = {"show_edge": False, "padding": (0, 0, 0, 1)}
WIDE: dict[str, Any] = {"show_edge": False}
SET_OFF: dict[str, Any] = {"pad_edge": False}  # with a blank line above and below
UNRULED: dict[str, Any] = {"box": None, "pad_edge": False}


def plain_console(**options: Any) -> Console:
    return Console(highlight=False, markup=False, emoji=False, **options)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), flush=True)


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def one_line(text: str, style: str = "") -> Text:
    return Text(" ".join(printable(text).split()), style, no_wrap=True, overflow="ellipsis")


def table(
    labels: Iterable[str],
    figures: Iterable[str] = (),
    rows: Iterable[Iterable[Cell]] = (),
    look: dict[str, Any] = TIGHT,
) -> Table:
    """`labels` head the columns that are aligned left, and `figures` those aligned right."""
    made = Table(**{"box": box.SIMPLE_HEAD, **look})
    for heading in labels:
        made.add_column(plain(heading))
    for heading in figures:
        made.add_column(plain(heading), justify="right")
    for row in rows:
        made.add_row(*map(_cell, row))
    return made


def _cell(value: Cell) -> Text:
    if isinstance(value, Text):
        return value
    return plain(value if isinstance(value, str) else f"{value:,}")


def print_whole(console: Console, table: Table) -> None:
    """A narrow terminal wraps the lines. Rich would cut figures short instead."""
    table.width = Measurement.get(console, console.options.update(width=10_000), table).maximum
    if table.width > console.width:
        console = plain_console(file=console.file, width=table.width, quiet=console.quiet)
    console.print(table)


def print_counts(headings: Sequence[str], rows: Iterable[Iterable[Cell]]) -> None:
    """A table with a name and then figures in each row."""
    plain_console().print(table(headings[:1], headings[1:], rows, SET_OFF))
