"""The audit in a terminal: a table of counts, then the findings themselves."""

from collections.abc import Collection, Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from seatau_harness.common.text import printable
from seatau_harness.metrics.audit.finding import CHECKS, SEVERITIES, Finding
from seatau_harness.metrics.audit.measures import Measures, Share

MOST_ERRORS_SHOWN = 3  # for each check
MOST_TASKS_SHOWN = 20
_STYLES = {"error": "red", "warning": "yellow", "note": "dim"}


def print_findings(
    findings: Sequence[Finding], *, show: Collection[str] = (), console: Console | None = None
) -> None:
    """`show` names checks to list in full. By default the first errors of each check are listed."""
    console = console or Console(highlight=False)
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
    tally = [_plural(sum(f.severity == s for f in findings), s) for s in SEVERITIES]
    console.print(
        f"\n{', '.join(tally)}. `audit --show CHECK` lists a check's findings, "
        f"and `audit --json FILE` writes them all."
    )


def print_measures(measures: Sequence[Measures], console: Console | None = None) -> None:
    console = console or Console(highlight=False)
    languages = list(dict.fromkeys(row.language for row in measures))
    table = _table(("rate", "domain"), languages)
    for title, field in (
        ("replies with \\u", "escaped_replies"),
        ("action check missed", "unmatched_tasks"),
        ("fastText is wrong", "mislabelled_texts"),
    ):
        for domain in dict.fromkeys(row.domain for row in measures):
            shares = {row.language: getattr(row, field) for row in measures if row.domain == domain}
            table.add_row(title, _plain(domain), *(_percent(shares.get(c)) for c in languages))
    console.print(table)
    console.print(
        "Of the replies to expected actions, of the tasks under perfect play, and of the "
        "scenarios' texts.",
        style="dim",
    )
    if any(row.mislabelled_texts is None for row in measures):
        console.print("There is no fastText model: pass --lid-model, or run `data fetch`.")


def _counts(findings: Sequence[Finding]) -> Table:
    languages = list(dict.fromkeys(sorted((f.language for f in findings), key="en".__ne__)))
    rows: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in findings:
        rows.setdefault((finding.severity, finding.check, finding.domain), []).append(finding)
    table = _table(("", "check", "domain"), languages)
    for (severity, check, domain), found in rows.items():
        by_task = all(finding.task_ids for finding in found)
        counts = [_count([f for f in found if f.language == code], by_task) for code in languages]
        table.add_row(Text(severity, _STYLES[severity]), check, _plain(domain), *counts)
    return table


def _count(findings: Sequence[Finding], by_task: bool) -> str:
    if not findings:
        return "- "
    return f"{len({i for f in findings for i in f.task_ids})} " if by_task else f"{len(findings)}*"


def _list(console: Console, findings: Sequence[Finding], limit: int | None) -> None:
    """What is found alike in several languages is said once."""
    alike: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        key = (finding.domain, finding.message, finding.task_ids, finding.address)
        alike.setdefault(key, []).append(finding)
    for group in list(alike.values())[:limit]:
        first = group[0]
        text = f"{first.domain} {' '.join(f.language for f in group)}: {first.message}"
        if ids := first.task_ids:
            most = MOST_TASKS_SHOWN if max(map(len, ids)) < 10 else 2
            more = f" and {len(ids) - most} more" if len(ids) > most else ""
            text += f" {'Tasks' if ids[1:] else 'Task'} {', '.join(ids[:most])}{more}."
        if first.cells and all(not cell.endswith(f"/{first.language}") for cell in first.cells):
            text += f" Only in {', '.join(first.cells)}."
        line = _plain(text)
        if first.file:
            place = f"{first.file.rpartition('/')[2]} {first.address}".rstrip()
            line.append(printable(f" ({place})"), "dim")
        console.print(Padding(line, (0, 0, 0, 2), expand=False))
    if limit and len(alike) > limit:
        console.print(f"  and {len(alike) - limit} more")


def _table(labels: Sequence[str], languages: Sequence[str]) -> Table:
    table = Table(*labels, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for code in languages:
        table.add_column(_plain(f"{code} "), justify="right")
    return table


def _percent(share: Share | None) -> str:
    return f"{share.part / share.whole:.0%}" if share and share.whole else "- "


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _plain(text: str) -> Text:
    return Text(printable(text))
