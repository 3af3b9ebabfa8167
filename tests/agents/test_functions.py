"""An async function as a contestant."""

import asyncio
import gc
import types
from pathlib import Path

import pytest

from seatau_harness import InputError, Task, read_tables, sweep
from seatau_harness.analysis.rerun import rerun_file
from seatau_harness.conversation.conversation import Conversation
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.agents import CANCEL, SETTINGS, TOLD, flags
from support.server import Provider, completion, error
from support.sweeps import calls, episodes, statuses

MODULE = """
async def agent(session):
    order = {"order_id": "#S310041", "reason": "ordered by mistake"}
    await session.call("cancel_pending_order", order)
    session.report_usage(prompt_tokens=100, completion_tokens=5, cost=0.25)
    while await session.say("Your refund is 114 dollars."):
        pass

def blocking(session):
    pass
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own_module.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)


def run(agent=None, **changes):
    agents = {"agent": agent} if agent else {}
    return sweep(**SETTINGS | agents | changes, report=False, quiet=True)


async def solve(session):
    await session.call(*CANCEL)
    assert await session.say(TOLD) is None


def outcomes(name):
    """Each episode's reward, ending and moves, by its cell and task."""
    with Store("s.db") as store:
        return {
            (e.plan.cell, e.plan.task_id): (
                e.reward,
                e.termination_reason,
                list(map(move, e.messages)),
            )
            for e in Results(store).episodes(name)
        }


def move(message):
    return message.role, message.content, [(c.name, c.arguments) for c in message.tool_calls]


@pytest.mark.parametrize("max_steps", [200, 11])
def test_the_same_moves_score_as_they_do_through_a_model(max_steps):
    matrix = {"domains": "airline,retail,telecom", "scenarios": "l2_domain"}
    matrix |= {"languages": "th", "task_ids": (), "num_tasks": 4, "max_steps": max_steps}
    matrix["user_llm"] = "scripted/gold"
    run(agent_llm="scripted/fallible", name="model", **matrix)
    by_model, plans = outcomes("model"), {}

    async def replay(session):
        plans.update(() if plans else ((e.episode_id, e.plan) for e in episodes(name="own")))
        plan = plans[session.episode_id]
        for role, text, made in by_model[plan.cell, plan.task_id][2][1:]:
            if role == "assistant":
                await (session.call_many(made) if made else session.say(text))

    assert run(replay, name="own", **matrix).complete
    assert outcomes("own") == by_model and len(by_model) == 12
    assert {reward for reward, _, _ in by_model.values()} == {0, 1}


def test_a_function_is_told_what_a_model_is_told_and_cannot_reach_the_task():
    seen = []

    async def agent(session):
        seen.append(session)
        await session.call("calculate", {"expression": "2 + 3"})
        while await session.say("The sum of those is five."):
            pass

    with Provider() as provider:
        models = {"api_base": provider.url, "user_llm": "openai/user", "preflight": False}
        run(agent, agent_llm="openai/agent", scenarios="l2_domain", languages="th", **models)
    [session], last = seen, provider.calls_to("agent")[-1]
    assert (session.language, session.first_message) == ("th", "ช่วยรวมยอดให้หน่อยค่ะ")
    assert (session.system_prompt, session.tools) == (
        last.messages[0]["content"],
        last.body["tools"],
    )
    assert session.policy in session.system_prompt
    assert [m["content"] for m in session.messages[:-2]] == [
        m["content"] for m in last.messages[1:]
    ]
    public = [value for name, value in vars(session).items() if not name.startswith("_")]
    while public:
        assert not any(isinstance(one, Task | Conversation | types.MethodType) for one in public)
        public = gc.get_referents(*public)


def test_a_functions_scores_are_real_and_its_usage_is_counted(cli, no_figures):
    with Provider() as provider:
        words = flags(user_llm="openai/user", judge_llm="openai/judge", api_base=provider.url)
        status, output = cli("sweep", "--agent", "own_module:agent", *words)
    assert status == 0 and "simulated" not in output
    [row] = read_tables("s.db", [], ["episodes"])["episodes"].to_pylist()
    assert (row["agent_label"], row["agent_strategy"]) == ("own_module:agent", "outside")
    assert (row["reward"], row["agent_cost"]) == (1, 0.25)
    assert "simulated" not in cli("show", "--store", "s.db", "--each")[1]
    assert cli("report", "--store", "s.db", "--out", "page")[0] == 0
    assert "own_module:agent" in next(Path("page").glob("*.html")).read_text("utf-8")


def test_a_function_can_be_compared_and_run_again_from_the_reports_file(cli):
    cli("sweep", "--agent", "own_module:agent", "--agent-llm", "scripted/idle", *flags())
    status, output = cli("compare", "own_module:agent", "scripted/idle", "--store", "s.db")
    assert status == 0 and "100" in output, output
    Path("again.toml").write_text(rerun_file(episodes()[0].sweep))
    assert cli("sweep", "again.toml", "--store", "t.db", "--no-report")[0] == 0
    assert {e.plan.identity for e in episodes("t.db")} == {e.plan.identity for e in episodes()}


