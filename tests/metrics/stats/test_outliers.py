"""The comparison of hosts, moments and runs, on made-up outcomes."""

import itertools
import math
import os
import random
from fractions import Fraction

import pytest

from seatau_harness.metrics.stats.chance import Stratum, densest_span, p_value
from seatau_harness.metrics.stats.outliers import BAD_REPLY, ZERO, Observation, Trail, find_outlier
from seatau_harness.metrics.stats.suspects import FALSE_RETEST, find_suspects

AGENT, FAULT, STOCK = "agent a", "ended in the fault `empty`", 7


def outcome(index, symptoms=(), hosts="A", first_bad=None, **fields):
    """The episodes run one after another. `hosts` has a letter for each call."""
    trail = Trail([(host, len(list(own))) for host, own in itertools.groupby(hosts)], first_bad)
    usual = {"condition": "english", "task": 0, "batch": 0, "run": 1, "attempt": 0}
    times = {"began": index, "ended": index + 0.5}
    return Observation(
        str(index), "a", symptoms=frozenset(symptoms), trails={AGENT: trail},
        **usual | times | fields,
    )  # fmt: skip


def ids(outcomes):
    return sorted(int(one.episode_id) for one in outcomes)


def test_the_p_value_is_the_share_of_all_draws_that_are_as_uneven():
    strata = [Stratum(7, 3, 3, 3), Stratum(6, 2, 3, 2), Stratum(5, 2, 2, 1)]
    counts = [
        [sum(unit < one.marked for unit in group) for group in groups]
        for one in strata
        for groups in [itertools.combinations(range(one.units), one.in_group)]
    ]
    draws = [sum(draw) >= 6 for draw in itertools.product(*counts)]
    assert p_value(strata) == pytest.approx(sum(draws) / len(draws))


def test_the_approximation_for_large_samples_is_close():
    ways = sum(math.comb(500, k) * math.comb(500, 400 - k) for k in range(225, 401))
    exact = float(Fraction(ways, math.comb(1000, 400)))
    assert p_value([Stratum(1000, 400, 500, 225)]) == pytest.approx(exact, rel=0.05)


def test_the_densest_span_passes_over_stray_marks():
    marks = [mark == "x" for mark in "x.......xxxx.xxx.......x"]
    assert densest_span(marks, 0.5) == range(8, 16)


