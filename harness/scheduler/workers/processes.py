"""A worker as a child process. Batches of messages are pickled and sent over a socket pair."""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import SocketStream

from seatau_harness.common.background import background_tasks
from seatau_harness.common.process import python_child
from seatau_harness.jobs.call_session import run_loop
from seatau_harness.scheduler.workers.messages import WorkerLost, WorkerMessage
from seatau_harness.scheduler.workers.worker import Worker

READ_BYTES = 1 << 18


class ProcessChannel:
    def __init__(self, stream: SocketStream, pid: int) -> None:
        self._stream, self._ended = stream, f"process {pid} has ended"
        self._unread = bytearray()

    async def send(self, messages: list[WorkerMessage]) -> None:
        data = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
        try:
            await self._stream.send(len(data).to_bytes(8) + data)
        except anyio.BrokenResourceError:
            raise WorkerLost(self._ended) from None

    async def receive(self) -> list[WorkerMessage]:
        """All the batches that have arrived. Taken one by one, they would get small answers."""
        try:
            self._unread += await self._stream.receive(READ_BYTES)
        except (anyio.BrokenResourceError, anyio.EndOfStream):
            raise WorkerLost(self._ended) from None
        messages: list[WorkerMessage] = []
        while len(self._unread) >= (end := 8 + int.from_bytes(self._unread[:8])):
            messages += pickle.loads(self._unread[8:end])
            del self._unread[:end]
        return messages


@asynccontextmanager
async def open_process() -> AsyncIterator[ProcessChannel]:
    command, environment = python_child(__name__)
    ours, theirs = socket.socketpair()
    # Not UNIXSocketStream: its reader raises in the event loop if data arrives as it is cancelled.
    async with await SocketStream.from_socket(ours) as stream:
        with theirs:
            process = await anyio.open_process(
                [*command, str(theirs.fileno())],
                env=environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what a plug-in prints goes to standard error
                stderr=None,
                start_new_session=True,  # so that Ctrl-C reaches the main process alone
            )
        try:
            yield ProcessChannel(stream, process.pid)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            with anyio.CancelScope(shield=True):
                await process.aclose()


async def _serve() -> None:
    channel = ProcessChannel(await SocketStream.from_socket(int(sys.argv[1])), os.getppid())
    worker = Worker()
    async with background_tasks() as tasks:
        tasks.start_soon(worker.outbox.forward, channel)
        with suppress(WorkerLost):
            await worker.serve(channel.receive)
        os._exit(0)  # the pool is gone, and nothing more could be saved


if __name__ == "__main__":
    run_loop(_serve)
