"""What a sweep could tell: the smallest gap to English that its tasks and trials would detect."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.metrics.stats import power
from seatau_harness.metrics.stats.passk import tally
from seatau_harness.results.filter import USER
from seatau_harness.results.reader import Results
from seatau_harness.results.tallies import Tally, rewards_of
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep

ALL_DOMAINS = "all domains"


class Gap(NamedTuple):
    domain: str
    tasks: int
    alone: float | None  # None if no gap is large enough
    comparisons: int  # that the report reads together with this one
    corrected: float | None


class Sensitivity(NamedTuple):
    contestants: list[str]
    tasks: power.Tasks
    pilot_tasks: int  # 0 if `tasks` is assumed
    gaps: list[Gap]


def sensitivities(plan: Plan, store: Store | None) -> list[Sensitivity]:
    """One for each contestant that has a pilot, and one for the rest. None without English."""
    runs = {(e.cell, e.task_id) for e in plan.episodes}
    english = {(cell.domain, task) for cell, task in runs if cell.is_baseline}
    paired = {(c, task) for c, task in runs if not c.is_baseline and (c.domain, task) in english}
    if not paired:
        return []
    sizes = Counter(domain for domain, _ in {(cell.domain, task) for cell, task in paired})
    cells = {cell for cell, _ in paired}
    variants = {cell._replace(domain="") for cell in cells}
    trials = plan.settings.num_trials

    def gap(tasks: power.Tasks, name: str, counts: list[int], comparisons: int) -> Gap:
        alone, corrected = (power.smallest_gap(tasks, counts, trials, n) for n in (1, comparisons))
        return Gap(name, sum(counts), alone, comparisons, corrected)

    pilots = _pilots(plan, store) if store else {}
    found = []
    for pilot, labels in grouped(plan.roles.agents, pilots.get).items():
        tasks, count = pilot or (power.Tasks(), 0)
        gaps = [gap(tasks, domain, [size], len(cells)) for domain, size in sorted(sizes.items())]
        if len(sizes) > 1:
            gaps.append(gap(tasks, ALL_DOMAINS, sorted(sizes.values()), len(variants)))
        found.append(Sensitivity(labels, tasks, count, gaps))
    return found


def stored_sweeps(store: Store) -> list[Sweep]:
    """Unlike `Store.sweeps`, it does not mind if there are none."""
    return store.sweeps() if store.sweep_names() else []


def _pilots(plan: Plan, store: Store) -> dict[str, tuple[power.Tasks, int]]:
    """For each contestant, from the sweep where its model has most tasks in two languages."""
    largest: dict[str, tuple[power.Tasks, int]] = {}
    domains = {cell.domain for cell in plan.cells}
    results = Results(store)
    for sweep in stored_sweeps(store):
        tallies = (one for one in results.tallies(sweep) if one.domain in domains)
        by_contestant = grouped(tallies, lambda one: (one.agent_label, one.user))
        columns = f"e.agent_label, e.agent_llm, e.agent_strategy, {USER}"
        for theirs, model, strategy, *fields in results.select(sweep, f"DISTINCT {columns}"):
            user = UserProfile(*fields)
            pairs = dict(_pairs(by_contestant.get((theirs, user), [])))
            count = len({(domain, task) for domain, task, _ in pairs})
            if count < power.FEWEST_TASKS or not (tasks := power.fitted(list(pairs.values()))):
                continue
            for label, agent in plan.roles.agents.items():
                is_alike = (model, strategy) == (agent.route.model, agent.strategy)
                is_real = not is_scripted(user.user_llm) or all(map(is_scripted, plan.roles.users))
                is_other = theirs != label and theirs in plan.roles.agents
                if (
                    is_alike
                    and is_real
                    and not is_other
                    and count > largest.get(label, (None, 0))[1]
                ):
                    largest[label] = tasks, count
    return largest


def _pairs(
    tallies: list[Tally],
) -> Iterator[tuple[tuple[str, str, str], tuple[power.Tally, power.Tally]]]:
    """A task's passes and trials in English and in one other cell, under domain, task and cell."""
    by_cell = grouped(tallies, lambda one: one.cell)
    english: dict[str, dict[str, list[float | None]]] = defaultdict(dict)
    for cell, own in by_cell.items():
        if cell.is_baseline:
            english[cell.domain] = rewards_of(own)
    for cell, own in by_cell.items():
        for task, rewards in rewards_of(own).items() if not cell.is_baseline else ():
            pair = tally(english[cell.domain].get(task, [])), tally(rewards)
            if all(trials for _, trials in pair):
                yield (cell.domain, task, str(cell)), pair
