"""The models that an environment calls: the other side, and the judge. And its store.

Scripted ones are answered on the spot, so they need no event loop. Real ones go through a session.
A stored reply is served again for the same cell, task, seed and request, in whichever fork.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, TypeVar

import anyio

from seatau_harness import scripted
from seatau_harness.common.asking import NoAnswer
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Chat, Request, Role
from seatau_harness.conversation.conversation import Conversation
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.domains.services import ServiceRequest
from seatau_harness.gym.recorder import Recorder
from seatau_harness.gym.settings import GymSettings
from seatau_harness.jobs.call_session import CallSession, open_session
from seatau_harness.metrics.rewards.score import Fault, Score
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.routing.routes import Route, resolve
from seatau_harness.providers.services import DOCUMENTS, Services, play_and_serve
from seatau_harness.scoring.episode import Judge
from seatau_harness.settings.models import Model
from seatau_harness.store.values import digest_of

T = TypeVar("T")


class Models:
    def __init__(
        self,
        settings: GymSettings,
        recorder: Recorder | None,
        services: Services,
        *,
        partner_uses_tools: bool,
    ) -> None:
        self._recorder, self._services = recorder, services
        self._settings = settings
        self._partner = settings.partner
        self._partner_uses_tools = partner_uses_tools
        self._routes: dict[Role, Route] = {}
        self._session: CallSession | None = None
        self._exit = AsyncExitStack()
        self._opening = anyio.Lock()
        self._room = anyio.Semaphore(settings.max_concurrency)
        # The judge is looked at only when a task needs it, since most do not.
        if partner := self._partner:
            resolve("agent" if settings.plays == "user" else "user", partner, settings).require()
        for route in services.routes:
            route.require()

    async def converse(self, dialogue: Dialogue, seed: int) -> Fault | None:
        """Play the other side until it is the caller's turn. Returns an agent's fatal fault."""
        return await play_and_serve(
            dialogue,
            partial(self._play_partner, dialogue, seed),
            lambda request: self._wait_for(partial(self._serve, request)),
        )

    async def _serve(self, request: ServiceRequest) -> Any:
        session, services = await self._open_session(), self._services
        try:
            async with self._opening:
                if new := [route for route in services.routes if route.role not in self._routes]:
                    session.add(new)
                    self._routes |= {route.role: route for route in new}
                if not services.is_prepared:
                    await services.prepare(session.journal(DOCUMENTS), preflight=False)
            journal = session.journal(digest_of(["gym", repr(request)]))
            return await services.answer(request, journal, {})
        except Stopped as error:
            raise NoAnswer(str(error)) from None

    async def _play_partner(self, dialogue: Dialogue, seed: int) -> Fault | None:
        request, model = dialogue.request, self._partner
        if request is None or model is None:
            return None
        if is_scripted(model.model):
            while (request := dialogue.request) is not None:
                dialogue.take(scripted.answer(_bare(model), request, seed))
            return None
        owner = _owner(dialogue.conversation, seed, request.digest.hex())
        return await self._call(
            request.role,
            model,
            owner,
            lambda journal, route: journal.converse(dialogue, {route.role: route}, seed),
        )

    def judge(self, conversation: Conversation, seed: int) -> Judge:
        """The judge of a finished conversation. No session is opened until it is asked."""
        model = self._settings.judge_model

        async def ask(
            messages: Sequence[Json], read: Callable[[str], T], *, subject: object = None
        ) -> T:
            if is_scripted(model.model):
                request = Request("judge", Chat(), subject=subject)
                return read(scripted.answer(_bare(model), request, seed).content or "")
            return await self._call(
                "judge",
                model,
                _owner(conversation, seed, "judge"),
                lambda journal, route: journal.asker(route)(messages, read, subject=subject),
            )

        return Judge(self._settings.judge_llm, ask)

    async def open_record(self) -> None:
        """So that a store that cannot take the episodes is refused before one is played."""
        if self._recorder and not self._session:
            await self._wait_for(self._open_session)

    def record(
        self,
        conversation: Conversation,
        seed: int,
        score: Score,
        fault: Fault | None,
        started: float,
    ) -> str | None:
        """The id under which a finished episode is stored, if episodes are recorded."""
        if not self._recorder:
            return None
        assert self._session and self._session.writer
        if error := self._session.writer.error:
            raise error
        return self._recorder.write(self._session, conversation, seed, score, fault, started)

    async def close(self) -> None:
        await self._exit.aclose()
        self._session, self._routes = None, {}

    async def _call(
        self, role: Role, model: Model, owner: str, work: Callable[[Journal, Route], Awaitable[T]]
    ) -> T:
        async def journalled() -> T:
            session, route = await self._open(role, model)
            redraws = self._settings.model_fault_retries
            async with self._room:
                return await work(session.journal(owner, agent_redraws=redraws), route)

        try:
            return await self._wait_for(journalled)
        except Stopped as error:
            raise NoAnswer(str(error)) from None

    async def _wait_for(self, work: Callable[[], Awaitable[T]]) -> T:
        return await work()

    async def _open(self, role: Role, model: Model) -> tuple[CallSession, Route]:
        session = await self._open_session()
        async with self._opening:
            if role not in self._routes:
                label = self._recorder.agent_name if self._recorder and role == "agent" else None
                route = session.route(role, model, label)
                await session.preflight({route: role != "judge" and self._partner_uses_tools})
                self._routes[role] = route
            return session, self._routes[role]

    async def _open_session(self) -> CallSession:
        settings = self._settings
        async with self._opening, AsyncExitStack() as opening:
            if self._session is None:
                session = await opening.enter_async_context(
                    open_session(settings, store=settings.store, name=settings.name, signals=False)
                )
                if self._recorder:
                    self._recorder.begin(session)
                self._session, self._exit = session, opening.pop_all()
        return self._session


def _bare(model: Model) -> str:
    return model.model.partition("/")[2]


def _owner(conversation: Conversation, seed: int, question: str) -> str:
    return digest_of(["gym", str(conversation.cell.id), conversation.task.id, str(seed), question])
