"""The one screen that ends a sweep: who is best and at what price, the gaps, and the warnings."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from seatau_harness.common.grouping import grouped
from seatau_harness.common.terminal import UNRULED, one_line, print_whole, table
from seatau_harness.common.wording import counted, dollars
from seatau_harness.dashboard.gaps import print_gaps
from seatau_harness.metrics.stats.passk import open_range
from seatau_harness.results.cautions import cautions
from seatau_harness.results.means import Mean, alike, is_ahead
from seatau_harness.results.race import race_lines, race_verdicts
from seatau_harness.results.reader import Results
from seatau_harness.results.standings import Standing, standings, task_choice
from seatau_harness.results.tallies import Tally, counts_of, has_unusable_user, language_mean
from seatau_harness.store.store import Store
from seatau_harness.store.values import RaceEntry, Spent, Sweep

WIDTH = 80


class Finisher(NamedTuple):
    """A row of the ranked table."""

    standing: Standing
    mean: Mean
    entry: RaceEntry | None

    @property
    def tallies(self) -> list[Tally]:
        return [one for own in self.standing.cells.values() for one in own]

    @property
    def is_dropped(self) -> bool:
        return bool(self.entry and self.entry.dropped and self.standing.is_stopped)


def print_closing(console: Console, store: Store, sweep: Sweep) -> None:
    def say(line: str, style: str = "") -> None:
        console.print(one_line(line, style), soft_wrap=True)

    results = Results(store)
    tallies = results.tallies(sweep)
    race = race_verdicts(results, sweep)
    rows = [
        Finisher(one, Mean.of([t for own in one.cells.values() for t in own]), one.entry_in(race))
        for one in standings(tallies)
    ]
    groups = grouped(rows, lambda row: row.standing[1:4])  # user, split and whether simulated
    for group in groups.values():
        say(_title(sweep, group, rows), "bold")
        for note in _print_ranking(console, group):
            say(note)
    say("Scores in percent. The agent's dollars, and its seconds a turn (median, p95).", "dim")
    print_gaps(console, [(row.standing, row.mean) for row in rows if not row.is_dropped])
    counts, spent = counts_of(tallies), Spent.sum(store.spending(sweep.name).values())
    say(
        f"{sweep.name}: {counts['scored']:,} of {counts['planned']:,} scored, {counts['failed']:,} "
        f"failed, {counts['unscored']:,} unscored, {counts['pending']:,} pending; "
        f"{spent}{f'; {spent.caching}' if spent.caching else ''}."
    )
    say(f"Each cell: seatau-harness status --name {shlex.quote(sweep.name)}", "dim")
    verdicts = list(race_lines(results, sweep))
    for line in cautions(results, sweep):
        say(line, "bold" if line in verdicts else "yellow")
    if any(one.stopped for one in tallies):
        say("The same command without --race finishes the sweep.")


def _title(sweep: Sweep, group: Sequence[Finisher], rows: Sequence[Finisher]) -> str:
    _, user, split, is_simulated, _ = group[0].standing
    sizes = (len(part.rewards) for row in group for part in row.mean.parts)
    parts = [
        user.beside(sweep.name, {row.standing.user for row in rows}),
        f"split {split or 'not recorded'}" * any(row.standing.split != split for row in rows),
        f"protocol {sweep.protocol}" * (sweep.protocol != "reference"),
        task_choice(sweep.settings, sizes),
    ]
    return ", ".join(filter(None, parts)) + " (simulated: scripted models)" * is_simulated


def _print_ranking(console: Console, group: Sequence[Finisher]) -> list[str]:
    """Rank on the cells and tasks that all share, and return what has to be said about that."""
    fit = [
        row
        for row in group
        if not row.is_dropped and not any(map(has_unusable_user, row.standing.cells.values()))
    ]
    shared = alike({row.standing.label: row.mean for row in fit})
    if len(shared) == 1 < sum(not row.is_dropped for row in group):
        shared = {}  # first of one would pass for first of all
    points = {label: round(100 * (mean.value or 0), 1) for label, mean in shared.items()}

    def place(row: Finisher) -> tuple[float, int]:
        return -points.get(row.standing.label, -1), -(row.entry.tasks if row.entry else 0)

    lines = []
    # Language correctness is summed over all of a contestant's episodes, so those must be alike.
    has_language = not any(row.standing.is_stopped or _is_cut(row, shared) for row in group)
    for row in sorted(group, key=place):
        label = row.standing.label
        rank = 1 + sum(other > points[label] for other in points.values()) if label in points else 0
        mean = shared.get(label, row.mean)
        first = "out" if row.is_dropped else str(rank or "-")
        scores = [_score(row, mean), *[_language(row)] * has_language]
        lines.append([first, label, *scores, *_price(mean), _count(row, mean)])
    figures = ["pass^1", *["lang"] * has_language, "$/episode", "$/pass", "s/turn", "scored"]
    shown = table(["#", "contestant"], figures, look=UNRULED | {"header_style": "dim"})
    others = sum(
        2 + max(map(len, column))
        for at, column in enumerate(zip(["#", "", *figures], *lines, strict=True))
        if at != 1
    )
    shown.columns[1].max_width = max(20, max(WIDTH, console.width) - others)
    shown.columns[1].overflow = "fold"  # a name that is cut short could be another's
    for cells in lines:
        shown.add_row(*(Text(one_line(text).plain) for text in cells))
    print_whole(console, shown)
    return list(_notes(group, shared))


def _score(row: Finisher, mean: Mean) -> str:
    if mean.value is None:
        return "-"
    score = mean.score() if row.standing.is_stopped else None
    if score and score.low is not None and score.high is not None:
        return f"~{100 * score.value:.0f} ({100 * score.low:.0f}-{100 * score.high:.0f})"
    return f"{100 * mean.value:.1f}"


def _is_cut(row: Finisher, shared: dict[str, Mean]) -> bool:
    return shared.get(row.standing.label, row.mean).scored < row.mean.scored


def _language(row: Finisher) -> str:
    share = language_mean(row.tallies)
    return "-" if share is None else f"{100 * share:.1f}"


def _price(mean: Mean) -> list[str]:
    costs = ("-" if cost is None else dollars(cost).lstrip("$") for cost in mean.cost[:2])
    turn = mean.latency
    return [*costs, f"{turn.median:.1f}, {turn.p95:.1f}" if turn else "-"]


def _count(row: Finisher, mean: Mean) -> str:
    return f"{'*' * (mean.scored < counts_of(row.tallies)['planned'])}{mean.scored:,}"


def _notes(group: Sequence[Finisher], shared: dict[str, Mean]) -> Iterator[str]:
    is_raced = any(row.standing.is_stopped for row in group)
    if is_raced:
        yield "~ Stopped early, with a 95% interval that allows for it. * Not all its episodes."
    elif any(row.mean.scored < row.mean.planned for row in group):
        yield "* Incomplete: the scores cover the scored episodes only."
    ranked = [row for row in group if row.standing.label in shared]
    if any(_is_cut(row, shared) for row in ranked):
        mean = next(iter(shared.values()))
        yield f"* Ranked on what all share: {mean.basis}, in {counted(len(mean.cells), 'cell')}."
    if any(row.mean.cells and not row.is_dropped for row in group if row not in ranked):
        yield "- Not ranked: it shares no task with the rest, or its user was unfit."
    for row in group:
        lost = sum(one.failed + one.unscored for one in row.tallies)
        if lost and row.standing.is_stopped:
            yield f"The score of {row.standing.label} lacks {counted(lost, 'played episode')}."
        elif lost:
            ends = zip(*(open_range(part.rewards) for part in row.mean.parts), strict=True)
            least, most = (100 * sum(end) / len(end) for end in ends)
            yield (
                f"{row.standing.label} has {least:.1f} to {most:.1f}: the first if every episode "
                "without a score fails, the second if all pass."
            )
    if len(shared) > 1 and not any(row.entry for row in group):  # a race has its own verdict
        cells = next(iter(shared.values())).cells
        yield _lead({row.standing.label: row.mean.where(cells.__contains__) for row in ranked})


def _lead(means: dict[str, Mean]) -> str:
    for label, own in means.items():
        if all(is_ahead(own, other) for other in means.values() if other is not own):
            return f"{label} is the best of those ranked, by more than chance."
    return "Nobody is clearly best: no lead over all the others is beyond chance."
