"""Whose turn it is, what tools answer, and when it is over. Knows nothing of models.

- Text passes the turn. Tool calls run in order, failed or not, and the caller speaks again.
- A step is one message, or the running of one message's calls. The opening is free.
- Limits are tested after each step, but never while calls wait, and they overrule a stop.
- While a tool waits for a service, or spoken words to be heard, nobody speaks.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

from seatau_harness.common.user_profile import SPEECH, TEXT
from seatau_harness.domains.messages import STOP, Message, Side, Termination, stop_token
from seatau_harness.domains.services import ServiceRequest, Serving, Utterance
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell

DONE = "done"


@dataclass(frozen=True, slots=True)
class Rules:
    max_steps: int = 200
    max_errors: int = 10
    enforce_communication_protocol: bool = False
    carry_reasoning: bool = True


DEFAULT_RULES = Rules()


class Conversation:
    """In `solo` mode there is no user. With `agent_may_stop`, as in solo mode, `done` ends it."""

    def __init__(
        self,
        cell: Cell,
        task: Task,
        rules: Rules = DEFAULT_RULES,
        *,
        solo: bool = False,
        agent_may_stop: bool = False,
        channel: str = TEXT,
    ) -> None:
        self.cell = cell
        self.task = task
        self.rules = rules
        self.solo = solo
        self.channel = channel
        self.agent_may_stop = agent_may_stop or solo
        self.environment = cell.environment(task, solo=solo)
        self.messages = task.history or ([] if solo else [Message("assistant", cell.greeting)])
        self.opening = len(self.messages)
        self.steps = 0 if self.messages else -1  # with nothing to answer, the first reply is free
        self.errors = 0
        self.speaker: Side = "assistant"
        self.termination: Termination | None = None
        self.service_request: ServiceRequest | None = None
        self._calls: Serving[None] | None = None
        if self.messages:
            self._follow(self.messages[-1])

    def say(self, message: Message) -> None:
        """Record the speaker's message, and run its calls."""
        if self.termination:
            raise RuntimeError(f"The conversation has ended ({self.termination})")
        self._require_idle()
        if is_empty(message):
            if self.speaker == "user":
                raise ValueError("The user's message has neither text nor a tool call")
            self.errors += 1
            self.termination = "too_many_errors"
            return
        if self._calls_done(message):
            message = Message("assistant", STOP)
        self.messages.append(message)
        self.steps += 1
        if not message.tool_calls:
            self._follow(message)
            self._test_limits()
            if self.channel == SPEECH and message.role == "user" and not self.termination:
                self._calls = self._speak(message)
                self.serve(None)
        elif self.rules.enforce_communication_protocol and has_text(message):
            self.termination = "agent_error" if self.speaker == "assistant" else "user_error"
        else:
            self._calls = self._run(message)
            self.serve(None)

    def serve(self, answer: Any) -> None:
        """Go on with the answer to `service_request`."""
        if self._calls is None:
            raise RuntimeError("No tool is waiting for a service")
        try:
            self.service_request = self._calls.send(answer)
        except StopIteration:
            self.service_request = self._calls = None
            self._test_limits()

    def fork(self) -> Self:
        self._require_idle()
        twin = copy.copy(self)
        twin.messages = self.messages.copy()
        twin.environment = self.environment.fork()
        return twin

    def _require_idle(self) -> None:
        if self.service_request:
            raise RuntimeError("A tool is waiting for a service")

    def _test_limits(self) -> None:
        has_erred = self.errors >= self.rules.max_errors
        if has_erred and self.cell.edition.errors_end_first:
            self.termination = "too_many_errors"
        elif self.steps >= self.rules.max_steps:
            self.termination = "max_steps"
        elif has_erred:
            self.termination = "too_many_errors"

    def _calls_done(self, message: Message) -> bool:
        may_stop = self.agent_may_stop and self.speaker == "assistant"
        return may_stop and any(call.name == DONE for call in message.tool_calls)

    def _run(self, message: Message) -> Serving[None]:
        for call in message.tool_calls:
            result = yield from self.environment.executing(call)
            self.messages.append(result)
            self.errors += result.error
        self.steps += 1
        if result.error:  # a failed call may have written; one that succeeds synchronises by itself
            self.environment.synchronize()

    def _speak(self, message: Message) -> Serving[None]:
        number = sum(one.heard is not None for one in self.messages)
        heard = yield Utterance(message.content or "", len(self.messages) - 1, number)
        self.messages[-1] = replace(message, heard=heard)

    def _follow(self, message: Message) -> None:
        """Decide what comes after a text or a tool result."""
        if message.role == "tool":
            self.speaker = message.requestor
        elif message.role == "user":
            self.speaker = "assistant"
            if stop_token(message):
                self.termination = "user_stop"
        elif self.agent_may_stop and STOP in (message.content or ""):
            self.termination = "agent_stop"
        elif self.solo:
            self.termination = "agent_error"
        else:
            self.speaker = "user"


def has_text(message: Message) -> bool:
    return bool(message.content and not message.content.isspace())


def is_empty(message: Message) -> bool:
    return not (message.tool_calls or has_text(message))


def visible(message: Message, side: Side) -> bool:
    """Calls, their results and any text sent along with them are private to the caller."""
    if message.role == "tool":
        return message.requestor == side
    return message.role == side or not message.tool_calls
