"""What the pool and its workers tell each other, and the channel that carries it in batches."""

import asyncio
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from seatau_harness.localization.pack import Pack
from seatau_harness.providers.routes import Route
from seatau_harness.scheduler.roles import ModelRoles
from seatau_harness.settings.sweep import SweepSettings

# The name of a method of the receiver, then its arguments.
WorkerMessage = tuple[Any, ...]


class WorkerConfig(NamedTuple):
    """All that a worker needs. It shares no disk with us."""

    version: str
    settings: SweepSettings
    roles: ModelRoles
    routes: list[Route]
    pack: Pack
    detector: Path | tuple[str, bytes] | None  # a file here, or its name and content


class WorkerLost(Exception):
    pass


class Channel(Protocol):
    """A worker, seen from the pool. Its methods raise `WorkerLost`."""

    async def send(self, messages: list[WorkerMessage]) -> None: ...

    async def receive(self) -> list[WorkerMessage]: ...

    async def close(self) -> None: ...


class Outbox:
    """Letters gather here while the last batch travels, so a busier sender sends larger ones."""

    def __init__(self) -> None:
        self._letters: list[WorkerMessage] = []
        self._filled = asyncio.Event()

    def post(self, *message: Any) -> None:
        self._letters.append(message)
        self._filled.set()

    async def collect(self) -> list[WorkerMessage]:
        await self._filled.wait()
        self._filled.clear()
        messages, self._letters = self._letters, []
        return messages
