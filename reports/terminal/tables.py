"""Tables and notes on a terminal. No text is read as markup, and no number is cut short."""

from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from seatau_harness.common.terminal import TIGHT, plain, plain_console, say
from seatau_harness.common.terminal import table as empty_table
from seatau_harness.reports.comparisons.sides import Comparison
from seatau_harness.reports.comparisons.users import user_summary
from seatau_harness.reports.names import RHO
from seatau_harness.reports.scores.groups import ReportData
from seatau_harness.reports.tables.performance import leaderboard, mix_leaderboard
from seatau_harness.reports.tables.table import EPISODES, ReportTable, Shown

UNWRAPPED = 1000
ROOMY = 110
NARROWEST_TEXT = 8  # of a column
_ON_THE_PAGE_ONLY = ("pass_hat_2", "pass_hat_3", "rank")


def print_summary(results: ReportData, page: Path) -> None:
    for group in results.groups():
        _say(". ".join(group.conditions) + ".", "bold")
        for caveat in *group.caveats, *group.warnings.values(), *group.notes:
            _say(caveat, "yellow")
        for table in leaderboard([group]), mix_leaderboard(group):
            columns = [one for one in table.columns if one.key not in _ON_THE_PAGE_ONLY]
            if rows := [row | {RHO: row[RHO] and row[RHO].value} for row in table.rows]:
                _print_table(replace(table, columns=columns, rows=rows))
        _say("")
    users = user_summary(results.runs)
    for move in users.moves:
        _say(move)
    for lapse in users.lapses:
        _say(lapse, "yellow")
    say(f"Report: {page}")


def print_comparison(comparison: Comparison) -> None:
    for line in comparison.heading:
        _say(line, "bold")
    for caveat in comparison.caveats:
        _say(caveat, "yellow")
    for table in comparison.tables:
        if table.printed and table.rows:
            _print_table(table)
    if comparison.explanation:
        say("", *comparison.explanation)
    if comparison.differences:
        _say("\nDifferences in method", "bold")
    for difference in comparison.differences:
        _say(f"- {difference}")
    _say("")


def print_gate(comparison: Comparison) -> None:
    if not comparison.objections:
        _say("Gate passed: A is not significantly worse in any cell or scenario.", "bold")
    for objection in comparison.objections:
        _say(f"Gate failed: {objection}", "bold red")


def _console() -> Console:
    console = plain_console()
    return console if console.is_terminal else plain_console(width=UNWRAPPED)


def _say(text: str, style: str = "") -> None:
    _console().print(plain(text, style))


def _print_table(table: ReportTable) -> None:
    console = _console()
    padding = (0, 0, 0, 1 if console.width >= ROOMY else 0)
    grid = empty_table((), look=TIGHT | {"pad_edge": False, "padding": padding})
    rows, needed = table.shown(), 0
    for at, column in enumerate(table.visible):
        heading = plain("Scored" if column is EPISODES else column.heading)
        if column.numeric:
            grid.add_column(heading, justify="right", no_wrap=True)
            needed += 1 + max(len(heading), *(len(str(row[at])) for row in rows))
        else:
            grid.add_column(heading, overflow="fold")
            needed += 1 + NARROWEST_TEXT
    for row in rows:
        grid.add_row(*map(_cell, row))
    _say(f"\n{table.title}", "bold")
    console.width = max(console.width, needed)  # in a narrower window the lines run over
    console.print(grid)
    _say(table.note, "dim")


def _cell(shown: Shown) -> Text:
    interval = shown.interval and f" {shown.interval}"
    text = (shown.text, "bold yellow") if shown.warning else shown.text.removesuffix(" scored")
    return Text.assemble(text, (interval, "dim"))
