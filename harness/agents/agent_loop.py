"""The event loop on which an agent function runs, on a thread apart from the sweep's.

So nothing that the function does can hold up the sweep or end it: not blocking, not `sys.exit()`
in a task, and not a task or thread that never ends.
"""

import asyncio
import sys
import threading
import time
import traceback
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from seatau_harness.agents.session import AgentSession
from seatau_harness.common.secrets import safe_error
from seatau_harness.conversation.registry import AgentFunction

T = TypeVar("T")
BEAT_SECONDS = 0.05
SHORTEST_BLOCK = 2.0  # seconds; a busy machine can hold a thread up for less


@dataclass
class _Pulse:
    """Shows whether a loop is turning."""

    free_seconds: float = 0.0
    last: float = field(default_factory=time.monotonic)

    def beat(self, loop: asyncio.AbstractEventLoop) -> None:
        self.free_seconds += BEAT_SECONDS
        self.last = time.monotonic()
        loop.call_later(BEAT_SECONDS, self.beat, loop)


class AgentLoop:
    """All of one function's episodes share it, so that they can share clients and locks."""

    def __init__(self, function: AgentFunction) -> None:
        self._function, self._pulse = function, _Pulse()
        self._loop = loop = asyncio.new_event_loop()
        loop.set_default_executor(_DaemonThreads())
        loop.set_exception_handler(_print_stray_error)
        loop.call_soon(self._pulse.beat, loop)
        self._thread = threading.Thread(target=_turn, args=[loop], name="own agent", daemon=True)
        self._thread.start()
        weakref.finalize(self, loop.call_soon_threadsafe, loop.stop).atexit = False

    def clock(self) -> float:
        """Seconds in which the loop was free. No episode is timed while another blocks it."""
        return self._pulse.free_seconds

    def blocked_at(self, seconds: float) -> str | None:
        """The line that the function is at, if it has blocked the loop for this long."""
        if time.monotonic() - self._pulse.last < max(seconds, SHORTEST_BLOCK):
            return None
        stack = traceback.extract_stack(sys._current_frames()[self._thread.ident or 0])
        ours = [number for number, frame in enumerate(stack) if frame.filename == __file__]
        return "".join(traceback.format_list(stack[ours[-1] + 1 :][:8]))

    async def __call__(self, session: AgentSession) -> None:
        """Play an episode over there. Cancelling this cancels the function, and waits for it."""
        ended: Future[BaseException | None] = Future()
        ended.set_running_or_notify_cancel()
        theirs = _from_afar(session, asyncio.get_running_loop())
        running = asyncio.run_coroutine_threadsafe(self._run(theirs, ended), self._loop)
        outcome = asyncio.wrap_future(ended)
        try:
            error = await asyncio.shield(outcome)
        except asyncio.CancelledError:
            running.cancel()
            error = await outcome
        if error:
            raise error

    async def _run(self, session: AgentSession, ended: Future[BaseException | None]) -> None:
        try:
            await self._function(session)
        except BaseException as error:
            ended.set_result(error)
        else:
            ended.set_result(None)


def _turn(loop: asyncio.AbstractEventLoop) -> None:
    while not loop.is_closed():
        # A task that raises one of these ends with it as with any error, but also stops the loop.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
            for task in (left := asyncio.all_tasks(loop)):
                task.cancel()
            if left:
                loop.run_until_complete(asyncio.wait(left, timeout=SHORTEST_BLOCK))
            loop.close()


def _from_afar(session: AgentSession, sweeps: asyncio.AbstractEventLoop) -> AgentSession:
    """A copy of the session whose work is done on the sweep's loop."""

    async def there(work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, sweeps))

    @asynccontextmanager
    async def serve(_: AgentSession) -> AsyncIterator[str]:
        serving = session.mcp()
        url = await there(serving.__aenter__())
        try:
            yield url
        finally:
            await asyncio.shield(there(serving.__aexit__(None, None, None)))

    return replace(
        session,
        _move=lambda text, calls: there(session._move(text, calls)),
        _report=lambda usage: sweeps.call_soon_threadsafe(session._report, usage),
        _serve=serve,
    )


class _DaemonThreads(ThreadPoolExecutor):
    """Gives each `asyncio.to_thread` a thread at once, and one that Python does not wait for.

    In the usual pool, a few stuck calls would make every other episode fall silent.
    """

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=work, name="own agent's call", daemon=True).start()
        return future


def _print_stray_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Report the error of a task that nobody awaited, as asyncio would, but without keys."""
    if error := context.get("exception"):
        print(safe_error("".join(traceback.format_exception(error))), file=sys.stderr)
