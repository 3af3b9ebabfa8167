"""However uneven the results are, equal contestants and languages are shown as equal."""

import math
import random
import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.diagnosis.writes import FailureCause
from seatau_harness.reports.figures import breakdown, canvas, performance, prices
from seatau_harness.reports.page.overview import rankings
from seatau_harness.reports.page.viewer.runs import outlines
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from seatau_harness.reports.scores.means import Gaps
from seatau_harness.reports.tables import performance as tables
from seatau_harness.reports.tables import published
from seatau_harness.reports.tables.owners import gap_by_owner
from seatau_harness.reports.tables.prices import cost_by_language
from support.reports import findings_of, group_of, run_of

CELLS = [("english", "en"), *product(["l2_interaction", "l2_domain"], ["th", "vi"])]
SEEDS = st.integers(0, 2**32)


def uneven(seed):
    """A task's outcome, cost and time depend on the task alone, and much is missing."""
    draw = random.Random(seed)
    truths = {
        domain: [(int(draw.random() < ease), draw.uniform(0.1, 3)) for _ in range(6)]
        for domain, ease in {"airline": 0.3, "retail": 0.9, "telecom": 0.6}.items()
    }
    absent, unscored, unpriced = (draw.choice([0, 0.1, most]) for most in (0.6, 0.6, 0.2))
    runs = []
    for label, (scenario, code), domain in product("abc", CELLS, truths):
        if runs and draw.random() < absent:
            continue
        tasks = truths[domain][: draw.choice([3, 6, 6, 6])]
        rewards = [[None if draw.random() < unscored else one for _ in "123"] for one, _ in tasks]
        run = run_of(rewards, label, scenario, domain, code)
        for (task, trials), (_, price) in zip(run.rewards.items(), tasks, strict=True):
            scored = [one for one in trials if one is not None]
            run.costs[task] = [None if draw.random() < unpriced else price for _ in scored]
            run.turn_seconds[task] = [price] * len(scored)
            if failed := scored.count(0):
                run.seen.failures[task, FailureCause("limit")] = failed
        runs.append(run)
    return group_of(*runs)


def is_level(values):
    known = [one for one in values if one is not None and not math.isnan(one)]
    return not known or max(known) - min(known) < 1e-9


@settings(max_examples=12, derandomize=True, deadline=None)
@given(SEEDS)
def test_no_table_or_finding_shows_a_gap_or_a_winner(seed):
    group = uneven(seed)
    gaps = Gaps(group)
    for table in (*tables.gap_tables(gaps), gap_by_owner(gaps)):
        assert is_level([0, *(row["gap"] for row in table.records())]), table.name
    for row in tables.leaderboard([group]).records():
        assert row["rank"] in (1, None)
        assert is_level([0, row["against_first"]])
    assert {row.rank for one in rankings(group) for row in one.standings} <= {1, None}
    for rows in grouped(
        published.perf_by_language(group).records(), lambda r: r["metric"]
    ).values():
        assert is_level(row["estimate"] for row in rows)
    both = published.en_vs_l2_perf(group).records()
    for rows in grouped(both, lambda row: (row["domain"], row["metric"])).values():
        assert is_level(row[f"{side}english_estimate"] for row in rows for side in ("", "non_"))
    for row in cost_by_language(group).records():
        assert is_level([1, row["cost_ratio"], row["seconds_ratio"]])
    said = findings_of(group)
    assert not re.search(r"is best|points|is worse|as much as", said), said
    assert len(said.splitlines()) <= 5


@settings(max_examples=4, derandomize=True, deadline=None)
@given(SEEDS)
def test_no_figure_shows_a_gap_or_a_winner(seed):
    group = uneven(seed)
    assert breakdown.gap_by_mode(group) is None
    for draw, along in (
        (performance.perf_by_language, "y"),
        (performance.language_degradation, "y"),
        (performance.gaps_to_english, "x"),
        (prices.cost_by_language, "x"),
        (prices.cost_vs_score, "y"),
    ):
        for axes in chart.figure.axes if (chart := draw(group)) else ():
            marks = [line for line in axes.lines if line.get_marker() != "None"]
            values = [one for line in marks for one in getattr(line, f"get_{along}data")()]
            assert is_level(values), draw.__name__
            assert chart.basis


def priced(label, passes, dollars, scenario="l2_domain", language="th"):
    run = run_of([[1]] * passes + [[0]] * (60 - passes), label, scenario, language=language)
    run.costs = {task: [dollars] for task in run.rewards}
    run.turn_seconds = {task: [1.0, 2.0, 3.0] for task in run.rewards}
    return run


def test_a_real_lead_is_told_with_its_price():
    runs = priced("big", 48, 0.7), priced("small", 36, 0.1), priced("poor", 30, 0.2)
    group = group_of(*runs, priced("big", 48, 0.35, "english", "en"))
    best, price, languages = findings_of(group).splitlines()
    assert best.startswith("big is best in L2 domain, 20.0 points ahead of small: it passes 80.0%")
    assert best.endswith("on 60 tasks of retail, at $0.7000 an episode and 2.00 s a turn.")
    assert price == (
        "small costs 14% as much as big ($0.1000 an episode), for 20.0 points less on the same "
        "tasks; Thai costs big 2.00 times as much as English."
    )
    assert languages == "No language scores below English."
    costs, scores = prices.cost_vs_score(group).figure.axes[0].lines[-1].get_data()
    assert (list(costs[:2]), list(scores)) == (pytest.approx([0.1, 0.7]), [60, 80, 80])


def test_the_best_is_judged_over_all_cells_as_in_a_race():
    runs = priced("thai", 40, 1), priced("thai", 10, 1, "english", "en")
    rivals = priced("all", 30, 1), priced("all", 60, 1, "english", "en")
    said = findings_of(group_of(*runs, *rivals))
    assert said.startswith("all is best in the mean over English and L2 domain, 33.3 points ahead")
    assert "in L2 domain alone, thai has the highest score" in said


def test_a_name_that_no_font_can_draw_gets_a_notice():
    assert not canvas.font_notice(group_of(run_of([[1]], "Tiếng Việt")))
    assert "\U0001e900" in canvas.font_notice(group_of(run_of([[1]], "\U0001e900\U00016e40")))


def test_namesakes_in_two_tabs_are_told_apart_by_their_sweeps():
    runs = [run_of([[1]], sweep="old"), run_of([[1]], sweep="new", protocol="repaired")]
    found = outlines(ReportData(runs, [SourceDescription("old", "sweep")]).groups())
    assert [one["contestant"][1] for _, one in found] == ["model [old]", "model [new]"]


def test_their_mean_is_drawn_where_it_has_no_neighbour():
    cells = [("english", "en"), ("l2_interaction", "th"), ("l2_domain", "th")]
    runs = [run_of([[1], [0]], who, s, language=code) for who in "ab" for s, code in cells]
    (axes,) = performance.language_degradation(group_of(*runs[:4], runs[5])).figure.axes
    mean = axes.lines[-1]
    assert [math.isnan(one) for one in mean.get_ydata()] == [False, True, False]
    assert mean.get_marker() != "None"
