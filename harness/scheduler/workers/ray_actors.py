"""A worker as a Ray actor. Ray carries the messages, and notices when an actor or its node dies."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any, Self
from urllib.parse import urlsplit

from seatau_harness.common.errors import InputError
from seatau_harness.scheduler.workers.messages import WorkerLost, WorkerMessage
from seatau_harness.scheduler.workers.worker import Worker

KNOCK_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A program that has joined a cluster already stays on it."""
    if find_spec("ray") is None:
        raise InputError("--ray needs Ray: install seatau-harness with the extra `ray`.")
    _knock(address)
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


def _knock(address: str) -> None:
    """Ray itself goes on trying a wrong address for many minutes."""
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if url.port:
            socket.create_connection((url.hostname, url.port), KNOCK_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from None


class RayChannel:
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    @classmethod
    async def open(cls) -> Self:
        import ray

        return cls(ray.remote(Worker).options(num_cpus=1, scheduling_strategy="SPREAD").remote())

    async def send(self, messages: list[WorkerMessage]) -> None:
        await _result(self._actor.deliver.remote(messages))

    async def receive(self) -> list[WorkerMessage]:
        messages: list[WorkerMessage] = await _result(self._actor.collect.remote())
        return messages

    async def close(self) -> None:
        import ray

        with suppress(ray.exceptions.RayError):
            ray.kill(self._actor)


async def _result(reference: Any) -> Any:
    from ray.exceptions import RayError

    try:
        return await reference
    except RayError as error:
        raise WorkerLost(" ".join(str(error).split())[-300:]) from None
