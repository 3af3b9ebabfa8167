"""A misbehaving user behind a real server, from the preflight to the report."""

import json

import pytest

from seatau_harness.common.cell_id import CellId
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.packs.pack import starter_pack
from seatau_harness.results.tables.batches import read_tables
from support.inspecting import flowing, sweep, through
from support.reports import page_text, read_csv
from support.server import Provider, completion, error

THAI = ("--scenarios", "english", "l2_interaction", "--languages", "th")
REQUEST = "I have a problem with my order."
CELL = ("l2_interaction", "retail", "th")
TABLES = ("language_ratings", "owner_agreement")


def exported(table="episodes", store="s.db"):
    return read_tables(store, tables=[table])[table].to_pylist()


def first_actions():
    return compile_cell(starter_pack(), CellId("english", "retail", "en")).tasks()[0].actions


def in_english(call):
    return completion(REQUEST + " ###STOP###" * call.turn) if call.role == "user" else None


def parroting(call):
    return completion(call.messages[-1]["content"][:21]) if call.role == "user" else None


def test_the_preflight_stops_a_user_who_does_not_speak_the_language(sweep_with, provider, cli):
    for provider.behaviour, quoted in (in_english, REQUEST), (parroting, "สวัสดี"):
        status, output = sweep_with(*THAI, "--preflight")
        assert status == 2
        assert "It does not speak Thai" in flowing(output)
        assert quoted in flowing(output)
    provider.behaviour = None
    status, output = sweep_with(*THAI, "--preflight")
    assert status == 0
    assert "No gap" not in output
    # The agent wrote no Thai. The exported column counts the greeting, as the reference does.
    assert "l2_interaction/retail/th 0.0 - 0.0 " in flowing(
        cli("status", "--store", "s.db", "--name", "default")[1]
    )
    assert ", not as expected]" in flowing(cli("show", "--store", "s.db", "--each")[1])
    assert [row["agent_language_correctness"] for row in exported()] == [1, 1 / 3]


@pytest.fixture
def sweep_with(cli, provider):
    once = "--num-tasks", 1, "--num-trials", 1
    return lambda *flags: cli("sweep", *provider.flags(), *once, *flags)


def test_a_cell_whose_user_left_the_language_has_no_gap_rank_or_gate(
    sweep_with, provider, cli, no_figures
):
    provider.behaviour = in_english
    status, output = sweep_with(*THAI, "--fail-under", 0)
    why = "No gap, rank or gate for l2_interaction/retail/th"
    assert status != 0
    assert f"The gate is not passed. {why}" in flowing(output)
    assert cli("report", "--store", "s.db", "--out", "r")[0] == 0
    assert why in page_text("r")
    assert "points from English" not in page_text("r")
    ranks = {row["scenario"]: row["rank"] for row in read_csv("r/leaderboard.csv")}
    assert (ranks["english"], ranks["l2_interaction"]) == ("1", "")
    output = cli("show", "--store", "s.db", "--user-checks", "wrong_language", "--each")[1]
    assert output.count("the user spoke the wrong language") == 1


@pytest.mark.parametrize(
    ("check", "reply"),
    [
        ("unknown_tool", completion(None, [("end_conversation", {})])),
        ("misspelt_stop", completion("Thanks, goodbye! ### STOP ###")),
        ("runaway", completion("the " * 1600)),
    ],
)
def test_a_user_who_ends_the_episode_badly_owns_the_zero(sweep_with, provider, check, reply):
    def behaviour(call):
        if call.role == "user":
            return reply if call.turn else completion(REQUEST)
        if call.role == "agent" and not call.turn:
            return completion(None, [(action.name, action.arguments) for action in first_actions()])
        if "the the" in json.dumps(call.messages):
            return error(400, "maximum context length", code="context_length_exceeded")
        return None

    provider.behaviour = behaviour
    status, output = sweep_with("--max-steps", 12, "--max-errors", 3)
    (row,) = exported()
    assert (status, row["reward"], row["user_checks"]) == (0, 0, [check])
    assert (row["failure_mode"], row["failure_tool"]) == ("user_fault", check)
    assert f"The simulated user caused 1 failure ({check} 1)" in flowing(output)


def test_a_message_too_long_for_the_agent_has_no_score_but_is_named(sweep_with, provider):
    def behaviour(call):
        if "la la" in json.dumps(call.messages):
            return error(400, "maximum context length", code="context_length_exceeded")
        return completion("la " * 30_000) if call.role == "user" else None

    provider.behaviour = behaviour
    status, output = sweep_with()
    (row,) = exported()
    assert (status, row["reward"]) == (3, None)
    assert (row["failure_mode"], row["failure_tool"]) == ("user_fault", "runaway")
    assert "The simulated user caused 1 failure (runaway 1)" in flowing(output)


def test_a_user_who_leaves_without_a_word_gives_no_gap_rank_or_gate(sweep_with, provider):
    def behaviour(call):
        is_mute = call.body["model"] == "mute" and "Thai" not in call.messages[0]["content"]
        return completion("###STOP###") if is_mute else None

    provider.behaviour = behaviour
    users = "--user-llm", "openai/user", "openai/mute"
    status, output = sweep_with(*THAI, *users, "--fail-under", 0)
    assert status == 4
    assert "gate for english/retail/en, with the user openai/mute: the" in flowing(output)
    assert "openai/mute l2_interaction" not in flowing(output)
    assert "openai/user l2_interaction" in flowing(output)


def test_the_agents_language_is_rated_with_quotes_and_no_reward_changes(cli, no_figures):
    sweep(cli, "--task-ids", 0, "--num-trials", 1, agent="scripted/idle", cell=CELL)
    before, quotes = exported(store="seatau.db"), iter(["nobody said this"])

    def rating(call):
        said = call.messages[-1]["content"].partition("Agent:\n")[2][:12]
        rated = {"quote": next(quotes, said), "reasoning": "Curt.", "rating": 2}
        return completion(json.dumps(dict.fromkeys(["politeness", "register", "fluency"], rated)))

    with Provider(rating) as provider:
        flags = "--mode", "language", "--review-llm", "openai/r", *through(provider)
        status, output = cli("review", *flags)
    assert (status, len(provider.calls)) == (0, 2)  # an invented quote is asked for again
    assert "ครับ or ค่ะ" in provider.calls[0].messages[-1]["content"]
    assert "model-labelled" in output
    assert "Episodes of scripted/idle, by rating from 1 to 5: politeness rated 2: 1" in flowing(
        output
    )
    rows = exported("reviews", "seatau.db")
    assert [(row["aspect"], row["rating"]) for row in rows][::2] == [
        ("politeness", 2),
        ("fluency", 2),
    ]
    assert exported(store="seatau.db")[0]["reward"] == before[0]["reward"]
    assert "politeness 2 of 5" in cli("show", "--each")[1]

    assert cli("review", "--mode", "attribution", "--review-llm", "scripted/gold")[0] == 0
    assert cli("report", "--out", "r")[0] == 0
    (rated,), (agreed,) = (read_csv(f"r/tables/{name}.csv") for name in TABLES)
    assert (float(rated["politeness"]), rated["labelled_by"]) == (2, "model")
    assert (agreed["neither"], float(agreed["agreement"])) == ("1", 1)
