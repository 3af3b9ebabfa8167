"""Models that need no key or network. They read the task's answers, so their scores mean nothing.

An answer is a pure function of the request's subject and the trial's seed. Nothing that decides a
reward depends on the language, and only `drifting` plays differently in each scenario.
"""

from typing import Any, cast

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.user_profile import PLAIN
from seatau_harness.conversation.chat import RawCall, Reply, Request
from seatau_harness.conversation.conversation import Conversation
from seatau_harness.conversation.dialogue import Cue
from seatau_harness.conversation.users.plain import User
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.rewards.judge import JudgeSubject
from seatau_harness.scripted import agent, judge, review, user

MODELS = ("gold", "idle", "fallible", "drifting")


def answer(model: str, request: Request, seed: int) -> Reply:
    if model not in MODELS:
        raise unknown("scripted model", model, MODELS)
    subject = request.subject
    if isinstance(subject, Cue):
        persona = subject.strategy.persona.name if isinstance(subject.strategy, User) else PLAIN
        written = subject.strategy.write(next_message(model, subject.conversation, seed, persona))
        calls = tuple(
            RawCall(call["id"], call["function"]["name"], call["function"]["arguments"])
            for call in written.get("tool_calls", ())
        )
        return Reply(written["content"], calls, finish_reason="tool_calls" if calls else "stop")
    if request.role == "review":
        return review.answer(model, request)
    if isinstance(subject, JudgeSubject):
        return Reply(judge.verdicts(model, subject, seed), finish_reason="stop")
    if isinstance(subject, str):  # a strategy's question on the side, with the answer to give
        return Reply(subject, finish_reason="stop")
    if request.role == "user" and subject:  # on a call, whether to cut in
        from seatau_harness.scripted.realtime import decision

        return Reply(decision(cast("Any", subject), seed), finish_reason="stop")
    raise InputError(f"Scripted models cannot {request.role}. Name a real model.")


def next_message(
    model: str, conversation: Conversation, seed: int = 0, persona: str = PLAIN
) -> Message:
    """What this model would say for the side whose turn it is."""
    if conversation.speaker == "assistant":
        return agent.next_message(model, conversation, seed)
    return user.next_message(model, conversation, seed, persona)
