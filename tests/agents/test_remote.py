"""A remote agent as a contestant, with the real A2A and MCP SDKs on both sides."""

import asyncio
import json
import os
import runpy
import subprocess
import sys
import threading
from collections import Counter

import httpx
import mcp
import pytest
from a2a.helpers import (
    new_data_message,
    new_task_from_user_message,
    new_text_message,
    new_text_part,
)
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, AgentInterface
from starlette.applications import Starlette
from starlette.responses import Response

from seatau_harness import InputError, sweep
from support.agents import CANCEL, EXAMPLES, SETTINGS, TOLD, flags, free_port, serving, solver
from support.server import Provider
from support.sweeps import calls, episodes, finish, start, statuses, wait_until

app = runpy.run_path(str(EXAMPLES / "a2a_server.py"))["app"]
CALL = {"name": CANCEL[0], "arguments": CANCEL[1]}
KEY = "sk-remote-0123456789abcdef"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(**changes):
    return sweep(**SETTINGS | changes, report=False, quiet=True)


class Replies(AgentExecutor):
    """Gives these replies in turn: as messages, as a task each, or within one task."""

    def __init__(self, *replies, style="message"):
        self.replies, self.style, self.heard = replies, style, []

    async def execute(self, context, queue):
        self.heard.append(context.message)
        reply = self.replies[int(context.message.metadata["turn"])]
        if isinstance(reply, Exception):
            raise reply
        message = new_text_message(reply) if isinstance(reply, str) else new_data_message(reply)
        message.metadata.update({"usage": {"prompt_tokens": 7, "cost": 0.5}})
        if self.style == "message":
            return await queue.enqueue_event(message)
        if not (task := context.current_task):
            await queue.enqueue_event(task := new_task_from_user_message(context.message))
        updater = TaskUpdater(queue, task.id, task.context_id)
        if self.style == "failure":
            return await updater.failed(message)
        if self.style == "question":
            return await updater.requires_input(message)
        await updater.add_artifact([new_text_part(reply)])
        return await (updater.complete() if self.style == "task" else updater.requires_input())

    async def cancel(self, context, queue):
        pass


def refusing(executor, status_of):
    """An app that answers with the status that `status_of(scope)` gives, if it gives one."""

    def make_app(url):
        inner = app(executor, url)

        async def outer(scope, receive, send):
            status = scope["type"] == "http" and status_of(scope)
            await (Response(status_code=status) if status else inner)(scope, receive, send)

        return outer

    return make_app


def play(executor, status_of=lambda scope: None, **changes):
    with serving(refusing(executor, status_of)) as url:
        return run(agent_url=url, **changes)


TAGGED = f"I will do it. <json>{json.dumps(CALL)}</json>"


@pytest.mark.parametrize("style", ["message", "task", "question", "artifacts of one task"])
def test_calls_as_text_work_however_the_agent_answers(style):
    respond = {"name": "respond", "arguments": {"content": TOLD}}
    agent = Replies(TAGGED, f"<json>{json.dumps(respond)}</json>", style=style)
    assert play(agent).complete
    [episode], (first, second) = episodes(), agent.heard
    assert episode.reward == 1 and first.context_id == second.context_id
    assert first.metadata["policy"] in first.parts[0].text and CANCEL[0] in first.parts[0].text
    assert second.parts[0].text.startswith("Tool call result:\n{")
    assert "127.0.0.1" not in f"{episode.sweep}{episode.plan}"


