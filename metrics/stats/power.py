"""The smallest gap to English that a study would detect.

The study is simulated, and tested as `statistics.paired_test` tests a real one. Each task has a
chance of passing, drawn from a beta distribution. In the other language some tasks draw a new
chance, and then every chance falls by the same factor. The draws are seeded.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from seatau_harness.metrics.stats.resampling import Floats
from seatau_harness.metrics.stats.statistics import ALPHA, SEED

POWER = 0.8
STUDIES = 4000  # that are simulated for each gap
GRID = 200  # chances that stand for the beta distribution
MOST_TRIALS = 50  # more tell next to nothing
FEWEST_TASKS = 20  # in a pilot
Tally = tuple[int, int]  # a task's passes and trials


class Tasks(NamedTuple):
    """How tasks vary. By default their chances are spread evenly from 0 to 1."""

    pass_rate: float = 0.5  # in English
    agreement: float = 1 / 3  # the correlation between two trials of a task
    redrawn: float = 0.25  # the share whose difficulty is another in the other language


def smallest_gap(
    tasks: Tasks, sizes: Sequence[int], trials: int, comparisons: int = 1
) -> float | None:
    """The fall in pass^1 that is found 80% of the time. None if not even a fall to 0 is.

    `sizes` are the tasks of each domain that is averaged. With several `comparisons`, the gap must
    pass Holm's correction although the others show none.
    """
    trials = min(trials, MOST_TRIALS)
    chances = _chances(tasks)
    critical = NormalDist().inv_cdf(1 - ALPHA / comparisons / 2)

    def is_found(kept: float) -> bool:
        differences = _differences(chances, kept, tasks.redrawn, trials)
        return _power(differences, sizes, critical) >= POWER

    if not is_found(0.0):
        return None
    found, missed = 0.0, 1.0
    for _ in range(10):
        middle = (found + missed) / 2
        found, missed = (middle, missed) if is_found(middle) else (found, middle)
    return tasks.pass_rate * (1 - found)


def fitted(pairs: Sequence[tuple[Tally, Tally]]) -> Tasks | None:
    """From a pilot's tasks, each in English and in another language. None if it shows no spread."""
    english, other = (
        [passes / trials for passes, trials in side] for side in zip(*pairs, strict=True)
    )
    rate, other_rate = fmean(english), fmean(other)
    if not (0 < rate < 1 and other_rate > 0):
        return None
    spread = rate * (1 - rate)
    together = fmean(ours * theirs for ours, theirs in zip(english, other, strict=True))
    # The covariance of the two chances, with the fall between the languages taken out.
    across = max(0.0, together * rate / other_rate - rate**2) / spread
    repeats = [passes * (passes - 1) / (n * (n - 1)) for (passes, n), _ in pairs if n > 1]
    # One trial cannot tell a task that changes with the language from one that varies anyway.
    within = (
        (fmean(repeats) - rate**2) / spread
        if len(repeats) == len(pairs)
        else across / (1 - Tasks().redrawn)
    )
    agreement = min(max(within, across, 0.01), 0.99)
    return Tasks(rate, agreement, max(0.0, 1 - across / agreement))


def _chances(tasks: Tasks) -> Floats:
    weight = 1 / tasks.agreement - 1
    shape = tasks.pass_rate * weight, (1 - tasks.pass_rate) * weight
    draws = np.sort(np.random.default_rng(SEED).beta(*shape, GRID * 500))
    return np.asarray(draws.reshape(GRID, -1).mean(axis=1))


def _differences(chances: Floats, kept: float, redrawn: float, trials: int) -> Floats:
    """How likely a task is to pass more often in English by -trials, ..., trials."""
    english, other = _binomial(chances, trials), _binomial(chances * kept, trials)
    joint = (1 - redrawn) * english.T @ other / GRID
    joint += redrawn * np.outer(english.mean(axis=0), other.mean(axis=0))
    shares = np.array([joint.trace(-lead) for lead in range(-trials, trials + 1)])
    return np.asarray(shares / shares.sum())


def _binomial(chances: Floats, trials: int) -> Floats:
    passes, chance = np.arange(trials + 1), chances[:, None]
    ways = np.array([math.comb(trials, count) for count in passes], float)
    return np.asarray(ways * chance**passes * (1 - chance) ** (trials - passes))


def _power(differences: Floats, sizes: Sequence[int], critical: float) -> float:
    generator = np.random.default_rng(SEED)
    leads = np.arange(len(differences)) - len(differences) // 2
    total, squares = np.zeros(STUDIES), np.zeros(STUDIES)
    for size in sizes:
        counts = generator.multinomial(size, differences, STUDIES)
        total += counts @ leads / size
        squares += counts @ leads**2 / size**2
    return float(np.mean(total > critical * np.sqrt(squares) + 1e-12))
