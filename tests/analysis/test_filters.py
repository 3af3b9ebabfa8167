"""Finding episodes by what is inside them, and warnings from a sweep to its export."""

import json

import pyarrow.parquet as pq
import pytest

from seatau_harness import read_tables
from support.inspecting import flowing
from support.server import Provider, completion, default_reply

MATRIX = ("--scenarios", "english", "l2_domain", "--domains", "retail", "--languages", "th", "vi")


@pytest.fixture
def show(cli):
    def run(*flags):
        status, output = cli("show", "--json", *flags)
        assert status == 0, output
        return json.loads(output)

    return run


def test_filters_find_the_planted_gap(cli, show):
    assert cli("sweep", "demo", *MATRIX, "--agent-llm", "scripted/drifting", "--no-report")[0] == 0
    rows = read_tables("seatau.db")["episodes"].to_pylist()

    def ids(some):
        return {one["episode_id"] for one in some}

    def where(test):
        found = ids(filter(test, rows))
        assert 0 < len(found) < len(rows)
        return found

    def passes(language):
        return sorted(
            (r["task_id"], r["trial"]) for r in rows if r["language"] == language and r["reward"]
        )

    assert passes("th") == passes("vi") and set(passes("th")) < set(passes("en"))
    assert where(lambda row: row["failure_mode"]) == where(lambda row: row["reward"] < 1)
    missing = where(lambda row: row["failure_mode"] == "missing_write")
    assert ids(show("--modes", "Missing-Write")) == missing
    blamed = next(row for row in rows if row["failure_argument"])
    tool, argument = blamed["failure_tool"], blamed["failure_argument"]
    assert ids(show("--tools", tool)) == where(lambda row: row["failure_tool"] == tool)
    assert {one["failure_argument"] for one in show("--tools", f"{tool}.{argument}")} == {argument}
    assert show("--tools", "calculate.expression") == []  # a real argument, never blamed
    english = {task for task, _ in passes("en")}
    lost = where(lambda r: r["language"] != "en" and not r["reward"] and r["task_id"] in english)
    assert ids(show("--regressed")) == lost
    assert ids(show("--drifted")) == where(lambda row: row["agent_language_correctness"] < 1)
    assert ids(show("--phrase", "สวัสดี")) == where(lambda row: row["language"] == "th")
    reviews = read_tables("seatau.db")["reviews"].to_pylist()
    tag = next(row["tags"][0] for row in reviews if row["tags"])
    assert ids(show("--tags", tag)) == ids(row for row in reviews if tag in (row["tags"] or ()))
    assert show("--warnings", "loop") == [] and not any(row["warnings"] for row in rows)
    assert "missing_write" in cli("show", "--failed")[1]
    (whole,) = show(blamed["episode_id"])
    assert whole["messages"] and whole["checks"] and whole["simulated"]

    assert cli("export", "--modes", "missing_write")[0] == 0
    for table in "episodes", "messages", "calls", "checks", "reviews":
        assert ids(pq.read_table(f"export/{table}.parquet").to_pylist()) == missing
    status, output = cli("export", "--phrase", "nobody says this")
    assert status == 2 and "No episode matches" in output
    status, output = cli("show", "--modes", "missing_rite")
    assert status == 2 and "'missing_write'" in output


def test_warnings_are_counted_by_language_wherever_scores_show(cli, show):
    def behaviour(call):
        if call.role == "agent" and "Thai" in call.messages[0]["content"]:
            return completion('<tool_call>{"name": "calc', finish_reason="length")
        return None

    cells = ["--data", "starter", "--scenarios", "english", "l2_interaction", "--domains", "retail"]
    with Provider(behaviour) as provider:
        flags = *provider.flags([*cells, "--languages", "th"]), "--store", "seatau.db"
        status, output = cli("sweep", *flags, "--num-tasks", 2)
    assert status == 0
    for text in map(flowing, (output, cli("show")[1])):
        assert "tool_call_as_text (episodes: en 0 of 2, th 2 of 2)" in text
        assert "--tool-call-parser" in text and "raise max_tokens" in text
    found = show("--warnings", "cut_off")
    assert [one["warnings"] for one in found] == [["cut_off", "tool_call_as_text"]] * 2
    assert "--tool-call-parser" in flowing(cli("show", found[0]["episode_id"])[1])


def test_an_agent_that_never_spoke_has_no_language_score_but_in_the_column(cli):
    def behaviour(call):
        return completion("<think>Or ###STOP###?</think>Hello") if call.role == "user" else None

    with Provider(behaviour) as provider:
        status, output = cli("sweep", *provider.flags(), "--num-tasks", 1)
    (row,) = read_tables("s.db")["episodes"].to_pylist()
    assert status == 0 and row["warnings"] == ["reasoning_in_message", "agent_silent"]
    assert (row["agent_language_correctness"], row["failure_mode"]) == (1, "user_left_early")
    assert "- openai/agent 0.0 - " in flowing(output) and "--reasoning-parser" in output


def test_cells_that_different_hosts_served_are_flagged(cli):
    def behaviour(call):
        host = "Cheap" if "Thai" in call.messages[0]["content"] else "Dear"
        return default_reply(call, provider=host) if call.role == "agent" else None

    cells = ["--data", "starter", "--scenarios", "english", "l2_interaction", "--domains", "retail"]
    with Provider(behaviour) as provider:
        _, output = cli("sweep", *provider.flags([*cells, "--languages", "th"]), "--num-tasks", 2)
    assert "Warning for openai/agent. Cells were served by different hosts" in flowing(output)
    assert "user of" not in output
