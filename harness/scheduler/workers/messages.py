"""What the pool and its workers tell each other, and the channel that carries it in batches."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import anyio

from seatau_harness.localization.packs.pack import Pack
from seatau_harness.providers.routing.routes import Route
from seatau_harness.scheduler.planning.roles import ModelRoles
from seatau_harness.settings.sweep import SweepSettings

# The name of one of the receiver's methods, and the arguments to call it with. A plain tuple,
# because five are pickled for each model call.
WorkerMessage = tuple[str, tuple[Any, ...]]
BEAT_SECONDS = 0.5  # a worker that is ready says so this often


class WorkerConfig(NamedTuple):
    """All that a worker needs, since it may share no disk with the main process."""

    version: str
    settings: SweepSettings
    roles: ModelRoles
    routes: list[Route]
    pack: Pack
    detector: Path | tuple[str, bytes] | None  # the fastText file, or its name and content
    log_level: int


class WorkerLost(Exception):
    """The other end of a channel has died or cannot go on."""


class Channel(Protocol):
    """One end of the connection between the pool and a worker. Its methods raise `WorkerLost`."""

    async def send(self, messages: list[WorkerMessage]) -> None: ...

    async def receive(self) -> list[WorkerMessage]: ...


class Mailbox:
    """Messages gather here while the last batch travels, so a busier sender sends larger ones."""

    def __init__(self) -> None:
        self._in, self._out = anyio.create_memory_object_stream[WorkerMessage](math.inf)

    def post(self, method: str, *arguments: Any) -> None:
        self._in.send_nowait((method, arguments))

    async def collect(self) -> list[WorkerMessage]:
        """Wait for a message, then take all that there are."""
        messages = [await self._out.receive()]
        with suppress(anyio.WouldBlock):
            while True:
                messages.append(self._out.receive_nowait())
        return messages

    async def forward(self, channel: Channel) -> None:
        """A lost channel is left for its reader to report, after the last message in it."""
        with suppress(WorkerLost):
            while True:
                await channel.send(await self.collect())

    def close(self) -> None:
        self._in.close()
        self._out.close()
