"""A runner whose link to the control is a channel."""

import asyncio
import itertools
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from seatau_harness.domains.errors import InputError
from seatau_harness.domains.jsontext import Json
from seatau_harness.metrics.language import LanguageModel
from seatau_harness.providers.client import Client
from seatau_harness.providers.control import Outcome
from seatau_harness.scheduler.plan import compile_cells
from seatau_harness.scheduler.process import collecting_rarely, room_for
from seatau_harness.scheduler.runner import Job, Runner
from seatau_harness.scheduler.workers.mail import Briefing, Letter, Outbox
from seatau_harness.store.rows import Row


class Worker:
    _runner: Runner

    def __init__(self) -> None:
        self._outbox = Outbox()
        self._admissions: dict[int, asyncio.Future[int]] = {}
        self._numbers = itertools.count()
        self._tasks: set[asyncio.Task[None]] = set()
        self._for_life = ExitStack()

    async def deliver(self, letters: list[Letter]) -> None:
        for name, *arguments in letters:
            try:
                getattr(self, name)(*arguments)
            except Exception as error:
                known = isinstance(error, InputError)
                self._outbox.post("broke", str(error) if known else repr(error))

    async def collect(self) -> list[Letter]:
        return await self._outbox.collect()

    # From the crew

    def brief(self, briefing: Briefing) -> None:
        settings = briefing.settings
        if (ours := version("seatau-harness")) != briefing.version:
            raise InputError(f"It has seatau-harness {ours}, and the sweep {briefing.version}.")
        room_for(settings.max_concurrency * len({route.host for route in briefing.routes}))
        client = Client(self, settings.retry_delay)
        client.add(briefing.routes)
        cells = compile_cells(settings, briefing.pack)
        with tempfile.TemporaryDirectory() as folder:
            model = _loaded(briefing.language_model, Path(folder))
        self._runner = Runner(settings, briefing.cast, cells, model, client)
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
        except Exception as error:  # or the crew would wait for ever
            self._outbox.post("broke", repr(error))

    # The link

    async def admit(self, route: str, size: int, priority: int) -> int:
        number = next(self._numbers)
        self._admissions[number] = admission = asyncio.Future[int]()
        self._outbox.post("admit", number, route, size, priority)
        return await admission

    def settle(self, ticket: int, outcome: Outcome) -> None:
        self._outbox.post("settle", ticket, outcome)

    def adapted(self, route: str, sent_args: Json) -> None:
        self._outbox.post("adapted", route, sent_args)

    def write(self, rows: Sequence[Row]) -> None:
        self._outbox.post("write", rows)


def _loaded(source: Path | tuple[str, bytes] | None, folder: Path) -> LanguageModel | None:
    if isinstance(source, tuple):
        name, content = source
        (source := folder / name).write_bytes(content)
    if source is None:
        return None
    model = LanguageModel(source)
    model.label(model.name)  # both read the file, which may be about to go
    return model
