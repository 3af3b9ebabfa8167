"""Intervals and tests whose unit is the task.

Trials of one task are not independent, and nor are its translations. So a task is resampled, or has
its sign tested, with all its trials and in all its cells at once. Domains are resampled apart.
The draws are seeded: the same results always give the same interval.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import NormalDist, StatisticsError, correlation
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatau_harness.metrics.passk import RewardsByTask, chance, tally

SEED = 300
RESAMPLES = 2000
ALPHA = 0.05
FEW_TASKS = 20  # resampling fewer covers the truth too seldom

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    value: float
    low: float | None = None  # the 95% interval, if the tasks behind the value are known
    high: float | None = None


class Ratio(NamedTuple):
    """One cell's score: the sum of its tasks' numerators over the sum of their denominators."""

    domain: str
    terms: Mapping[str, tuple[float, float]]  # by task
    weight: float = 1.0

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
    return Ratio(
        first.domain, {task: (first.terms[task][0] - second.terms[task][0], 1.0) for task in shared}
    )


def estimate(ratios: Sequence[Ratio], *, least: float = 0.0) -> Estimate | None:
    """The weighted mean of some cells' scores, each between `least` and 1, with its interval."""
    domains = _by_domain(ratios)
    if not domains:
        return None
    # Row 0 of each draw counts every task once, so it gives the score itself.
    total, weights = np.zeros(RESAMPLES + 1), np.zeros(RESAMPLES + 1)
    for domain, (above, below, weight) in domains.items():
        counts = _resampled(domain, len(above))
        numerators, denominators = counts @ above, counts @ below
        defined = denominators > 0
        total += (numerators / np.where(defined, denominators, 1)) @ weight
        weights += defined @ weight
    means = total[weights > 0] / weights[weights > 0]
    tasks = [int(below.any(axis=1).sum()) for _, below, _ in domains.values()]
    return Estimate(float(means[0]), *_interval(means, tasks, least))


def paired_test(differences: Sequence[Ratio]) -> float:
    """The two-sided p-value of a mean difference: McNemar's test, for any number of trials.

    If neither side is better, each task's difference is as likely to have the opposite sign. Their
    sum then has mean 0, and the sum of their squares as its variance.
    """
    shares = [
        (above / below.sum(axis=0)) @ weight
        for above, below, weight in _by_domain(differences).values()
    ]
    spread = math.sqrt(sum(float(share @ share) for share in shares))
    total = sum(float(share.sum()) for share in shares)
    return math.erfc(abs(total) / spread / math.sqrt(2)) if spread > 1e-12 else 1.0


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


def _by_domain(ratios: Sequence[Ratio]) -> dict[str, tuple[Floats, Floats, Floats]]:
    """Numerators and denominators as task × cell matrices, and the cells' weights."""
    members = defaultdict(list)
    for ratio in ratios:
        if ratio.defined:
            members[ratio.domain].append(ratio)
    matrices = {}
    for domain, cells in members.items():
        tasks = sorted({task for cell in cells for task in cell.terms})
        terms = np.array(
            [[cell.terms.get(task, (0, 0)) for cell in cells] for task in tasks], float
        )
        weights = np.array([cell.weight for cell in cells])
        matrices[domain] = (terms[..., 0].copy(), terms[..., 1].copy(), weights)
    return matrices


@lru_cache(maxsize=8)
def _resampled(domain: str, tasks: int) -> Floats:
    """How often each task is drawn in each resample, under a first row of ones."""
    generator = np.random.default_rng([SEED, zlib.crc32(domain.encode(errors="replace"))])
    counts = generator.multinomial(tasks, np.full(tasks, 1 / tasks), RESAMPLES)
    return np.vstack([np.ones(tasks), counts])


def _interval(means: Floats, tasks: Sequence[int], least: float) -> tuple[float, float]:
    value, count = float(means[0]), sum(tasks)
    # A share this large of the tasks that were not run could be as different as can be, and still
    # not turn up in so few. Domains weigh the same, so a small one makes the whole count for less.
    effective = len(tasks) ** 2 / sum(1 / size for size in tasks)
    unseen = 1 - (ALPHA / 2) ** (1 / effective)
    bound = value - unseen * (value - least), value + unseen * (1 - value)
    if np.ptp(means) < 1e-12:  # all tasks agree, so resampling shows no spread
        return bound
    # Plain percentiles are too narrow for few tasks, as z is beside t. This widens them to match.
    freedom = max(count - len(tasks), 1)
    tail = NormalDist().cdf(-_student(freedom) * math.sqrt(count / freedom))
    low, high = np.quantile(means, [tail, 1 - tail])
    lowest, highest = bound if round(effective) < FEW_TASKS else (value, value)
    return min(float(low), lowest), max(float(high), highest)


def _student(freedom: int) -> float:
    """The quantile of Student's t for a 95% interval, by its series about the normal one."""
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
