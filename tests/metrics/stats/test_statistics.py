from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.metrics.stats import passk
from seatau_harness.metrics.stats.statistics import estimate, holm, paired, paired_test, pass_ratio
from seatau_harness.reports.scores.means import Gaps, contrast, score, standings, unflagged_score
from support.reports import group_of, run_of

REWARDS = st.lists(
    st.lists(st.sampled_from([0.0, 1.0, 0.5, None]), min_size=1, max_size=5), min_size=1, max_size=8
)
SHAPE = (0.9, 0.6)  # of the tasks' pass chances: many easy, many hard, 60% on average
EXPERIMENTS = 1000


def played(dice, chances, trials=3):
    passes = dice.random((len(chances), trials)) < chances[:, None]
    return pass_ratio("d", dict(enumerate(passes.astype(float).tolist())), 1)


@pytest.mark.parametrize("tasks", [50, 114])
def test_intervals_cover_a_known_gap_and_false_alarms_are_as_rare_as_promised(tasks):
    dice = np.random.default_rng(tasks)
    covered = alarms = 0
    for _ in range(EXPERIMENTS):
        chances = dice.beta(*SHAPE, tasks)
        english = played(dice, chances)
        gap = estimate([paired(played(dice, 0.8 * chances), english)], least=-1)
        covered += gap.low <= -0.2 * 0.6 <= gap.high
        alarms += paired_test([paired(played(dice, chances), english)]) < 0.05
    print(f"{tasks} tasks: covered {covered}, false alarms {alarms}, of {EXPERIMENTS}")
    assert 0.93 <= covered / EXPERIMENTS <= 0.97
    assert 0.035 <= alarms / EXPERIMENTS <= 0.065


@pytest.mark.parametrize("tasks", [3, 4, 8])
@pytest.mark.parametrize("trials", [1, 3])
def test_intervals_from_few_tasks_still_cover(tasks, trials):
    dice = np.random.default_rng(tasks)
    scores = gaps = 0
    for _ in range(experiments := 200):
        chances = dice.beta(*SHAPE, tasks)
        found = estimate([english := played(dice, chances, trials)])
        gap = estimate([paired(played(dice, 0.8 * chances, trials), english)], least=-1)
        scores += found.low <= 0.6 <= found.high
        gaps += gap.low <= -0.2 * 0.6 <= gap.high
    assert min(scores, gaps) / experiments >= 0.95


def test_translations_of_a_task_are_not_taken_for_more_evidence():
    rewards = [[1, 1, 1], [0, 0, 1], [0, 0, 0], [1, 1, 0]] * 5
    english = run_of([[1, 1, 1]] * 20)
    runs = [run_of(rewards, scenario="l2_domain", language=code) for code in ("th", "vi", "zh")]
    assert score(runs) == pytest.approx(score(runs[:1]))
    pairs = [(run, english) for run in runs]
    assert contrast(pairs).p == pytest.approx(contrast(pairs[:1]).p)


def test_with_one_trial_the_test_is_mcnemars():
    first, second = run_of([[1]] * 12 + [[0]] * 4 + [[1]] * 9), run_of([[0]] * 12 + [[1]] * 13)
    assert contrast([(first, second)]).p == pytest.approx(0.0455, abs=1e-4)  # χ² = 8² / 16


def test_holms_correction_gives_the_known_p_values():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]


def test_a_gap_is_corrected_over_its_own_contestants_cells():
    def runs(label):
        thai = run_of([[0]] * 5 + [[1]] * 5, label, "l2_domain", language="th")
        return (
            run_of([[1]] * 10, label),
            thai,
            run_of([[1]] * 10, label, "l2_domain", language="vi"),
        )

    ours = runs("ours")
    gap = Gaps(group_of(*ours, *runs("theirs"))).by_cell[ours[1]]
    assert gap.p < 0.05 < gap.p_holm == 2 * gap.p
    assert not gap.significant


def test_a_gap_uses_only_the_tasks_that_both_sides_scored():
    found = contrast([(run_of([[1], [0], [None]]), run_of([[1], [None], [0]]))])
    assert (found.first, found.second, found.tasks, found.counts.failed) == (1, 1, 1, 2)


def test_agreeing_tasks_do_not_give_certainty():
    assert score([run_of([[1]] * 10)]) == pytest.approx((1, 0.6915, 1), abs=1e-4)


def test_uneven_trials_are_flagged_and_cannot_lift_rho_above_one():
    rewards = {"a": [1, 1, 1], "b": [0, 0]}
    assert passk.pass_hat(rewards, 3) / passk.pass_hat(rewards, 1) == 2
    assert passk.rho(rewards) == 1
    assert not passk.coverage(rewards).complete


@given(REWARDS, st.integers(1, 3))
def test_pass_hat_is_the_share_of_subsets_that_all_pass(rewards, k):
    scored = [[one == 1 for one in trials if one is not None] for trials in rewards]
    shares = [fmean(map(all, combinations(trials, k))) for trials in scored if len(trials) >= k]
    run = run_of(rewards)
    expected = pytest.approx(fmean(shares)) if shares else None
    assert passk.pass_hat(run.rewards, k) == expected
    assert ((found := score([run], f"pass_hat_{k}")) and found.value) == expected


@given(REWARDS)
def test_rho_and_its_interval_are_shares(rewards):
    run = run_of(rewards)
    if found := score([run], "rho_hat_3"):
        assert 0 <= found.low <= found.value <= found.high <= 1
    assert (found and found.value) == pytest.approx(passk.rho(run.rewards))


def ranked(*runs):
    return [
        (one.rank, one.contestant.label, one.cells, one.cells_missing) for one in standings(runs)
    ]


def test_cells_weigh_the_same_and_ties_share_a_rank():
    rewards = {
        "big": ([[1]] * 8, [[0]] * 2),
        "half": ([[1], [0]] * 4, [[1], [0]]),
        "last": ([[0]] * 8, [[0]] * 2),
    }
    runs = [
        run_of(some, label, domain=domain)
        for label, both in rewards.items()
        for domain, some in zip(("retail", "airline"), both, strict=True)
    ]
    whole = [(1, "big", 2, 0), (1, "half", 2, 0), (3, "last", 2, 0)]
    assert ranked(*runs) == whole
    stopped = run_of([[1]], "stopped"), run_of([[None]], "stopped", domain="airline")
    assert ranked(*stopped, *runs) == [*whole, (None, "stopped", 1, 1)]
    assert ranked(*stopped, *runs[:2]) == [(None, "big", 2, 0), (None, "stopped", 1, 1)]


def test_flagged_tasks_can_be_left_out():
    run = run_of([[1], [0], [0], [1]])
    assert unflagged_score([run]) is None
    run.flagged = {"1": ["lost_value"]}
    assert unflagged_score([run]).value == pytest.approx(2 / 3)
