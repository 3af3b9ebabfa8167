"""The journal of one owner, such as an episode: a reply is looked up before it is paid for.

A stored reply is served when the call's number, the request, the model and its arguments are all
the same. It may come from this sweep, wherever it was served, or from another sweep that used the
same endpoint. A reply that was rejected is kept, but never served again, and neither is a fault
that lacks evidence.
"""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any, TypeVar, cast

from seatau_harness.common.answers import finished_answer
from seatau_harness.common.asking import Ask, EmptyReply, UnusableReply
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Chat, RawCall, Reply, Request
from seatau_harness.conversation.conversation import Conversation
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.strategy import Question
from seatau_harness.domains.messages import Termination
from seatau_harness.metrics.diagnosis.user_checks import TOO_LONG
from seatau_harness.metrics.diagnosis.warnings import CUT_OFF_REASONS, ReplyFacts
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.client import Client
from seatau_harness.providers.overflow import is_the_users_doing, set_up_error
from seatau_harness.providers.policy.decide import History, Retry, decide
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import Failure, Kind
from seatau_harness.providers.routing.routes import Route
from seatau_harness.store.rows import Row, audio_of, call_row, pack_reply, unpack_reply
from seatau_harness.store.schema import Call

T = TypeVar("T")
REDRAWS = 3  # for anyone but the agent, whose faults count against it
# The client has held the fault, and has repeated an overflow.
CONFIRMED = History(max_retries=0, is_confirmed=True, has_overflowed=True)
FORFEITS: dict[str, Termination] = {
    "empty": "too_many_errors",
    "malformed": "agent_error",
    "context_overflow": "context_window_exceeded",
    "content_filter": "agent_error",
}
CUT_OFF = "The reply was cut off at the token limit: raise max_tokens in the model's arguments."
ONLY_REASONING = (
    " It holds only reasoning: the server's tool-call or reasoning parser may not suit this model."
)


