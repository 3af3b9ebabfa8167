"""What training needs of an environment: many cells, a record, its own user, and solo mode."""

import asyncio
import json
from pathlib import Path

import gymnasium
import pytest

from seatau_harness import InputError, User, read_tables
from seatau_harness.gym import Arena, SeaTauEnv
from support.server import Provider, completion
from support.sweeps import episodes

SCRIPTED = {"user_llm": "scripted/gold", "judge_llm": "scripted/gold"}
CANCEL = 'cancel_pending_order(order_id="#S310041", reason="ordered by mistake")'


def solve(env, **choice):
    env.reset(task_id="0", **choice)
    env.step(CANCEL)
    return env.step("114 ###STOP###")


def test_one_arena_serves_many_cells(starter):
    arena = Arena(data=starter, domains=["retail", "telecom"], languages="en,th", **SCRIPTED)
    assert list(arena.cells) == [
        "english/retail/en", "english/telecom/en", "l2_domain/retail/th", "l2_domain/telecom/th",
    ]  # fmt: skip
    assert len(arena) == len(arena.tasks) == 32

    async def play():
        everyone = [await arena.start(task_index=index) for index in range(len(arena))]
        assert [(one.info["cell"], one.task) for one in everyone] == arena.entries
        assert len({one.info["system_prompt"] for one in everyone}) == 4
        thai = await arena.start(cell="l2_domain/retail/th", task_id="0")
        await thai.step(CANCEL)
        assert (await thai.step("114 ###STOP###")).reward == 1
        assert {(await arena.start(seed=seed)).info["cell"] for seed in range(40)} == {*arena.cells}
        with pytest.raises(InputError, match="Unknown base task '0'"):
            await arena.start(cell="english/telecom/en", task_id="0")
        with pytest.raises(InputError, match="Unknown cell"):
            await arena.start(cell="english/airline/en")

    asyncio.run(play())


def test_recorded_episodes_are_a_sweep(cli, starter, no_figures):
    options = {"domain": "retail", "languages": ["en", "th"], "store": "s.db", "record": True}
    for _ in range(2):  # a second run adds trials
        env = SeaTauEnv(
            data="starter", label="mine", reward_functions=[lambda _: 5], **options, **SCRIPTED
        )
        _, reward, _, _, info = solve(env, cell="l2_domain/retail/th")
        env.reset(task_id="1", cell="english/retail/en")
        env.fork().step("###STOP###")  # the episode itself is abandoned
        env.close()
    stored = episodes(name="gym")
    assert [(e.plan.language, e.plan.task_id, e.plan.trial, e.reward) for e in stored] == [
        ("th", "0", 0, 1), ("en", "1", 0, 0), ("th", "0", 1, 1), ("en", "1", 1, 0),
    ]  # fmt: skip
    assert (reward, info["episode_id"]) == (6, stored[2].episode_id)
    assert read_tables("s.db", [], ["episodes"])["episodes"]["cost"].to_pylist() == [None] * 4
    assert "Reward 1 (simulated" in cli("show", "--store", "s.db", info["episode_id"])[1]
    for command in ["report"], ["score"], ["export", "--format=tau2"], ["export", "--format=chat"]:
        status, output = cli(*command, "--store", "s.db")
        assert status == 0, output
    assert [e.reward for e in episodes(name="gym")] == [1, 0, 1, 0]
    chat = json.loads(Path("export/chats.jsonl").read_bytes().splitlines()[0])
    assert (chat["messages"][0]["content"], chat["tools"]) == (info["system_prompt"], info["tools"])
    with pytest.raises(InputError, match="max_steps: was 100, now 5"):
        SeaTauEnv(data=starter, max_steps=5, **options, **SCRIPTED).reset()


def test_a_user_may_be_a_class(starter):
    class Terse(User):
        def turn(self):
            return f"Task {self.task.id}."

    env = SeaTauEnv(data=starter, domain="retail", user=Terse, **SCRIPTED)
    assert (len(env), len(env.tasks)) == (8, 8)
    assert env.reset(task_id="3")[0] == "user: Task 3."
    with pytest.raises(InputError, match="not a subclass"):
        SeaTauEnv(data=starter, domain="retail", user=dict, **SCRIPTED)


@pytest.mark.parametrize(("domain", "language"), [("airline", "en"), ("retail", "th")])
def test_solo_mode_can_be_passed_in_any_domain(real_pack, domain, language):
    env = SeaTauEnv(data=real_pack, domain=domain, language=language, solo_mode=True, **SCRIPTED)
    for index in range(0, len(env), 7):
        _, info = env.reset(task_index=index)
        known = env.task.user_scenario.instructions.reason_for_call.splitlines()[0]
        assert known in info["ticket"] and info["ticket"] in info["system_prompt"]
        assert info["is_benchmark"] is False
        for action in env.task.actions:
            env.step({"name": action.name, "arguments": action.arguments})
        facts = " ".join(env.task.evaluation_criteria.communicate_info or ())
        assert env.step(f"{facts} ###STOP###")[1] == 1


def test_a_recorded_solo_episode_says_whose_it_is(starter, tmp_path):
    store = tmp_path / "s.db"
    env = SeaTauEnv(
        data=starter, domains="retail,telecom", solo_mode=True, store=store, record=True
    )
    assert solve(env)[1] == 1
    assert env.reset(cell="english/telecom/en")[1]["is_benchmark"] is True
    env.step("done()")
    env.close()
    assert [e.plan.agent_label for e in episodes(store, "gym")] == [
        "caller+solo (not the benchmark's)", "caller+solo",
    ]  # fmt: skip


def test_a_redraw_under_seed_0_gets_the_next_seed(starter):
    with Provider(lambda call: completion("Hi" if call.body["seed"] else "")) as provider:
        env = SeaTauEnv(
            data=starter, domain="retail", user_llm="openai/user", api_base=provider.url
        )
        assert env.reset(seed=0)[0] == "user: Hi"
        env.close()
    assert [call.body["seed"] for call in provider.calls] == [0, 1]


@pytest.mark.parametrize(
    ("mode", "options"), [("sync", {}), ("async", {"shared_memory": False})], ids=["sync", "async"]
)
def test_a_vector_environment_rewards_each_episode_apart(mode, options):
    envs = gymnasium.make_vec(
        "seatau_harness.gym:SeaTau-v0", 2, mode, options,
        data="starter", domain="retail", task_id="0", **SCRIPTED,
    )  # fmt: skip
    try:
        envs.reset(seed=1)
        envs.step((CANCEL, "Hello"))
        _, rewards, ended, _, _ = envs.step(("114 ###STOP###", "###STOP###"))
        assert (list(rewards), list(ended)) == ([1, 0], [True, True])
    finally:
        envs.close()
