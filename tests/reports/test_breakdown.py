"""A gap, taken apart by failure mode."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.metrics.diagnosis.writes import FailureCause
from seatau_harness.reports.figures.breakdown import gap_by_mode
from seatau_harness.reports.scores.means import contrast
from seatau_harness.reports.tables.breakdown import main_cause, parts_of
from support.reports import SCRIPTED, findings_of, group_of, read_csv, run_of

REASON = FailureCause("wrong_argument", "cancel_pending_order", "reason")
ORDER = FailureCause("wrong_argument", "cancel_pending_order", "order_id")
MISSING = FailureCause("missing_write", "return_delivered_order_items")
LIMIT = FailureCause("limit")
# A trial passes, has no score, or fails in one of these ways.
TASKS = st.lists(
    st.lists(st.sampled_from([1, None, REASON, ORDER, MISSING, LIMIT]), min_size=1, max_size=4),
    min_size=1,
    max_size=6,
)
FLAGGED = st.sets(st.sampled_from("012345"))


def played(tasks, language="en", flagged=(), domain="retail"):
    rewards = [[0 if isinstance(one, FailureCause) else one for one in trials] for trials in tasks]
    scenario = "english" if language == "en" else "l2_domain"
    run = run_of(rewards, scenario=scenario, language=language, domain=domain)
    run.flagged = {task: ["lost_value"] for task in flagged}
    for task, trials in enumerate(tasks):
        for one in trials:
            run.seen.add_outcome(str(task), one if isinstance(one, FailureCause) else None, ())
    return run


@given(st.lists(st.tuples(TASKS, TASKS, FLAGGED), min_size=1, max_size=3), st.booleans())
def test_the_parts_add_up_to_the_gap(cells, by_mode):
    pairs = [
        (played(thai, "th", flagged, f"d{number}"), played(english, domain=f"d{number}"))
        for number, (thai, english, flagged) in enumerate(cells)
    ]
    parts, gap = parts_of(pairs, by_mode=by_mode), contrast(pairs)
    assert sum(part.points for part in parts) == pytest.approx(gap.difference.value if gap else 0)


@given(
    st.lists(st.lists(st.sampled_from([1, LIMIT]), min_size=3, max_size=3), min_size=1), st.data()
)
def test_planted_faults_are_the_parts_and_nothing_else_is(english, data):
    flagged = data.draw(FLAGGED)
    planted = st.sampled_from([1, REASON, ORDER, MISSING])
    thai = [[data.draw(planted) if one == 1 else one for one in trials] for trials in english]
    counts = Counter(
        (one, str(task) in flagged)
        for task, trials in enumerate(thai)
        for one in trials
        if one not in (1, LIMIT)
    )
    parts = parts_of([(played(thai, "th", flagged), played(english))])
    assert {(part.failure, part.flagged): part.points for part in parts if part.points} == (
        pytest.approx({key: -count / (3 * len(english)) for key, count in counts.items()})
    )


def test_the_finding_and_the_figure_set_flagged_tasks_apart():
    thai = played([[REASON]] * 3 + [[MISSING]] * 2 + [[1]] * 5, "th", flagged="012")
    group = group_of(played([[1]] * 9 + [[LIMIT]]), thai)
    assert (
        "30.0 of Thai retail's 40.0 points are cancel_pending_order.reason (wrong argument), on "
        "tasks that the audit finds unfair"
    ) in findings_of(group)
    (axes,) = gap_by_mode(group).figure.axes
    bars = [(bar.get_x(), bar.get_width(), bool(bar.get_hatch())) for bar in axes.patches]
    assert bars == [(0, -20, False), (0, 10, False), (-20, -30, True)]


@pytest.mark.parametrize(
    ("english", "thai", "sentence"),
    [
        (
            [1, 1, 1, 1, 1],
            [REASON, REASON, ORDER, MISSING, MISSING],
            "60.0 of its 100.0 points are “wrong argument”, most often "
            "cancel_pending_order.reason (40.0)",
        ),
        (
            [1, 1, 1, MISSING],
            [LIMIT, LIMIT, 1, 1],
            "50.0 points are “limit reached”: more than its 25.0, as others offset them",
        ),
    ],
)
def test_the_main_cause_is_the_greatest_mode(english, thai, sentence):
    pair = played([[one] for one in thai], "th"), played([[one] for one in english])
    assert main_cause(parts_of([pair])).sentence("its") == sentence


def test_the_tables_of_a_sweep_agree_with_its_episodes_and_its_gaps(cli, no_figures):
    cells = ["--domains", "retail", "--scenarios", "english", "l2_domain", "--languages", "th"]
    agents = ["--agent-llm", "scripted/drifting", "scripted/gold", "--num-trials", 2]
    assert cli("sweep", *SCRIPTED, *agents, *cells)[0] == 0
    assert cli("report", "--out", "out")[0] == 0
    assert cli("export", "--format", "csv", "--out", "all")[0] == 0
    columns = ("language", "failure_mode", "failure_tool", "failure_argument")
    stored = Counter(
        tuple(row[key] for key in columns)
        for row in read_csv("all/episodes.csv")
        if row[columns[1]]
    )
    assert stored == {
        (row["language"], row["mode"], row["tool"], row["argument"]): int(row["episodes"])
        for row in read_csv("out/tables/failure_modes.csv")
    }
    gap, _ = (float(row["gap"]) for row in read_csv("out/tables/gaps_by_cell.csv"))
    parts = [float(row["part"]) for row in read_csv("out/tables/gap_by_mode.csv")]
    assert sum(parts) == pytest.approx(gap) != 0

    status, output = cli("compare", "scripted/drifting", "scripted/gold", "--out", "both")
    assert (status, "A is behind" in output) == (0, True), output
    for table, modes in ("cells", "cell_modes"), ("scenarios", "modes"):
        for row in read_csv(f"both/compare_{table}.csv"):
            own = [
                r for r in read_csv(f"both/compare_{modes}.csv") if r["scenario"] == row["scenario"]
            ]
            assert sum(float(r["part"]) for r in own) == pytest.approx(float(row["difference"]))
    assert Path("both/compare_modes.pdf").is_file()
    command = output.partition("To read them: seatau-harness ")[2].splitlines()[0]
    status, shown = cli(*command.split())
    assert (status, "No episode" in shown) == (0, False), shown
