"""The preflight meets what the first episode would, and stops only on proof."""

import json
import re
from datetime import date, timedelta

import pytest

from seatau_harness.providers.prices import catalog
from seatau_harness.providers.routing.adaptations import Adaptation
from support import endpoints
from support.endpoints import counting, stored_sweep
from support.server import USAGE, completion, default_reply, error
from support.sweeps import calls, statuses


def has_played():
    return any(call.owner != "preflight" for call in calls())


def talker(usage=counting, role="agent"):
    """A model that never calls a tool."""
    return lambda call: completion("###STOP###", usage=usage(call)) if call.role == role else None


def test_the_preflight_sends_the_largest_opening_and_a_tool_result(on_both, provider):
    prices = '{"openai/agent": {"input": 0.25, "output": 2}}'
    flags = ("--scenarios", "english", "l2_domain", "--languages", "th", "--prices", prices)
    provider.behaviour = endpoints.user_first()
    status, output = on_both("--preflight", *flags)
    assert status == 0
    _, opening, result, *played = provider.calls_to("agent")
    assert opening.messages[0] == max(
        (c.messages[0] for c in played), key=lambda m: len(json.dumps(m))
    )
    assert opening.body["tools"] in [call.body["tools"] for call in played]
    assert result.messages[-1]["role"] == "tool"
    assert re.search(r"agent +openai/agent +called +0.25 / 2 +the user speaks first", output)
    assert re.search(r"user +openai/user +none needed +unknown +nothing", output)
    assert output.count(Adaptation.USER_FIRST) == 1


def test_demands_in_unknown_words_are_found_by_trying(sweep, provider):
    def terse(call):
        has_refs = "$ref" in json.dumps(call.body.get("tools"))
        return error(400, "1214") if has_refs else endpoints.user_first(400, "1214")(call)

    provider.behaviour = terse
    assert sweep("--preflight", "--domains", "airline", "retail", "telecom")[0] == 0
    learnt = stored_sweep().adaptations["agent openai/agent"]
    assert sorted(learnt) == [Adaptation.INLINE_REFS, Adaptation.USER_FIRST]


def test_a_passing_refusal_is_not_taken_for_a_demand(sweep, provider):
    provider.behaviour = lambda call: error(400) if [call] == provider.calls_to("agent") else None
    assert (sweep("--preflight")[0], stored_sweep().adaptations) == (0, {})


def test_a_template_without_tools_stops_the_sweep(on_both, provider):
    provider.behaviour = talker(lambda call: counting(call, sees_tools=False))
    status, output = on_both("--preflight")
    assert (status, has_played()) == (2, False)
    assert "tools never reach it" in output and "--agent act" in output
    assert on_both("--preflight", "--agent", "act")[0] == 0


@pytest.mark.parametrize("refuses", [False, True])
def test_the_advice_fits_a_user_without_tools(sweep, provider, refuses):
    def no_tools(call):
        if refuses and call.role == "user" and "tools" in call.body:
            return error(400, '"auto" tool choice requires --enable-auto-tool-choice to be set')
        return talker(lambda call: counting(call, sees_tools=False), "user")(call)

    provider.behaviour = no_tools
    status, output = sweep("--preflight", "--domains", "telecom")
    assert status == 2 and "--user-llm" in output and "--agent" not in output


@pytest.mark.parametrize("usage", [counting, lambda call: USAGE, lambda call: None])
def test_a_weak_model_gets_a_notice_and_runs(sweep, provider, usage):
    provider.behaviour = talker(usage)
    status, output = sweep("--preflight")
    assert (status, statuses()) == (0, ["scored"])
    assert "called no tool" in output


def test_calls_left_as_text_name_the_parser(sweep, provider):
    text = '<tool_call>{"name": "calculate", "arguments": {}}</tool_call>'
    provider.behaviour = lambda call: completion(text) if call.role == "agent" else None
    status, output = sweep("--preflight")
    assert status == 0 and re.search("agent model openai/agent: .*--tool-call-parser", output)


@pytest.mark.parametrize(("is_weak", "status"), [(False, 2), (True, 0)])
def test_only_a_real_calls_refused_result_is_proof(sweep, provider, is_weak, status):
    def no_results(call):
        if call.messages[-1]["role"] == "tool":
            return error(400, "Function call is missing a thought_signature.")
        return talker()(call) if is_weak else None

    provider.behaviour = no_results
    found, output = sweep("--preflight")
    assert found == status and "thought_signature" in output


def test_a_window_that_only_english_fits_is_a_set_up_error(on_both, provider):
    def window(call):
        if (asked := counting(call)["prompt_tokens"]) > room:
            return error(400, f"This model's maximum context length is {room}; you sent {asked}.")
        return default_reply(call)

    room, provider.behaviour = 4000, window
    assert on_both("--preflight", "--name", "english")[0] == 0
    flags = ("--preflight", "--scenarios", "english", "l2_domain", "--languages", "th")
    status, output = on_both(*flags, "--no-cache")
    assert (status, has_played(), set(statuses())) == (2, False, {"pending"})
    assert "l2_domain/retail/th does not fit" in output and "length is 4000" in output
    room = 100_000
    assert on_both(*flags)[0] == 0


@pytest.mark.parametrize("flag", ["--no-preflight", "--dry-run"])
def test_a_retired_model_gets_a_notice(sweep, monkeypatch, flag):
    table = {}
    monkeypatch.setattr(catalog, "_entry", lambda name: table.get(name, {}))
    for name, days in (("agent", -1), ("judge", 20), ("user", 400)):
        day = (date.today() + timedelta(days)).isoformat()
        table[name] = {"litellm_provider": "openai", "deprecation_date": day}
    status, output = sweep(flag, "--task-ids", 1, "--judge-llm", "openrouter/openai/judge")
    assert status == 0
    assert output.count("agent model openai/agent was retired on") == 1
    assert re.search("judge will be retired on .* --judge-llm", output)
    assert "user model" not in output
