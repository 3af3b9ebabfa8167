"""A worker as a child process, with pickles on its standard input and output."""

import asyncio
import os
import pickle
import sys
from contextlib import suppress
from typing import Self

from seatau_harness.providers.session import run_loop
from seatau_harness.scheduler.workers.messages import WorkerLost, WorkerMessage
from seatau_harness.scheduler.workers.worker import Worker

_BUFFER = 1 << 22


async def _send(writer: asyncio.StreamWriter, messages: list[WorkerMessage]) -> None:
    data = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
    writer.write(len(data).to_bytes(8) + data)
    await writer.drain()


async def _receive(reader: asyncio.StreamReader) -> list[WorkerMessage]:
    size = int.from_bytes(await reader.readexactly(8))
    messages: list[WorkerMessage] = pickle.loads(await reader.readexactly(size))
    return messages


class ProcessChannel:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._writer, self._reader = process, process.stdin, process.stdout

    @classmethod
    async def open(cls) -> Self:
        """In a session of its own, so that Ctrl-C reaches the pool alone."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            limit=_BUFFER,
            start_new_session=True,
        )
        return cls(process)

    async def send(self, messages: list[WorkerMessage]) -> None:
        try:
            await _send(self._writer, messages)
        except (OSError, RuntimeError):
            raise self._lost() from None

    async def receive(self) -> list[WorkerMessage]:
        try:
            return await _receive(self._reader)
        except (OSError, EOFError):
            raise self._lost() from None

    async def close(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        self._writer.close()
        await self._process.wait()

    def _lost(self) -> WorkerLost:
        return WorkerLost(f"process {self._process.pid} has ended")


async def _serve() -> None:
    loop, worker = asyncio.get_running_loop(), Worker()
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a plug-in's `print` must not land among the messages
    reader = asyncio.StreamReader(_BUFFER)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    pipe = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), output
    )
    writer = asyncio.StreamWriter(*pipe, None, loop)

    async def send_all() -> None:
        while True:
            await _send(writer, await worker.collect())

    async def receive_all() -> None:
        while True:
            await worker.deliver(await _receive(reader))

    try:
        await asyncio.gather(send_all(), receive_all())
    except (OSError, EOFError, RuntimeError):
        os._exit(0)  # the pool is gone, and nothing more could be saved


if __name__ == "__main__":
    run_loop(_serve)
