"""A race only chooses what is played next, and its stopped scores never pass for full ones."""

import json
from collections import Counter

import pytest

from seatau_harness.results.tables.batches import read_tables
from support.server import costing, default_reply, error
from support.sweeps import episodes, results, statuses

GOLD, IDLE = "scripted/gold", "scripted/idle"
MATRIX = (
    *("--data", "starter", "--scenarios", "english", "--num-trials", 2, "--no-report"),
    *("--agent-llm", GOLD, IDLE, "--user-llm", GOLD, "--judge-llm", GOLD),
)


@pytest.fixture
def play(cli):
    return lambda *flags, store="s.db": cli("sweep", *MATRIX, "--store", store, *flags)


@pytest.fixture
def contestants(cli):
    def read(key=lambda one: one["label"]):
        (sweep,) = json.loads(cli("status", "--store", "s.db", "--json")[1])["sweeps"]
        return {key(one): one for one in sweep["contestants"]}

    return read


def test_a_race_stops_early_resumes_and_can_be_finished(play, contestants):
    status, output = play("--race")
    assert status == 0 and f"{GOLD} wins" in output
    assert 0 < statuses().count("scored") < len(statuses()) / 2
    raced = contestants()
    assert [(one["dropped"], one["stopped"]) for one in raced.values()] == [(0, 1), (1, 1)]
    status, output = play("--race")
    assert status == 0 and "made 0 calls" in output and contestants() == raced

    assert play("--only", GOLD)[0] == 0
    assert [(one["dropped"], one["stopped"]) for one in contestants().values()] == [(0, 0), (1, 1)]
    status, output = play()
    assert status == 0 and "race" not in output and "~" not in output
    for label, full in contestants().items():
        low, high = raced[label]["stopped_interval"]
        assert low <= full["pass_1"] <= high and not (full["dropped"] or full["stopped"])
    assert play(store="plain.db")[0] == 0 and results() == results("plain.db")


def test_a_stopped_score_is_marked_wherever_it_is_shown(play, cli, contestants, tmp_path):
    output = play("--race", "--num-tasks", 8)[1]
    assert next(line for line in output.splitlines() if IDLE in line).split()[:2] == ["out", IDLE]
    assert "~100 (" in output and "100.0" not in output
    store = "--store", "s.db"
    assert "stopped by a race" in cli("status", *store, "--name", "default")[1]
    reported = cli("report", *store, "--out", "r")[1]
    assert "A race stopped" in reported and "Only the first 8 tasks" in reported
    page = (tmp_path / "r/index.html").read_text("utf-8")
    assert "as it won the race" in page and "<dt>Stopped scores" in page
    assert "A race stopped" in cli("export", *store, "--out", "e")[1]
    assert "A race stopped" in cli("compare", *store, f"default/{GOLD}", f"default/{IDLE}")[1]
    assert set(read_tables("s.db")["episodes"]["stopped"].to_pylist()) == {True}
    assert cli("rename", *store, "--name", "default", "--contestant", IDLE, "--to", "x")[0] == 0
    assert contestants()["x"]["dropped"]


def test_a_race_names_only_its_own_winner_and_what_it_left_out(play, cli):
    fallible = "scripted/fallible"
    assert f"{GOLD} wins." in play("--race", "--domains", "retail", "airline")[1]
    rest = [
        fallible if flag == GOLD and at < MATRIX.index(IDLE) else flag
        for at, flag in enumerate(MATRIX)
    ]
    output = cli("sweep", *rest, "--store", "s.db", "--race")[1]
    verdict = next(line for line in output.splitlines() if line.startswith("The race"))
    assert verdict.endswith(f"It left out {GOLD}.") and verdict.count(GOLD) == 1


def test_a_verdict_is_withdrawn_when_its_scores_change(play, cli, contestants):
    assert "wins" in play("--race")[1]
    store = "--store", "s.db", "--name", "default"
    assert cli("redo", *store, "--contestants", IDLE, "--failed", "--yes")[0] == 0
    output = cli("status", *store)[1]
    assert "no verdict" in output and "wins" not in output
    assert not any(one["dropped"] or one["race_ending"] for one in contestants().values())
    assert "wins" in play("--race")[1]


def test_the_races_of_two_stores_make_no_verdict_together(play, cli):
    others = "--agent-llm", "scripted/drifting", "scripted/fallible"
    same = *MATRIX[: MATRIX.index("--agent-llm")], *MATRIX[MATRIX.index("--user-llm") :]
    flags = "--race", "--domains", "retail"
    assert play(*flags)[0] == cli("sweep", *same, *others, *flags, "--store", "t.db")[0] == 0
    assert cli("merge", "t.db", "--store", "s.db")[0] == 0
    assert "no verdict" in cli("status", "--store", "s.db", "--name", "default")[1]


def test_workers_play_the_same_race(play):
    assert play("--race", "--workers", 2)[0] == play("--race", store="one.db")[0] == 0
    assert results() == results("one.db")


def test_each_user_has_a_race_of_its_own(play, contestants):
    status, output = play("--race", "--user-llm", GOLD, IDLE, "--race-margin", 0)
    found = contestants(lambda one: (one["label"], one["user_llm"]))
    assert status == 0 and output.count("The race with") == 2
    assert [key for key, one in found.items() if one["dropped"]] == [(IDLE, GOLD)]
    assert found[IDLE, IDLE]["race_ending"] == "tasks" and not found[IDLE, IDLE]["pending"]


def test_the_gate_holds_those_left_to_the_low_end_of_their_interval(play):
    status, output = play("--race", "--fail-under", 0.3)
    assert status == 0 and "low end" in output and IDLE not in output.partition("The gate")[2]
    assert play("--race", "--fail-under", 0.99)[0] == 4


def test_a_budget_stops_a_race_undecided_and_the_same_command_goes_on(cli, provider):
    provider.behaviour = costing(0.01)
    flags = (*provider.flags(), "--agent-llm", "openai/agent-2", "--race", "--num-tasks", 6)
    status, output = cli("sweep", *flags, "--budget", 0.2, "--max-concurrency", 1)
    assert status == 3 and "not decided" in output
    status, output = cli("sweep", *flags)
    assert status == 0 and "6 tasks ran out" in output and set(statuses()) == {"scored"}


def test_failed_episodes_drop_nobody_and_are_tried_again(cli, provider, contestants):
    first = {}

    def behaviour(call):
        """Refuse the user's second turn in one task and trial, however often it is asked."""
        if (call.role, call.turn) != ("user", 1):
            return None
        asked = call.body["seed"], call.body["messages"][0]["content"]
        return error(400, "No.") if first.setdefault("asked", asked) == asked else None

    provider.behaviour = behaviour
    flags = (*provider.flags(), "--agent-llm", "openai/agent-2", "--race", "--num-tasks", 6)
    assert cli("sweep", *flags, "--max-retries", 0, "--no-preflight")[0] == 3
    assert Counter(statuses()).keys() == {"scored", "failed"}
    assert not any(one["dropped"] for one in contestants().values())
    provider.behaviour = default_reply
    assert cli("sweep", *flags)[0] == 0 and {one.status for one in episodes()} == {"scored"}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--only", GOLD), "has no rival"),
        (("--shard", "1/2"), "no --shard"),
        (("--defer-judge",), "cannot --defer-judge"),
        (("--race-margin", 5), "race"),
    ],
)
def test_what_cannot_be_raced_is_refused_before_anything_is_stored(play, tmp_path, flags, said):
    status, output = play("--race", *flags)
    assert status == 2 and said in output and not (tmp_path / "s.db").exists()
