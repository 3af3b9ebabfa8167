"""The detectable gap, against studies that are drawn task by task and given the report's test."""

import numpy as np
import pytest

from seatau_harness.metrics.stats.power import Tasks, fitted, smallest_gap
from seatau_harness.metrics.stats.statistics import ALPHA, Ratio, paired_test

STUDIES = 1000
STUBBORN = Tasks(pass_rate=0.75, agreement=0.6, redrawn=0.5)


def passes(generator, tasks, size, trials, gap):
    weight = 1 / tasks.agreement - 1
    english, other = generator.beta(
        tasks.pass_rate * weight, (1 - tasks.pass_rate) * weight, (2, size)
    )
    other = np.where(generator.random(size) < tasks.redrawn, other, english)
    other *= 1 - gap / tasks.pass_rate
    return generator.binomial(trials, english), generator.binomial(trials, other)


def share_found(tasks, sizes, trials, gap, level=ALPHA):
    generator, found = np.random.default_rng(7), 0
    for _ in range(STUDIES):
        differences = []
        for domain, size in enumerate(sizes):
            leads = np.subtract(*passes(generator, tasks, size, trials, gap)) / trials
            differences.append(Ratio(str(domain), {n: (x, 1.0) for n, x in enumerate(leads)}))
        found += paired_test(differences) < level
    return found / STUDIES


@pytest.mark.parametrize(
    ("tasks", "sizes", "trials", "comparisons"),
    [
        (Tasks(), [10], 3, 1),
        (Tasks(), [50], 1, 1),
        (Tasks(), [20, 60], 3, 5),
        (STUBBORN, [40], 8, 1),
    ],
)
def test_the_smallest_gap_is_found_four_times_in_five(tasks, sizes, trials, comparisons):
    gap = smallest_gap(tasks, sizes, trials, comparisons)
    assert 0.75 <= share_found(tasks, sizes, trials, gap, ALPHA / comparisons) <= 0.85


@pytest.mark.parametrize("trials", [1, 3])
def test_a_pilot_gives_the_gap_for_tasks_that_are_unlike_the_assumed(trials):
    english, other = passes(np.random.default_rng(3), STUBBORN, 2000, trials, gap=0.15)
    tasks = fitted([((a, trials), (b, trials)) for a, b in zip(english, other, strict=True)])
    assert 0.75 <= share_found(STUBBORN, [50], trials, smallest_gap(tasks, [50], trials)) <= 0.85


def test_too_few_tasks_detect_nothing_and_a_pilot_without_spread_tells_nothing():
    assert smallest_gap(Tasks(), [3], 10_000) is None
    assert fitted([((3, 3), (1, 3))] * 30) is None
    assert fitted([((0, 3), (0, 3))] * 30) is None
