"""An arena for synchronous callers, which also works where an event loop is already running.

Only calls to real models go to a background loop, which is started by the first of them. So the
arena's own coroutines never suspend, and `finished` runs them on the caller's thread.
"""

import atexit
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import ExitStack
from typing import Any, TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from seatau_harness.gym.arena import Arena
from seatau_harness.gym.models import Models

T = TypeVar("T")


class BlockingModels(Models):
    _portal: BlockingPortal | None = None

    async def close(self) -> None:
        if self._portal:
            self._stop()

    async def _wait_for(self, work: Callable[[], Awaitable[T]]) -> T:
        if self._portal is None:
            self._thread = ExitStack()
            self._portal = self._thread.enter_context(start_blocking_portal())
            self._thread.callback(self._portal.call, super().close)
            atexit.register(self._stop)
        future = self._portal.start_task_soon(work)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    def _stop(self) -> None:
        atexit.unregister(self._stop)
        self._portal = None
        self._thread.close()


class BlockingArena(Arena):
    _models_type = BlockingModels


def finished(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("A blocking arena does not suspend")
