"""A worker as a Ray actor. Ray carries the messages, and notices when an actor or its node dies."""

import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from seatau_harness.common.errors import InputError
from seatau_harness.scheduler.workers.messages import Mailbox, WorkerLost, WorkerMessage
from seatau_harness.scheduler.workers.worker import Worker

CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster for the block. If the program has already joined one, that one is used."""
    if find_spec("ray") is None:
        raise InputError("--ray needs Ray: install seatau-harness with the extra `ray`.")
    _check_reachable(address)
    import ray

    if ray.is_initialized():
        yield
        return
    try:
        ray.init(address=address, logging_level="ERROR", log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself goes on trying a wrong address for many minutes."""
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if url.port:
            socket.create_connection((url.hostname, url.port), CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from None


class _Actor(Worker):
    def __init__(self) -> None:
        super().__init__()
        self._inbox = Mailbox()

    async def run(self) -> None:
        await self.serve(self._inbox.collect)

    async def deliver(self, messages: list[WorkerMessage]) -> None:
        for method, arguments in messages:
            self._inbox.post(method, *arguments)

    async def collect(self) -> list[WorkerMessage]:
        return await self.outbox.collect()


class RayChannel:
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    async def send(self, messages: list[WorkerMessage]) -> None:
        await _result(self._actor.deliver.remote(messages))

    async def receive(self) -> list[WorkerMessage]:
        messages: list[WorkerMessage] = await _result(self._actor.collect.remote())
        return messages


@asynccontextmanager
async def open_actor() -> AsyncIterator[RayChannel]:
    import ray

    actor: Any = ray.remote(_Actor).options(num_cpus=1, scheduling_strategy="SPREAD").remote()
    actor.run.remote()
    try:
        yield RayChannel(actor)
    finally:
        with suppress(ray.exceptions.RayError):
            ray.kill(actor)


async def _result(reference: Any) -> Any:
    from ray.exceptions import RayError

    try:
        return await reference
    except RayError as error:
        raise WorkerLost(" ".join(str(error).split())[-300:]) from None
