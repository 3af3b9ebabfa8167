"""Answers what tools ask of services: embeddings, the reranker, and work in other processes.

Model calls go through the episode's journal, and so through the limits and the budget. A service
that fails raises `Unanswered`, which fails the episode.
"""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import anyio
from anyio.lowlevel import RunVar

from seatau_harness.common.answers import json_answer
from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Role
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.domains.domain import Knowledge
from seatau_harness.domains.services import (
    BlockingCall,
    Grades,
    Needs,
    ServiceError,
    ServiceRequest,
    Similarities,
    Utterance,
)
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.routing.routes import Route, resolve
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import Model
from seatau_harness.settings.retrieval import RetrievalSettings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DOCUMENTS = "documents"  # owns the call that embeds them
_GRADE = "relevance_score"
_GRADE_SCHEMA = {
    "properties": {_GRADE: {"title": "Relevance Score", "type": "integer"}},
    "required": [_GRADE],
    "title": "RelevanceScore",
    "type": "object",
    "additionalProperties": False,
}
_RERANKER_ARGS = {
    "reasoning_effort": "low",
    "response_format": {
        "type": "json_schema",
        "json_schema": {"schema": _GRADE_SCHEMA, "name": "RelevanceScore", "strict": True},
    },
}
_THREADS_A_SERVICE = min(max(4, os.cpu_count() or 1), 16)
_threads = RunVar[dict[str, anyio.CapacityLimiter]]("service threads")


@dataclass
class Services:
    """Those of one sweep or environment. A worker is sent a copy once they are prepared."""

    embedding: Route | None = None
    reranker: Route | None = None
    corpora: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    # By corpus. Each vector has the length 1 or 0.
    _vectors: "dict[str, NDArray[np.float64]]" = field(default_factory=dict, repr=False)

    @property
    def documents(self) -> list[str]:
        return [text for texts in self.corpora.values() for text in texts]

    @property
    def routes(self) -> list[Route]:
        return [route for route in (self.embedding, self.reranker) if route]

    @property
    def is_prepared(self) -> bool:
        return self.embedding is None or self._vectors.keys() == self.corpora.keys()

    async def prepare(self, journal: Journal, *, preflight: bool) -> None:
        """Embed the documents, unless the journal of `DOCUMENTS` has them, and try the reranker."""
        for corpus, texts in self.corpora.items():
            if self.embedding and corpus not in self._vectors:
                self._vectors[corpus] = await _embed_in_batches(journal, self.embedding, texts)
        if self.reranker and preflight:
            await _grade(journal, self.reranker, f"Give the {_GRADE} 0.")

    def converse(
        self,
        journal: Journal,
        dialogue: Dialogue,
        routes: Mapping[str, Route],
        seed: int | None,
        hear: Callable[[Utterance], Awaitable[str]] | None = None,
    ) -> Awaitable[Fault | None]:
        """As `Journal.converse`, but also answers the requests of tools, and carries speech."""
        play = partial(journal.converse, dialogue, routes, seed)
        # The answers are kept, because the journal serves each stored reply only once.
        answer = partial(self.answer, journal=journal, answers={})

        def serve(request: ServiceRequest) -> Awaitable[Any]:
            return hear(request) if hear and isinstance(request, Utterance) else answer(request)

        return play_and_serve(dialogue, play, serve)

    async def answer(
        self, request: ServiceRequest, journal: Journal, answers: dict[tuple[Route, str], Any]
    ) -> Any:
        """`answers` keeps those that models have given through this journal."""
        match request, self.embedding, self.reranker:
            case BlockingCall() as call, _, _:
                return await _in_thread(call)
            case Similarities(text, corpus), Route() as route, _ if corpus in self._vectors:
                vectors = self._vectors[corpus]
                if (route, text) not in answers:
                    [vector] = await _embed(journal, route, [text], vectors.shape[1])
                    answers[route, text] = vectors @ vector
                return answers[route, text]
            case Grades(prompts), _, Route() as route:
                new = {prompt for prompt in prompts if (route, prompt) not in answers}
                grades = await _grade_all(journal, route, new)
                answers |= {(route, prompt): grade for prompt, grade in grades.items()}
                return [answers[route, prompt] for prompt in prompts]
        raise ServiceError("A tool asks for a model that has not been set up.")


async def play_and_serve(
    dialogue: Dialogue,
    play: Callable[[], Awaitable[Fault | None]],
    serve: Callable[[ServiceRequest], Awaitable[Any]],
) -> Fault | None:
    """Let models play and services answer, until the dialogue asks nothing more of either."""
    while True:
        fault = await play()
        if (request := dialogue.service_request) is None:
            return fault
        dialogue.serve(await serve(request))


