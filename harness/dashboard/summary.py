"""A sweep's scores cell by cell, with the counts that say how far to trust them."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Table

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.terminal import one_line, print_whole, table
from seatau_harness.common.wording import amount, counted
from seatau_harness.metrics.stats.passk import open_range, pass_hat, rho
from seatau_harness.results.cautions import cautions
from seatau_harness.results.reader import Results
from seatau_harness.results.standings import MOST_K, standings, task_choice
from seatau_harness.results.tallies import Tally, counts_of, language_mean, rewards_of
from seatau_harness.scheduler.snapshot import column_of
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep


def print_summary(console: Console, store: Store, sweep: Sweep) -> None:
    results = Results(store)
    tallies = results.tallies(sweep)
    has_splits = len({one.split for one in tallies}) > 1
    users = {one.user for one in tallies}
    for standing in standings(tallies):
        label, user, split, is_simulated, cells = standing
        title = user.beside(label, users)
        if has_splits:
            title += f", split {split or 'not recorded'}"
        if sweep.protocol != "reference":
            title += f", protocol {sweep.protocol}"
        if is_simulated:
            title += " (simulated: scripted models)"
        if standing.is_stopped:
            title += ", stopped by a race"
        if choice := task_choice(sweep.settings, (len(rewards_of(own)) for own in cells.values())):
            title += f", {choice}"
        console.print(one_line(title, "bold"), soft_wrap=True)
        print_whole(console, _table(cells))
    for line in _footer(store, sweep, counts_of(tallies)):
        console.print(one_line(line), soft_wrap=True)
    for line in cautions(results, sweep):
        console.print(one_line(line, "yellow"), soft_wrap=True)


def _table(cells: dict[CellId, list[Tally]]) -> Table:
    by_cell = {cell: rewards_of(own) for cell, own in cells.items()}
    trials = max(len(some) for rewards in by_cell.values() for some in rewards.values())
    ks = range(1, min(trials, MOST_K) + 1)
    scores = [*(f"pass^{k}" for k in ks), "ρ³", "lang"]
    if has_range := any(one.failed or one.unscored for own in cells.values() for one in own):
        scores.insert(1, "range")
    marks = [
        name
        for name in ("redone", "started_over")
        if any(getattr(one, name) for own in cells.values() for one in own)
    ]
    headings = [name.replace("_", " ") for name in marks]
    shown = table(["cell"], [*scores, "scored", "failed", "planned", *headings])
    scenarios = list(dict.fromkeys(cell.scenario for cell in cells))
    for cell in sorted(cells, key=lambda cell: (scenarios.index(cell.scenario), cell.domain)):
        rewards, counts = by_cell[cell], counts_of(cells[cell])
        values = [*(pass_hat(rewards, k) for k in ks), rho(rewards), language_mean(cells[cell])]
        is_whole = counts["scored"] == counts["planned"]
        texts = list(map(_percent, values))
        if has_range:
            texts.insert(1, "" if is_whole else " to ".join(map(_percent, open_range(rewards))))
        shown.add_row(
            one_line(f"{cell.scenario}/{cell.domain}/{column_of(cell)}"),
            *texts,
            f"{'' if is_whole else '*'}{counts['scored']}",
            str(counts["failed"]),
            str(counts["planned"]),
            *map(str, counts_of(cells[cell], marks).values()),
            style=None if is_whole else "yellow",
        )
    return shown


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}".removesuffix("%")


def _footer(store: Store, sweep: Sweep, counts: dict[str, int]) -> Iterator[str]:
    yield "In percent. lang: language correctness, the agent's turns in the right language."
    if counts["scored"] < counts["planned"]:
        yield "* Incomplete: the scores cover the scored episodes only."
    if counts["failed"] or counts["unscored"]:
        yield "range: pass^1 if every episode without a score fails, and if every one passes."
    yield (
        f"{sweep.name}: {counts['scored']:,} of {counts['planned']:,} scored, {counts['failed']:,} "
        f"failed, {counts['unscored']:,} unscored, {counts['pending']:,} pending."
    )
    for role, spent in store.spending(sweep.name).items():
        tokens = f"{amount(spent.prompt_tokens)} tokens in, {amount(spent.completion_tokens)} out"
        failed = f" and {spent.failed_calls:,} discarded" if spent.failed_calls else ""
        caching = f"; {spent.caching}" if spent.caching else ""
        yield f"{role}: {counted(spent.calls, 'call')}{failed}, {tokens}, {spent}{caching}"