class Journal:
    def __init__(
        self,
        client: Client,
        write: Callable[[Sequence[Row]], None],
        stop_for_set_up: Callable[[str], None],
        sweep: str,
        owner: str,
        stored: Iterable[Call] = (),
        *,
        priority: int = 0,
        agent_redraws: int = 0,
    ) -> None:
        self.reused = self.paid_calls = 0
        self.cost = 0.0
        self.replies: list[ReplyFacts] = []  # of the conversation, without those rejected
        self._write, self._stop_for_set_up = write, stop_for_set_up
        self._client, self._sweep, self._owner = client, sweep, owner
        self._priority, self._agent_redraws = priority, agent_redraws
        self._number = 0
        self._forfeits = set(FORFEITS)  # the faults that count against the agent
        self._own: dict[tuple[int, bytes], Call] = {}
        self._others: dict[tuple[int, bytes, bytes], Call] = {}
        self._rejected: Counter[tuple[int, bytes]] = Counter()
        for call in stored:
            if call.confirmed is False:  # a fault that store format 1 kept without evidence
                continue
            if call.sweep == sweep and call.rejected:
                self._rejected[call.number, call.digest] += 1
            elif call.sweep == sweep:
                self._own[call.number, call.digest] = call
            elif not call.rejected and not _is_refusal(call):
                self._others.setdefault((call.number, call.digest, call.endpoint), call)

    async def converse(
        self, dialogue: Dialogue, routes: Mapping[str, Route], seed: int | None
    ) -> Fault | None:
        """Answer the dialogue's requests while it has any. Returns the fault of a forfeit.

        Anyone else's fault raises `Unanswered`, and leaves the dialogue where it was.
        """
        conversation = dialogue.conversation
        edition = conversation.cell.pack.edition
        self._forfeits = FORFEITS.keys() - ({"empty"} if edition.redraws_empty_replies else set())
        while (request := dialogue.request) is not None:
            self._number += 1
            request.episode = self._owner
            try:
                await self._draw(
                    routes[request.role], request, dialogue.take, self._number, seed, conversation
                )
            except Unanswered as error:
                if error.fault.role != "agent" or error.fault.kind not in self._forfeits:
                    raise
                dialogue.forfeit(FORFEITS[error.fault.kind])
                return error.fault
        return None

    async def answer(
        self, route: Route, question: Question, seed: int | None, conversation: Conversation | None
    ) -> Any:
        """Return what is read in the reply to the owner's next question, outside a dialogue."""
        self._number += 1
        question.request.episode = self._owner
        return await self._draw(route, *question, self._number, seed, conversation)

    def asker(self, route: Route) -> Ask:
        """For questions that stand alone: each is known by its content, in whatever order."""

        async def ask(
            messages: Sequence[Json], read: Callable[[str], T], *, subject: object = None
        ) -> T:
            def read_text(reply: Reply) -> T:
                if not reply.content or reply.content.isspace():
                    raise EmptyReply("The reply is empty.")
                is_cut_off = str(reply.finish_reason).lower() in CUT_OFF_REASONS
                return read(finished_answer(reply.content) if is_cut_off else reply.content)

            request = Request(route.role, Chat(messages=messages), subject=subject)
            return await self._draw(route, request, read_text)

        return ask

    def has(self, route: Route, request: Request, number: int) -> bool:
        """Say whether a stored reply would be served."""
        key = number, _digest(route, request)
        return key in self._own or (*key, route.endpoint) in self._others

    async def speech(
        self,
        route: Route,
        request: Request,
        number: int,
        turn_idx: int | None = None,
        vet: Callable[[Reply], Awaitable[None]] | None = None,
    ) -> Reply:
        """Return the reply of a speech model, which may be empty and is never drawn again.

        A new reply is first shown to `vet`. If that raises, the reply is stored as rejected.
        """
        digest = _digest(route, request)
        if call := self._own.pop((number, digest), None):
            return stored_reply(call)
        if call := self._others.pop((number, digest, route.endpoint), None):
            self._keep(call, None, rejected=False)
            return stored_reply(call)
        answer, is_sound = await self._client.call(route, request, None, self._priority), False
        try:
            _refuse_fault(answer)
            if vet:
                await vet(answer.reply)
            is_sound = True
        finally:
            call = self._record_of(route, answer, number, 0, turn_idx, digest)
            call.rejected = not is_sound
            self._keep(call, answer.fault, rejected=True)
        return answer.reply

    async def aside(self, route: Route, request: Request) -> Reply:
        """Return a fresh reply, of which only the cost is stored."""
        answer = await self._client.call(route, request, None, self._priority)
        self.keep_aside(route, replace(answer, reply=Reply()))
        _refuse_fault(answer)
        return answer.reply

    async def _draw(
        self,
        route: Route,
        request: Request,
        read: Callable[[Reply], T],
        number: int = 0,
        seed: int | None = None,
        conversation: Conversation | None = None,
    ) -> T:
        turn_idx = len(conversation.messages) if conversation else None
        digest = _digest(route, request)
        first_draw = draw = self._rejected.get((number, digest), 0)
        own = self._own.pop((number, digest), None)
        call = own or self._others.pop((number, digest, route.endpoint), None)
        while True:
            if call:
                reply, fault = read_stored(call)
            else:
                # With the same seed, a further draw would be the same reply.
                next_seed = None if seed is None else seed + draw
                answer = await self._client.call(route, request, next_seed, self._priority)
                reply, fault = answer.reply, answer.fault
                if fault and conversation and not answer.usage.completion_tokens:
                    self._check_overflow(route, request, conversation, fault)
                call = self._record_of(route, answer, number, draw, turn_idx, digest)
            is_last, counts = True, False
            try:
                if fault is None:
                    return read(reply)
                raise UnusableReply
            except UnusableReply as error:
                fault = fault or _fault(route, reply, error)
                counts = route.role == "agent" and fault.kind in self._forfeits
                redraws = self._agent_redraws if counts else first_draw + REDRAWS
                is_last = not _is_redrawn(fault, counts, redraws - draw)
            finally:  # whatever reading it did, it has been paid for
                # The agent's last word is kept, so that a resume ends the same way.
                rejected = bool(fault) and not (counts and is_last)
                if call is not own:
                    self._keep(call, fault, rejected=rejected)
                if turn_idx is not None and not rejected:
                    facts = route.role, turn_idx, reply.finish_reason, call.prompt_tokens
                    self.replies.append(ReplyFacts(*facts))
            if is_last:
                raise Unanswered(fault)
            call, draw = None, draw + 1

    def _check_overflow(
        self, route: Route, request: Request, conversation: Conversation, fault: Fault
    ) -> None:
        """Raises if the agent's request was refused for a length that is not of its making."""
        if (fault.kind, fault.role) != ("context_overflow", "agent"):
            return
        if is_the_users_doing(request, conversation):
            raise Unanswered(Fault(fault.kind, "user", f"{TOO_LONG} {fault.message}"))
        if error := set_up_error(route, request, conversation, fault.message):
            self._stop_for_set_up(error)
            raise Stopped(error)

    def keep_aside(self, route: Route, answer: Answer) -> None:
        """Store an answer for its cost alone. It is never served."""
        self._keep(self._record_of(route, answer), None, rejected=False)

    def _record_of(
        self,
        route: Route,
        answer: Answer,
        number: int = 0,
        draw: int = 0,
        turn_idx: int | None = None,
        digest: bytes = b"",
    ) -> Call:
        """Return the call to store. The last four say which request of its owner it answers."""
        reply, fault = answer.reply, answer.fault and tuple(answer.fault)
        calls = list(map(tuple, reply.tool_calls))
        # Columns are set one by one, which takes a third of the time of passing them all by name.
        call = Call(sweep=self._sweep, owner=self._owner, role=route.role, model=route.model)
        call.number, call.draw, call.turn_idx, call.digest = number, draw, turn_idx, digest
        call.endpoint, call.host = route.endpoint, answer.host
        call.seconds, call.finished_at = answer.seconds, time.time()
        (
            call.prompt_tokens, call.cached_tokens, call.completion_tokens, call.reasoning_tokens,
            call.cost, call.cache_write_tokens, call.service_tier, call.cache_saving,
        ) = answer.usage  # fmt: skip
        call.body = pack_reply(
            reply.content, calls, reply.carried, reply.finish_reason, fault, audio=reply.audio
        )
        return call

    def _keep(self, call: Call, fault: Fault | None, *, rejected: bool) -> None:
        if call.sweep != self._sweep:
            self.reused += 1
            call = replace(call, sweep=self._sweep, reused=True)
        else:
            self.paid_calls += 1
            self.cost += call.cost or 0.0
        if fault:
            confirmed = call.confirmed if call.reused else True
            call = replace(call, fault=fault.kind, rejected=rejected, confirmed=confirmed)
        self._write([call_row(call)])


