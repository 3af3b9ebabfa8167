"""Intervals and tests whose unit is the task.

Trials of one task are not independent, and nor are its translations. So a task is resampled, or has
its sign tested, with all its trials and in all its cells at once. A score that a race stopped
gets the wider interval and the stricter test of `anytime`.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import NormalDist, StatisticsError, correlation, fmean
from typing import NamedTuple

from seatau_harness.metrics.stats import anytime
from seatau_harness.metrics.stats.passk import RewardsByTask, chance, tally

SEED = 300
ALPHA = anytime.ALPHA


class Estimate(NamedTuple):
    value: float
    low: float | None = None  # the 95% interval, if the tasks behind the value are known
    high: float | None = None


class Ratio(NamedTuple):
    """One cell's score: the sum of its tasks' numerators over the sum of their denominators."""

    domain: str
    terms: Mapping[str, tuple[float, float]]  # by task
    weight: float = 1.0
    stopped: bool = False  # by a race, which looked at the scores to decide when

    @property
    def defined(self) -> bool:
        return any(below for _, below in self.terms.values())


def pass_ratio(domain: str, rewards: RewardsByTask, k: int) -> Ratio:
    tallies = ((task, tally(trials)) for task, trials in rewards.items())
    return Ratio(domain, {task: (chance(*one, k), 1.0) for task, one in tallies if one[1] >= k})


def rho_ratio(domain: str, rewards: RewardsByTask, k: int = 3) -> Ratio:
    once, always = (pass_ratio(domain, rewards, times).terms for times in (1, k))
    return Ratio(domain, {task: (always[task][0], once[task][0]) for task in always})


def paired(first: Ratio, second: Ratio) -> Ratio:
    """The first pass rate minus the second, on the tasks that both have."""
    shared = (task for task in first.terms if task in second.terms)
    terms = {task: (first.terms[task][0] - second.terms[task][0], 1.0) for task in shared}
    return Ratio(first.domain, terms, stopped=first.stopped or second.stopped)


def estimate(ratios: Sequence[Ratio], *, least: float = 0.0) -> Estimate | None:
    """The weighted mean of some cells' scores, each between `least` and 1, with its interval."""
    if not (defined := [ratio for ratio in ratios if ratio.defined]):
        return None
    if any(ratio.stopped for ratio in defined):
        tasks = _weighted(defined)
        return Estimate(fmean(*zip(*tasks, strict=True)), *anytime.anytime_interval(tasks, least))
    from seatau_harness.metrics.stats.resampling import resampled_estimate  # numpy is slow to load

    return Estimate(*resampled_estimate([ratio[:3] for ratio in defined], least, SEED))


def paired_test(differences: Sequence[Ratio]) -> float:
    """The two-sided p-value of a mean difference: McNemar's test, for any number of trials.

    If neither side is better, each task's difference is as likely to have the opposite sign. Their
    sum then has mean 0, and the sum of their squares as its variance.
    """
    tasks = _weighted([one for one in differences if one.defined])
    if tasks and any(one.stopped for one in differences):
        return anytime.anytime_p(tasks)
    shares = [value * weight for value, weight in tasks]
    spread = math.hypot(*shares)
    return math.erfc(abs(math.fsum(shares)) / spread / math.sqrt(2)) if spread > 1e-12 else 1.0


def fewest_tasks(comparisons: int) -> int:
    """Return how many tasks must all be lost for `paired_test` to show it, after `holm`."""
    return math.floor(NormalDist().inv_cdf(ALPHA / comparisons / 2) ** 2) + 1


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values that keep the chance of any false alarm among them at the level they are read at."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


def pearson(pairs: Sequence[tuple[float, float]]) -> float | None:
    """None for fewer than two pairs, or if one side never varies."""
    xs, ys = [round(x, 12) for x, _ in pairs], [round(y, 12) for _, y in pairs]
    try:
        return correlation(xs, ys) if len(set(xs)) > 1 and len(set(ys)) > 1 else None
    except StatisticsError:
        return None


def _weighted(ratios: Sequence[Ratio]) -> list[tuple[float, float]]:
    """Return each task's score over all its cells, and its weight in the mean of the cells."""
    sums = defaultdict[tuple[str, str], list[float]](lambda: [0.0, 0.0])
    for ratio in ratios:
        scale = ratio.weight / sum(below for _, below in ratio.terms.values())
        for task, (above, below) in ratio.terms.items():
            sums[ratio.domain, task][0] += above * scale
            sums[ratio.domain, task][1] += below * scale
    return [(above / below, below) for above, below in sums.values() if below]
