"""The judge: one request for each episode, and one verdict for each of its task's assertions.

A reply with too few or too many verdicts is unusable. It is never a pass.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

from pydantic import BaseModel, ConfigDict, ValidationError

from seatau_harness.common.asking import Ask, EmptyReply, UnusableReply
from seatau_harness.common.jsontext import Json, decode
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell

NORMAL_ENDINGS = ("user_stop", "agent_stop")
_FENCE = "```"
_SLOTS = re.compile(r"\{(trajectory_str|nl_assertions)\}")


class Verdict(TypedDict):
    nl_assertion: str
    met: bool
    justification: str


@dataclass(frozen=True, slots=True)
class JudgeSubject:
    cell: Cell
    task: Task
    messages: Sequence[Message]
    assertions: Sequence[str]


class _Result(BaseModel):
    model_config = ConfigDict(defer_build=True)

    expectedOutcome: str
    reasoning: str
    metExpectation: bool


def judged_assertions(task: Task) -> list[str]:
    """The task's assertions, if they count towards its reward."""
    criteria = task.evaluation_criteria
    if criteria and "NL_ASSERTION" in criteria.reward_basis:
        return criteria.nl_assertions or []
    return []


def needs_judge(task: Task, termination: Termination) -> bool:
    return termination in NORMAL_ENDINGS and bool(judged_assertions(task))


async def judge(ask: Ask, cell: Cell, task: Task, messages: Sequence[Message]) -> list[Verdict]:
    assertions = judged_assertions(task)
    if not assertions:
        return []
    return await ask(
        judge_request(cell, messages, assertions),
        partial(read_verdicts, expected=len(assertions)),
        subject=JudgeSubject(cell, task, messages, assertions),
    )


def judge_request(cell: Cell, messages: Sequence[Message], assertions: list[str]) -> list[Json]:
    """As in the reference, the judge sees tool results but not the calls that caused them."""
    values = {
        "trajectory_str": "\n".join(f"{message.role}: {message.content}" for message in messages),
        "nl_assertions": str(assertions),
    }
    question = _SLOTS.sub(lambda slot: values[slot[1]], cell.pack.prompt("judge_user"))
    return [
        {"role": "system", "content": cell.pack.prompt("judge_system")},
        {"role": "user", "content": question},
    ]


def read_verdicts(text: str, expected: int) -> list[Verdict]:
    reply = read_json(text)
    entries = reply.get("results") if isinstance(reply, dict) else reply
    if not isinstance(entries, list):
        raise UnusableReply("The judge's reply has no list of results")
    if len(entries) != expected:
        raise UnusableReply(f"The judge gave {len(entries)} of {expected} verdicts")
    try:
        results = [_Result.model_validate(entry) for entry in entries]
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "a verdict"
        raise UnusableReply(f"In the judge's reply, {place}: {problem['msg']}") from None
    return [
        Verdict(nl_assertion=r.expectedOutcome, met=r.metExpectation, justification=r.reasoning)
        for r in results
    ]


def read_json(text: str) -> Any:
    """The JSON that a model's reply is, or that it holds in a code fence."""
    if not text.strip():
        raise EmptyReply("The reply is empty")
    fenced = text.partition(_FENCE)[2].rpartition(_FENCE)[0]
    for candidate in (text, fenced.lstrip("jsonJSON ")):
        try:
            return decode(candidate)
        except ValueError:
            continue
    raise UnusableReply("The reply is not JSON")
