"""Plays one conversation with an agent function, which drives it from the other end.

- The agent runs as a task of its own, and its moves are taken one at a time.
- It has a model's rules: it cannot end the conversation, and a malformed call forfeits it.
- So does an exception, a silence or an early return. A referee decides whether that counts.
- What goes wrong with the user is never raised in the agent, which is only cancelled.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

import anyio

from seatau_harness.agents.account import Account
from seatau_harness.agents.agent_loop import AgentLoop
from seatau_harness.agents.faults import (
    OWN,
    REFUSED,
    SILENCE,
    UNAVAILABLE,
    AgentError,
    apology_in,
    fault_from,
    names_provider_error,
    where,
)
from seatau_harness.agents.session import AgentSession, Serve
from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json, decode
from seatau_harness.common.secrets import (
    blanked,
    keys_in_environment,
    looks_like_a_secret,
    safe_error,
)
from seatau_harness.conversation.agents import OutsideAgent
from seatau_harness.conversation.conversation import visible
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.registry import AgentFunction
from seatau_harness.conversation.speaking import speaking_instruction
from seatau_harness.conversation.wire import parse_arguments, to_wire
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import Usage

CLEAN_UP_SECONDS = 2.0  # for an agent that has been cancelled
WATCH_SECONDS = 1.0
RETURNED_EARLY = "The agent returned before the conversation ended. Go on until `say` gives None."
BLOCKS = (
    "The agent has blocked its event loop, and so all its episodes, for longer than "
    "--agent-timeout. Put blocking code in `asyncio.to_thread`. It is here:"
)


class Move(NamedTuple):
    """Text for the user, or calls, each a name and its arguments as JSON text."""

    text: str | None
    calls: list[tuple[str, str]]
    answers: asyncio.Future[list[Message]]  # the results or the user's reply; none after the end


class Played(NamedTuple):
    fault: Fault | None  # the agent's
    last_asked: float | None = None  # for a move that it made, by the monotonic clock


class Bridge:
    def __init__(
        self,
        dialogue: Dialogue,
        let_others_speak: Callable[[Dialogue], Awaitable[object]],
        account: Account,
        timeout: float,
    ) -> None:
        self._dialogue, self._conversation = dialogue, dialogue.conversation
        self._conversation.agent_may_stop = False
        self._let_others_speak, self._account, self._timeout = let_others_speak, account, timeout
        self._moves: asyncio.Queue[Move | BaseException] = asyncio.Queue()
        self._chat: list[Json] = []
        self._has_moved, self._last_asked = False, 0.0
        self._loop: AgentLoop | None = None
        self._keys = [*filter(looks_like_a_secret, account.route.secrets), *keys_in_environment()]

    async def play(self, function: AgentFunction, episode: Planned, serve: Serve) -> Played:
        """Raises `Unanswered` if the user fails, or if the agent is down or set up wrongly."""
        await self._let_others_speak(self._dialogue)
        if self._conversation.termination:
            return Played(None)
        first_move = len(self._conversation.messages)
        self._loop = function if isinstance(function, AgentLoop) else None
        # Not in a task group, whose cancellation would also cancel the agent's own clean-up.
        agent = asyncio.create_task(self._run(function, self._session(episode, serve)))
        try:
            await self._take_moves()
            return Played(apology_in(self._conversation.messages[first_move:]), self._last_asked)
        except Unanswered as error:
            if (fault := error.fault).role != "agent" or fault.kind not in ("malformed", *OWN):
                raise
        finally:
            agent.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([agent], timeout=CLEAN_UP_SECONDS)
            if self._has_moved and self._account.is_empty:
                self._account.record(Usage())  # so that its cost is unknown, and not nothing
        self._dialogue.forfeit("agent_error")
        if fault.kind == SILENCE and self._loop and agent.done() and (ending := agent.result()):
            fault = fault._replace(message=fault.message + where(ending))
        return Played(fault, self._last_asked)

    def _session(self, episode: Planned, serve: Serve) -> AgentSession:
        conversation, cell = self._conversation, self._conversation.cell
        told = OutsideAgent(cell, conversation.task, conversation.rules)
        on_speaking = speaking_instruction(cell, "assistant", conversation.channel)
        return AgentSession(
            episode_id=episode.episode_id,
            domain=episode.domain,
            language=cell.expected_language("assistant"),
            seed=episode.seed,
            policy=cell.policy(task=conversation.task) + on_speaking,
            system_prompt=told.system_prompt() + on_speaking,
            tools=decode(told.tools.encoded) if told.tools else [],  # frameworks edit schemas
            messages=self._chat,
            first_message=self._hear(since=0)[-1].content or "",
            _move=self._post,
            _report=self._account.record,
            _serve=serve,
        )

    async def _run(self, function: AgentFunction, session: AgentSession) -> BaseException:
        try:
            await function(session)
            raise AgentError(RETURNED_EARLY)
        except BaseException as error:
            self._moves.put_nowait(error)
            return error

    async def _post(self, text: str | None, calls: list[tuple[str, str]]) -> list[Message]:
        move = Move(text, calls, asyncio.get_running_loop().create_future())
        self._moves.put_nowait(move)
        return await move.answers

    async def _take_moves(self) -> None:
        conversation = self._conversation
        while not conversation.termination:
            self._last_asked = time.monotonic()
            move = await self._next_move()
            self._has_moved = True
            self._dialogue.say(self._message(move, start := len(conversation.messages)))
            await self._let_others_speak(self._dialogue)
            answers = self._hear(since=start)[1:]
            if not move.answers.done():  # else the agent has given up waiting
                move.answers.set_result(
                    answers if move.calls or not conversation.termination else []
                )
        await self._wind_down(is_told=not move.calls)

    async def _wind_down(self, *, is_told: bool) -> None:
        """Let the agent return, and report its usage. A further move gets it cancelled."""
        with suppress(Unanswered):
            move = await self._next_move()
            if not (is_told or move.calls or move.answers.done()):
                move.answers.set_result([])
                await self._next_move()

    async def _next_move(self) -> Move:
        clock = self._loop.clock if self._loop else time.monotonic
        started, deadline = time.monotonic(), clock() + self._timeout
        try:
            while clock() < deadline:
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(self._timeout, WATCH_SECONDS)):
                        move = await self._moves.get()
                    if isinstance(move, Move):
                        return move
                    raise Unanswered(fault_from(move))
                if self._loop and (place := self._loop.blocked_at(self._timeout)) is not None:
                    raise Unanswered(Fault(REFUSED, "agent", safe_error(f"{BLOCKS}\n{place}")))
        finally:
            self._account.seconds += time.monotonic() - started
        silence = f"The agent made no move for {self._timeout:g} s (--agent-timeout)."
        raise Unanswered(Fault(SILENCE, "agent", silence))

    def _message(self, move: Move, turn_idx: int) -> Message:
        # What the conversation itself holds, such as an id, is no secret.
        def said(text: str) -> str:
            keys = [key for key in self._keys if key in text]
            return blanked(text, [key for key in keys if key not in str(self._chat)])

        text = move.text and said(move.text)
        if text and names_provider_error(text):
            raise Unanswered(Fault(UNAVAILABLE, "agent", safe_error(f"It replied: {text:.500}")))
        try:
            calls = tuple(
                ToolCall(f"call_{turn_idx + number}", name, parse_arguments(said(arguments)))
                for number, (name, arguments) in enumerate(move.calls)
            )
        except UnusableReply as error:
            raise Unanswered(Fault("malformed", "agent", str(error))) from None
        return Message("assistant", text, calls)

    def _hear(self, since: int) -> list[Message]:
        messages = self._conversation.messages[since:]
        heard = [one.as_heard for one in messages if visible(one, "assistant")]
        self._chat += (to_wire(message, "assistant") for message in heard)
        return heard