def _digest(route: Route, request: Request) -> bytes:
    return blake2b(request.digest + route.identity, digest_size=8).digest()


def _refuse_fault(answer: Answer) -> None:
    if answer.fault:
        raise Unanswered(answer.fault)


def _is_redrawn(fault: Fault, is_contestants: bool, redraws_left: int) -> bool:
    history = CONFIRMED._replace(is_contestant=is_contestants, redraws_left=redraws_left)
    return isinstance(decide(Failure(cast(Kind, fault.kind), fault.message), history), Retry)


def _is_refusal(call: Call) -> bool:
    """It cost nothing, and the server may since have been given a longer context."""
    return call.fault in ("context_overflow", "content_filter") and call.prompt_tokens is None


def read_stored(call: Call) -> tuple[Reply, Fault | None]:
    """Return a stored reply, and the fault that its response named, if any."""
    content, calls, carried, finish_reason, fault = unpack_reply(call.body)
    reply = Reply(content, tuple(RawCall(*call) for call in calls), carried, finish_reason)
    reply.audio = audio_of(call.body)
    return reply, Fault(*fault) if fault else None


def stored_reply(call: Call) -> Reply:
    return read_stored(call)[0]


def _fault(route: Route, reply: Reply, error: UnusableReply) -> Fault:
    is_empty = isinstance(error, EmptyReply)
    message = "The reply is empty." if is_empty else str(error)
    if str(reply.finish_reason).lower() in CUT_OFF_REASONS:
        message = f"{CUT_OFF} {message}"
    elif is_empty and reply.carried:
        message += ONLY_REASONING
    return Fault("empty" if is_empty else "malformed", route.role, message)
