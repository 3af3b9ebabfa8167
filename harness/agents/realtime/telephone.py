"""Plays full-duplex calls: it answers whatever a `DuplexCall` needs, over the agent's line."""

import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seatau_harness.agents.faults import APOLOGY, SILENCE, Refused, Unavailable, fault_from
from seatau_harness.agents.realtime.bill import CallBill
from seatau_harness.agents.realtime.link import (
    AgentLink,
    Crowded,
    Late,
    ScriptedLink,
    connect,
    error_for,
)
from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json, encode
from seatau_harness.common.user_profile import SPEECH
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.dialogue import Cue
from seatau_harness.conversation.offers import agent_tools
from seatau_harness.conversation.registry import user_strategy
from seatau_harness.conversation.speaking import speaking_instruction
from seatau_harness.conversation.strategy import Question, Strategy
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.metrics.speech.ticks import LINE
from seatau_harness.providers.admission.coordinator import CoordinatorClient, Unanswered
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.responses.failures import classify, classify_reported
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.services import Services
from seatau_harness.providers.speech import Speech
from seatau_harness.scripted.realtime import ScriptedRealtime, moves_of
from seatau_harness.store.rows import Row, call_row, pack_reply
from seatau_harness.store.schema import Call, Planned
from seatau_harness.voice.audio import RATE, Samples, clipped, from_mu_law, to_mu_law
from seatau_harness.voice.audio import SILENCE as NO_SOUND
from seatau_harness.voice.duplex.call import DuplexCall, Exchange, Need, Needing, Synthesis
from seatau_harness.voice.duplex.prompts import agent_instructions
from seatau_harness.voice.duplex.realtime import (
    RESPOND,
    ProtocolError,
    RealtimeClient,
    ServerError,
    Unsupported,
    session_update,
)
from seatau_harness.voice.duplex.turn_taking import Thresholds

# A call with more late ticks than a few, and this share of all, has not measured the agent.
SPARE_LATE_TICKS, LATE_SHARE = 5, 0.05
MOST_UNANSWERED = 3  # turns at the end of a call, after which the agent may have been down
_TRY_OUT = {"instructions": "Greet the caller in three words.", "tool_choice": "none"}


@dataclass
class Telephone:
    """One attempt at one call."""

    episode: Planned
    cell: Cell
    task: Task
    agent: Route
    user: Route
    speech: Speech
    services: Services
    journal: Journal
    coordinator: CoordinatorClient
    priority: int
    has_budget: bool
    last_heard: float | None = None  # when the agent last said or did anything
    crowded: str | None = None  # the server or the machine, if it failed for too many calls
    sound: bytearray = field(default_factory=bytearray)  # both sides, if audio is kept
    _spoken: dict[str, Samples] = field(default_factory=dict)
    _answers: dict[tuple[Route, str], Any] = field(default_factory=dict)
    _late_ticks: int = 0

    def new_call(self, rules: Rules, limits: Thresholds) -> DuplexCall:
        episode, cell = self.episode, self.cell

        def new_user() -> Strategy:
            user = user_strategy(episode.user_strategy or "")(cell, self.task, rules)
            user.adopt(cell.persona(episode.persona))
            user.instruct(speaking_instruction(cell, "user", SPEECH))
            return user

        seed, is_patient = episode.line_seed, self.speech.complexity == "control"
        line = self.speech.line(seed)
        return DuplexCall(
            cell, self.task, rules, limits, new_user, line, seed, is_patient=is_patient
        )

    async def play(self, call: DuplexCall) -> Fault | None:
        """Play it to its end, and return the agent's fault, if any. Raises `Unanswered`."""
        bill = CallBill(self.agent, self.journal, self.coordinator, self.priority)
        try:
            with _explained(self.agent, call.agent):
                async with self._link(call, bill) as link:
                    await _set_up(link, call.agent, bill, self.cell, self.task, self.agent)
                    needs, answer = call.play(), None
                    while (need := _next(needs, answer)) is not None:
                        answer = await self._answer(need, call, link, bill)
                    call.agent.check_session()
        except (Refused, Unavailable) as error:
            if isinstance(error, Crowded):
                self.crowded = "machine" if isinstance(error, Late) else "server"
            raise Unanswered(fault_from(error)) from None
        finally:
            bill.close()
        self._keep_sound(call)
        self.last_heard = self.last_heard or time.monotonic()
        return call.fault or _silence_in(call)

    def recording(self) -> list[Row]:
        """Return the row that holds the call's audio, if that is kept. Nobody paid for it."""
        if not self.sound:
            return []
        episode, body = self.episode, pack_reply(None, [], {}, None, None, audio=bytes(self.sound))
        place: Json = {
            "sweep": episode.sweep,
            "owner": episode.identity,
            "finished_at": time.time(),
        }
        return [call_row(Call(**place, role=LINE, model=LINE, reused=True, cost=0.0, body=body))]

    @asynccontextmanager
    async def _link(self, call: DuplexCall, bill: CallBill) -> AsyncIterator[AgentLink]:
        if self.agent.provider != SCRIPTED:
            async with connect(self.agent, bill, call.timeline.tick_seconds) as link:
                yield link
            return
        moves = moves_of(self.agent.bare_model, self.cell, self.task, self.episode.seed or 0)
        # It is told when the user addresses it, so that no noise changes its script.
        agent = ScriptedRealtime(
            moves, lambda _: call.ticks[-1].user.speaks and not call.floor.is_backchannel
        )
        yield ScriptedLink(agent, bill)

    async def _answer(self, need: Need, call: DuplexCall, link: AgentLink, bill: CallBill) -> Any:
        if isinstance(need, Exchange):
            return await self._tick(need.events, call, link, bill)
        link.pause()
        bill.release()
        if isinstance(need, Question):
            # A decision to cut in belongs to no message.
            conversation = call.conversation if isinstance(need.request.subject, Cue) else None
            return await self.journal.answer(self.user, need, self.episode.seed, conversation)
        if not isinstance(need, Synthesis):
            return await self.services.answer(need, self.journal, self._answers)
        if (speech := self._spoken.get(need.text)) is None:
            language = self.cell.expected_language("user")
            speech = await self.speech.speak(self.journal, need.text, language)
        bill.add(seconds=len(speech) / RATE + 1)
        if need.expects_reply:
            await bill.expect()
        else:  # a murmur comes again and again
            self._spoken[need.text] = speech
        return speech

    def _keep_sound(self, call: DuplexCall) -> None:
        if self.speech.keeps_audio:
            self.sound += _mixed(*call.sounds)

    async def _tick(
        self, events: list[Json], call: DuplexCall, link: AgentLink, bill: CallBill
    ) -> tuple[list[Json], bool]:
        if len(events) > 1:
            bill.add(size=len(encode(events[:-1])))
            if RESPOND in events:
                await bill.expect()
                link.pause()
        if self.has_budget and await bill.stand_by():
            link.pause()
        self._keep_sound(call)
        answers, is_late = await link.tick(events)
        if any(event["type"] == "response.done" for event in answers):
            self.last_heard = time.monotonic()
        self._late_ticks += is_late
        if self._late_ticks > SPARE_LATE_TICKS + LATE_SHARE * len(call.ticks):
            raise Late(
                f"This machine was late for {self._late_ticks} of {len(call.ticks):,} ticks."
            )
        return answers, is_late


