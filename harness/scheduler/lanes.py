"""Which episode starts next. Each contestant has a lane, and the emptiest lane goes first.

So a slow provider ends up holding its share of the live episodes, never all of them.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Self

from seatau_harness.store.schema import Planned


class Lanes:
    def __init__(self, episodes: Iterable[Planned], is_closed: Callable[[Planned], bool]) -> None:
        """`is_closed` says that an episode cannot run now, because an endpoint has stopped."""
        self._waiting: dict[str, deque[Planned]] = {}
        for episode in episodes:
            self._waiting.setdefault(episode.agent_label, deque()).append(episode)
        self._live = dict.fromkeys(self._waiting, 0)
        self._is_closed = is_closed

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Planned:
        waiting, live = self._waiting, self._live
        while waiting:
            label = min(waiting, key=lambda label: (live[label], -len(waiting[label])))
            episode = waiting[label].popleft()
            if not waiting[label]:
                del waiting[label]
            if not self._is_closed(episode):
                live[label] += 1
                return episode
        raise StopIteration

    def __length_hint__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def finished(self, episode: Planned) -> None:
        self._live[episode.agent_label] -= 1

    @property
    def live(self) -> int:
        return sum(self._live.values())
