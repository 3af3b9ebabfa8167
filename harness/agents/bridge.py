"""Plays one conversation with an agent function, which drives it from the other end.

- The agent runs as a task of its own, and its moves are taken one at a time.
- It has a model's rules: it cannot end the conversation, and a malformed call forfeits it.
- An exception, a silence or an early return is no move. It fails the episode, which has no score.
- What goes wrong with the user is never raised in the agent, which is only cancelled.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from seatau_harness.agents.account import Account
from seatau_harness.agents.session import AgentSession, Move, Serve
from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json, decode
from seatau_harness.conversation.agents import OutsideAgent
from seatau_harness.conversation.conversation import visible
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.registry import AgentFunction
from seatau_harness.conversation.wire import parse_arguments, to_wire
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.score import Fault
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.scoring.episode import fault_of
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import Usage

CLEAN_UP_SECONDS = 2.0  # for an agent that has been cancelled


class Forfeit(Exception):
    """Raised by an agent's adapter when the agent has written a malformed action."""


class Interrupted(Exception):
    """Raised by an agent's adapter when it has lost the agent, whose state may be gone."""

    def __init__(self, message: str, *, is_final: bool = False) -> None:
        super().__init__(message)
        self.is_final = is_final  # waiting will not help


class Unreachable(Interrupted):
    """The agent is not there at all, or lets nobody in."""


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
        self._moves: asyncio.Queue[Move | BaseException | None] = asyncio.Queue()  # None: returned
        self._chat: list[Json] = []
        self._has_moved = False

    async def play(self, function: AgentFunction, episode: Planned, serve: Serve) -> Fault | None:
        """Returns the fault of a forfeit. Raises `Unanswered` if the agent fails."""
        await self._let_others_speak(self._dialogue)
        if self._conversation.termination:
            return None
        # Not in a task group, whose cancellation would also cancel the agent's own clean-up.
        agent = asyncio.create_task(self._run(function, self._session(episode, serve)))
        try:
            fault = await self._take_moves()
        finally:
            agent.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([agent], timeout=CLEAN_UP_SECONDS)
            if self._has_moved and self._account.is_empty:
                self._account.record(Usage())  # so that its cost is unknown, and not nothing
        with suppress(Stopped):  # the conversation is whole, and is not to be played again
            await self._account.settle()
        return fault

    def _session(self, episode: Planned, serve: Serve) -> AgentSession:
        conversation, cell = self._conversation, self._conversation.cell
        told = OutsideAgent(cell, conversation.task, conversation.rules)
        return AgentSession(
            episode_id=episode.episode_id,
            domain=episode.domain,
            language=cell.expected_language("assistant"),
            seed=episode.seed,
            policy=cell.policy(task=conversation.task),
            system_prompt=told.system_prompt(),
            tools=decode(told.tools.encoded) if told.tools else [],  # frameworks edit schemas
            messages=self._chat,
            first_message=self._hear(since=0)[-1].content or "",
            _post=self._moves.put_nowait,
            _report=self._account.record,
            _serve=serve,
        )

    async def _run(self, function: AgentFunction, session: AgentSession) -> None:
        try:
            await function(session)
        except (Exception, SystemExit, BaseExceptionGroup, asyncio.CancelledError) as error:
            self._moves.put_nowait(error)
        else:
            self._moves.put_nowait(None)

    async def _take_moves(self) -> Fault | None:
        conversation = self._conversation
        while not conversation.termination:
            try:
                move = await self._next_move()
                self._has_moved = True
                message = _message(move, start := len(conversation.messages))
            except (Forfeit, UnusableReply) as error:
                self._has_moved = True
                self._dialogue.forfeit("agent_error")
                return Fault("malformed", "agent", str(error))
            await self._account.settle()
            self._dialogue.say(message)
            await self._let_others_speak(self._dialogue)
            answers = self._hear(since=start)[1:]
            if not move.answers.done():  # else the agent has given up waiting
                move.answers.set_result(
                    answers if move.calls or not conversation.termination else []
                )
        await self._wind_down(is_told=not move.calls)
        return None

    async def _wind_down(self, *, is_told: bool) -> None:
        """Let the agent return, and report its usage. A further move gets it cancelled."""
        with suppress(Unanswered, Forfeit, Interrupted):
            move = await self._next_move()
            if not (is_told or move.calls or move.answers.done()):
                move.answers.set_result([])
                await self._next_move()

    async def _next_move(self) -> Move:
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout):
                move = await self._moves.get()
        except TimeoutError:
            silence = f"The agent made no move for {self._timeout:g} s (--agent-timeout)."
            raise Unanswered(Fault("timeout", "agent", silence)) from None
        finally:
            self._account.seconds += time.monotonic() - started
        if isinstance(move, Move):
            return move
        raise _failure(move)

    def _hear(self, since: int) -> list[Message]:
        heard = [m for m in self._conversation.messages[since:] if visible(m, "assistant")]
        self._chat += (to_wire(message, "assistant") for message in heard)
        return heard


def _message(move: Move, turn_idx: int) -> Message:
    calls = (
        ToolCall(f"call_{turn_idx + number}", name, parse_arguments(arguments))
        for number, (name, arguments) in enumerate(move.calls)
    )
    return Message("assistant", move.text, tuple(calls))


def _failure(error: BaseException | None) -> Exception:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, Forfeit | Interrupted | Unanswered):
        return error
    if error is None:
        early = "The agent returned before the conversation was over. Go on until `say` gives None."
        return Unanswered(Fault("exception", "agent", early))
    return Unanswered(fault_of(error)._replace(role="agent"))  # type: ignore[arg-type]
