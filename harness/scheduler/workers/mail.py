"""What the crew and its workers tell each other, and the channel that carries it in batches."""

import asyncio
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from seatau_harness.localization.pack import Pack
from seatau_harness.providers.routes import Route
from seatau_harness.scheduler.cast import Cast
from seatau_harness.settings.sweep import SweepSettings

# The name of a method of the receiver, then its arguments.
Letter = tuple[Any, ...]


class Briefing(NamedTuple):
    """All that a worker needs. It shares no disk with us."""

    version: str
    settings: SweepSettings
    cast: Cast
    routes: list[Route]
    pack: Pack
    language_model: Path | tuple[str, bytes] | None  # a file here, or its name and content


class WorkerLost(Exception):
    pass


class Channel(Protocol):
    """A worker, seen from the crew. Its methods raise `WorkerLost`."""

    async def send(self, letters: list[Letter]) -> None: ...

    async def receive(self) -> list[Letter]: ...

    async def close(self) -> None: ...


class Outbox:
    """Letters gather here while the last batch travels, so a busier sender sends larger ones."""

    def __init__(self) -> None:
        self._letters: list[Letter] = []
        self._filled = asyncio.Event()

    def post(self, *letter: Any) -> None:
        self._letters.append(letter)
        self._filled.set()

    async def collect(self) -> list[Letter]:
        await self._filled.wait()
        self._filled.clear()
        letters, self._letters = self._letters, []
        return letters
