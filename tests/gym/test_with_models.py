"""Environments whose other side is a model behind HTTP."""

import asyncio
import threading

import pytest

from seatau_harness.common.asking import NoAnswer
from seatau_harness.gym import Arena, SeaTauEnv
from seatau_harness.store.store import Store
from support.endpoints import user_first
from support.server import Provider, completion, error


def options(pack, provider, **more):
    models = {f"{role}_llm": f"openai/{role}" for role in ("user", "agent", "judge")}
    return {"data": pack, "domain": "retail", "api_base": provider.url, **models, **more}


def echo(call):
    """A user who says what it has heard, and under which seed."""
    if call.role == "user":
        heard = [m["content"] for m in call.messages[2:] if m["role"] == "user"]
        return completion(f"{call.body['seed']} {heard}")
    return None


def test_a_thousand_episodes_share_the_limits_and_a_second_run_pays_nothing(starter, tmp_path):
    async def run(provider):
        settings = options(starter, provider, store=tmp_path / "s.db", max_in_flight=30)
        async with Arena(**settings, max_concurrency=1000) as arena:
            roots = await asyncio.gather(*(arena.start(seed=seed) for seed in range(10)))
            forks = [root.fork(seed) for root in roots for seed in range(100)]
            steps = await asyncio.gather(*(fork.step("Hello") for fork in forks))
            return [step.observation for step in steps]

    def numbered(call):
        return completion(f"Reply {call.number}")

    with Provider(numbered, latency=0.005) as provider:
        first = asyncio.run(run(provider))
        assert len(set(first)) == 1000 and len(provider.calls) == 1010
        assert 1 < provider.peak_in_flight <= 30
        assert asyncio.run(run(provider)) == first
        assert len(provider.calls) == 1010


def test_forks_keep_their_own_chats_inside_a_running_loop(starter):
    async def notebook(provider):
        threads = threading.active_count()
        env = SeaTauEnv(**options(starter, provider))
        env.reset(seed=5)
        env.step("stem")
        left, right = env.fork(), env.fork(seed=6)
        assert left.step("left")[0] == "user: 5 ['stem', 'left']"
        left.close()
        assert right.step("right")[0] == "user: 6 ['stem', 'right']"
        assert env.step("root")[0] == "user: 5 ['stem', 'root']"
        env.close()
        assert threading.active_count() <= threads

    with Provider(echo) as provider:
        asyncio.run(notebook(provider))


@pytest.mark.usefixtures("short_holds")
@pytest.mark.parametrize(("role", "action"), [("user", "Hello"), ("judge", "done()")])
@pytest.mark.parametrize("status", [500, 401])
def test_a_step_that_fails_can_be_taken_again(starter, role, action, status):
    down = set()
    with Provider(lambda call: error(status) if call.role in down else None) as provider:
        env = SeaTauEnv(**options(starter, provider, task_id="1", max_retries=0))
        env.reset()
        before = env.episode.messages
        down.add(role)
        with pytest.raises(NoAnswer, match="It went wrong"):
            env.step(action)
        assert env.episode.messages == before
        down.clear()
        env.close()  # a refused key stops its endpoint until then
        *_, terminated, _, info = env.step(action)
        env.close()
    assert terminated == (role == "judge")
    assert info.get("reward_components") == ({"DB": 0, "NL_ASSERTION": 1} if terminated else None)


def test_an_agents_malformed_reply_ends_the_users_episode(starter):
    with Provider(lambda call: completion(None, [("calculate", "{")])) as provider:
        env = SeaTauEnv(**options(starter, provider, plays="user"))
        env.reset()
        _, reward, terminated, _, info = env.step("Hello")
        env.close()
    assert (reward, terminated, info["termination_reason"]) == (0, True, "agent_error")
    assert "not valid JSON" in info["fault"]


def test_a_record_says_what_was_adapted(starter, tmp_path):
    store = tmp_path / "s.db"
    with Provider(user_first()) as provider:
        settings = options(starter, provider, plays="user", store=store, name="mine", record=True)
        env = SeaTauEnv(**settings)
        env.reset()
        env.step("Hello")
        env.step("###STOP###")
        env.close()
    with Store(store) as opened:
        assert "the user speaks first" in opened.sweep("mine").adaptations["agent openai/agent"]


def test_an_episode_takes_one_step_at_a_time(starter):
    async def run(provider):
        async with Arena(**options(starter, provider)) as arena:
            episode = await arena.start(seed=1)
            first = asyncio.create_task(episode.step("one"))
            await asyncio.sleep(0)
            with pytest.raises(RuntimeError, match="has not returned"):
                await episode.step("two")
            first.cancel()
            await asyncio.wait([first])
            return await episode.step("three")

    with Provider(echo) as provider:
        assert asyncio.run(run(provider)).observation == "user: 1 ['three']"
