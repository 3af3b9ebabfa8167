"""The closing table: each cell's scores, with the counts that say how far to trust them."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from rich.console import Console
from rich.table import Table

from seatau_harness.common.grouping import grouped
from seatau_harness.common.terminal import one_line, print_whole, table
from seatau_harness.common.wording import amount, counted
from seatau_harness.metrics.passk import pass_hat, rho
from seatau_harness.results.cautions import cautions
from seatau_harness.results.episode import StoredEpisode, rewards_by_task, simulated_contestants
from seatau_harness.scheduler.snapshot import column_of
from seatau_harness.store.records import Status, Sweep
from seatau_harness.store.store import Store

MOST_K = 8


def print_summary(console: Console, store: Store, sweep: Sweep) -> None:
    episodes = store.episodes(sweep.name)
    simulated = simulated_contestants(episodes)
    has_splits = len({one.split for one in episodes}) > 1
    tables = grouped(episodes, lambda one: (one.agent_label, one.user_strategy, one.split))
    for (label, user, split), own in tables.items():
        title = label if user in (None, "llm") else f"{label}, with the {user} user"
        if has_splits:
            title += f", split {split or 'not recorded'}"
        if sweep.protocol != "reference":
            title += f", protocol {sweep.protocol}"
        if (label, user) in simulated:
            title += " (simulated: scripted models)"
        console.print(one_line(title, "bold"), soft_wrap=True)
        print_whole(console, _table(own))
    for line in _footer(store, sweep, Counter(episode.status for episode in episodes)):
        console.print(one_line(line), soft_wrap=True)
    for line in cautions(store, episodes):
        console.print(one_line(line, "yellow"), soft_wrap=True)


def _table(episodes: list[StoredEpisode]) -> Table:
    cells = grouped(episodes, lambda one: (one.scenario, one.domain, column_of(one.plan)))
    trials = max(Counter((one.plan.cell, one.task_id) for one in episodes).values())
    ks = range(1, min(trials, MOST_K) + 1)
    scores = [*(f"pass^{k}" for k in ks), "ρ³", "lang"]
    has_redone = any(one.redone for one in episodes)
    shown = table(
        ["cell"], [*scores, "scored", "failed", "planned", *(["redone"] if has_redone else [])]
    )
    scenarios = list(dict.fromkeys(key[0] for key in cells))
    for key in sorted(cells, key=lambda key: (scenarios.index(key[0]), key[1])):
        rewards, counts = rewards_by_task(cells[key]), Counter(one.status for one in cells[key])
        shares = [one.own_language_correctness for one in cells[key]]
        known = [share for share in shares if share is not None]
        values = [
            *(pass_hat(rewards, k) for k in ks),
            rho(rewards),
            fmean(known) if known else None,
        ]
        is_whole = counts["scored"] == counts.total()
        shown.add_row(
            one_line("/".join(key)),
            *("-" if value is None else f"{value:.1%}".removesuffix("%") for value in values),
            f"{'' if is_whole else '*'}{counts['scored']}",
            str(counts["failed"]),
            str(counts.total()),
            *([str(sum(bool(one.redone) for one in cells[key]))] if has_redone else []),
            style=None if is_whole else "yellow",
        )
    return shown


def _footer(store: Store, sweep: Sweep, counts: Counter[Status]) -> Iterator[str]:
    yield "In percent. lang: language correctness, the agent's turns in the right language."
    if counts["scored"] < counts.total():
        yield "* Incomplete: the scores cover the scored episodes only."
    yield (
        f"{sweep.name}: {counts['scored']:,} of {counts.total():,} scored, {counts['failed']:,} "
        f"failed, {counts['unscored']:,} unscored, {counts['pending']:,} pending."
    )
    for role, spent in store.spending(sweep.name).items():
        tokens = f"{amount(spent.prompt_tokens)} tokens in, {amount(spent.completion_tokens)} out"
        failed = f" and {spent.failed_calls:,} discarded" if spent.failed_calls else ""
        caching = f"; {spent.caching}" if spent.caching else ""
        yield f"{role}: {counted(spent.calls, 'call')}{failed}, {tokens}, {spent}{caching}"
