"""A race seldom drops the best, stops early, and lets no missing score decide it."""

import numpy as np
import pytest

from seatau_harness.metrics.stats.racing import Course, judge_race

TASKS = 278


def simulated(rates, races):
    """Tasks differ in difficulty and by contestant. Each has five languages and three trials."""
    draws, labels = np.random.default_rng(1), [str(at) for at in range(len(rates))]
    for _ in range(races):
        chances = np.array(rates)[:, None] + draws.uniform(-0.2, 0.2, TASKS)
        chances = chances + draws.uniform(-0.1, 0.1, chances.shape)
        first, rest = draws.binomial(5, chances), draws.binomial(10, chances)
        steps = dict(zip(labels, np.hstack([first / 5, (first + rest) / 15]).tolist(), strict=True))
        course = Course.of([[1.0] * TASKS], laps=2)
        yield judge_race(labels, course, lambda who, at, steps=steps: (steps[who][at],) * 2, 0.05)


def fixed(bounds, domains=(100,), margin=0.05):
    course = Course.of([[1 / size] * size for size in domains])
    return judge_race(list(bounds), course, lambda w, _: bounds[w], margin)


def test_the_best_is_kept_and_found_on_a_fraction_of_the_tasks():
    verdicts = list(simulated([0.70, 0.62, 0.60, 0.55, 0.48, 0.40], 40))
    assert sum(one.left == ["0"] for one in verdicts) >= 38
    steps = [one.dropped.get(str(at), one.steps) for one in verdicts for at in range(6)]
    assert np.mean(steps) < 0.15 * 3 * TASKS


def test_equal_leaders_are_seldom_told_apart():
    assert sum(one.ending == "winner" for one in simulated([0.7, 0.7, 0.5], 100)) <= 5


def test_a_race_says_how_it_ended():
    assert fixed({"a": (1, 1), "b": (0, 0)}).ending == "winner"
    same = {"a": (0.5, 0.5), "b": (0.5, 0.5)}
    assert fixed(same, margin=0.1).ending == "margin"
    assert fixed(same, margin=0)[2:] == (100, "tasks")
    assert fixed({"a": (1, 1), "b": None})[2:] == (0, None)


@pytest.mark.parametrize("known", [0.0, 0.5, 1.0])
def test_episodes_without_a_score_cause_no_verdict(known):
    assert fixed({"a": (known, known), "errors": (0.0, 1.0)}).ending == "tasks"


def test_tasks_count_by_their_weight_in_the_score():
    """The first wins more tasks, but the second wins the domain that has few."""
    rates = {"many": [0.0] * 50 + [0.7] * 150, "few": [1.0] * 50 + [0.6] * 150}
    course = Course.of([[1 / 50] * 50, [1 / 150] * 150])
    assert judge_race(
        list(rates), course, lambda w, at: (rates[w][course.order[at]],) * 2, 0
    ).left == ["few"]


def test_every_block_gives_each_domain_its_share_and_every_task_comes_once():
    course = Course.of([[1 / size] * size for size in (50, 114, 114)])
    assert sorted(course.order) == list(range(TASKS))
    for block in course.blocks:
        shares = [
            sum(w for task, w in block.items() if task in domain)
            for domain in (range(50), range(50, 164), range(164, TASKS))
        ]
        assert shares == pytest.approx([1, 1, 1]) and max(block.values()) <= 1


def test_a_lead_in_one_domain_that_another_takes_back_drops_nobody():
    course = Course.of([[1 / 3] * 3, [1 / 300] * 300])
    rates = {"a": [1] * 3 + [0] * 300, "b": [0] * 3 + [1] * 300}
    assert not judge_race("ab", course, lambda w, at: (rates[w][course.order[at]],) * 2, 0).dropped


def test_nobody_is_dropped_before_playing_every_domain():
    assert fixed({"a": (1, 1), "b": (0, 0)}, domains=[1] * 30).dropped == {"b": 30}


def test_rounds_cover_the_course_and_never_span_two_laps():
    course, ends = Course.of([[1.0] * 50], laps=2), [0]
    while ends[-1] < course.steps:
        ends.append(course.round_end(ends[-1]))
    assert 50 in ends and ends[-1] == 100 and ends == sorted(set(ends)) and len(ends) < 30
