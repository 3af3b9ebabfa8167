"""tau-bench's trajectory files, turned into tau2 documents so that one reader serves both."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Annotated, Literal

import pydantic
from pydantic import Field

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import AnyCase
from seatau_harness.domains.messages import STOP
from seatau_harness.interchange.sources import SourceFile
from seatau_harness.interchange.tau2_shapes import Amount, Name, Share, Tau2Shape, Trial
from seatau_harness.localization.packs.shapes import validate_foreign
from seatau_harness.store.values import UNKNOWN

_DOMAIN = re.compile(r"[-_ ]?(airline|retail)", re.IGNORECASE)
_RUN_NAME = re.compile(
    r"(?P<strategy>tool-calling|act|react|few-shot)-(?P<agent>.+)-[\d.]+_range_.*"
    r"_user-(?P<user>.+)-(?P<user_strategy>llm|react|verify|reflection|human)_\d+"
)
_TOOL_OUTPUT = "API output: "


class _Function(Tau2Shape):
    name: str
    arguments: pydantic.Json[Json] | Json


class _Call(Tau2Shape):
    id: str = ""
    function: _Function


class _Message(Tau2Shape):
    role: Annotated[Literal["system", "assistant", "user", "tool"], AnyCase]
    content: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str = ""


@dataclass
class _Action:
    name: str
    kwargs: Json


class _Task(Tau2Shape):
    instruction: str = ""
    actions: list[_Action] = Field([])
    outputs: list[Name] = Field([])


class _Checks(Tau2Shape):
    r_actions: Share | None = None
    outputs: dict[str, bool] = Field({})


class _RewardInfo(Tau2Shape):
    info: _Checks = Field(default_factory=_Checks)


class _Info(Tau2Shape):
    task: _Task | None = None
    user_cost: Amount = None
    reward_info: _RewardInfo | None = None
    error: str | None = None


class _Entry(Tau2Shape):
    task_id: Name
    trial: Trial | None = None
    reward: Share
    traj: list[_Message]
    info: _Info


def as_tau2(
    parsed: list[Json], source: SourceFile, domain: str | None, agent_llm: str | None
) -> Json:
    """The file holds neither its domain nor its models: they come from the flags, or its name."""
    entries = validate_foreign(list[_Entry], parsed, source.name)
    prompts = (m.content for entry in entries for m in entry.traj if m.role == "system")
    policy = next(prompts, None) or ""
    stated = _DOMAIN.search(policy.strip().partition("\n")[0]) or _DOMAIN.search(source.stem)
    if not (domain := domain or (stated[1] if stated else None)):
        raise InputError(f"{source.name} does not say which domain it is of. Give --domain.")
    match = _RUN_NAME.fullmatch(source.stem)
    named = match.groupdict() if match else {}
    strategy = named.get("strategy", "llm_agent").replace("tool-calling", "llm_agent")
    agent_llm = agent_llm or named.get("agent") or _DOMAIN.sub("", source.stem) or UNKNOWN
    tasks = {entry.task_id: _Task() for entry in entries}  # a crashed entry holds no task
    tasks |= {entry.task_id: entry.info.task for entry in entries if entry.info.task}
    return {
        "info": {
            "num_trials": 1 + max(entry.trial or 0 for entry in entries),
            "agent_info": {"implementation": strategy, "llm": agent_llm},
            "user_info": {
                "implementation": named.get("user_strategy", "llm"),
                "llm": named.get("user"),
            },
            "environment_info": {"domain_name": domain, "policy": policy},
            "lang_components": [],
        },
        "tasks": [_task(task_id, task) for task_id, task in tasks.items()],
        "simulations": list(map(_simulation, entries)),
    }


def _task(task_id: str, task: _Task) -> Json:
    actions = [
        {"action_id": f"{task_id}_{number}", "name": action.name, "arguments": action.kwargs}
        for number, action in enumerate(task.actions)
    ]
    return {
        "id": task_id,
        "user_scenario": {"instructions": task.instruction},
        "evaluation_criteria": {"actions": actions, "communicate_info": task.outputs},
    }


def _simulation(entry: _Entry) -> Json:
    messages, info = _messages(entry.traj), entry.info
    reward_info: Json = {"reward": entry.reward, "reward_basis": None}
    if info.reward_info:
        last = messages[-1] if messages else {}
        stopped = last.get("role") == "user" and STOP in (last["content"] or "")
        ending = "user_stop" if stopped else "agent_stop"  # a transfer ends it too
        reward_info |= _checks(info.reward_info.info)
    else:
        ending = "max_steps" if info.error is None else "unexpected_error"
    return {
        "task_id": entry.task_id,
        "trial": entry.trial,
        "termination_reason": ending,
        "user_cost": info.user_cost,
        "messages": messages,
        "reward_info": reward_info,
    }


def _checks(checks: _Checks) -> Json:
    matched = checks.r_actions
    said = [{"info": text, "met": met, "justification": ""} for text, met in checks.outputs.items()]
    return {
        "reward_basis": ["DB", "COMMUNICATE"],
        "db_check": None if matched is None else {"db_match": matched == 1, "db_reward": matched},
        "communicate_checks": said or None,
    }


def _messages(trajectory: list[_Message]) -> list[Json]:
    messages: list[Json] = []
    for message, following in zip_longest(trajectory, trajectory[1:]):
        content = message.content
        if message.role == "tool":
            messages.append(_result(message.tool_call_id, content))
        elif message.role == "user" and messages and messages[-1].get("tool_calls"):
            messages.append(_result("", (content or "").removeprefix(_TOOL_OUTPUT)))
        elif message.role != "system":
            calls = [{"id": c.id, **c.function.written()} for c in message.tool_calls or ()]
            fields = {"role": message.role, "content": content, "tool_calls": calls}
            if message.role == "assistant" and not calls:
                answer = (following and following.content) or ""
                fields |= _textual_action(content or "", was_run=answer.startswith(_TOOL_OUTPUT))
            messages.append(fields)
    return messages


def _textual_action(text: str, *, was_run: bool) -> Json:
    """What an `act` or `react` agent's text stands for: a tool call, or words for the user."""
    with suppress(ValueError, RecursionError):
        match json.loads(text.rpartition("Action:")[2]):
            case {"name": "respond", "arguments": {"content": str(words)}}:
                return {"content": words}
            case {"name": str(name), "arguments": dict(arguments)} if was_run:
                return {"content": None, "tool_calls": [{"name": name, "arguments": arguments}]}
    return {}


def _result(call_id: str, content: str | None) -> Json:
    return {"role": "tool", "id": call_id, "content": content}