def test_a_call_may_be_data_and_usage_and_the_key_are_handled(monkeypatch):
    monkeypatch.setenv("REMOTE_API_KEY", KEY)
    login = (b"authorization", f"Bearer {KEY}".encode())
    agent = Replies(CALL, f"{TOLD} {KEY}")
    result = play(agent, lambda scope: None if login in scope["headers"] else 401)
    assert result.table()["reward"].to_pylist() == [1]
    assert [(c.prompt_tokens, c.cost) for c in calls() if c.role == "agent"] == [(7, 0.5)] * 2
    assert f"{TOLD} [key]" in result.table("messages")["content"].to_pylist()


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (Replies(TAGGED, RuntimeError("broken")), "remote/"),
        (Replies("No capacity", style="failure"), "TASK_STATE_FAILED. No capacity"),
        (Replies(TAGGED, " "), "holds no text"),
        (Replies("Sorry, my tools are down."), "could only apologise"),
    ],
)
def test_a_remote_agent_that_fails_everywhere_is_a_faulty_set_up(agent, message):
    with pytest.raises(InputError, match=f"(?s)set-up is at fault.*{message}"):
        play(agent, num_trials=2)
    assert statuses() == ["pending"] * 2


def test_a_remote_agents_error_is_its_own_if_other_episodes_get_on():
    class Flaky(Replies):
        async def execute(self, context, queue):
            broken.append(context.message.metadata["episode_id"])
            assert broken[-1] != broken[0], "broken"
            await super().execute(context, queue)

    broken = []
    assert play(Flaky(TAGGED, TOLD), num_trials=3).complete
    assert sorted(e.reward for e in episodes()) == [0, 1, 1] and broken.count(broken[0]) == 1


def test_an_agent_that_never_reaches_its_tools_is_suspected():
    play(Replies("I cannot help with that."))
    play(Replies(TAGGED, TOLD), name="well")
    assert (episodes()[0].warnings, episodes(name="well")[0].warnings) == (["tools_unused"], [])


def test_an_agent_may_speak_http_json():
    def rest(url):
        address = AgentInterface(url=url, protocol_binding="HTTP+JSON", protocol_version="1.0")
        card = AgentCard(name="REST", supported_interfaces=[address])
        handler = DefaultRequestHandler(Replies(TAGGED, TOLD), InMemoryTaskStore(), card)
        return Starlette(routes=[*create_agent_card_routes(card), *create_rest_routes(handler)])

    with serving(rest) as url:
        assert run(agent_url=url).table()["reward"].to_pylist() == [1]


def test_a_malformed_call_is_the_remote_agents_own_fault():
    assert play(Replies('<json>{"name": "calculate", </json>')).complete
    assert (episodes()[0].reward, episodes()[0].termination_reason) == (0, "agent_error")


@pytest.mark.parametrize(("status", "turns"), [(429, [0, 1]), (500, [0, 0, 1])])
def test_a_refused_message_is_sent_again_but_a_lost_one_starts_the_episode_over(status, turns):
    agent, posts = Replies(TAGGED, TOLD), Counter()

    def second_post_fails(scope):
        posts[scope["method"]] += 1
        return status if (scope["method"], posts["POST"]) == ("POST", 2) else None

    assert play(agent, second_post_fails).complete
    assert episodes()[0].reward == 1 and [m.metadata["turn"] for m in agent.heard] == turns


@pytest.mark.parametrize(("status", "advice"), [(401, "REMOTE_API_KEY"), (404, "agent card")])
def test_the_preflight_names_a_wrong_key_or_address(status, advice):
    with pytest.raises(InputError, match=advice):
        play(Replies(), lambda scope: status)
    assert not calls()


def test_an_agent_that_is_down_stops_its_own_episodes_and_costs_nothing(short_holds):
    result = play(
        Replies(), lambda scope: 503, agent_llm="scripted/gold", num_trials=3, preflight=False,
        max_retries=1,
    )  # fmt: skip
    assert "HTTP 503" in result.reasons[0]
    assert statuses() == ["scored"] * 3 + ["pending"] * 3
    assert {call.owner for call in calls()} == {e.plan.identity for e in episodes()[:3]}


def test_a_label_lets_the_address_change():
    agent = Replies(TAGGED, TOLD)
    assert play(agent, label="mine").complete and play(agent, label="mine", num_trials=2).complete
    assert statuses() == ["scored"] * 2 and len(agent.heard) == 4


