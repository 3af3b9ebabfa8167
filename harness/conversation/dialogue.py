"""A conversation and its strategies, seen from outside as one request after another.

    while (request := dialogue.request) is not None:
        dialogue.take(reply_to(request))

Requests are a pure function of the replies so far. A side without a strategy is the caller's:
on its turn there is no request, and the caller goes on with `say`. Nor is there one while a tool
waits for a service, or spoken words to be heard: the caller answers `service_request` with `serve`.
"""

import copy
from collections.abc import Generator
from dataclasses import replace
from typing import Any, NamedTuple, Self

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.user_profile import PLAIN, TEXT
from seatau_harness.conversation.chat import Reply, Request
from seatau_harness.conversation.conversation import DEFAULT_RULES, Conversation, Rules, visible
from seatau_harness.conversation.registry import agent_strategy, user_strategy
from seatau_harness.conversation.speaking import speaking_instruction
from seatau_harness.conversation.strategy import Asking, Question, Strategy
from seatau_harness.domains.messages import Message, Side, Termination
from seatau_harness.domains.services import ServiceRequest, Utterance
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell


class Cue(NamedTuple):
    """The subject of a request for a next message: all that a scripted model needs."""

    conversation: Conversation
    strategy: Strategy


class Dialogue:
    def __init__(
        self,
        cell: Cell,
        task: Task,
        *,
        agent: str | None = "llm_agent",
        user: str | None = "llm",
        persona: str = PLAIN,
        channel: str = TEXT,
        rules: Rules = DEFAULT_RULES,
        solo: bool = False,
    ) -> None:
        """`solo` is for a caller who plays the agent. A strategy brings its own mode."""
        self._strategies: dict[Side, Strategy] = {}
        if agent is not None:
            self._strategies["assistant"] = strategy = agent_strategy(agent)(cell, task, rules)
            solo = strategy.solo
        if user is not None and not solo:
            self._strategies["user"] = customer = user_strategy(user)(cell, task, rules)
            customer.adopt(cell.persona(persona))
        for side, speaker in self._strategies.items():
            speaker.instruct(speaking_instruction(cell, side, channel))
        self.conversation = Conversation(
            cell, task, rules, solo=solo, agent_may_stop=agent is None, channel=channel
        )
        self._pending: tuple[Asking[Message | str], Question] | None = None
        self._told = 0  # how many messages the strategies have had the chance to hear
        self._tell()
        self._advance()

    @property
    def request(self) -> Request | None:
        """What to ask a model next. None at the end, and on the caller's turn."""
        return self._pending[1].request if self._pending else None

    def take(self, reply: Reply) -> None:
        """Go on with the reply to `request`, or raise UnusableReply and stay unchanged."""
        if self._pending is None:
            raise RuntimeError("No request is waiting for a reply")
        turn, question = self._pending
        self._resume(turn, question.read(reply))
        self._advance()

    @property
    def service_request(self) -> ServiceRequest | None:
        return self.conversation.service_request

    def serve(self, answer: Any) -> None:
        """Go on with the answer to `service_request`."""
        was_spoken = isinstance(self.service_request, Utterance)
        self.conversation.serve(answer)
        if was_spoken and (agent := self._strategies.get("assistant")):
            agent.hear(self.conversation.messages[-1].as_heard)
        if not self.conversation.termination:
            self._tell()
            self._advance()

    def say(self, message: Message | str) -> None:
        """Take the caller's turn."""
        if self._pending:
            raise RuntimeError("It is a model's turn")
        self._record(message)
        self._advance()

    def forfeit(self, termination: Termination) -> None:
        """End here, for a fault of the agent's own."""
        self._pending = None
        self.conversation.termination = termination

    def fork(self) -> Self:
        """An independent copy, on the caller's turn or at the end."""
        if self._pending:
            raise RuntimeError("A dialogue cannot be forked while a request waits for its reply")
        twin = copy.copy(self)
        twin.conversation = self.conversation.fork()
        twin._strategies = {side: strategy.fork() for side, strategy in self._strategies.items()}
        return twin

    def _advance(self) -> None:
        conversation = self.conversation
        while not (self._pending or conversation.termination or conversation.service_request):
            if (strategy := self._strategies.get(conversation.speaker)) is None:
                return
            turn = strategy.turn()
            if isinstance(turn, Generator):
                self._resume(turn, None)
            else:
                self._record(turn)

    def _resume(self, turn: Asking[Message | str], answer: Any) -> None:
        self._pending = None
        try:
            question = turn.send(answer)
        except StopIteration as end:
            self._record(end.value)
            return
        except UnusableReply as error:
            raise RuntimeError("A turn cannot refuse a reply: raise from `read`") from error
        if not isinstance(question, Question):
            raise TypeError("A turn asks with `yield from self.draft()` or `yield from self.ask()`")
        if question.request.subject is None:
            conversation = self.conversation
            question.request.subject = Cue(conversation, self._strategies[conversation.speaker])
        self._pending = turn, question

    def _record(self, said: Message | str) -> None:
        conversation, side = self.conversation, self.conversation.speaker
        if isinstance(said, str):
            said = Message(side, said)
        if not isinstance(said, Message) or said.role != side:
            raise TypeError(f"A turn should give text or a Message of role {side!r}: {said!r:.200}")
        # A fresh message, so that nothing private to a draft enters the transcript.
        calls = [c if c.requestor == side else replace(c, requestor=side) for c in said.tool_calls]
        start = len(conversation.messages)
        conversation.say(Message(side, said.content, tuple(calls)))
        if conversation.termination:
            return
        for listener, strategy in self._strategies.items():
            if listener == side:
                strategy.hear(said)
            elif not (said.tool_calls or conversation.service_request):
                strategy.hear(conversation.messages[start])
        self._told = start + 1
        self._tell()

    def _tell(self) -> None:
        messages = self.conversation.messages[self._told :]
        self._told += len(messages)
        for message in messages:
            for side, strategy in self._strategies.items():
                if visible(message, side):
                    strategy.hear(message)