async def try_out(route: Route, cell: Cell, task: Task, bill: CallBill) -> None:
    """Set a session up, and hear it say something. Raises `Refused` or `Unavailable`."""
    client = RealtimeClient(RATE)
    try:
        with _explained(route, client, is_trial=True):
            async with connect(route, bill, 1) as link:
                await _set_up(link, client, bill, cell, task, route)
                await bill.expect()
                events = await link.ask([RESPOND | {"response": _TRY_OUT}], "response.done")
                client.take(events)
                client.check_session()
    except UnusableReply:  # it has answered, and such a fault is for its score to show
        return
    finally:
        bill.close()
    if not client.outputs:
        raise Refused(f"{route.model} at {route.host}: Its response holds no speech.")


async def _set_up(
    link: AgentLink, client: RealtimeClient, bill: CallBill, cell: Cell, task: Task, route: Route
) -> None:
    client.take(await link.ask([], "session.created"))
    args = route.args | route.secret_args
    update = session_update(agent_instructions(cell, task), agent_tools(cell).schemas, args)
    bill.add(size=len(encode(update)))
    client.take(await link.ask([update], "session.updated"))


@contextmanager
def _explained(route: Route, client: RealtimeClient, *, is_trial: bool = False) -> Iterator[None]:
    """Raise whatever went wrong on the line as `Refused` or `Unavailable`, with no key in it."""
    try:
        try:
            yield
        except ServerError as error:
            body = route.scrub(encode({"error": error.error}).decode())
            is_invalid = not client.is_set_up and "invalid_request_error" in body
            failure = (
                classify(400, {}, body) if is_invalid else classify_reported(error.error, {}, body)
            )
            failure.message = re.sub(
                r"(An error inside )?HTTP \d+", "An error event", failure.message
            )
            raise error_for(failure, is_setting_up=not client.is_set_up) from None
        except ProtocolError as error:
            is_lasting = is_trial or isinstance(error, Unsupported)
            raise (Refused if is_lasting else Unavailable)(str(error)) from None
    except Late:
        raise
    except (Refused, Unavailable) as error:
        error.args = (route.scrub(f"{route.model} at {route.host}: {error}"),)
        raise


def _next(needs: Needing[None], answer: Any) -> Need | None:
    try:
        return needs.send(answer)
    except StopIteration:
        return None


def _silence_in(call: DuplexCall) -> Fault | None:
    """Return a fault for the referee to hold, since a server that is down looks the same."""
    if call.unanswered and not call.agent.outputs:
        call.conversation.termination = "agent_error"
        return Fault(SILENCE, "agent", "It said and did nothing in the whole call.")
    if call.unanswered >= MOST_UNANSWERED:  # as with an apology, the score stands once it counts
        return Fault(APOLOGY, "agent", f"It left the last {call.unanswered} turns unanswered.")
    return None


def _mixed(user: bytes, agent: bytes) -> bytes:
    sides = from_mu_law(user), from_mu_law(agent.ljust(len(user), NO_SOUND))
    return to_mu_law(clipped(np.add(*sides, dtype=np.float32)))