@pytest.mark.parametrize("trials", [1, 4, 40])
def test_a_bad_host_is_named_with_all_that_met_it_whatever_their_outcome(trials):
    outcomes = [
        outcome(i, [ZERO] * (i % 2 and i != 1), "AB"[i % 2], task=i // trials) for i in range(40)
    ]
    found = find_outlier(outcomes)
    assert (found.kind, found.owner, found.host) == ("host", AGENT, "B")
    assert ids(found.met) == list(range(1, 40, 2))


def test_where_each_call_has_another_host_the_bad_one_is_found_and_all_are_played_again():
    dice, outcomes = random.Random(1), []
    for index in range(40):
        before, bad, _ = "".join(dice.choices("ABCD", k=12)).partition("D")
        first_bad = len(before) if bad else None
        outcomes.append(outcome(index, [ZERO] * len(bad), before + bad, first_bad))
    found = find_outlier(outcomes)
    assert (found.host, found.symptom, len(found.met)) == ("D", BAD_REPLY, 40)


def test_a_rare_host_is_not_blamed_because_long_episodes_meet_it():
    dice = random.Random(2)
    hosts = [dice.choices("AB", [30, 1], k=(5, 100)[index % 2]) for index in range(400)]
    assert not find_outlier([outcome(i, [ZERO] * (i % 2), own) for i, own in enumerate(hosts)])


def test_a_host_is_not_blamed_for_its_tasks_or_its_cell():
    hard_tasks = [
        outcome(i, [ZERO] * (i < 30), "BA"[i >= 30], task=i // 15, condition=i % 15)
        for i in range(150)
    ]
    hard_cell = [
        outcome(i, [ZERO] * (i % 2), "AB"[i % 2], task=i // 2, condition=i % 2) for i in range(150)
    ]
    assert not find_outlier(hard_tasks) and not find_outlier(hard_cell)


def test_a_difference_of_two_points_is_let_be():
    outcomes = [outcome(i, [ZERO] * (i % 100 == 1), "AB"[i % 2]) for i in range(4000)]
    assert not find_outlier(outcomes)


@pytest.mark.parametrize("symptom", [FAULT, STOCK])
@pytest.mark.parametrize("trials", [1, 2, 9, 100])
def test_a_bad_moment_is_found_with_all_that_were_running_then(symptom, trials):
    outcomes = [
        outcome(i, [symptom] * (40 <= i < 52), task=i // trials, ended=i + 3.5) for i in range(100)
    ]
    found = find_outlier(outcomes)
    assert (found.kind, found.symptom) == ("moment", symptom)
    assert ids(found.met) == list(range(33, 59))
    outcomes[3] = outcomes[3]._replace(ended=99)
    assert ids(find_outlier(outcomes).met) == [3, *range(33, 59)]


def test_a_task_or_a_domain_that_always_crashes_is_no_bad_moment():
    one_task = [outcome(i, [FAULT] * (i // 30 == 5), task=i // 30) for i in range(600)]
    one_part = [outcome(i, [FAULT] * (i < 30), task=i, condition=i < 30) for i in range(100)]
    assert not find_outlier(one_task) and not find_outlier(one_part)


@pytest.mark.parametrize("is_later_worse", [True, False])
def test_runs_that_differ_are_found_however_many_follow_the_change(is_later_worse):
    runs = [1] * 10 + [2, 3, 4] * 3
    outcomes = [
        outcome(i, [ZERO] * ((run > 1) == is_later_worse), run=run, batch=run)
        for i, run in enumerate(runs)
    ]
    assert find_outlier(outcomes).kind == "run"


def test_a_trial_that_fails_in_all_its_cells_counts_once_against_its_run():
    outcomes = [
        outcome(i, [ZERO] * (run == 2 and task < 4), task=task, condition=cell, run=run, batch=run)
        for i, (run, task, cell) in enumerate(itertools.product((1, 2), range(20), range(5)))
    ]
    assert not find_outlier(outcomes)


@pytest.mark.parametrize(("hosts", "is_found"), [("ABCD", True), ("AD", False)])
def test_one_of_many_hosts_is_named_by_its_stock_reply_although_its_episodes_pass(hosts, is_found):
    outcomes = []
    for i, met in enumerate([*itertools.product(hosts, repeat=2)] * (32 // len(hosts) ** 2)):
        one = outcome(i, [ZERO] * ("D" not in met and i % 3 == 0), met)
        texts = [STOCK if host == "D" else 100 + call for call, host in enumerate(met)]
        outcomes.append(one._replace(trails={AGENT: one.trails[AGENT]._replace(texts=texts)}))
    found = find_outlier(outcomes)
    assert (found and found.host) == ("D" if is_found else None)


def in_a_moment(span, trials, texts=(STOCK,), count=30):
    """Only the first episode of the moment fails."""
    return [
        outcome(i, [ZERO, STOCK] * (i == span[0]), task=i // trials, texts=texts * (i in span))
        for i in range(count)
    ]


@pytest.mark.parametrize(
    ("span", "trials", "texts", "is_suspect"),
    [
        (range(9, 12), 30, (STOCK,), True),
        (range(9, 11), 30, (STOCK,), False),
        (range(1, 30, 9), 30, (STOCK,), False),
        (range(9, 14), 3, (STOCK,), True),
        (range(6, 12), 6, (STOCK,), False),  # as any task's own reply
        (range(6, 12), 6, (STOCK, STOCK), True),
    ],
)
def test_a_reply_that_fills_a_short_span_is_a_suspect(span, trials, texts, is_suspect):
    found = find_suspects(in_a_moment(span, trials, texts))
    assert [ids(one.hits) for one in found] == [list(span)] * is_suspect


def test_retests_seldom_confirm_a_moment_of_an_agent_that_fails_at_random():
    dice, chance = random.Random(0), 0.0
    for rate in [0.02, 0.05, 0.1, 0.2] * 250:
        failed = [dice.random() < rate for _ in range(30)]
        suspects = find_suspects([outcome(i, [ZERO, STOCK] * has) for i, has in enumerate(failed)])
        chance += sum((1 - rate) ** (one.rounds * len(one.hits)) for one in suspects) / 1000
    assert 0 < chance < FALSE_RETEST


def test_a_sweep_may_grow_by_harder_tasks():
    grown = [outcome(i, [ZERO] * (i >= 50), task=i, run=i // 50, batch=i // 50) for i in range(99)]
    assert not find_outlier(grown)


def healthy_sweep(dice):
    """Tasks and cells of uneven difficulty, an agent with few words, and hosts that drift."""
    tasks, cells, trials = dice.choice([(1, 1, 60), (8, 2, 4), (60, 1, 1), (40, 3, 3), (12, 1, 10)])
    hosts, runs, outcomes = "ABCD"[: dice.randint(1, 4)], dice.randint(1, 3), []
    faults, is_sticky, drift = dice.choice([0, 0.1, 0.5]), dice.random() < 0.7, dice.random() < 0.3
    for task in range(tasks):
        hard, weights = dice.betavariate(0.5, 0.5), [dice.random() ** (4 * drift) for _ in hosts]
        for cell, _ in itertools.product(range(cells), range(trials)):
            symptoms, calls, first_bad = [], 5, None
            if dice.random() < hard ** (1 / (1 + cell)):
                symptoms, calls = [ZERO, dice.randrange(3), 10 + task], dice.choice([2, 12])
                if dice.random() < faults:
                    symptoms, first_bad = [*symptoms, FAULT], calls - 1
            met = dice.choices(hosts, weights, k=1 if is_sticky else calls) * calls
            place = {"task": task, "condition": cell}
            run = len(outcomes) * runs // (tasks * cells * trials)
            outcomes.append(
                outcome(len(outcomes), symptoms, met[:calls], first_bad, **place, run=run)
            )
    return outcomes


def test_healthy_sweeps_raise_an_alarm_at_most_once_in_a_hundred():
    count = max(200, 20 * int(os.environ.get("SEATAU_TEST_SWEEPS", 0)))
    alarms = [seed for seed in range(count) if find_outlier(healthy_sweep(random.Random(seed)))]
    assert len(alarms) <= count / 100, alarms


def dealt_to_shards(dice, count, zeros):
    """Return 60 tasks of two trials, which the shards played at once and under one host's name."""
    return [
        Observation(
            f"{task} {trial}", "agent", "cell", task, "plan", 1, 0, task, task + 1,
            frozenset([ZERO] * (dice.random() < zeros(task % count, hardness))), {},
            shards=[str(task % count)],
        )
        for task in range(60)
        for hardness in [dice.random()]
        for trial in range(2)
    ]  # fmt: skip


@pytest.mark.parametrize("count", [2, 5])
def test_a_shard_stands_out_only_if_it_differs(count):
    dice = random.Random(count)
    alike = (dealt_to_shards(dice, count, lambda _, hardness: hardness) for _ in range(100))
    assert not any(map(find_outlier, alike))
    for odd, usual in (0.95, 0.1), (0.05, 0.9):
        rates = [odd, *[usual] * count]
        outcomes = dealt_to_shards(dice, count, lambda shard, _, rates=rates: rates[shard])
        assert find_outlier(outcomes).kind == "run"
        assert not find_outlier([one._replace(shards=()) for one in outcomes])
