"""The workers of one sweep. An episode goes to the least busy one, and to another if that dies."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from seatau_harness.common.jsontext import Json
from seatau_harness.metrics.language import LanguageDetector
from seatau_harness.providers.coordinator import AttemptResult, Coordinator, Unanswered
from seatau_harness.providers.rate_limiter import Stopped
from seatau_harness.providers.routes import Route
from seatau_harness.providers.session import Session
from seatau_harness.scheduler.plan import Plan
from seatau_harness.scheduler.registration import job_for
from seatau_harness.scheduler.runner import Job, Result
from seatau_harness.scheduler.workers.messages import Channel, Outbox, WorkerConfig, WorkerLost
from seatau_harness.scheduler.workers.processes import ProcessChannel
from seatau_harness.scheduler.workers.ray_actors import RayChannel, connected
from seatau_harness.store.rows import Row

MOST_RESTARTS = 5  # in a row, for one worker, with no episode finished in between
MUSTER_SECONDS = 20.0  # how long the first worker that is ready waits for the rest


class _Member:
    """Stands in for one worker: holds what it was given, and passes on what it asks for."""

    def __init__(self, coordinator: Coordinator, on_ready: Callable[["_Member"], None]) -> None:
        self.outbox = Outbox()
        self.jobs: dict[str, asyncio.Future[Result]] = {}
        self.has_finished_one = False
        self._coordinator, self._on_ready = coordinator, on_ready
        self._tickets: set[int] = set()
        self._admissions: set[asyncio.Task[None]] = set()

    async def talk(self, channel: Channel) -> None:
        async def send_all() -> None:
            while True:
                await channel.send(await self.outbox.collect())

        sender = asyncio.create_task(send_all())
        try:
            while True:  # to the last message, even of a worker that can no longer be written to
                for name, *arguments in await channel.receive():
                    getattr(self, name)(*arguments)
        finally:
            sender.cancel()
            await asyncio.gather(sender, return_exceptions=True)

    def give_back(self) -> None:
        for admission in self._admissions:
            admission.cancel()
        for ticket in self._tickets:
            self._coordinator.settle(ticket, AttemptResult())
        for job in self.jobs.values():
            if not job.done():
                job.set_exception(WorkerLost())

    # From the worker

    def ready(self) -> None:
        self._on_ready(self)

    def broke(self, message: str) -> None:
        raise WorkerLost(message)

    def finished(self, episode_id: str, result: Result) -> None:
        self.has_finished_one = True
        if not (job := self.jobs.pop(episode_id)).done():
            job.set_result(result)

    def admit(self, number: int, route: str, size: int, priority: int) -> None:
        admission = asyncio.create_task(self._admit(number, route, size, priority))
        self._admissions.add(admission)
        admission.add_done_callback(self._admissions.discard)

    def settle(self, ticket: int, outcome: AttemptResult) -> None:
        self._tickets.remove(ticket)
        self._coordinator.settle(ticket, outcome)

    def adapted(self, route: str, sent_args: Json) -> None:
        self._coordinator.adapted(route, sent_args)

    def write(self, rows: Sequence[Row]) -> None:
        self._coordinator.write(rows)

    async def _admit(self, number: int, route: str, size: int, priority: int) -> None:
        try:
            ticket = await self._coordinator.admit(route, size, priority)
        except (Stopped, Unanswered) as refusal:
            self.outbox.post("admitted", number, refusal)
        else:
            self._tickets.add(ticket)
            self.outbox.post("admitted", number, ticket)


class WorkerPool:
    def __init__(self, session: Session, config: WorkerConfig) -> None:
        self._session, self._config = session, config
        self._ready: list[_Member] = []
        self._places = config.settings.workers
        self._has_hands = asyncio.Event()
        self._is_mustered = False

    async def run(self, job: Job) -> Result:
        while True:
            while not (self._ready and self._has_hands.is_set()):
                await self._has_hands.wait()
            member = min(self._ready, key=lambda member: len(member.jobs))
            member.jobs[job.episode.episode_id] = result = asyncio.Future[Result]()
            member.outbox.post("start", job)
            with suppress(WorkerLost):
                return await result
            assert self._session.writer
            await self._session.writer.flushed()
            job = job_for(self._session, job.episode, job.priority)

    async def keep_filled(self, open_channel: Callable[[], Awaitable[Channel]]) -> None:
        """Keep one place in the pool filled, for as long as workers in it get anything done."""
        coordinator, restarts = self._session.coordinator, 0
        while True:
            member = _Member(coordinator, self._enlist)
            member.outbox.post("brief", self._config)
            try:
                channel = await open_channel()
                try:
                    await member.talk(channel)
                finally:
                    self._discharge(member)
                    await channel.close()
            except (WorkerLost, OSError) as error:
                restarts = 1 if member.has_finished_one else restarts + 1
                coordinator.notify(f"A worker was lost ({error}). Its episodes go on elsewhere.")
                if restarts > MOST_RESTARTS:
                    self._places -= 1
                    if not self._places:
                        coordinator.stop(f"No worker stays alive: {error}")
                    return

    def _enlist(self, member: _Member) -> None:
        self._ready.append(member)
        if self._is_mustered or len(self._ready) == self._places:
            self._muster()
        elif len(self._ready) == 1:  # or it alone would get the whole first wave
            asyncio.get_running_loop().call_later(MUSTER_SECONDS, self._muster)

    def _muster(self) -> None:
        self._is_mustered = True
        if self._ready:
            self._has_hands.set()

    def _discharge(self, member: _Member) -> None:
        if member in self._ready:
            self._ready.remove(member)
        if not self._ready:
            self._has_hands.clear()
        member.give_back()


@asynccontextmanager
async def open_pool(
    plan: Plan, session: Session, routes: list[Route], detector: LanguageDetector | None
) -> AsyncIterator[WorkerPool]:
    settings = plan.settings
    model: Path | tuple[str, bytes] | None = detector.path if detector else None
    with ExitStack() as stack:
        if settings.ray:
            stack.enter_context(connected(settings.ray))
            if isinstance(model, Path):
                model = (model.name, model.read_bytes())
        ours = version("seatau-harness")
        pool = WorkerPool(
            session, WorkerConfig(ours, settings, plan.roles, routes, plan.pack.portable(), model)
        )
        open_channel = RayChannel.open if settings.ray else ProcessChannel.open
        places = [
            asyncio.create_task(pool.keep_filled(open_channel)) for _ in range(settings.workers)
        ]
        for place in places:
            place.add_done_callback(lambda task: _stop_if_crashed(task, session.coordinator))
        try:
            yield pool
        finally:
            for place in places:
                place.cancel()
            await asyncio.gather(*places, return_exceptions=True)


def _stop_if_crashed(task: asyncio.Task[None], coordinator: Coordinator) -> None:
    if not task.cancelled() and (error := task.exception()):
        coordinator.stop(f"A worker could not be run: {error!r}")
