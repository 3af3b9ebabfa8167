"""Tables and notes on a terminal. No text is read as markup, and no number is cut short."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from seatau_harness.reports.results import Results
from seatau_harness.reports.table import Table
from seatau_harness.reports.tables.performance import leaderboard, mix_leaderboard
from seatau_harness.reports.text import printable

UNWRAPPED = 1000


def say(text: str, style: str = "") -> None:
    Console().print(Text(printable(text), style), soft_wrap=True)


def print_table(table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.visible:
        justify = "right" if column.numeric else "left"
        grid.add_column(Text(printable(column.heading)), justify=justify, overflow="fold")  # type: ignore[arg-type]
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
    (console if console.is_terminal else Console(width=UNWRAPPED)).print(grid)
    say(table.note, "dim")


def print_summary(results: Results, page: Path) -> None:
    for board in results.boards():
        say(". ".join(board.conditions) + ".", "bold")
        for caveat in *board.caveats, *board.notes:
            say(caveat, "yellow")
        for table in leaderboard([board]), mix_leaderboard(board):
            if table.rows:
                print_table(table)
        say("")
    say(f"Report: {page}")
