"""A snapshot as a screen that fits 80 by 24, or as one plain line."""

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.progress_bar import ProgressBar
from rich.rule import Rule
from rich.segment import SegmentLines
from rich.table import Table
from rich.text import Text

from seatau_harness.common.terminal import one_line
from seatau_harness.common.text import printable
from seatau_harness.common.wording import amount, dollars, duration, first_few
from seatau_harness.scheduler.snapshot import Snapshot, Square

MOST_ENDPOINTS = 4
MOST_RACING = 6


def plain_line(now: Snapshot) -> str:
    rate = sum(endpoint.rate for endpoint in now.endpoints)
    refusals = sum(endpoint.refusals for endpoint in now.endpoints)
    parts = [_counts(now), f"{rate:,.1f} calls/s", str(now.spent), _times(now)]
    if now.spent.caching:
        parts.insert(3, now.spent.caching)
    if now.racing:
        parts.insert(1, f"{_left(now)} ({'; '.join(now.racing)})")
    if refusals:
        parts.append(f"{refusals:,} rate-limited")
    parts += [f"{one.name} is {one.state}" for one in now.endpoints if one.state.startswith("down")]
    parts += [f"warning {one}" for one in _warnings(now)]
    stopping = f". {now.stopping}" if now.stopping else ""
    return printable(f"{now.sweep}: {', '.join(parts)}{stopping}")


class Screen:
    def __init__(self, now: Snapshot) -> None:
        self.now = now

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        now = self.now
        title = f"{now.sweep}{' (simulated)' if now.simulated else ''}"
        fixed = Group(
            Rule(one_line(title, "bold"), style="dim"),
            _bar(now),
            one_line(_counts(now)),
            *_race(now),
            Text(),
            _grid(now.squares),
            Text(),
            _endpoints(now),
            Text(),
            *_money(now),
        )
        lines = console.render_lines(fixed, options.reset_height(), pad=False)
        yield SegmentLines(lines, new_lines=True)
        notes = [one_line(error, "red") for error in now.errors]
        notes += [one_line(f"warning {one}", "bold yellow") for one in _warnings(now)]
        notes += [one_line(now.stopping, "bold yellow")] if now.stopping else []
        room = console.height - 2 - len(lines)
        if notes and room > 0:
            title = "latest errors" if now.errors else "warnings" if now.warnings else "stopping"
            yield Rule(Text(title, "dim"), style="dim")
            yield from notes[-room:]


def _counts(now: Snapshot) -> str:
    return (
        f"{now.scored:,} of {now.planned:,} scored, {now.failed:,} failed, "
        f"{now.unscored:,} unscored, {now.live:,} live"
    )


def _left(now: Snapshot) -> str:
    return f"{len(now.racing)} of {len(now.racing) + len(now.dropped)} left in the race"


def _race(now: Snapshot) -> list[Text]:
    names = one_line("; ".join(first_few(now.racing, MOST_RACING))).plain
    lines = [Text(f"{_left(now)}: {names}", "bold")] if now.racing else []
    return lines + ([one_line(f"dropped: {'; '.join(now.dropped)}", "dim")] if now.dropped else [])


def _warnings(now: Snapshot) -> list[str]:
    return [
        f"{code}: {', '.join(f'{column} {count:,}' for column, count in counts.items())}"
        for code, counts in now.warnings.items()
    ]


def _times(now: Snapshot) -> str:
    about = "at most" if now.racing else "about"
    left = "" if now.seconds_left is None else f", {about} {duration(now.seconds_left)} left"
    return f"{duration(now.elapsed)} elapsed{left}"


def _bar(now: Snapshot) -> Table:
    row = Table.grid(padding=(0, 1), expand=True)
    row.add_column(ratio=1)
    row.add_column(no_wrap=True)
    bar = ProgressBar(max(now.planned, 1), now.scored, complete_style="cyan")
    row.add_row(bar, f"{now.scored * 100 // max(now.planned, 1)}%  {_times(now)}")
    return row


def _table(first: str, *columns: str, gap: int) -> Table:
    table = Table(box=None, padding=(0, 0, 0, gap), pad_edge=False, header_style="dim")
    table.add_column(first, no_wrap=True, min_width=14, max_width=21)
    for column in columns:
        table.add_column(one_line(column), justify="right", no_wrap=True, min_width=5)
    return table


def _grid(squares: list[Square]) -> Table:
    columns = sorted(dict.fromkeys(s.column for s in squares), key=lambda c: c.startswith("mix"))
    found: dict[tuple[str, str], Square] = {}
    has_users = any(square.user for square in squares)
    for one in squares:  # a row for each scenario or, so that users stay apart, for each of them
        row = (one.user or "the usual user") if has_users else one.scenario
        total = found.setdefault((row, one.column), Square(row, one.column))
        total.passed, total.scored = total.passed + one.passed, total.scored + one.scored
    table = _table("pass^1 so far", *columns, gap=1)
    for row in dict.fromkeys(row for row, _ in found):
        table.add_row(one_line(row), *(_rate(found.get((row, c))) for c in columns))
    return table


def _rate(square: Square | None) -> Text:
    if square is None or not square.scored:
        return Text("" if square is None else "-", "dim")
    rate = square.passed / square.scored
    return Text(f"{rate:.0%}", "green" if rate >= 0.6 else "yellow" if rate >= 0.3 else "red")


def _endpoints(now: Snapshot) -> Table:
    table = _table("model", "calls/s", "in flight", "latency", "429s", "retries", "", gap=2)
    busiest = sorted(now.endpoints, key=lambda e: (not e.state, -e.in_flight))
    shown = busiest[:MOST_ENDPOINTS]
    for endpoint in filter(shown.__contains__, now.endpoints):
        table.add_row(
            one_line(endpoint.name),
            f"{endpoint.rate:,.1f}",
            f"{endpoint.in_flight}/{endpoint.window}",
            "-" if endpoint.latency is None else f"{endpoint.latency:.2f}s",
            Text(amount(endpoint.refusals), "yellow" if endpoint.refusals else ""),
            Text(amount(endpoint.retries), "yellow" if endpoint.retries else ""),
            Text(endpoint.state, "bold yellow"),
        )
    if hidden := len(now.endpoints) - len(shown):
        table.add_row(Text(f"and {hidden} more", "dim"))
    return table


def _money(now: Snapshot) -> list[RenderableType]:
    spent = now.spent
    money = str(spent)
    if now.budget is not None:
        money += f" of {dollars(now.budget)}"
    if now.projected:
        money += f", heading for {'at most ' if now.racing else ''}{dollars(now.projected)}"
    tokens = (
        f"{amount(spent.prompt_tokens)} in, {amount(spent.completion_tokens)} out, "
        f"in {spent.calls:,} calls; {now.reused:,} replies reused"
    )
    return [
        Text.assemble(("spend   ", "dim"), money, no_wrap=True),
        Text.assemble(("tokens  ", "dim"), tokens, no_wrap=True),
        *([Text.assemble(("cache   ", "dim"), spent.caching)] if spent.caching else []),
    ]
