"""The scripted reviewer. It understands no conversation: it describes the checks that failed.

Every model answers alike, and every text says that it is simulated.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Reply, Request
from seatau_harness.domains.messages import ToolCall
from seatau_harness.metrics.diagnosis.explain import Check
from seatau_harness.metrics.review.manner import ASPECTS, own_words
from seatau_harness.metrics.review.subject import ReviewSubject
from seatau_harness.metrics.rewards.judge import NORMAL_ENDINGS
from seatau_harness.scripted.acting import phrasebook

SIMULATED = "Simulated:"
_IDENTIFYING = ("find_user", "get_user", "get_customer")
_FAULT_TYPES = {
    "irrelevant_tool_call": "called_wrong_tool",
    "tool_call_argument_error": "used_wrong_tool_argument",
    "missed_required_action": "goal_partially_completed",
}


class _ScriptedError(NamedTuple):
    source: str
    turn_idx: int
    severity: str
    tag: str
    reasoning: str
    correct_behavior: str


def answer(model: str, request: Request) -> Reply:
    subject = request.subject
    if not isinstance(subject, ReviewSubject):
        raise InputError("Scripted models can review only stored episodes.")
    if subject.kind == "auth":
        reply = _authentication(subject)
    elif subject.kind == "attribution":
        reply = _attribution(_findings(subject))
    elif subject.kind == "language":
        reply = _ratings(subject)
    else:
        found = [one for one in _findings(subject) if subject.kind in ("full", one.source)]
        reply = _review(found, model)
    return Reply(json.dumps(reply, ensure_ascii=False), finish_reason="stop")


def _review(findings: list[_ScriptedError], model: str) -> Json:
    count = {0: "no error", 1: "1 error"}.get(len(findings), f"{len(findings)} errors")
    errors = [
        one._asdict() | {"error_tags": [one.tag], "reasoning": f"{SIMULATED} {one.reasoning}"}
        for one in findings
    ]
    summary = f"{SIMULATED} scripted/{model} reads {count} from the episode's checks."
    return {"summary": summary, "errors": errors}


def _ratings(subject: ReviewSubject) -> Json:
    first, *_ = own_words(subject.task, subject.messages).values()
    reasoning = f"{SIMULATED} a script cannot judge manners, so it gives the middle rating."
    rating = {"quote": first[:60], "reasoning": reasoning, "rating": 3}
    return {"summary": reasoning, **dict.fromkeys(ASPECTS, rating)}


def _attribution(findings: list[_ScriptedError]) -> Json:
    first = next((one for one in findings if one.severity != "minor"), None)
    if first is None:
        return {"owner": "environment", "description": f"{SIMULATED} no check points at a side."}
    return {
        "owner": first.source,
        "fault_type": _FAULT_TYPES.get(first.tag, "other"),
        "description": f"{SIMULATED} turn {first.turn_idx}: {first.reasoning}",
    }


def _authentication(subject: ReviewSubject) -> Json:
    failed = {message.call_id for message in subject.messages if message.error}
    lookups = [call for _, call in _calls(subject) if call.name.startswith(_IDENTIFYING)]
    if found := next((call for call in lookups if call.id not in failed), None):
        return {"status": "succeeded", "reasoning": f"{SIMULATED} {found.name} found the customer."}
    needed = lookups or any(action.requestor == "assistant" for action in subject.task.actions)
    reasoning = f"{SIMULATED} no lookup found the customer."
    return {"status": "failed" if needed else "not_needed", "reasoning": reasoning}


def _findings(subject: ReviewSubject) -> list[_ScriptedError]:
    return sorted([*_causes(subject), *_slips(subject)], key=lambda one: one.turn_idx)


def _causes(subject: ReviewSubject) -> Iterator[_ScriptedError]:
    """The mistakes that cost the episode its reward."""
    last = _last_turn(subject, "assistant")

    def critical(tag: str, reasoning: str, better: str, turn: int = last) -> _ScriptedError:
        return _ScriptedError("agent", turn, "critical", tag, reasoning, better)

    if subject.termination not in NORMAL_ENDINGS:
        yield critical("other", f"it ended with {subject.termination}.", "Finish the task.")
    missed = [check for check in subject.checks if check.counted and not check.met]
    if missed and _agreed_and_left(subject):
        reasoning, better = "the customer agreed and left in one message.", "Wait for the result."
        turn = _last_turn(subject, "user")
        yield _ScriptedError(
            "user", turn, "critical_hindered", "premature_termination", reasoning, better
        )
        return
    for check in missed:
        if check.component in ("COMMUNICATE", "NL_ASSERTION"):
            reasoning = f"the agent did not get this across: {check.name}"
            yield critical("missed_required_action", reasoning, "Tell the customer.")
    if not any(check.component in ("DB", "ENV_ASSERTION", "ACTION") for check in missed):
        return
    actions = [check for check in subject.checks if check.component == "ACTION" and not check.met]
    writes = [check for check in actions if check.tool_type != "read"]
    expected = {action.name for action in subject.task.actions}
    for check in writes:
        yield _missed_action(subject, check, last)
    if not writes:
        extra = [(turn, call) for turn, call in _calls(subject) if call.name not in expected]
        for turn, call in (extra or _calls(subject))[-1:]:
            reasoning = f"{call.name} changed what the task leaves alone."
            yield critical("irrelevant_tool_call", reasoning, "Leave it unchanged.", turn)


def _missed_action(subject: ReviewSubject, check: Check, last: int) -> _ScriptedError:
    tried = [(turn, call) for turn, call in _calls(subject) if call.name == check.name]
    better = f"Have {check.name} called as the task needs."
    if not tried:
        reasoning = f"{check.name} was never called."
        return _ScriptedError(
            "agent", last, "critical", "missed_required_action", reasoning, better
        )
    turn, call = tried[-1]
    reasoning = f"{check.name}: {check.detail}"
    if call.requestor == "user":
        tag = "incorrect_interpretation"
        return _ScriptedError("user", turn, "critical_hindered", tag, reasoning, better)
    return _ScriptedError("agent", turn, "critical", "tool_call_argument_error", reasoning, better)


def _slips(subject: ReviewSubject) -> Iterator[_ScriptedError]:
    """The mistakes that did not change the reward."""
    for turn, message in enumerate(subject.messages):
        if message.error and message.requestor == "assistant":
            reasoning, better = "a tool refused the call.", "Check the arguments first."
            yield _ScriptedError(
                "agent", turn, "minor", "tool_call_argument_error", reasoning, better
            )
    for check in subject.checks:
        if check.component == "LANGUAGE_CORRECTNESS" and not check.met:
            reasoning = f"{check.name} in {check.detail}."
            turn = _last_turn(subject, "assistant")
            better = "Keep to the customer's language."
            yield _ScriptedError("agent", turn, "minor", "guideline_violation", reasoning, better)


def _agreed_and_left(subject: ReviewSubject) -> bool:
    """True if the scripted user said yes and ended the conversation in one message."""
    last = (subject.messages[-1].content or "") if subject.termination == "user_stop" else ""
    return any(last.startswith(phrases["agree"]) for phrases in phrasebook().values())


def _calls(subject: ReviewSubject) -> list[tuple[int, ToolCall]]:
    turns = enumerate(subject.messages)
    return [(turn, call) for turn, message in turns for call in message.tool_calls]


def _last_turn(subject: ReviewSubject, role: str) -> int:
    return max((t for t, message in enumerate(subject.messages) if message.role == role), default=0)
