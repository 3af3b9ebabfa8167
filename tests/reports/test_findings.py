"""What the page says in words, and what it must not."""

from types import SimpleNamespace

from seatau_harness.common.user_profile import TEXT
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.rewards.score import Score
from seatau_harness.reports.page.heat import heat_map
from seatau_harness.reports.report import write_files
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from seatau_harness.reports.scores.means import Gaps
from seatau_harness.reports.scores.observations import labelled_turns, latest_reviews
from seatau_harness.reports.tables.conversations import Conversations
from support.reports import findings_of, group_of, page_text, read_csv, run_of

SAID = {"th": "ขอบคุณที่รอค่ะ", "en": "Thank you for your patience."}


def spoken(*languages, reward=1.0, reviews=()):
    """An episode with a Thai greeting, and then the agent's turns in these languages."""
    labels = [(turn, code, 1.0) for turn, code in enumerate(["th", *languages])]
    return SimpleNamespace(
        **dict.fromkeys(("failure", "fault", "stop_token", "early_stop", "timeline")),
        channel=TEXT,
        task_id="0",
        language="th",
        task=SimpleNamespace(history=()),
        termination_reason="user_stop",
        warnings=(),
        user_checks=(),
        checks=(),
        reward=reward,
        has_passed=reward == 1,
        reviews=reviews,
        is_greeted=True,
        score=Score(labels=labels),
        messages=[Message("assistant", SAID.get(code, SAID["en"])) for _, code, _ in labels],
        context=SimpleNamespace(agent_labels=["th"], user_labels=[]),
    )


def thai_run(*episodes):
    run = run_of([[one.reward] for one in episodes], scenario="l2_domain", language="th")
    for episode in episodes:
        run.seen.add(episode, labelled_turns(episode), latest_reviews(episode))
    return run


def test_a_gap_is_flagged_if_english_is_incomplete(tmp_path, no_figures):
    english = run_of([[1, None, None]] * 9 + [[1, 1, 1]])
    whole = run_of([[1, 1, 0]] * 10, scenario="l2_domain", language="vi")
    write_files(ReportData([english, whole], [SourceDescription("s", "sweep")]), tmp_path)
    for table in "gaps_by_cell", "gaps_by_language", "gaps_by_scenario", "en_vs_l2_perf":
        assert {row["complete"] for row in read_csv(tmp_path / f"tables/{table}.csv")} == {"false"}
    assert "−33.3* 42 of 60" in page_text(tmp_path)  # in the heat map
    assert "42 of 60 scored, 18 failed" in findings_of(group_of(english, whole))
    assert r"100.0\rlap{$^\dagger$} & 66.7 " in (
        tmp_path / "tables/grid_l2_domain_pass_hat_1.tex"
    ).read_text("utf-8")


def test_a_sweep_that_stopped_halfway_has_true_counts_and_no_winner():
    cells = {"a": [[[1, 1, 1], [0, None, None]], [[1]], [[None]]], "b": [[[0]], [[None]], [[1]]]}
    group = group_of(
        *(
            run_of(rewards, label, domain=f"d{number}")
            for label, own in cells.items()
            for number, rewards in enumerate(own)
        )
    )
    said = findings_of(group)
    assert "leave a anywhere between 50.0% and 83.3%" in said
    assert said.startswith("Nobody is clearly best") and "on 2 tasks of d0," in said
    assert "points ahead" not in said
    assert any("they can be above pass^1" in caveat for caveat in group.caveats)


def test_a_significant_loss_is_named_wherever_it_is():
    english = [[1]] * 40 + [[0]] * 20
    group = group_of(
        run_of(english),
        run_of([[0]] * 27 + english[27:], scenario="l2_interaction", language="th"),
        run_of(english, scenario="l2_interaction", language="vi"),
        run_of([*english[:-1], [1]], scenario="l2_domain", language="th"),
        *(run_of([[1]] * 60, label) for label in "abc"),
        *(run_of([[1]] * 60, label, "l2_domain", language="th") for label in "abc"),
    )
    assert "by more than chance, in L2 interaction for Thai (−45.0)" in findings_of(group)


def test_every_turn_counts_once_and_the_greeting_never():
    run = thai_run(spoken("th"), spoken("th"), spoken(*["en"] * 8), spoken())
    group = group_of(run)
    ((square,),) = heat_map(Gaps(group)).domains["retail"].values()
    assert square.faces["language"].text == "20.0"
    (row,) = Conversations(group).language_correctness().rows
    assert (row["agent_without_greeting"], row["agent_with_greeting"]) == (0.2, 5 / 13)


def test_an_agent_that_never_spoke_has_no_language_score():
    group = group_of(thai_run(spoken(), spoken()))
    assert "language" not in heat_map(Gaps(group)).measures
    assert not Conversations(group).language_correctness().rows


def test_a_review_of_the_failures_says_that_it_is_one():
    body = {"errors": [{"source": "agent", "severity": "critical"}]}
    review = [SimpleNamespace(kind="full", review_llm="m", body=body)]
    failures = [spoken("th", reward=0.0, reviews=review) for _ in range(18)]
    group = group_of(thai_run(*failures, *(spoken("th") for _ in range(46))))
    selection = "18 of 64 reviewed, failures only"
    table = Conversations(group).error_breakdown()
    assert (selection in table.note, table.records()[0]["coverage"]) == (True, selection)
