"""The closing table: each cell's scores, with the counts that say how far to trust them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from rich.console import Console
from rich.table import Table

from seatau_harness.common.terminal import one_line, print_whole, table
from seatau_harness.common.wording import amount, counted
from seatau_harness.metrics.passk import pass_hat, rho
from seatau_harness.scheduler.snapshot import column_of
from seatau_harness.store.episode import StoredEpisode, simulated_contestants
from seatau_harness.store.records import Status, Sweep
from seatau_harness.store.store import Store

MOST_K = 8


@dataclass
class _Cell:
    rewards: dict[str, list[float | None]] = field(default_factory=lambda: defaultdict(list))
    language: list[float] = field(default_factory=list)
    counts: Counter[Status] = field(default_factory=Counter)


def print_summary(console: Console, store: Store, sweep: Sweep) -> None:
    groups = _grouped(store.episodes(sweep.name), sweep)
    for title, cells in groups.items():
        console.print(one_line(title, "bold"), soft_wrap=True)
        print_whole(console, _table(cells))
    counts = sum((cell.counts for cells in groups.values() for cell in cells.values()), Counter())
    for line in _footer(store, sweep, counts):
        console.print(one_line(line), soft_wrap=True)


def _grouped(
    episodes: list[StoredEpisode], sweep: Sweep
) -> dict[str, dict[tuple[str, ...], _Cell]]:
    groups: dict[str, dict[tuple[str, ...], _Cell]] = defaultdict(lambda: defaultdict(_Cell))
    simulated = simulated_contestants(episodes)
    for episode in episodes:
        plan = episode.plan
        title = plan.agent_label
        if plan.user_strategy not in (None, "llm"):
            title += f", with the {plan.user_strategy} user"
        if sweep.protocol != "reference":
            title += f", protocol {sweep.protocol}"
        if (plan.agent_label, plan.user_strategy) in simulated:
            title += " (simulated: scripted models)"
        cell = groups[title][plan.scenario, plan.domain, column_of(plan)]
        cell.rewards[plan.task_id].append(episode.reward)
        cell.counts[episode.status] += 1
        if episode.agent_language_correctness is not None:
            cell.language.append(episode.agent_language_correctness)
    return groups


def _table(cells: dict[tuple[str, ...], _Cell]) -> Table:
    trials = max(len(rewards) for cell in cells.values() for rewards in cell.rewards.values())
    ks = range(1, min(trials, MOST_K) + 1)
    scores = [*(f"pass^{k}" for k in ks), "ρ³", "lang"]
    shown = table(["cell"], [*scores, "scored", "failed", "planned"])
    scenarios = list(dict.fromkeys(key[0] for key in cells))
    for key in sorted(cells, key=lambda key: (scenarios.index(key[0]), key[1])):
        cell, planned = cells[key], cells[key].counts.total()
        values = [pass_hat(cell.rewards, k) for k in ks]
        values += [rho(cell.rewards), fmean(cell.language) if cell.language else None]
        is_whole = cell.counts["scored"] == planned
        shown.add_row(
            one_line("/".join(key)),
            *("-" if value is None else f"{value:.1%}".removesuffix("%") for value in values),
            f"{'' if is_whole else '*'}{cell.counts['scored']}",
            str(cell.counts["failed"]),
            str(planned),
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
        yield f"{role}: {counted(spent.calls, 'call')}, {tokens}, {spent}"
