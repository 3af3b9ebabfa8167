"""One call, tick by tick. It yields what it needs of the world, and is sent the answer.

In each tick the user moves and then the agent, and each gets the other's chunk of the tick before.
Tool calls run in the tick that brings them, and their results are delivered in the next.
"""

import random
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from seatau_harness.common.answers import without_thinking
from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Chat, Request
from seatau_harness.conversation.conversation import Conversation, Rules
from seatau_harness.conversation.dialogue import Cue
from seatau_harness.conversation.strategy import Question, Strategy
from seatau_harness.domains.messages import Message, Side, stop_token
from seatau_harness.domains.services import ServiceRequest
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.metrics.speech.ticks import (
    ASIDE,
    BACKCHANNEL,
    GENERATE,
    STOP_TALKING,
    WAIT,
    Chunk,
    Insert,
    Tick,
    Timeline,
    transcript_of,
)
from seatau_harness.voice.audio import RATE
from seatau_harness.voice.duplex import mouth
from seatau_harness.voice.duplex.history import history_of
from seatau_harness.voice.duplex.prompts import prompts_of
from seatau_harness.voice.duplex.realtime import AgentTick, RealtimeClient
from seatau_harness.voice.duplex.turn_taking import CONSIDER, Floor, Thresholds, choose
from seatau_harness.voice.line import Line

T = TypeVar("T")
TRANSFER = "transfer_to_human_agents"
RECALLED = 100  # messages, by which the user decides whether to cut in
_DECISIONS = {"INTERRUPT": GENERATE, "MURMUR": BACKCHANNEL}
_SPEAKERS = {"assistant": "Agent", "user": "You", "tool": "Your tool"}


class Synthesis(NamedTuple):
    """The answer is this text in the user's voice, as samples."""

    text: str
    expects_reply: bool = True


class Exchange(NamedTuple):
    """One tick on the line. The answer is the events that came in it, and whether it was late."""

    events: list[Json]


class Listening(NamedTuple):
    """The subject of a question whether to cut in: all that a scripted model needs."""

    conversation: Conversation
    heard: str
    tick: int


Need = Question | Synthesis | Exchange | ServiceRequest
Needing = Generator[Need, Any, T]