def test_an_unreported_cost_is_unknown_and_reported_tokens_take_a_price():
    async def counting(session):
        await solve(session)
        session.report_usage(prompt_tokens=1_000_000, completion_tokens=0)

    name = f"function/{counting.__module__}:{counting.__qualname__.replace('.<locals>', '')}"
    result = run([solve, counting], prices={name: {"input": 3, "output": 1}})
    assert result.table()["agent_cost"].to_pylist() == [None, 3]


@pytest.mark.parametrize("crashes", [False, True])
def test_a_cost_that_is_reported_last_of_all_counts_against_the_budget(crashes):
    async def agent(session):
        if not crashes:
            await solve(session)
        session.report_usage(cost=0.3)
        assert not crashes

    for _ in range(2):
        result = run(agent, num_trials=20, budget=1)
        assert not result.complete and "$0.9000 is spent" in result.reasons[0]
        assert sum(call.cost or 0 for call in calls()) == pytest.approx(0.9)


def test_a_function_plays_under_a_models_rules():
    async def stopping(session):
        assert (await session.call("done")).startswith("Error")
        assert await session.say("###STOP###") is not None
        await session.call(*CANCEL)
        while await session.say(TOLD):
            pass

    async def malformed(session):
        await session.call("calculate", '{"expression": ')

    async def endless(session):
        while True:
            await session.call("calculate", {"expression": "1"})

    async def deaf(session):
        while True:
            await session.say("Hello?")

    assert run(
        [stopping, malformed, endless, deaf], max_steps=40, user_llm="scripted/gold"
    ).complete
    assert [(e.reward, e.termination_reason) for e in episodes()] == [
        (1, "user_stop"), (0, "agent_error"), (0, "max_steps"), (0, "user_stop"),
    ]  # fmt: skip


def test_moves_made_at_once_are_taken_in_order():
    answers = []

    async def agent(session):
        sums = (session.call("calculate", {"expression": f"{n} + 1"}) for n in range(5))
        answers.extend(await asyncio.gather(*sums))
        await solve(session)

    assert run(agent).complete and list(map(float, answers)) == [1, 2, 3, 4, 5]


def test_the_users_outage_is_not_raised_in_the_agent():
    caught = []

    async def agent(session):
        try:
            await session.say("Hello")
        except BaseException as problem:
            caught.append(type(problem))
            session.report_usage(cost=1)
            raise

    with Provider(lambda call: error(500) if call.number > 1 else completion("Hi")) as provider:
        models = {"api_base": provider.url, "user_llm": "openai/user", "preflight": False}
        run(agent, max_retries=0, **models)
    assert caught == [asyncio.CancelledError] and episodes()[0].reward is None
    assert [call.cost for call in calls() if call.role == "agent"] == [1]


def test_all_of_a_functions_episodes_can_wait_at_once():
    together = None

    async def agent(session):
        nonlocal together
        together = together or asyncio.Barrier(100)
        await together.wait()
        await solve(session)

    assert run(agent, num_trials=100, max_concurrency=100, agent_timeout=60).complete


def test_a_function_runs_on_workers():
    assert run("own_module:agent", num_trials=4, workers=2).complete
    assert statuses() == ["scored"] * 4 and sum(call.cost for call in calls()) == 1


def test_a_function_takes_the_place_of_a_presets_contestants(cli):
    assert cli("sweep", "demo", "--agent", "own_module:agent", *flags(name="default"))[0] == 0
    assert {e.plan.agent_label for e in episodes()} == {"own_module:agent"}


def test_a_models_arguments_get_a_notice(cli):
    words = "sweep", "--agent", "own_module:agent", *flags()
    assert "--agent-llm-args changes nothing" not in cli(*words)[1]
    assert "--agent-llm-args changes nothing" in cli(*words, "--agent-llm-args", '{"top_p": 1}')[1]


def test_a_label_and_a_revision_are_those_of_the_equal_table():
    run(agent_llm="scripted/gold", agent="act", label="mine", revision=3, name="flags")
    table = {"model": "scripted/gold", "strategy": "act", "label": "mine", "revision": "3"}
    run(agents=[table], name="table")
    [by_flags], [by_table] = episodes(name="flags"), episodes(name="table")
    assert (by_flags.plan.agent_label, by_flags.plan.identity) == ("mine", by_table.plan.identity)
    run("own_module:agent", revision="b", name="own")
    assert episodes(name="own")[0].plan.agent_label == "own_module:agent@b"


def closure():
    async def agent(session):
        pass

    return agent


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agent": "own_module:blocking"}, "should be an `async def`"),
        ({"agent": "own_module:missing"}, "Cannot load the agent"),
        ({"agent": "folder/own_module.py:agent"}, "with no folder"),
        ({"agent": closure(), "workers": 2}, "Workers cannot import"),
        ({"agent": [closure(), closure()]}, "Give each a `label`"),
        ({"agent": [solve, closure()], "label": "x"}, "--label names one contestant"),
        ({"agent": "outside", "agent_llm": "scripted/gold"}, "is a model"),
        ({"agent": solve, "workers": 2, "mcp_port": 9000}, "--mcp-port cannot go with workers"),
        ({"agents": [{"function": solve, "args": {"top_p": 1}}]}, "no model arguments"),
        ({"agents": [{"function": solve, "model": "a/b"}]}, "only one of"),
        ({"agent_url": "localhost:9999"}, "should be written like http://"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        run(**settings)
