"""Seeded sweeps whose every reward is known beforehand, and what may disturb them.

The user opens with the episode's case: its task and its trial's seed. The agent's own behaviour is
a pure function of that. A function and a service ask the same server that a model's calls go to.
"""

import asyncio
import http.client
import json
import math
import os
import random
import runpy
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from support.agents import EXAMPLES, serving
from support.server import Provider, completion
from support.sweeps import episodes

TASK_IDS = ("0", "1", "3", "6", "7")  # none of which an idle agent passes
STOCK = "Something went wrong on our side. Please try later."


@cache
def tasks():
    folder = Path(__file__).parents[2] / "data/starter/tau2/domains"
    return {
        f"{domain} {task['id']}": task
        for domain in ("airline", "retail")
        for task in json.loads((folder / domain / "tasks.json").read_text("utf-8"))
    }


@dataclass
class Scene:
    seed: int = 0
    kind: str = "model"  # or function, or service
    task_count: int = 1  # 1, 5 or 10
    trials: int = 24
    concurrency: int = 4
    faults: float = 0.0  # the shares of episodes in which the agent falls silent,
    refusals: float = 0.0  # gives up in the same words,
    repeats: float = 0.0  # or says them until the user leaves
    by_task: bool = False  # these depend on the task too
    spread: str | None = None  # "replicas", "router" or "scattering router"
    spread_role: str = "agent"
    trouble: str | None = None  # "host" or "moment"
    symptom: str = "stock"  # or empty, or idle
    moment: range = range(0)  # of the agent's calls
    longest_pause: float = math.inf  # in seconds: a client that waits so long outlasts the moment
    obeys: bool = True  # the router passes over the hosts that it is asked to

    def fate(self, task, seed):
        draw = random.Random(f"{self.seed} {task} {seed}").random()
        if self.by_task:
            draw **= random.Random(f"{self.seed} {task}").choice([0.2, 1, 1, 20])
        for fate in "faults", "refusals", "repeats":
            if (draw := draw - getattr(self, fate)) < 0:
                return fate
        return None

    def wrong_rewards(self):
        """The episodes whose reward is not that of an undisturbed run."""
        return [
            one.plan
            for one in episodes()
            if one.reward != (self.fate(f"{one.domain} {one.task_id}", one.seed) is None)
        ]


class Stage:
    """The servers of a scene. `flags` are those of its sweep."""

    def __init__(self, scene):
        self.scene, self.flags, self.servers = scene, [], []
        self.agent_calls = self.troubled_calls = 0
        self._is_over, self._last_bad = False, math.inf
        self._dice, self._homes, self._lock = random.Random(scene.seed), {}, threading.Lock()

    def answer(self, call, is_bad=False):
        scene, host = self.scene, {}
        if "router" in (scene.spread or "") and call.role == scene.spread_role:
            ignored = call.body.get("provider", {}).get("ignore", ()) if scene.obeys else ()
            name = self._dice.choice([name for name in "ABCD" if name not in ignored])
            if scene.spread == "router":
                name = self._homes.setdefault(call.body.get("session_id"), name)
            host, is_bad = {"provider": name}, name == "D" and scene.trouble == "host"
        if call.role == "agent":
            with self._lock:
                self.agent_calls += 1
                if scene.trouble == "moment" and self.agent_calls in scene.moment:
                    self._is_over |= call.time > self._last_bad + scene.longest_pause
                    is_bad, self._last_bad = not self._is_over, call.time
        self.troubled_calls += is_bad
        if not is_bad:
            return (_user if call.role == "user" else self._agent)(call) | host
        idle = "Never mind. ###STOP###" if call.role == "user" else f"Let me see {call.number}."
        return completion({"empty": "", "stock": STOCK, "idle": idle}[scene.symptom], **host)

    def _agent(self, call):
        opening = next((m["content"] for m in call.messages if m["role"] == "user"), "")
        if not opening.startswith("Case: "):  # a rehearsal, or a user gone wrong
            tools = call.body.get("tools") if call.turn < 1 and "test" in opening else None
            return completion("Sorry?", [(tools[0]["function"]["name"], {})] if tools else [])
        task, _, seed = opening.removeprefix("Case: ").rpartition(" ")
        criteria, fate = tasks()[task]["evaluation_criteria"], self.scene.fate(task, int(seed))
        if fate in ("refusals", "repeats"):
            return completion("I cannot do that. Bye." if fate == "refusals" else "One moment.")
        if call.turn == 0:
            return completion(None, [(a["name"], a["arguments"]) for a in criteria["actions"]])
        told = ", ".join(criteria.get("communicate_info") or ())
        return completion("" if fate else f"It is done: {told}. Bye.")

    @property
    def calls(self):
        return sum(len(server.calls) for server in self.servers)