def _knowledge_of(cells: Iterable[Cell]) -> list[Knowledge]:
    """Return that of each cell with documents. They differ in their language alone."""
    found = [(cell.domain.name, known) for cell in cells if (known := cell.domain.knowledge)]
    if len({name for name, _ in found}) > 1:
        raise InputError("Only one domain with documents can be played at a time.")
    return [known for _, known in found]


def retrieval_of(cells: Iterable[Cell]) -> Json:
    """The variant and its options, as a sweep records them."""
    knowledge = _knowledge_of(cells)
    return knowledge[0].retrieval._asdict() if knowledge else {}


def services_for(
    cells: Iterable[Cell], chosen: RetrievalSettings, calls: CallSettings, *, searches: bool
) -> Services:
    """Raises InputError if this machine cannot run the tools. Scripted agents never search."""
    knowledge = _knowledge_of(cells)
    needs = knowledge[0].needs if knowledge else Needs()
    if needs.check:
        needs.check()
    if not searches:
        return Services()

    def route(role: Role, name: str, args: Json, api_base: str | None) -> Route:
        model = Model(model=name, args=args | {"temperature": None}, api_base=api_base)
        return resolve(role, model, calls)

    services = Services(corpora={one.needs.corpus: one.needs.documents for one in knowledge})
    if name := needs.embedding_model:
        args = {"encoding_format": "base64" if name.startswith("openai/") else "float"}
        services.embedding = route("embedding", name, args, chosen.embedding_api_base)
    if name := needs.reranker_model:
        services.reranker = route("reranker", name, _RERANKER_ARGS, chosen.reranker_api_base)
    return services


async def _embed_in_batches(
    journal: Journal, route: Route, texts: Sequence[str]
) -> "NDArray[np.float64]":
    """Servers word their limits in many ways, so any refusal halves the batch, down to one text."""
    import numpy as np

    batches: list[NDArray[np.float64]] = []
    done, count = 0, len(texts)
    while done < len(texts):
        batch, size = texts[done : done + count], batches[0].shape[1] if batches else None
        try:
            batches.append(await _embed(journal, route, batch, size))
            done += len(batch)
        except Unanswered:
            if len(batch) == 1:
                raise
            count = (len(batch) + 1) // 2
    return np.concatenate(batches)


async def _embed(
    journal: Journal, route: Route, texts: Sequence[str], size: int | None = None
) -> "NDArray[np.float64]":
    from seatau_harness.providers.transports.embeddings import unit_vectors

    def read(content: str) -> "NDArray[np.float64]":
        vectors = unit_vectors(content, len(texts))
        if size not in (None, vectors.shape[1]):
            raise UnusableReply(
                f"{route.model} gave a text {vectors.shape[1]:,} numbers, but each document "
                f"{size:,}. Is another model being served under its name?"
            )
        return vectors

    return await journal.asker(route)([{"role": "user", "content": text} for text in texts], read)


async def _grade_all(journal: Journal, route: Route, prompts: set[str]) -> dict[str, int]:
    """One that fails lets the others finish, since their replies are paid for."""
    grades: dict[str, int] = {}
    failures: list[Exception] = []

    async def grade(prompt: str) -> None:
        try:
            grades[prompt] = await _grade(journal, route, prompt)
        except (Unanswered, Stopped) as error:
            failures.append(error)

    async with anyio.create_task_group() as group:
        for prompt in prompts:
            group.start_soon(grade, prompt)
    if failures:
        raise failures[0]
    return grades


async def _grade(journal: Journal, route: Route, prompt: str) -> int:
    return await journal.asker(route)([{"role": "user", "content": prompt}], _read_grade)


def _read_grade(content: str) -> int:
    answer = json_answer(content, lambda one: isinstance(one, dict) and _GRADE in one, _GRADE)
    try:
        return int(answer[_GRADE])
    except (ValueError, TypeError, OverflowError):
        raise UnusableReply(f"The reranker's {_GRADE} is no number: {content[:100]!r}") from None


async def _in_thread(call: BlockingCall) -> Any:
    """Each service has its own threads, so that slow commands hold up nothing else."""
    _threads.set(limiters := _threads.get({}))
    limiter = limiters.setdefault(call.service, anyio.CapacityLimiter(_THREADS_A_SERVICE))
    try:
        return await anyio.to_thread.run_sync(call.run, abandon_on_cancel=True, limiter=limiter)
    except (ServiceError, OSError) as error:
        raise Unanswered(Fault("provider", call.service, str(error))) from None