def test_an_address_serves_one_episode_and_dies_with_it():
    urls, seen, both, gone = [], {}, asyncio.Barrier(2), asyncio.Event()

    async def status_at(url):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        async with httpx.AsyncClient() as http:
            return (await http.post(url, json=request)).status_code

    async def agent(session):
        async with session.mcp() as url, mcp.Client(url) as tools:
            urls.append(url)
            await both.wait()
            if url == urls[0]:
                seen["listed"] = [tool.input_schema for tool in (await tools.list_tools()).tools]
                seen["offered"] = [schema["function"]["parameters"] for schema in session.tools]
                seen["errors"] = [(await tools.call_tool(*CANCEL)).is_error for _ in range(2)]
            else:
                await gone.wait()
                order = await tools.call_tool("get_order_details", {"order_id": "#S310041"})
                seen["order"] = json.loads(order.content[0].text)["status"]
                base = url.rsplit("/", 2)[0]
                others = [urls[0], f"{base}/{'x' * 43}/mcp", f"{base}/mcp"]
                seen["refused"] = [await status_at(other) for other in others]
                seen["own"] = await status_at(url)
        gone.set()
        while await session.say(TOLD):
            pass

    assert run(agent=agent, num_trials=2).complete
    assert sorted(e.reward for e in episodes()) == [0, 1]
    assert seen["listed"] == seen["offered"] and seen["errors"] == [False, True]
    assert (seen["order"], seen["refused"], seen["own"]) == ("pending", [403] * 3, 200)
    assert all(url.startswith("http://127.0.0.1:") and len(url.split("/")[3]) > 40 for url in urls)


def test_a_call_past_the_step_limit_is_answered_and_not_run():
    class Looping(Replies):
        async def execute(self, context, queue):
            async with mcp.Client(context.message.metadata["mcp_url"]) as tools:
                while not (await tools.call_tool("calculate", {"expression": "1"})).is_error:
                    self.heard.append(None)
            finished.set()
            await queue.enqueue_event(new_text_message("Oh."))

    agent, finished = Looping(), threading.Event()
    with serving(lambda url: app(agent, url)) as url:
        assert run(agent_url=url, max_steps=5).complete and finished.wait(30)
    assert episodes()[0].termination_reason == "max_steps" and len(agent.heard) == 2


def test_a_sweep_survives_a_kill_of_either_side(cli):
    """The agent is the example. Its model holds some calls, so each kill comes in mid-episode."""
    port, allowed, held, servers = free_port(), [2], [], []

    async def holding(call):
        if call.messages[-1]["role"] == "tool":
            if not allowed[0]:
                held.append(call)
                await asyncio.Event().wait()
            allowed[0] -= 1
        return solver(call)

    def start_agent():
        keys = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "none"}
        command = [sys.executable, EXAMPLES / "a2a_server.py", str(port)]
        servers.append(subprocess.Popen(command, env=os.environ | keys))

    patience = {"preflight_wait": 90, "max_retries": 50, "retry_delay": 0.05}
    words = ["sweep", f"--agent-url=http://127.0.0.1:{port}", *flags(num_trials=6, **patience)]
    with Provider(holding) as provider:
        start_agent()
        running = start(*words)
        try:
            wait_until(lambda: len(held) == 4 and statuses().count("scored") == 2, running)
            servers[0].kill()
            servers[0].wait()
            allowed[0] = 3  # a health check may take one
            start_agent()
            wait_until(
                lambda: len(held) > 4 and len(held) + statuses().count("scored") == 10, running
            )
            left = len(held) - 4
            running.kill()
            finish(running)
            allowed[0], before = 2, len(provider.calls)
            status, output = cli(*words)
        finally:
            for process in (running, *servers):
                process.kill()
                process.wait()
    assert status == 0, output
    assert [e.reward for e in episodes()] == [1] * 6 and len(provider.calls) == before + 2 * left
