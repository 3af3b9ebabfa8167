"""The workers of one sweep. An episode goes to the least busy one, and to another if that dies.

An episode may itself be what kills or freezes a worker. So one that has lost two workers gets a
quarter of the company each time, and fails once it has lost a worker that it had to itself.
"""

import asyncio
import math
import platform
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, nullcontext
from functools import partial
from importlib.metadata import version
from pathlib import Path

import anyio

from seatau_harness.agents.faults import CRASH
from seatau_harness.common.background import background_tasks
from seatau_harness.common.errors import InputError
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.metrics.languages.language import LanguageDetector
from seatau_harness.metrics.rewards.score import Fault, Score
from seatau_harness.providers.admission.coordinator import (
    Admission,
    AttemptResult,
    HealthCheck,
    Unanswered,
)
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.policy.health import BadResponse
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.registration import job_for
from seatau_harness.scheduler.runner import HEALTH_CHECK, Job, Result
from seatau_harness.scheduler.workers.messages import (
    BEAT_SECONDS,
    Channel,
    Mailbox,
    WorkerConfig,
    WorkerLost,
)
from seatau_harness.scheduler.workers.processes import open_process
from seatau_harness.scheduler.workers.ray_actors import connected, open_actor
from seatau_harness.store.rows import score_row, transcript_row
from seatau_harness.store.values import Usage

MOST_RESTARTS = 5  # in a row, for one worker that is lost before it gets an episode
START_SECONDS = 20.0  # how long the first worker that is ready waits for the rest
FROZEN_SECONDS = 30.0  # of silence from a worker that is ready
FROZEN_AT_START_SECONDS = 300.0  # from a process that is starting; Ray may queue an actor for ever


class WorkerProxy:
    """The pool's side of one worker. It keeps track of the worker's jobs and tickets."""

    def __init__(self, pool: "WorkerPool", session: CallSession) -> None:
        coordinator = session.coordinator
        self.outbox = Mailbox()
        self.jobs: dict[str, anyio.Future[Result | None]] = {}  # None if the worker is lost
        self.limits: dict[str, float] = {}  # for some of its jobs: the most that it may hold
        self.has_had_a_job = False
        # These messages from the worker are passed on as they are.
        self.write, self.log, self.adapted = (
            session.write,
            session.log.emit,
            session.adaptations.note,
        )
        self.announce, self.stop_for_set_up = (
            session.notices.announce,
            session.switch.stop_for_set_up,
        )
        self.worked, self.charge = coordinator.worked, coordinator.charge
        self._pool, self._coordinator = pool, coordinator
        self._tickets: set[int] = set()
        self._checks: dict[int, anyio.Future[bool | Exception]] = {}
        self._silence = 0.0

    def has_room(self, limit: float) -> bool:
        return len(self.jobs) < min([limit, *self.limits.values()])

    async def run(self, job: Job, limit: float) -> Result | None:
        self.has_had_a_job = True
        self.jobs[job.key] = pending = anyio.Future[Result | None]()
        if limit < math.inf:
            self.limits[job.key] = limit
        self.outbox.post("start", job)
        return await pending

    async def serve(self, channel: Channel) -> None:
        """Act on the worker's messages until it is lost, then release all that it held."""
        try:
            # Each call's admission is a task: 6 microseconds with asyncio, and 36 with anyio.
            async with background_tasks() as tasks, asyncio.TaskGroup() as self._admissions:
                tasks.start_soon(self.outbox.forward, channel)
                tasks.start_soon(self._notice_freezing)
                while True:
                    for method, arguments in await channel.receive():
                        getattr(self, method)(*arguments)
                    self._silence = 0.0
        finally:
            if self in self._pool.ready:
                self._pool.ready.remove(self)
            for ticket in self._tickets:
                self._coordinator.settle(ticket, AttemptResult())
            for job in self.jobs.values():
                job.return_value = None

    async def _notice_freezing(self) -> None:
        """It counts its own turns, so time in which this process slept too does not count."""
        at_start = math.inf if self._pool.is_on_ray else FROZEN_AT_START_SECONDS
        while self._silence < (FROZEN_SECONDS if self in self._pool.ready else at_start):
            await anyio.sleep(BEAT_SECONDS)
            self._silence += BEAT_SECONDS
        raise WorkerLost(f"it was frozen for {self._silence:.0f} s")

    # Messages from the worker.

    def ready(self) -> None:
        self._pool.add(self)

    def alive(self) -> None:
        pass

    def crashed(self, message: str) -> None:
        raise WorkerLost(message)

    def finished(self, key: str, result: Result) -> None:
        self.jobs.pop(key).return_value = result
        self.limits.pop(key, None)
        self._pool.wake()

    def admit(self, number: int, route: str, size: int, priority: int, most: float | None) -> None:
        ask = partial(self._coordinator.admit, route, size, priority, most)
        self._admissions.create_task(self._admit(number, ask))

    def reserve(self, number: int, route: str, size: int, most: float) -> None:
        ask = partial(self._coordinator.reserve, route, size, most)
        self._admissions.create_task(self._admit(number, ask))

    def settle(self, ticket: int, result: AttemptResult) -> None:
        self._tickets.remove(ticket)
        self._coordinator.settle(ticket, result)

    def hold(self, number: int, route: str, bad: BadResponse, usage: Usage | None) -> None:
        self._admissions.create_task(self._hold(number, route, bad, usage))

    def checked(self, number: int, outcome: bool | Exception) -> None:
        self._checks.pop(number).return_value = outcome

    async def _hold(self, number: int, route: str, bad: BadResponse, usage: Usage | None) -> None:
        async def send(check: HealthCheck | None) -> bool:
            self._checks[number] = pending = anyio.Future[bool | Exception]()
            self.outbox.post("send_check", number, check)
            if isinstance(outcome := await pending, Exception):
                raise outcome
            return outcome

        try:
            was_outage = await self._coordinator.hold(route, bad, usage, send)
            self.outbox.post("admitted", number, was_outage)
        except (Stopped, Unanswered, Failure) as refusal:
            self.outbox.post("admitted", number, refusal)

    async def _admit(self, number: int, ask: Callable[[], Awaitable[Admission]]) -> None:
        try:
            ticket, limit = await ask()
        except (Stopped, Unanswered) as refusal:
            self.outbox.post("admitted", number, refusal)
        else:
            self._tickets.add(ticket)
            self.outbox.post("admitted", number, (ticket, limit))


