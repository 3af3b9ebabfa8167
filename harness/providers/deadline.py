"""Time limits that do not blame a server for the time in which this process was asleep."""

import asyncio

ON_TIME_SECONDS = 0.1
LONGEST_GRACE = 10.0


class Deadline:
    """As `asyncio.timeout`, but one that is noticed late is put off once, by as much again.

    After a laptop's sleep, or Ctrl-Z, all timers are due at once, while the replies that were paid
    for lie unread in their sockets.
    """

    __slots__ = ("_cancelling", "_grace", "_has_expired", "_queue", "_task")

    def __init__(self, queue: "DeadlineQueue") -> None:
        self._queue, self._has_expired = queue, False
        self._grace: asyncio.TimerHandle | None = None

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task
        self._task, self._cancelling = task, task.cancelling()
        self._queue.add(self, task.get_loop())

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._grace:
            self._grace.cancel()
        else:
            self._queue.remove(self)
        is_ours = self._has_expired and self._task.uncancel() <= self._cancelling
        if is_ours and kind is asyncio.CancelledError:
            raise TimeoutError

    def notice(self, late: float) -> None:
        """Expire, now or after the grace. The time was up `late` seconds ago."""
        grace = min(late, LONGEST_GRACE) if late > ON_TIME_SECONDS else 0
        self._grace = self._task.get_loop().call_later(grace, self._expire)

    def _expire(self) -> None:
        self._has_expired = True
        self._task.cancel()


class DeadlineQueue:
    """Deadlines of one length. They fall due in the order they began, so one timer serves all."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._due: dict[Deadline, float] = {}
        self._has_timer = False

    def add(self, deadline: Deadline, loop: asyncio.AbstractEventLoop) -> None:
        self._due[deadline] = loop.time() + self._seconds
        if not self._has_timer:
            self._has_timer = True
            loop.call_later(self._seconds, self._check, loop)

    def remove(self, deadline: Deadline) -> None:
        del self._due[deadline]

    def _check(self, loop: asyncio.AbstractEventLoop) -> None:
        now = loop.time()
        while self._due:
            deadline, due = next(iter(self._due.items()))
            if due > now:
                loop.call_later(due - now, self._check, loop)
                return
            self.remove(deadline)
            deadline.notice(now - due)
        self._has_timer = False
