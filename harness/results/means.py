"""A mean together with the cells, tasks and counts that it rests on.

Two means may be set side by side only after `alike` has cut them down to what they share.
Every cell weighs the same, and ρ³ is averaged from the cells' own values: the paper's rule.
Only intervals need NumPy, which is slow to import.
"""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, combinations
from statistics import fmean
from typing import NamedTuple, Self, TypeVar

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.grouping import grouped
from seatau_harness.common.names import short_domain_name
from seatau_harness.common.wording import counted, in_words
from seatau_harness.metrics.stats.passk import tally
from seatau_harness.metrics.stats.statistics import (
    ALPHA,
    Estimate,
    Ratio,
    estimate,
    paired,
    paired_test,
    pass_ratio,
    rho_ratio,
)
from seatau_harness.results.tallies import Tally, rewards_of

PASS, RHO = "pass_hat_1", "rho_hat_3"

Key = TypeVar("Key", bound=Hashable)
Place = Callable[[CellId], Hashable]


@dataclass(frozen=True, eq=False)
class CellResults:
    """One contestant's trials in one cell, by task. Costs and seconds are the agent's alone."""

    cell: CellId
    rewards: Mapping[str, Sequence[float | None]]
    costs: Mapping[str, Sequence[float | None]] = field(default_factory=dict)  # of scored trials
    turn_seconds: Mapping[str, Sequence[float]] = field(default_factory=dict)
    given: Mapping[str, float] = field(default_factory=dict)  # by a cell table, which has no tasks
    stopped: bool = False  # by a race, so that intervals and tests must allow for that

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> Self:
        costs, seconds = defaultdict(list), defaultdict[str, list[float]](list)
        for one in tallies:
            columns = map(json.loads, (one.outcomes, one.agent_costs, one.turn_seconds))
            for (task, outcome), cost, turns in zip(*columns, strict=True):
                if outcome is not None:
                    costs[task].append(cost)
                    seconds[task] += turns
        first = tallies[0]
        return cls(first.cell, rewards_of(tallies), dict(costs), dict(seconds), {}, first.stopped)

    @cached_property
    def pass_rates(self) -> dict[str, float]:
        """The share of its trials that passed, for each task that has a score."""
        counts = ((task, *tally(trials)) for task, trials in self.rewards.items())
        return {task: passes / scored for task, passes, scored in counts if scored}

    @cached_property
    def ratios(self) -> dict[str, Ratio]:
        domain, rewards = self.cell.domain, self.rewards
        passes = {f"pass_hat_{k}": pass_ratio(domain, rewards, k) for k in (1, 2, 3)}
        ratios = passes | {RHO: rho_ratio(domain, rewards)}
        return {name: ratio._replace(stopped=self.stopped) for name, ratio in ratios.items()}

    @cached_property
    def pass_1(self) -> Ratio:
        """The first of `ratios`, without the work of the rest."""
        terms = {task: (rate, 1.0) for task, rate in self.pass_rates.items()}
        return Ratio(self.cell.domain, terms, stopped=self.stopped)

    @cached_property
    def turn_weights(self) -> dict[float, float]:
        """The weight of each time that a turn took. A task's trials count as one episode."""
        weights: defaultdict[float, float] = defaultdict(float)
        for task in self.pass_rates:
            weight = 1 / (tally(self.rewards[task])[1] * len(self.pass_rates))
            for seconds in self.turn_seconds.get(task, ()):
                weights[seconds] += weight
        return weights

    @cached_property
    def estimates(self) -> dict[Hashable, Estimate | None]:
        """Those of the means that begin with this cell. A report asks for each many times."""
        return {}

    def has(self, metric: str) -> bool:
        is_defined = bool(self.pass_rates) if metric == PASS else self.ratios[metric].defined
        return is_defined or metric in self.given

    def tasks(self, metric: str = PASS) -> Collection[str]:
        return self.pass_rates if metric == PASS else self.ratios[metric].terms

    def on(self, tasks: Collection[str]) -> Self:
        if all(task in tasks for task in self.rewards):
            return self
        return replace(self, rewards={t: one for t, one in self.rewards.items() if t in tasks})


class AgentCost(NamedTuple):
    """The agent's dollars. They are unknown unless every scored episode has a price."""

    per_episode: float | None
    per_pass: float | None  # None too if nothing passed
    priced: int  # episodes


class Latency(NamedTuple):
    """The agent's seconds from a user's message to its answer, without the harness's queueing."""

    median: float
    p95: float
    turns: int