class WorkerPool:
    def __init__(self, session: CallSession, config: WorkerConfig) -> None:
        self.ready: list[WorkerProxy] = []
        self._session, self._config = session, config
        self._size = config.settings.workers  # less those that were given up
        self._changed, self._started = anyio.Event(), anyio.Event()
        self._queue = anyio.Lock(fast_acquire=True)

    @property
    def is_on_ray(self) -> bool:
        return bool(self._config.settings.ray)

    async def run(self, job: Job) -> Result:
        await self._started.wait()
        limit, has_lost_one = math.inf, False
        while True:
            worker = await self._with_room(limit)
            if result := await worker.run(job, limit):
                return result
            assert self._session.writer
            await self._session.writer.flushed()  # the next worker gets the replies paid for so far
            if job.episode.identity.startswith(HEALTH_CHECK):  # of which nothing may be stored
                return Result("failed", fault=Fault(CRASH, "agent", "Its worker was lost."))
            job = job_for(self._session, job.episode, job.priority)
            if has_lost_one and len(worker.jobs) == 1:
                return self._give_up(job)
            if has_lost_one:
                limit = max(1, len(worker.jobs) // 4)
            has_lost_one = True

    async def _with_room(self, limit: float) -> WorkerProxy:
        """In turn, so that an episode which needs a worker to itself does get one."""
        async with self._queue:
            while not (free := [worker for worker in self.ready if worker.has_room(limit)]):
                await self._changed.wait()
            return min(free, key=lambda worker: len(worker.jobs))

    def _give_up(self, job: Job) -> Result:
        episode = job.episode
        message = (
            f"The episode {episode.episode_id} ({episode.cell}, task {episode.task_id}, trial "
            f"{episode.trial}, {episode.agent_label}) kills or freezes its worker, even alone."
        )
        fault = Fault("exception", None, message)
        if job.transcript:  # so it is the scoring that does it
            self._session.write([score_row(episode.episode_id, Score(fault=fault))])
            return Result("unscored", fault=fault)
        self._session.write([transcript_row(episode.episode_id, [], None, fault=fault)])
        return Result("failed", fault=fault)

    def add(self, worker: WorkerProxy) -> None:
        self.ready.append(worker)
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()

    async def start_when_ready(self) -> None:
        """Wait a while for all the workers, or the first would get all the first episodes."""
        await self._changed.wait()
        with anyio.move_on_after(START_SECONDS):
            while len(self.ready) < self._size:
                await self._changed.wait()
        self._started.set()

    async def supervise(self) -> None:
        """Run one worker, and replace it when it is lost, unless that keeps happening."""
        session, restarts = self._session, 0
        open_channel = open_actor if self.is_on_ray else open_process
        while restarts <= MOST_RESTARTS:
            worker = WorkerProxy(self, self._session)
            worker.outbox.post("configure", self._config)
            try:
                with closing(worker.outbox):
                    async with open_channel() as channel:
                        await worker.serve(channel)
            except (WorkerLost, OSError) as error:
                restarts, cause = 1 if worker.has_had_a_job else restarts + 1, str(error)
                session.notices.notify(
                    f"A worker was lost ({cause}). Its episodes go on elsewhere."
                )
            except Exception as error:
                session.switch.stop(f"A worker could not be run: {error!r}")
                return
        self._size -= 1
        if not self._size:
            session.switch.stop(f"No worker stays alive: {cause}")


@asynccontextmanager
async def open_pool(
    plan: Plan, session: CallSession, routes: list[Route], detector: LanguageDetector | None
) -> AsyncIterator[WorkerPool]:
    settings, ours = plan.settings, version("seatau-harness")
    if not settings.ray and platform.system() == "Windows":  # a child cannot inherit the socket
        raise InputError("--workers needs Linux or macOS. On Windows, use WSL or --shard.")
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
