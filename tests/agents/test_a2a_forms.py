"""A2A servers as they are met in the wild, written without the SDK."""

import json
from collections import Counter
from contextlib import ExitStack
from uuid import uuid4

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from seatau_harness import InputError, sweep
from seatau_harness.agents.a2a_context import text_of
from seatau_harness.agents.remote import RemoteAgent
from support.agents import CANCEL, SETTINGS, TOLD, free_port, serving
from support.server import Provider, completion
from support.sweeps import episodes, wait_until

CALL = json.dumps({"thought": "Cancel it.", "name": CANCEL[0], "arguments": CANCEL[1]})


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(url, **changes):
    return sweep(**SETTINGS | changes, agent_url=url, report=False, quiet=True)


class Agent:
    """Streams each reply in chunks, as Strands does, and stamps its tasks as fasta2a does."""

    def __init__(self, advertised=None):
        self.advertised, self.heard, self.tasks, self.turns = advertised, [], {}, Counter()

    def __call__(self, url):
        address = {"url": self.advertised or url, "protocolBinding": "JSONRPC"}
        card = {"name": "desk", "supportedInterfaces": [address | {"protocolVersion": "1.0"}]}
        cards = Route("/.well-known/agent-card.json", lambda _: JSONResponse(card))
        return Starlette(routes=[cards, Route("/", self.rpc, methods=["POST"])])

    async def rpc(self, request):
        call = await request.json()
        if call["method"] == "SendMessage":
            answer = {"result": {"task": self.answer(call["params"]["message"])}}
        elif task := self.tasks.get(call["params"]["id"]):
            answer = {"result": task}
        else:
            answer = {"error": {"code": -32001, "message": "Task not found"}}
        return JSONResponse({"jsonrpc": "2.0", "id": call["id"]} | answer)

    def answer(self, message):
        self.heard.append([part["text"] for part in message["parts"]])
        self.turns[context := message["contextId"]] += 1
        text = CALL if self.turns[context] == 1 else TOLD
        chunks = [{"text": text[at : at + 3]} for at in range(0, len(text), 3)]
        task = {"id": str(uuid4()), "contextId": context}
        task["status"] = {
            "state": "TASK_STATE_COMPLETED",
            "timestamp": "2026-05-01T10:00:00.123456",
        }
        task["artifacts"] = [{"artifactId": "a", "parts": chunks}]
        return self.tasks.setdefault(task["id"], task)


def test_chunks_are_joined_and_only_the_given_origin_is_spoken_to():
    with serving(production := Agent()) as theirs, serving(Agent(theirs)) as url:
        result = run(url)
    assert result.table()["reward"].to_pylist() == [1]
    assert TOLD in result.table("messages")["content"].to_pylist() and not production.heard


def test_the_preflight_names_both_addresses_if_only_the_cards_could_work():
    with (
        serving(Agent()) as theirs,
        serving(Agent(f"{theirs}/rpc")) as url,
        pytest.raises(InputError, match=f"{theirs}/rpc.*{url}/rpc"),
    ):
        run(url)


def test_an_episode_starts_over_if_the_agent_has_silently_forgotten_it():
    class Restarting(Agent):
        def answer(self, message):
            if len(self.heard) == 1:
                self.tasks.clear()
                self.turns.clear()
            return super().answer(message)

    with serving(Restarting()) as url:
        result = run(url)
    assert result.table()["reward"].to_pylist() == [1]
    assert result.table("messages")["role"].to_pylist().count("tool") == 1


def test_a_restart_between_two_messages_is_noticed(monkeypatch):
    class Forgetful(Agent):
        """Answers with messages, so it has no task that could show what it has forgotten."""

        async def rpc(self, request):
            call = await request.json()
            self.turns[context := call["params"]["message"]["contextId"]] += 1
            text = {1: "One moment.", 2: CALL}.get(self.turns[context], TOLD)
            message = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": text}]}
            return JSONResponse(
                {"jsonrpc": "2.0", "id": call["id"], "result": {"message": message}}
            )

    remotes, begin = [], RemoteAgent.__init__
    monkeypatch.setattr(RemoteAgent, "__init__", lambda *a: remotes.append(a[0]) or begin(*a))

    def user(call):
        if call.number == 2:
            servers.close()
            wait_until(lambda: remotes[-1]._outages)
            servers.enter_context(serving(Forgetful(), port))
        return completion("###STOP###" if call.messages[-1]["content"] == TOLD else "Go on.")

    with ExitStack() as servers, Provider(user) as provider:
        url = servers.enter_context(serving(Forgetful(), port := free_port()))
        result = run(url, user_llm="openai/user", user_api_base=provider.url, preflight=False)
    [row] = result.table().to_pylist()
    assert (row["reward"], row["started_over"]) == (1, 1)


def test_agentbeats_framing_has_its_headings_and_is_part_of_the_identity():
    with serving(agent := Agent()) as url:
        run(url, agent_framing="agentbeats")
        run(url, name="ours")
    [opening], [result] = agent.heard[:2]
    tools = opening.split("(you can use at most one tool at a time):\n")[1].split("Additionally,")[
        0
    ]
    assert CANCEL[0] in [tool["function"]["name"] for tool in json.loads(tools)]
    assert "\nNow here are the user messages:\nHi!" in opening and json.loads(result)["status"]
    assert episodes()[0].plan.identity != episodes(name="ours")[0].plan.identity


def test_an_integer_in_a_data_part_stays_one():
    from a2a.helpers import new_data_message

    action = {"thought": "Two.", "name": "f", "arguments": {"bags": [2, 2.5]}}
    assert '"bags": [2, 2.5]' in text_of([new_data_message(action)])