@dataclass(frozen=True, eq=False)
class Mean:
    """One contestant's scores, cost and latency over some cells."""

    parts: Sequence[CellResults]

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> Self:
        """Return the mean of one contestant's tallies."""
        return cls([CellResults.of(own) for own in grouped(tallies, lambda t: t.cell).values()])

    def where(self, is_chosen: Callable[[CellId], bool]) -> "Mean":
        return Mean([part for part in self.parts if is_chosen(part.cell)])

    def score(self, metric: str = PASS, *, by: Place | None = None) -> Estimate | None:
        """Return the mean over the cells, or over the groups that `by` makes of them."""
        defined = [part for part in self.parts if part.has(metric)]
        groups = grouped(defined, lambda part: by(part.cell) if by else part).values()
        weights = {part: 1 / len(group) for group in groups for part in group}
        if any(part.given for part in defined):
            return Estimate(fmean([part.given[metric] for part in weights], [*weights.values()]))
        known, key = defined[0].estimates if defined else {}, (metric, *weights.items())
        if key not in known:
            known[key] = estimate([p.ratios[metric]._replace(weight=w) for p, w in weights.items()])
        return known[key]

    @cached_property
    def value(self) -> float | None:
        """pass^1, without the work of its interval."""
        shares = [
            part.given[PASS] if part.given else fmean(part.pass_rates.values())
            for part in self._scored_parts
        ]
        return fmean(shares) if shares else None

    @property
    def cells(self) -> list[CellId]:
        """The cells that have a score."""
        return [part.cell for part in self._scored_parts]

    @property
    def tasks(self) -> set[tuple[str, str]]:
        """The domain and id of each task that has a score."""
        return {(p.cell.domain, task) for p in self.parts for task in p.pass_rates}

    @property
    def planned(self) -> int:
        return sum(len(trials) for part in self.parts for trials in part.rewards.values())

    @cached_property
    def scored(self) -> int:
        trials = (some for part in self.parts for some in part.rewards.values())
        return sum(len(some) - some.count(None) for some in trials)

    @property
    def basis(self) -> str:
        """Such as "40 tasks of airline and retail"."""
        names = sorted(map(short_domain_name, {cell.domain for cell in self.cells}))
        domains = in_words(names or ["no domain"])
        return f"{counted(len(self.tasks), 'task')} of {domains}" if self.tasks else domains

    @cached_property
    def cost(self) -> AgentCost:
        """Weighted as pass^1 is, so that a pass costs an episode's dollars over pass^1."""
        cells = [
            [part.costs.get(task, ()) for task in part.pass_rates] for part in self._scored_parts
        ]
        known = [[[c for c in task if c is not None] for task in cell] for cell in cells]
        priced = sum(len(task) for cell in known for task in cell)
        if not priced or priced < self.scored:
            return AgentCost(None, None, priced)
        dollars, share = fmean(fmean(map(fmean, cell)) for cell in known), self.value
        return AgentCost(dollars, dollars / share if share else None, priced)

    @cached_property
    def latency(self) -> Latency | None:
        weights: defaultdict[float, float] = defaultdict(float)
        for part in self.parts:
            for seconds, weight in part.turn_weights.items():
                weights[seconds] += weight
        if not weights:
            return None
        ordered = sorted(weights)
        reached = list(accumulate(map(weights.__getitem__, ordered)))

        def quantile(share: float) -> float:  # midway between two values if it falls between them
            sides = (bisect_left(reached, (share + slack) * reached[-1]) for slack in (-1e-9, 1e-9))
            return fmean(ordered[at] for at in sides)

        turns = sum(len(p.turn_seconds.get(task, ())) for p in self.parts for task in p.rewards)
        return Latency(quantile(0.5), quantile(0.95), turns)

    @cached_property
    def _scored_parts(self) -> list[CellResults]:
        return [part for part in self.parts if part.has(PASS)]


def by_domain(cell: CellId) -> Hashable:
    """The place of a cell, for comparing a language or a scenario with English."""
    return cell.domain


def alike(
    means: Mapping[Key, Mean], place: Place = lambda cell: cell, metric: str = PASS
) -> dict[Key, Mean]:
    """Return the means cut down to the places and the tasks in which all of them have a score.

    Contestants are compared cell by cell, and languages `by_domain`. The widest mean is taken
    first, and one that shares nothing with those before it is left out.
    """
    covers = {key: cover for key, mean in means.items() if (cover := _cover(mean, place, metric))}
    shared: set[tuple[Hashable, str]] = set()
    kept = set()
    for key in sorted(covers, key=lambda key: -len(covers[key])):
        if both := shared & covers[key] if shared else covers[key]:
            shared = both
            kept.add(key)
    tasks: dict[Hashable, set[str]] = defaultdict(set)
    for where, task in shared:
        tasks[where].add(task)

    def cut(mean: Mean) -> Mean:
        parts = (part for part in mean.parts if part.has(metric) and place(part.cell) in tasks)
        return Mean([part.on(tasks[place(part.cell)]) for part in parts])

    return {key: cut(mean) for key, mean in means.items() if key in kept}


def ranks(means: Mapping[Key, Mean]) -> dict[Key, int]:
    """Return one more than the number of means that beat each, on what the two of them share.

    Scores that are equal to a tenth of a point share a rank.
    """
    covers = {key: _cover(mean, lambda cell: cell, PASS) for key, mean in means.items()}
    found = {key: 1 for key, cover in covers.items() if cover}
    compared = set[Key]()
    for pair in combinations(found, 2):
        both = {key: means[key] for key in pair}
        if covers[pair[0]] != covers[pair[1]]:
            both = alike(both)
        if len(both) == 2:
            compared.update(pair)
            shown = {key: round(100 * (mean.value or 0), 1) for key, mean in both.items()}
            for key, own in shown.items():
                found[key] += own < max(shown.values())
    return {key: rank for key, rank in found.items() if key in compared or len(found) == 1}


def is_ahead(one: Mean, other: Mean) -> bool:
    """Whether the first beats the second by more than chance, in all the cells that both have.

    The best is ahead of every other. That needs no correction, as each of its tests has to pass.
    """
    both = alike({0: one, 1: other})
    if len(both) < 2 or round((both[0].value or 0) - (both[1].value or 0), 3) <= 0:
        return False
    if any(part.given for part in one.parts):  # a cell table has no tasks to test
        return True
    theirs = {part.cell: part.pass_1 for part in both[1].parts}
    return paired_test([paired(part.pass_1, theirs[part.cell]) for part in both[0].parts]) < ALPHA


def _cover(mean: Mean, place: Place, metric: str) -> set[tuple[Hashable, str]]:
    """Return each place with the tasks that all its cells have. A cell table's task is ""."""
    places = grouped((part for part in mean.parts if part.has(metric)), lambda p: place(p.cell))
    return {
        (where, task)
        for where, parts in places.items()
        for task in set.intersection(*({*part.tasks(metric)} or {""} for part in parts))
    }
