"""A time limit that does not blame a server for the time in which this process was asleep."""

import asyncio

ON_TIME_SECONDS = 0.1
LONGEST_GRACE = 10.0


class Deadline:
    """As `asyncio.timeout`, but one that is noticed late is put off once, by as much again.

    After a laptop's sleep, or Ctrl-Z, all timers are due at once, while the replies that were paid
    for lie unread in their sockets.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds, self._has_expired = seconds, False

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task
        self._task, self._loop, self._cancelling = task, task.get_loop(), task.cancelling()
        self._due = self._loop.time() + self._seconds
        self._timer = self._loop.call_later(self._seconds, self._notice)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._timer.cancel()
        is_ours = self._has_expired and self._task.uncancel() <= self._cancelling
        if is_ours and kind is asyncio.CancelledError:
            raise TimeoutError

    def _notice(self) -> None:
        late = self._loop.time() - self._due
        grace = min(late, LONGEST_GRACE) if late > ON_TIME_SECONDS else 0
        self._timer = self._loop.call_later(grace, self._expire)

    def _expire(self) -> None:
        self._has_expired = True
        self._task.cancel()