def _user(call):
    if call.turn:
        is_over = "Bye" in call.messages[-1]["content"] or call.turn > 1
        return completion("Thanks. ###STOP###" if is_over else "Well?")
    prompt = call.messages[0]["content"]
    reasons = {k: t["user_scenario"]["instructions"]["reason_for_call"] for k, t in tasks().items()}
    task = next((key for key, reason in reasons.items() if reason in prompt), None)
    return completion(f"Case: {task} {call.body['seed']}" if "seed" in call.body else "Hello.")


@contextmanager
def staged(scene, monkeypatch):
    stage = Stage(scene)
    with ExitStack() as stack:
        main = stack.enter_context(Provider(stage.answer, latency=0.001))
        stage.servers.append(main)
        urls = dict.fromkeys(["agent", "user"], main.url)
        prefixes = dict.fromkeys(urls, "hosted_vllm")
        if scene.spread == "replicas":
            is_bad = scene.trouble == "host"
            other = stack.enter_context(Provider(lambda call: stage.answer(call, is_bad), 0.001))
            stage.servers.append(other)
            urls[scene.spread_role] += f",{other.url}"
        elif scene.spread:
            prefixes[scene.spread_role] = "openrouter"
        monkeypatch.setenv("STAGE_URL", main.url)
        if scene.kind == "model":
            agent = ["--agent-llm", f"{prefixes['agent']}/agent", "--agent-api-base", urls["agent"]]
        elif scene.kind == "function":
            agent = ["--agent", "support.disturbed:agent"]
        else:
            agent = ["--agent-url", stack.enter_context(serving(_service))]
        stage.flags = [
            *agent, "--data", "starter", "--scenarios", "english", "--store", "s.db",
            "--domains", "retail,airline" if scene.task_count > 5 else "retail",
            "--task-ids", ",".join(TASK_IDS[: scene.task_count]), "--num-trials", scene.trials,
            "--user-llm", f"{prefixes['user']}/user", "--user-api-base", urls["user"],
            "--judge-llm", "scripted/gold", "--max-concurrency", scene.concurrency,
            "--retry-delay", "0.01", "--no-report",
        ]  # fmt: skip
        yield stage


def _ask(messages):
    """Return the text and the calls of the stage's reply."""
    connection = http.client.HTTPConnection(os.environ["STAGE_URL"].split("/")[2])
    try:
        connection.request("POST", "/v1", json.dumps({"model": "agent", "messages": messages}))
        said = json.load(connection.getresponse())["choices"][0]["message"]
    finally:
        connection.close()
    calls = [call["function"] for call in said.get("tool_calls", ())]
    return said["content"], [(call["name"], json.loads(call["arguments"])) for call in calls]


async def agent(session):
    while True:
        text, calls = await asyncio.to_thread(_ask, session.messages)
        if calls:
            await session.call_many(calls)
        elif await session.say(text) is None:
            return


def _service(url):
    from a2a.helpers import new_text_message
    from a2a.server.agent_execution import AgentExecutor

    openings = {}

    class Executor(AgentExecutor):
        async def execute(self, context, queue):
            heard = context.message.parts[-1].text.rpartition("User message:")[2].strip()
            opening = openings.setdefault(context.context_id, heard)
            turns = [{"role": "assistant"}] * (int(context.message.metadata["turn"]) + 1)
            chat = [*turns, {"role": "user", "content": opening}]
            text, calls = await asyncio.to_thread(_ask, chat)
            if calls:
                text = json.dumps([{"name": name, "arguments": given} for name, given in calls])
            await queue.enqueue_event(new_text_message(text, context_id=context.context_id))

        async def cancel(self, context, queue):
            pass

    return runpy.run_path(str(EXAMPLES / "a2a_server.py"))["app"](Executor(), url)
