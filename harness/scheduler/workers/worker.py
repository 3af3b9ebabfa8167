"""A runner whose link to the coordinator is a channel."""

import asyncio
import itertools
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.common.process import collecting_rarely, room_for
from seatau_harness.metrics.language import LanguageDetector
from seatau_harness.providers.client import Client
from seatau_harness.providers.coordinator import AttemptResult
from seatau_harness.scheduler.plan import compile_cells
from seatau_harness.scheduler.runner import Job, Runner
from seatau_harness.scheduler.workers.messages import Outbox, WorkerConfig, WorkerMessage
from seatau_harness.store.rows import Row


class Worker:
    _runner: Runner

    def __init__(self) -> None:
        self._outbox = Outbox()
        self._admissions: dict[int, asyncio.Future[int]] = {}
        self._numbers = itertools.count()
        self._tasks: set[asyncio.Task[None]] = set()
        self._for_life = ExitStack()

    async def deliver(self, messages: list[WorkerMessage]) -> None:
        for name, *arguments in messages:
            try:
                getattr(self, name)(*arguments)
            except Exception as error:
                known = isinstance(error, InputError)
                self._outbox.post("broke", str(error) if known else repr(error))

    async def collect(self) -> list[WorkerMessage]:
        return await self._outbox.collect()

    # From the pool

    def brief(self, config: WorkerConfig) -> None:
        settings = config.settings
        if (ours := version("seatau-harness")) != config.version:
            raise InputError(f"It has seatau-harness {ours}, and the sweep {config.version}.")
        room_for(settings.max_concurrency * len({route.host for route in config.routes}))
        client = Client(self, settings.retry_delay)
        client.add(config.routes)
        cells = compile_cells(settings, config.pack)
        with tempfile.TemporaryDirectory() as folder:
            model = _loaded(config.detector, Path(folder))
        self._runner = Runner(settings, config.roles, cells, model, client)
        self._for_life.enter_context(collecting_rarely())
        self._outbox.post("ready")

    def start(self, job: Job) -> None:
        task = asyncio.create_task(self._run(job))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def admitted(self, number: int, ticket: int | Exception) -> None:
        admission = self._admissions.pop(number)
        if isinstance(ticket, Exception):
            admission.set_exception(ticket)
        else:
            admission.set_result(ticket)

    async def _run(self, job: Job) -> None:
        try:
            self._outbox.post("finished", job.episode.episode_id, await self._runner.run(job))
        except Exception as error:  # or the pool would wait for ever
            self._outbox.post("broke", repr(error))

    # The link

    async def admit(self, route: str, size: int, priority: int) -> int:
        number = next(self._numbers)
        self._admissions[number] = admission = asyncio.Future[int]()
        self._outbox.post("admit", number, route, size, priority)
        return await admission

    def settle(self, ticket: int, outcome: AttemptResult) -> None:
        self._outbox.post("settle", ticket, outcome)

    def adapted(self, route: str, sent_args: Json) -> None:
        self._outbox.post("adapted", route, sent_args)

    def write(self, rows: Sequence[Row]) -> None:
        self._outbox.post("write", rows)


def _loaded(source: Path | tuple[str, bytes] | None, folder: Path) -> LanguageDetector | None:
    if isinstance(source, tuple):
        name, content = source
        (source := folder / name).write_bytes(content)
    if source is None:
        return None
    model = LanguageDetector(source)
    model.label(model.name)  # both read the file, which may be about to go
    return model
