"""Several servers of one model.

An episode stays on one replica, whose cache holds its prompt, and starts on the one with the fewest
calls open. A call that fails there goes on to the others, within the same attempt. A replica that
keeps failing is set aside, and is tried again with one call at a time until it answers.

Each worker does this for its own episodes, so the choice costs no message.
"""

import asyncio
import random
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.transports import Transport

MOST_FAILURES = 3  # in a row, after which a replica is set aside
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10.0  # seconds before it is tried again
MOST_EPISODES = 100_000  # whose replica is remembered


@dataclass(eq=False)
class Replica:
    route: Route
    in_flight: int = 0
    episodes: int = 0  # that it has been given
    failures: int = 0
    pause: float = FIRST_PAUSE
    retry_at: float = 0.0

    @property
    def is_up(self) -> bool:
        return self.failures < MOST_FAILURES

    @property
    def is_usable(self) -> bool:
        return self.is_up or (not self.in_flight and time.monotonic() >= self.retry_at)


class Replicas:
    def __init__(self, route: Route, announce: Callable[[str, str], None]) -> None:
        self._route, self._announce = route, announce
        self._replicas = list(map(Replica, route.replicas))
        random.Random().shuffle(self._replicas)  # or every worker would start with the first
        self._homes: OrderedDict[str, Replica] = OrderedDict()

    async def send(
        self, transport: Transport, request: Request, args: Json, log: AttemptLog
    ) -> Answer:
        route, untried, episode = self._route, self._replicas.copy(), request.episode
        while True:
            replica = self._choose(untried, episode)
            untried.remove(replica)
            replica.in_flight += 1
            started = time.monotonic()
            try:
                answer = await transport.send(replica.route, request, args, log)
            except Failure as failure:
                failure.message = route.scrub(f"Replica {replica.route.host}: {failure.message}")
                if failure.kind != "retry":
                    raise
                self._failed(replica, failure.message)
                # The budget must see an attempt that was billed.
                if _is_billed(failure) or not any(one.is_usable for one in untried):
                    raise
                log.failed(failure)
            except asyncio.CancelledError:
                if time.monotonic() - started > route.timeout / 2:  # not merely a stop
                    late = f"Replica {replica.route.host}: No response in time."
                    self._failed(replica, late, MOST_FAILURES)
                raise
            else:
                self._answered(replica, episode)
                return answer
            finally:
                replica.in_flight -= 1

    def _choose(self, untried: list[Replica], episode: str | None) -> Replica:
        home = self._homes.get(episode) if episode else None
        if home and home.is_up and home in untried:
            return home
        usable = [one for one in untried if one.is_usable] or untried
        replica = min(usable, key=lambda one: (one.in_flight, one.episodes))
        replica.episodes += 1
        return replica

    def _answered(self, replica: Replica, episode: str | None) -> None:
        if not replica.is_up:
            self._tell(replica, f"Replica {replica.route.host} answers again.")
        replica.failures, replica.pause = 0, FIRST_PAUSE
        if episode:
            home = self._homes.pop(episode, replica)  # one failure does not move an episode
            self._homes[episode] = home if home.is_up else replica
            if len(self._homes) > MOST_EPISODES:
                self._homes.popitem(last=False)

    def _failed(self, replica: Replica, message: str, weight: int = 1) -> None:
        was_up, now = replica.is_up, time.monotonic()
        replica.failures += weight
        if not replica.is_up and now >= replica.retry_at:
            replica.retry_at = now + replica.pause
            replica.pause = min(2 * replica.pause, LONGEST_PAUSE)
        if was_up and not replica.is_up:
            self._tell(
                replica, f"{message} It is set aside until it answers, and its episodes move."
            )

    def _tell(self, replica: Replica, message: str) -> None:
        self._announce(f"replica {replica.route.host}", message)


def _is_billed(failure: Failure) -> bool:
    usage = failure.usage
    return failure.is_billed or bool(usage and (usage.cost or usage.completion_tokens))
