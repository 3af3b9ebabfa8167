"""The audit in a terminal: a table of counts, then the findings themselves."""

from collections.abc import Collection, Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from seatau_harness.common.grouping import grouped
from seatau_harness.common.terminal import (
    SET_OFF,
    Cell,
    plain,
    plain_console,
    table,
)
from seatau_harness.common.text import printable
from seatau_harness.common.wording import counted
from seatau_harness.metrics.audit.finding import CHECKS, SEVERITIES, Finding
from seatau_harness.metrics.audit.measures import Measures, Share

MOST_ERRORS_SHOWN = 3  # for each check
MOST_TASKS_SHOWN = 20
_STYLES = {"error": "red", "warning": "yellow", "note": "dim"}


def print_findings(
    findings: Sequence[Finding], *, show: Collection[str] = (), console: Console | None = None
) -> None:
    """`show` names checks to list in full. By default the first errors of each check are listed."""
    console = console or plain_console()
    if not findings:
        console.print("The audit found nothing.")
        return
    console.print(_counts(findings))
    console.print("Numbers count tasks, or findings where marked *.", style="dim")
    for check, meaning in CHECKS.items():
        if show:
            chosen = [f for f in findings if f.check == check and check in show]
        else:
            chosen = [f for f in findings if f.check == check and f.severity == "error"]
        if chosen:
            console.print(Text.assemble("\n", (check, "bold"), f": {meaning}"))
            _list(console, chosen, None if show else MOST_ERRORS_SHOWN)
    tally = [counted(sum(f.severity == s for f in findings), s) for s in SEVERITIES]
    console.print(
        f"\n{', '.join(tally)}. `audit --show CHECK` lists a check's findings, "
        f"and `audit --json FILE` writes them all."
    )


def print_measures(measures: Sequence[Measures], console: Console | None = None) -> None:
    console = console or plain_console()
    languages = list(dict.fromkeys(row.language for row in measures))
    rows = []
    for title, field in (
        ("replies with \\u", "escaped_replies"),
        ("action check missed", "unmatched_tasks"),
        ("fastText is wrong", "mislabelled_texts"),
    ):
        for domain in dict.fromkeys(row.domain for row in measures):
            shares = {row.language: getattr(row, field) for row in measures if row.domain == domain}
            rows.append((title, domain, *(_percent(shares.get(code)) for code in languages)))
    console.print(_table(("rate", "domain"), languages, rows))
    console.print(
        "Of the replies to expected actions, of the tasks under perfect play, and of the "
        "scenarios' texts.",
        style="dim",
    )
    if any(row.mislabelled_texts is None for row in measures):
        console.print("There is no fastText model: pass --lid-model, or run `data fetch`.")


def _counts(findings: Sequence[Finding]) -> Table:
    languages = list(dict.fromkeys(sorted((f.language for f in findings), key=lambda c: c != "en")))
    rows: list[list[Cell]] = []
    groups = grouped(findings, lambda f: (f.severity, f.check, f.domain))
    for (severity, check, domain), found in groups.items():
        by_task = all(finding.task_ids for finding in found)
        counts = [_count([f for f in found if f.language == code], by_task) for code in languages]
        rows.append([plain(severity, _STYLES[severity]), check, domain, *counts])
    return _table(("", "check", "domain"), languages, rows)


def _count(findings: Sequence[Finding], by_task: bool) -> str:
    if not findings:
        return "- "
    return f"{len({i for f in findings for i in f.task_ids})} " if by_task else f"{len(findings)}*"


def _list(console: Console, findings: Sequence[Finding], limit: int | None) -> None:
    """What is found alike in several languages is said once."""
    alike = grouped(findings, lambda f: (f.domain, f.message, f.task_ids, f.address))
    for group in list(alike.values())[:limit]:
        first = group[0]
        text = f"{first.domain} {' '.join(f.language for f in group)}: {first.message}"
        if ids := first.task_ids:
            most = MOST_TASKS_SHOWN if max(map(len, ids)) < 10 else 2
            more = f" and {len(ids) - most} more" if len(ids) > most else ""
            text += f" {'Tasks' if ids[1:] else 'Task'} {', '.join(ids[:most])}{more}."
        if first.cells and all(not cell.endswith(f"/{first.language}") for cell in first.cells):
            text += f" Only in {', '.join(first.cells)}."
        line = plain(text)
        if first.file:
            place = f"{first.file.rpartition('/')[2]} {first.address}".rstrip()
            line.append(printable(f" ({place})"), "dim")
        console.print(Padding(line, (0, 0, 0, 2), expand=False))
    if limit and len(alike) > limit:
        console.print(f"  and {len(alike) - limit} more")


def _table(labels: Sequence[str], codes: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Table:
    return table(labels, [f"{code} " for code in codes], rows, SET_OFF | {"collapse_padding": True})


def _percent(share: Share | None) -> str:
    return f"{share.part / share.whole:.0%}" if share and share.whole else "- "