class DuplexCall:
    def __init__(
        self,
        cell: Cell,
        task: Task,
        rules: Rules,
        limits: Thresholds,
        new_user: Callable[[], Strategy],
        line: Line,
        seed: str,
        *,
        is_patient: bool,
    ) -> None:
        """A patient user never interrupts, murmurs or coughs."""
        # It runs the tools and counts their errors. Only the ticks limit a call's length.
        rules = replace(rules, max_steps=1 << 60, enforce_communication_protocol=False)
        self.conversation = Conversation(cell, task, rules)
        self.ticks: list[Tick] = []
        self.floor = Floor()
        self.fault: Fault | None = None  # the agent's own
        self.unanswered = 0  # the user's utterances since the agent last said or did anything
        self._limits, self._new_user, self._is_patient = limits, new_user, is_patient
        self._prompts, self._draws = prompts_of(cell), random.Random(f"{seed} behaviour")
        size = round(RATE * limits.tick_seconds)
        self.agent, self._mouth = RealtimeClient(size), mouth.Mouth(line, size)
        self.sounds: tuple[bytes, bytes] = b"", b""  # each side's mu-law in the latest tick

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.ticks, self._limits.tick_seconds)

    def play(self) -> Needing[None]:
        """Go on until `conversation` has a termination."""
        conversation = self.conversation
        self._end_tick(Tick(agent=Chunk(False, conversation.cell.greeting, -1)))
        self.sounds = self._mouth.play()[2], b""
        while not conversation.termination:
            tick = yield from self._user_moves()
            sent, heard = self.sounds[0], AgentTick()
            if not conversation.termination:
                chunk, insert, sound = self._mouth.play()
                heard, is_late = yield from self._agent_moves(sent)
                tick = tick._replace(user=chunk, insert=insert, agent=heard.chunk, is_late=is_late)
                self.sounds = sound, heard.sound
            if heard.calls:
                tools = yield from self._run("assistant", Message("assistant", None, heard.calls))
                self.agent.answer(tools[1:])
                tick = tick._replace(tools=tick.tools + tools)
                if any(call.name == TRANSFER for call in heard.calls):
                    conversation.termination = conversation.termination or "agent_stop"
            self._end_tick(tick)
            if len(self.ticks) > self._limits.longest_call:
                conversation.termination = conversation.termination or "max_steps"

    def _end_tick(self, tick: Tick) -> None:
        self.ticks.append(tick)
        self.floor.advance(tick)
        self.floor.has_speech = self._mouth.has_speech

    def _agent_moves(self, sound: bytes) -> Needing[tuple[AgentTick, bool]]:
        events, is_late = yield Exchange(self.agent.events(sound))
        before = self.agent.outputs
        try:
            heard = self.agent.take(events)
        except UnusableReply as error:
            self.conversation.termination = "agent_error"
            self.fault, heard = Fault("malformed", "agent", str(error)), AgentTick()
        if heard.sound or self.agent.outputs > before:
            self.unanswered = 0
        return heard, is_late

    def _user_moves(self) -> Needing[Tick]:
        """Return the user's part of the tick, but for the speech that this leaves queued."""
        floor = self.floor
        action = choose(floor, self._limits, is_patient=self._is_patient)
        if action == CONSIDER:
            action = yield from self._consider()
        if action == GENERATE:
            return (yield from self._take_turn())
        if action == BACKCHANNEL:
            text = self._one_of("backchannels")
            self._mouth.say(text, (yield Synthesis(text, expects_reply=False)))
            floor.is_backchannel = True
        elif action == STOP_TALKING:
            self._mouth.stop()
        elif action == WAIT and self._mouth.is_still and not self._is_patient:
            yield from self._fidget()
        return Tick(action=action)

    def _consider(self) -> Needing[str]:
        history = history_of(self.ticks, self._limits)[-RECALLED:]
        lines = "\n".join(f"{_SPEAKERS[m.role]}: {m.content}" for m in history if m.content)
        prompt = self._prompts["listening"].replace("{call}", lines)
        subject = Listening(self.conversation, lines, self.floor.tick)
        request = Request(
            "user", Chat(messages=[{"role": "user", "content": prompt}]), subject=subject
        )
        answer = yield Question(request, lambda reply: without_thinking(reply.content or ""))
        return _DECISIONS.get(answer.strip(" \n.*").upper(), WAIT)

    def _take_turn(self) -> Needing[Tick]:
        floor, said = self.floor, (yield from self._ask_user())
        reports, floor.has_result = floor.has_result, bool(said.tool_calls)
        if said.tool_calls:
            return Tick(action=GENERATE, tools=(yield from self._run("user", said)))
        text = said.content or ""
        if stop_token(said):  # it is recorded, but not spoken
            self.conversation.termination = "user_stop"
            return Tick(Chunk(True, text, self._mouth.next_number()), action=GENERATE)
        coughs = not self._is_patient and self._draws.random() < mouth.COUGHING_SHARE
        self._mouth.say(text, (yield Synthesis(text)), coughs=coughs)
        floor.is_backchannel, floor.insists = False, reports or floor.agent_run > 0
        self.unanswered += 1
        return Tick(action=GENERATE)

    def _ask_user(self) -> Needing[Message]:
        """Overlaps change the past, so each turn is taken by a new user who has heard all of it."""
        user, conversation = self._new_user(), self.conversation
        conversation.messages, conversation.speaker = transcript_of(self.ticks), "user"
        for message in history_of(self.ticks, self._limits):
            user.hear(message)
        turn = user.turn()
        if isinstance(turn, Generator):
            asking, answer = turn, None
            try:
                while True:
                    question = asking.send(answer)
                    if question.request.subject is None:
                        question.request.subject = Cue(conversation, user)
                    answer = yield question
            except StopIteration as end:
                turn = end.value
        assert isinstance(turn, Message | str)
        if isinstance(turn, str):
            return Message("user", turn)
        calls = tuple(replace(call, requestor="user") for call in turn.tool_calls)
        return Message("user", turn.content, calls)

    def _fidget(self) -> Needing[None]:
        if not mouth.is_time_for_a_sound(self._draws, self._limits.tick_seconds):
            return
        if self._draws.random() < 0.5 and (text := self._one_of("asides")):
            self._mouth.sound(Insert(ASIDE, text), (yield Synthesis(text, expects_reply=False)))
        else:
            self._mouth.sound(mouth.COUGH, mouth.cough())

    def _one_of(self, phrases: str) -> str:
        return self._draws.choice(self._prompts[phrases].split("|")).strip()

    def _run(self, side: Side, message: Message) -> Needing[tuple[Message, ...]]:
        """Run a message's tool calls. Returns it, and then their results."""
        conversation, start = self.conversation, len(self.conversation.messages)
        conversation.speaker = side
        conversation.say(message)
        while request := conversation.service_request:
            conversation.serve((yield request))
        return tuple(conversation.messages[start:])
