import json
import re

import pytest
from rich.cells import cell_len

from support.inspecting import episodes, flowing, sweep, through
from support.server import Provider, completion, error

HOSTILE = "[/red] [link=x]y :smile: <script> \x1b[2J\x1b]0;title\x07 \x9b1m \u202e \ud800\rReward 1"


def listed(output):
    return re.findall(r"^  ([0-9a-f]{10}) ", output, re.MULTILINE)


def test_a_failure_is_shown_with_its_checks_and_the_fields_that_differ(cli):
    sweep(cli, "--task-ids", 0, 5, agent="scripted/idle")
    status, output = cli("show", episodes()["0"].plan.episode_id[:6].upper())
    counted, _, uncounted = flowing(output).partition("Not counted")
    assert status == 0 and "Reward 0 (simulated)" in counted
    assert "missed DB final state" in counted and "missed COMMUNICATE 114" in counted
    assert '/status expected "cancelled" actual "pending"' in counted
    assert "missed ACTION cancel_pending_order (write) Never called" in uncounted

    counted, _, uncounted = flowing(cli("show", "--passed")[1]).partition("Not counted")
    assert "Reward 1" in counted and "missed" not in counted
    assert "missed ACTION get_order_details" in uncounted


def test_filters_narrow_a_list(cli):
    flags = ["--agent-llm", "scripted/idle", "--languages", "zh", "--num-trials", 2]
    sweep(cli, *flags, "--task-ids", 0, 5, cell=("l2_interaction", "retail", "th"))

    def count(*filters):
        status, output = cli("show", *filters)
        assert status == 0
        return len(listed(output)) or output.count("Transcript ─")

    assert count() == 16
    assert count("--failed") == 4
    assert count("--failed", "--languages", "Thai") == 2
    assert count("--cells", "l2_interaction/retail/zh", "--trials", 1, "--task-ids", 5) == 2
    assert count("--contestants", "scripted/gold", "--limit", 3, "--each") == 3
    assert count("--status", "failed") == count("--termination", "max_steps") == 0
    assert "DB, COMMUNICATE" in cli("show", "--failed")[1]
    assert cli("show", *listed(cli("show")[1])[:2])[1].count("Transcript ─") == 2


@pytest.mark.parametrize(
    "words, message",
    [
        (["--domains", "retial"], "Did you mean 'retail'"),
        (["--name", "defualt"], "Did you mean 'default'"),
        (["--task-ids", "' OR 1=1 --"], "Unknown task"),
        (["xyz"], "No episode's id starts with 'xyz'"),
        (["--failed", "--passed"], "not both"),
        (["--store", "none.db"], "no store"),
    ],
)
def test_what_cannot_match_is_an_error(cli, words, message):
    sweep(cli, "--num-tasks", 1)
    status, output = cli("show", *words)
    assert status == 2 and message in output


def test_an_id_that_fits_several_episodes_is_refused(cli):
    sweep(cli, "--num-trials", 3, agent="scripted/idle")
    starts = [episode_id[0] for episode_id in listed(cli("show")[1])]
    status, output = cli("show", max(starts, key=starts.count))
    assert status == 2 and "episodes' ids start with" in output


@pytest.mark.parametrize("cell", [("l2_domain", "airline", "th"), ("l2_domain", "telecom", "zh")])
def test_every_line_fits_the_terminal(cli, monkeypatch, cell):
    sweep(cli, "--num-tasks", 2, "--review", agent="scripted/fallible", cell=cell)
    monkeypatch.setenv("COLUMNS", "60")
    short, long = cli("show", "--each")[1], cli("show", "--each", "--long")[1]
    assert max(map(cell_len, (short + long + cli("show")[1]).splitlines())) == 60
    assert f"[{cell[2]}:" in short
    assert "--long prints them whole" in short and len(long) > len(short)


def test_model_text_stays_text(cli, monkeypatch):
    def hostile(call):
        if call.role == "agent":
            return completion(HOSTILE, [(HOSTILE, {HOSTILE: HOSTILE})] if call.turn == 0 else [])
        if call.role == "judge":
            found = {
                "source": "agent",
                "turn_idx": 2,
                "error_tags": [HOSTILE],
                "reasoning": HOSTILE,
            }
            reply = {"summary": HOSTILE, "errors": [found], "status": "failed", "owner": "user"}
            return completion(json.dumps(reply | {"description": HOSTILE}))
        return None

    with Provider(hostile) as provider:
        cli("sweep", *provider.flags(), "--task-ids", 0, "--name", "[/b]\x1b[5m")
        status, reviewed = cli("review", "--store", "s.db", *through(provider))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    shown = cli("show", "--store", "s.db")[1]
    assert status == 0 and "\x1b[36m" in shown  # our own colours
    plain = re.sub(r"\x1b\[(0|[12]|(1;)?3\d)m", "", shown)
    for output in plain, reviewed, cli("score", "--store", "s.db")[1]:
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", output)
    assert flowing(plain).count(r"[/red] [link=x]y :smile: <script> \x1b[2J") >= 6
    assert not re.search("^Reward 1", plain, re.MULTILINE)


@pytest.mark.parametrize(
    "role, reply, expected",
    [
        (
            "agent",
            lambda: completion(None, [("calculate", "{oops")]),
            ["Reward 0", "agent_error", "Fault of the agent (malformed)", '"arguments": "{oops"'],
        ),
        (
            "agent",
            lambda: completion(None, message={"reasoning_content": "Let me think"}),
            ["Reward 0", "Fault of the agent (empty)", "Raw reply:", "Let me think"],
        ),
        ("user", lambda: error(500, "Away."), ["No reward: failed", "user (provider)", "Away."]),
        (
            "judge",
            lambda: completion("Looks good to me"),
            ["No reward: unscored", 'Raw reply: {"content": "Looks good to me"'],
        ),
    ],
)
def test_a_fault_is_shown_with_the_reply_that_caused_it(cli, role, reply, expected):
    with Provider(lambda call: reply() if call.role == role else None) as provider:
        cli("sweep", *provider.flags(), "--task-ids", 1, "--max-retries", 0)
    output = flowing(cli("show", "--store", "s.db", "--failed")[1])
    assert [part for part in expected if part not in output] == []
