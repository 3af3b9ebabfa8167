"""The judge: one request for each episode, and one verdict for each of its task's assertions.

A reply is unusable, and never a pass, unless each assertion has a verdict of its own. The judge may
reword, translate or reorder the assertions.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

from pydantic import BaseModel, ConfigDict, ValidationError

from seatau_harness.common.answers import json_answer
from seatau_harness.common.asking import Ask, UnusableReply
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.restatements import pair_up

NORMAL_ENDINGS = ("user_stop", "agent_stop")
_SLOTS = re.compile(r"\{(trajectory_str|nl_assertions)\}")


class AssertionVerdict(TypedDict):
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


async def judge(
    ask: Ask, cell: Cell, task: Task, messages: Sequence[Message]
) -> list[AssertionVerdict]:
    assertions = judged_assertions(task)
    if not assertions:
        return []
    request = judge_request(cell, messages, assertions)
    return await ask(
        request,
        partial(read_verdicts, assertions=assertions, instructions=request[0]["content"]),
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


def read_verdicts(
    text: str, assertions: Sequence[str], instructions: str = ""
) -> list[AssertionVerdict]:
    """Return the verdicts in the order of the assertions. Raises `UnusableReply`."""
    answer = json_answer(text, _holds_verdicts, "a list of results")
    entries = answer if isinstance(answer, list) else answer["results"]
    if len(entries) != len(assertions):
        raise UnusableReply(f"The judge gave {len(entries)} of {len(assertions)} verdicts")
    try:
        results = [_Result.model_validate(entry) for entry in entries]
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "a verdict"
        raise UnusableReply(f"In the judge's reply, {place}: {problem['msg']}") from None
    order = pair_up([result.expectedOutcome for result in results], assertions, instructions)
    return [
        AssertionVerdict(
            nl_assertion=r.expectedOutcome, met=r.metExpectation, justification=r.reasoning
        )
        for r in (results[index] for index in order)
    ]


def _holds_verdicts(answer: Any) -> bool:
    if isinstance(answer, list):
        return "metExpectation" in answer[0]
    return isinstance(answer.get("results"), list)
