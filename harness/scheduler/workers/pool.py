"""The workers of one sweep. An episode goes to the least busy one, and to another if that dies."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext
from importlib.metadata import version
from pathlib import Path

import anyio

from seatau_harness.metrics.language import LanguageDetector
from seatau_harness.providers.coordinator import AttemptResult, Unanswered
from seatau_harness.providers.rate_limiter import Stopped
from seatau_harness.providers.routes import Route
from seatau_harness.providers.session import Session
from seatau_harness.providers.tasks import background_tasks
from seatau_harness.scheduler.plan import Plan
from seatau_harness.scheduler.registration import job_for
from seatau_harness.scheduler.runner import Job, Result
from seatau_harness.scheduler.workers.messages import Channel, Mailbox, WorkerConfig, WorkerLost
from seatau_harness.scheduler.workers.processes import open_process
from seatau_harness.scheduler.workers.ray_actors import connected, open_actor

MOST_RESTARTS = 5  # in a row, for one worker, with no episode finished in between
START_SECONDS = 20.0  # how long the first worker that is ready waits for the rest


class WorkerProxy:
    """The pool's side of one worker. It keeps track of the worker's jobs and tickets."""

    def __init__(self, pool: "WorkerPool", session: Session) -> None:
        coordinator = session.coordinator
        self.outbox = Mailbox()
        self.jobs: dict[str, anyio.Future[Result | None]] = {}  # None if the worker is lost
        self.has_finished_one = False
        self.adapted, self.write, self.log = (
            coordinator.adapted,
            coordinator.write,
            session.log.emit,
        )
        self._pool, self._coordinator = pool, coordinator
        self._tickets: set[int] = set()

    async def serve(self, channel: Channel) -> None:
        """Act on the worker's messages until it is lost, then release all that it held."""
        try:
            # Each call's admission is a task: 6 microseconds with asyncio, and 36 with anyio.
            async with background_tasks() as tasks, asyncio.TaskGroup() as self._admissions:
                tasks.start_soon(self.outbox.forward, channel)
                while True:
                    for method, arguments in await channel.receive():
                        getattr(self, method)(*arguments)
        finally:
            if self in self._pool.ready:
                self._pool.ready.remove(self)
            for ticket in self._tickets:
                self._coordinator.settle(ticket, AttemptResult())
            for job in self.jobs.values():
                job.return_value = None

    # Messages from the worker. `adapted`, `write` and `log` are passed on as they are.

    def ready(self) -> None:
        self._pool.add(self)

    def crashed(self, message: str) -> None:
        raise WorkerLost(message)

    def finished(self, episode_id: str, result: Result) -> None:
        self.has_finished_one = True
        self.jobs.pop(episode_id).return_value = result

    def admit(self, number: int, route: str, size: int, priority: int) -> None:
        self._admissions.create_task(self._admit(number, route, size, priority))

    def settle(self, ticket: int, result: AttemptResult) -> None:
        self._tickets.remove(ticket)
        self._coordinator.settle(ticket, result)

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
        self.ready: list[WorkerProxy] = []
        self._session, self._config = session, config
        self._size = config.settings.workers  # less those that were given up
        self._added, self._started = anyio.Event(), anyio.Event()

    async def run(self, job: Job) -> Result:
        await self._started.wait()
        while True:
            while not self.ready:
                await self._added.wait()
            worker = min(self.ready, key=lambda worker: len(worker.jobs))
            worker.jobs[job.episode.episode_id] = pending = anyio.Future[Result | None]()
            worker.outbox.post("start", job)
            if result := await pending:
                return result
            assert self._session.writer
            await self._session.writer.flushed()  # the next worker gets the replies paid for so far
            job = job_for(self._session, job.episode, job.priority)

    def add(self, worker: WorkerProxy) -> None:
        self.ready.append(worker)
        self._added.set()
        self._added = anyio.Event()

    async def start_when_ready(self) -> None:
        """Wait a while for all the workers, or the first would get all the first episodes."""
        await self._added.wait()
        with anyio.move_on_after(START_SECONDS):
            while len(self.ready) < self._size:
                await self._added.wait()
        self._started.set()

    async def supervise(self) -> None:
        """Run one worker, and replace it when it is lost, unless that keeps happening."""
        coordinator, restarts = self._session.coordinator, 0
        open_channel = open_actor if self._config.settings.ray else open_process
        while restarts <= MOST_RESTARTS:
            worker = WorkerProxy(self, self._session)
            worker.outbox.post("configure", self._config)
            try:
                with closing(worker.outbox):
                    async with open_channel() as channel:
                        await worker.serve(channel)
            except (WorkerLost, OSError) as error:
                restarts, cause = 1 if worker.has_finished_one else restarts + 1, str(error)
                coordinator.notify(f"A worker was lost ({cause}). Its episodes go on elsewhere.")
            except Exception as error:
                coordinator.stop(f"A worker could not be run: {error!r}")
                return
        self._size -= 1
        if not self._size:
            coordinator.stop(f"No worker stays alive: {cause}")


@asynccontextmanager
async def open_pool(
    plan: Plan, session: Session, routes: list[Route], detector: LanguageDetector | None
) -> AsyncIterator[WorkerPool]:
    settings, ours = plan.settings, version("seatau-harness")
    model: Path | tuple[str, bytes] | None = detector.path if detector else None
    with connected(settings.ray) if settings.ray else nullcontext():
        if detector and settings.ray:
            model = (detector.path.name, detector.path.read_bytes())
        pack, log_level = plan.pack.portable(), session.log.level
        config = WorkerConfig(ours, settings, plan.roles, routes, pack, model, log_level)
        pool = WorkerPool(session, config)
        async with background_tasks() as tasks:
            tasks.start_soon(pool.start_when_ready)
            for _ in range(settings.workers):
                tasks.start_soon(pool.supervise)
            yield pool
