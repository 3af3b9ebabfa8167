"""A stopped score's interval and test hold even if the stop was chosen to mislead."""

import random

import pytest

from seatau_harness.metrics.stats.anytime import anytime_interval
from seatau_harness.metrics.stats.statistics import Ratio, estimate, paired, paired_test


def test_the_interval_covers_the_truth_at_the_most_misleading_moment():
    draws, missed = random.Random(1), 0
    for _ in range(200):
        values = [float(draws.random() < 0.6) for _ in range(120)]
        stop = max(range(5, 121), key=lambda n: abs(sum(values[:n]) - 0.6 * n) / n**0.5)
        low, high = anytime_interval([(value, 1.0) for value in values[:stop]])
        missed += not low <= 0.6 <= high
        assert high - low < 4 / stop**0.5
    assert missed <= 10


def test_stopping_widens_an_interval_and_weakens_a_test_but_moves_no_score():
    cells = [
        Ratio(domain, {str(at): (float(at % every > 0), 1.0) for at in range(tasks)})
        for domain, tasks, every in (("airline", 30, 2), ("retail", 70, 5))
    ]
    full, stopped = estimate(cells), estimate([one._replace(stopped=True) for one in cells])
    assert stopped.value == pytest.approx(full.value)
    assert stopped.low < full.low < full.high < stopped.high
    perfect = Ratio("retail", dict.fromkeys(cells[1].terms, (1.0, 1.0)))
    usual, strict = (
        paired_test([paired(perfect, cells[1]._replace(stopped=flag))]) for flag in (False, True)
    )
    assert usual < strict < 0.05
