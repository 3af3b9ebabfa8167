"""A worker runs the episodes that the pool sends, and reaches the coordinator by messages."""

import itertools
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import cast

import anyio

from seatau_harness.common.background import background_tasks
from seatau_harness.common.errors import InputError
from seatau_harness.common.process import collecting_rarely, room_for
from seatau_harness.metrics.languages.language import LanguageDetector
from seatau_harness.providers.admission.coordinator import (
    Admission,
    AttemptResult,
    HealthCheck,
    Unanswered,
)
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.client import Client
from seatau_harness.providers.log import CallLog
from seatau_harness.providers.policy.health import BadResponse, SendCheck
from seatau_harness.providers.sending.adapter import RequestShape
from seatau_harness.scheduler.planning.parts import all_cells
from seatau_harness.scheduler.runner import Job, Runner
from seatau_harness.scheduler.workers.messages import (
    BEAT_SECONDS,
    Mailbox,
    WorkerConfig,
    WorkerMessage,
)
from seatau_harness.store.rows import Row
from seatau_harness.store.values import Usage


class Worker:
    def __init__(self) -> None:
        self.outbox = Mailbox()
        self._admissions: dict[int, anyio.Future[object]] = {}
        self._held: dict[int, SendCheck[HealthCheck]] = {}
        self._numbers = itertools.count()

    async def serve(self, receive: Callable[[], Awaitable[list[WorkerMessage]]]) -> None:
        """Act on the pool's messages for as long as they come."""
        async with background_tasks() as self._tasks:
            while True:
                for method, arguments in await receive():
                    try:
                        getattr(self, method)(*arguments)
                    except Exception as error:
                        self._report(error)

    def _report(self, error: Exception) -> None:
        """The pool then replaces this worker. Otherwise it would wait for ever."""
        self.outbox.post("crashed", str(error) if isinstance(error, InputError) else repr(error))

    # Messages from the pool

    def configure(self, config: WorkerConfig) -> None:
        settings = config.settings
        if (ours := version("seatau-harness")) != config.version:
            raise InputError(f"It has seatau-harness {ours}, and the sweep {config.version}.")
        room_for(settings.max_concurrency * len({route.host for route in config.routes}))
        log = CallLog(config.log_level, partial(self.outbox.post, "log"))
        client = Client(self, settings.retry_delay, log, self.adapted, self.announce)
        client.add(config.routes)
        cells = all_cells(settings, config.pack)
        self._runner = Runner(
            settings,
            config.roles,
            cells,
            _detector(config.detector),
            client,
            self.write,
            self.stop_for_set_up,
        )
        self._tasks.start_soon(self._stay_ready)

    def start(self, job: Job) -> None:
        self._tasks.start_soon(self._run, job)

    def admitted(self, number: int, answer: object) -> None:
        self._admissions.pop(number).return_value = answer

    def send_check(self, number: int, check: HealthCheck | None) -> None:
        self._tasks.start_soon(self._send_check, number, check)

    async def _send_check(self, number: int, check: HealthCheck | None) -> None:
        try:  # the call may have been cancelled since it was held
            outcome: bool | Exception = number in self._held and await self._held[number](check)
        except (Stopped, Unanswered) as refusal:
            outcome = refusal
        self.outbox.post("checked", number, outcome)

    async def _stay_ready(self) -> None:
        with collecting_rarely():
            self.outbox.post("ready")
            while True:
                await anyio.sleep(BEAT_SECONDS)
                self.outbox.post("alive")

    async def _run(self, job: Job) -> None:
        try:
            self.outbox.post("finished", job.key, await self._runner.run(job))
        except Exception as error:
            self._report(error)

    # The methods of a `CoordinatorClient`

    async def admit(
        self, route: str, size: int, priority: int, most: float | None = None
    ) -> Admission:
        number = next(self._numbers)
        return cast(Admission, await self._ask("admit", number, route, size, priority, most))

    async def reserve(self, route: str, size: int, most: float) -> Admission:
        return cast(Admission, await self._ask("reserve", next(self._numbers), route, size, most))

    async def hold(
        self, route: str, bad: BadResponse, usage: Usage | None, send: SendCheck[HealthCheck]
    ) -> bool:
        self._held[number := next(self._numbers)] = send
        try:
            return bool(await self._ask("hold", number, route, bad, usage))
        finally:
            del self._held[number]

    async def _ask(self, method: str, number: int, *arguments: object) -> object:
        self._admissions[number] = admission = anyio.Future[object]()
        self.outbox.post(method, number, *arguments)
        if isinstance(answer := await admission, Exception):
            raise answer
        return answer

    def worked(self, route: str, check: HealthCheck) -> None:
        self.outbox.post("worked", route, check)

    def settle(self, ticket: int, result: AttemptResult) -> None:
        self.outbox.post("settle", ticket, result)

    def charge(self, route: str, usage: Usage) -> None:
        self.outbox.post("charge", route, usage)

    # What it passes on to the session

    def stop_for_set_up(self, reason: str) -> None:
        self.outbox.post("stop_for_set_up", reason)

    def adapted(self, route: str, shape: RequestShape) -> None:
        self.outbox.post("adapted", route, shape)

    def announce(self, topic: str, message: str) -> None:
        self.outbox.post("announce", topic, message)

    def write(self, rows: Sequence[Row]) -> None:
        self.outbox.post("write", rows)


def _detector(source: Path | tuple[str, bytes] | None) -> LanguageDetector | None:
    if source is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, tuple):
            name, content = source
            (source := Path(folder, name)).write_bytes(content)
        detector = LanguageDetector(source)
        detector.label(detector.name)  # both read the file, so use them before it is deleted
    return detector
