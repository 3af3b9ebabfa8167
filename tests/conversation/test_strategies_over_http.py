"""Each strategy in a real sweep: what it sends, a reply in the wrong form, and kill -9."""

import asyncio
import json
import threading

import pytest

from seatau_harness import read_tables
from support.forked import Command
from support.server import Provider, completion
from support.sweeps import replies_stored

AGENTS = ["tool-calling", "act", "react"]
USERS = ["llm", "react", "verify", "reflection"]
STRATEGIES = [("agent", name) for name in AGENTS] + [("user", name) for name in USERS]
each_strategy = pytest.mark.parametrize(("role", "name"), STRATEGIES)
TRANSCRIPT = ["Add these.", None, "5.0", "It is five.", "Thanks. ###STOP###"]


def act(name, **arguments):
    action = json.dumps({"name": name, "arguments": arguments})
    return completion(f"Thought: SECRET\nAction:\n{action}")


def well_behaved(call):
    """Follows the form that its prompt asks for. A user's first draft of a turn is a bad one."""
    prompt, last = call.messages[0]["content"], call.messages[-1]["content"]
    if call.role == "agent":
        if "tools" in call.body:
            calls = [] if call.turn else [("calculate", {"expression": "2+3"})]
            return completion("It is five." if call.turn else None, calls)
        return (
            act("respond", content="It is five.")
            if call.turn
            else act("calculate", expression="2+3")
        )
    if "true or false" in prompt:
        return completion(str("SECRET" not in prompt))
    if "was rejected" in prompt:
        return completion("SECRET advice")
    words = "Thanks. ###STOP###" if call.turn else "Add these."
    if "User Response:" in prompt:
        return completion(f"Thought: SECRET\nUser Response: {words}")
    is_first_draft = call.body.get("user") == "checked" and "You drafted" not in last
    return completion("SECRET draft" if is_first_draft else words)


def flags(provider, role, name):
    checked = ["--user-llm-args", '{"user": "checked"}'] if name in ("verify", "reflection") else []
    return ["sweep", *provider.flags(), "--task-ids", "5", f"--{role}", name, *checked]


def stored(folder):
    tables = read_tables(folder / "s.db", [], ["episodes", "messages"])
    [episode] = tables["episodes"].to_pylist()
    return episode, tables["messages"]["content"].to_pylist()[1:]


@each_strategy
def test_each_strategy_sends_its_requests_and_gives_the_same_transcript(cli, tmp_path, role, name):
    with Provider(well_behaved) as provider:
        assert cli(*flags(provider, role, name))[0] == 0
    episode, transcript = stored(tmp_path)
    assert transcript == TRANSCRIPT
    assert episode[f"{role}_strategy"] == name.replace("tool-calling", "llm_agent")
    assert episode["reward"] == 1

    own, other = provider.calls_to(role), provider.calls_to("user" if role == "agent" else "agent")
    assert "SECRET" not in str([call.body for call in other])
    assert len(own) == {"verify": 8, "reflection": 10}.get(name, 2)
    assert all(("tools" in call.body) == (name == "tool-calling") for call in own)
    if role == "agent":
        result = own[1].messages[-1]
        expected = ("tool", "5.0") if name == "tool-calling" else ("user", "API output: 5.0")
        assert (result["role"], result["content"]) == expected
    if name in ("act", "react"):
        assert "SECRET" in own[1].messages[-2]["content"]


@each_strategy
def test_a_reply_in_the_wrong_form_is_an_agent_error(cli, tmp_path, role, name):
    def behaviour(call):
        if call.role == role and len(provider.calls_to(role)) == 2:
            if name in ("tool-calling", "llm"):
                return completion(None, [("calculate", "{SECRET")])
            return completion("Thought: SECRET, and nothing else")
        return well_behaved(call)

    with Provider(behaviour) as provider:
        assert cli(*flags(provider, role, name))[0] == 0
    episode, transcript = stored(tmp_path)
    if role == "agent":  # its own fault, so it counts against it
        assert (episode["reward"], episode["termination_reason"]) == (0, "agent_error")
        assert transcript == TRANSCRIPT[:3]
    else:  # drawn again or, if it was a verdict, taken for a rejection
        assert (episode["reward"], transcript) == (1, TRANSCRIPT)


@each_strategy
def test_a_killed_strategy_repeats_only_the_request_in_flight(cli, tmp_path, role, name):
    held = threading.Event()

    async def behaviour(call):
        if call.role == role and len(provider.calls_to(role)) == 2:  # for some, in mid-turn
            held.set()
            await asyncio.sleep(600)
        return well_behaved(call)

    with Provider(behaviour) as provider:
        words = flags(provider, role, name)
        with Command(*words) as process:
            process.wait_until(held.is_set)
            process.wait_until(lambda: replies_stored() == len(provider.calls) - 1)
        before = len(provider.calls)
        assert cli(*words)[0] == 0
    bodies = [json.dumps(call.body) for call in provider.calls]
    assert bodies[before] == bodies[before - 1]
    assert len(set(bodies)) == len(bodies) - 1
    assert stored(tmp_path)[1] == TRANSCRIPT


def test_strategies_are_axes_and_a_plug_ins_exception_fails_one_episode(cli, tmp_path):
    (tmp_path / "moody.py").write_text(
        "from seatau_harness import Agent\n"
        "class Moody(Agent):\n"
        "    def turn(self):\n"
        "        draft = yield from self.draft()\n"
        "        assert self.task.id != '1', 'not this one'\n"
        "        return draft\n",
        "utf-8",
    )
    status, _ = cli(
        "sweep", "--data", "starter", "--scenarios", "english", "--domains", "retail",
        "--num-tasks", 2, "--agent", "act", "moody:Moody", "--user", "llm", "react", "--no-report",
        *(f"--{role}-llm=scripted/gold" for role in ("agent", "user", "judge")),
    )  # fmt: skip
    episodes = read_tables(tmp_path / "seatau.db", [], ["episodes"])["episodes"].to_pylist()
    failed = [episode for episode in episodes if episode["reward"] != 1]
    assert (status, len(episodes)) == (3, 8)
    assert sorted(episode["user_strategy"] for episode in failed) == ["llm", "react"]
    for episode in failed:
        assert (episode["status"], episode["agent_strategy"]) == ("failed", "moody:Moody")
        assert "not this one" in episode["fault_message"]
