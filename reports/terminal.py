"""Tables and notes on a terminal. No text is read as markup, and no number is cut short."""

from dataclasses import replace
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from seatau_harness.reports.comparison import Comparison
from seatau_harness.reports.names import METRICS, PASS
from seatau_harness.reports.results import Results
from seatau_harness.reports.table import Row, Table
from seatau_harness.reports.tables.performance import leaderboard, mix_leaderboard
from seatau_harness.reports.text import printable
from seatau_harness.reports.viewer import without_urls

UNWRAPPED = 1000


def say(text: str, style: str = "") -> None:
    Console().print(Text(printable(text), style), soft_wrap=True)


def print_table(table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.visible:
        heading = Text(printable(column.heading))
        grid.add_column(heading, justify="right" if column.numeric else "left")
    for row in table.shown():
        grid.add_row(
            *(
                Text.assemble(
                    (one.text, "bold yellow" if one.warning else ""),
                    (one.interval and f" {one.interval}", "dim"),
                )
                for one in row
            )
        )
    say(f"\n{table.title}", "bold")
    console = Console()
    if not console.is_terminal:
        console = Console(width=UNWRAPPED)
    # Text wraps at its spaces in a narrow window. If that is not enough, the lines run over.
    roomy = console.options.update_width(UNWRAPPED)
    for column in grid.columns:
        cells = (column.header, *column.cells)
        column.min_width = max(console.measure(cell, options=roomy).minimum for cell in cells)
    console.print(grid, crop=False)
    say(table.note, "dim")


def print_summary(results: Results, page: Path) -> None:
    for board in results.boards():
        say(". ".join(board.conditions) + ".", "bold")
        for caveat in *board.caveats, *board.notes:
            say(caveat, "yellow")
        for table in leaderboard([board]), mix_leaderboard(board):
            if table.rows:
                print_table(replace(table, rows=list(map(_one_interval, table.rows))))
        say("")
    say(f"Report: {page}")


def print_comparison(comparison: Comparison) -> None:
    for line in comparison.heading:
        say(line, "bold")
    for table in comparison.tables:
        print_table(table)
    if comparison.differences:
        say("\nDifferences in method", "bold")
    for difference in comparison.differences:
        say(f"- {without_urls(difference)}")
    say("")


def _one_interval(row: Row) -> Row:
    """A terminal has room for pass^1's alone."""
    return row | {key: row[key] and row[key].value for key in METRICS if key != PASS}
