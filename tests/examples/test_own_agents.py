"""The examples that bring other libraries, each against a scripted model on 127.0.0.1."""

import asyncio
import runpy

import pytest

from support.agents import EXAMPLES, flags, serving, solver
from support.server import Provider, completion, error
from support.sweeps import calls, episodes

BOTH = flags(scenarios="english,l2_domain", languages="th")


@pytest.fixture
def model(monkeypatch):
    with Provider(solver) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "true")
        monkeypatch.syspath_prepend(EXAMPLES)
        yield provider


def assert_passed_in_both_languages(model):
    assert {e.plan.language: e.reward for e in episodes()} == {"en": 1, "th": 1}
    assert len({str(call.body["tools"]) for call in model.calls}) == 2


def test_the_example_on_the_openai_agents_sdk_plays_a_sweep(cli, model):
    status, output = cli("sweep", "--agent", "openai_agents_agent:agent", *BOTH)
    assert status == 0, output
    assert_passed_in_both_languages(model)
    assert [call.prompt_tokens for call in calls() if call.role == "agent"] == [200, 200]


def test_the_example_a2a_server_plays_through_the_mcp_tools(cli, model):
    example = runpy.run_path(str(EXAMPLES / "a2a_server.py"))
    with serving(lambda url: example["app"](example["CustomerService"](), url)) as url:
        status, output = cli("sweep", "--agent-url", url, *BOTH)
    assert status == 0, output
    assert_passed_in_both_languages(model)


@pytest.fixture
def roll_out(model, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))  # where verifiers keeps its folders
    example = runpy.run_path(str(EXAMPLES / "seatau_verifiers.py"))

    def run(arena=(), **settings):
        arena = example["ARENA"] | dict(arena)
        return asyncio.run(example["main"]("agent", model.url, arena, **settings))

    return run


@pytest.mark.heavy
def test_a_verifiers_rollout_gets_the_benchmarks_reward(roll_out, model):
    model.behaviour = lambda call: (
        completion("114 ###STOP###") if call.messages[-1]["role"] == "tool" else solver(call)
    )
    rollouts = roll_out()
    rewards = {one.task.data.cell: (one.ok, one.traces[0].reward) for one in rollouts}
    assert rewards == {"english/retail/en": (True, 1), "l2_domain/retail/th": (True, 1)}
    for [trace] in (one.traces for one in rollouts):
        assert (trace.num_turns, len(trace.branches), trace.stop_condition) == (2, 1, "agent_stop")


@pytest.mark.heavy
def test_in_verifiers_a_limit_scores_0_and_an_outage_scores_nothing(roll_out, model):
    assert [(e.ok, e.traces[0].reward) for e in roll_out(agent={"max_turns": 1})] == [(True, 0)] * 2
    model.behaviour = lambda call: completion(None, [("calculate", "{")])
    assert [(e.ok, e.traces[0].reward) for e in roll_out()] == [(True, 0)] * 2
    model.behaviour = lambda call: error(500)
    down = roll_out({"user_llm": "openai/user", "max_retries": 0})
    assert [(e.ok, dict(e.traces[0].rewards)) for e in down] == [(False, {})] * 2
