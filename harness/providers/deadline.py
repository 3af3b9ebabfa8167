"""A time limit that does not blame a server for the time in which this process was asleep."""

import asyncio
from types import TracebackType

ON_TIME_SECONDS = 0.1
LONGEST_GRACE = 10.0


class Deadline:
    """As `asyncio.timeout`, but one that is noticed late is put off once, by as much again.

    After a laptop's sleep, or Ctrl-Z, all timers are due at once, while the replies that were paid
    for lie unread in their sockets.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds, self._timeout = seconds, asyncio.timeout(None)

    async def __aenter__(self) -> None:
        self._loop = asyncio.get_running_loop()
        await self._timeout.__aenter__()
        self._due = self._loop.time() + self._seconds
        self._timer = self._loop.call_at(self._due, self._expire)

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._timer.cancel()
        await self._timeout.__aexit__(kind, error, trace)

    def _expire(self) -> None:
        now = self._loop.time()
        late = now - self._due
        self._timeout.reschedule(now + min(late, LONGEST_GRACE) if late > ON_TIME_SECONDS else now)
