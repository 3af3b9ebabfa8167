"""Several servers of one model.

An episode stays on one replica, whose cache holds its prompt, and starts on the one with the fewest
calls open. A call that fails there goes to another at its next attempt. Each replica has a circuit
breaker: one that keeps failing is set aside, and gets one call now and then until it answers.

Each worker does this for its own episodes, so the choice costs no message.
"""

import asyncio
import random
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.policy.breaker import Breaker
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.transports import Transport

MOST_FAILURES = 3  # in a row, after which a replica is set aside
FIRST_PAUSE = 0.25  # seconds before it is tried again
MOST_EPISODES = 100_000  # whose replica is remembered


@dataclass(eq=False)
class Replica:
    route: Route
    in_flight: int = 0
    episodes: int = 0  # that it has been given
    breaker: Breaker = field(default_factory=lambda: Breaker(FIRST_PAUSE))

    @property
    def is_up(self) -> bool:
        return self.breaker.is_closed

    @property
    def is_usable(self) -> bool:
        return self.is_up or self.breaker.is_check_due(time.monotonic())


class Replicas:
    def __init__(self, route: Route, announce: Callable[[str, str], None]) -> None:
        self._route, self._announce = route, announce
        self._replicas = list(map(Replica, route.replicas))
        self._dice = random.Random()
        self._homes: OrderedDict[str, Replica] = OrderedDict()
        self._tried: dict[tuple[str | None, bytes], list[Replica]] = {}  # in vain, by open calls

    async def send(
        self, transport: Transport, request: Request, args: Json, log: AttemptLog
    ) -> Answer:
        route, episode, call = self._route, request.episode, (request.episode, request.digest)
        tried = self._tried.pop(call, [])
        if request.replica:
            untried = [one for one in self._replicas if one.route.host == request.replica]
        else:
            allowed = [one for one in self._replicas if one.route.host not in route.left_out]
            untried = [one for one in allowed if one not in tried] or allowed
        replica, started = self._choose(untried, episode), time.monotonic()
        replica.in_flight += 1
        replica.breaker.begin_check()
        try:
            answer = await transport.send(replica.route, request, args, log)
        except Failure as failure:
            failure.message = route.scrub(f"Replica {replica.route.host}: {failure.message}")
            if failure.kind == "retry":
                self._failed(replica, failure.message)
                if any(one.is_usable and one is not replica for one in untried):
                    failure.can_move, self._tried[call] = True, [*tried, replica]
            raise
        except asyncio.CancelledError:
            if time.monotonic() - started > route.timeout / 2:  # not merely a stop
                late = f"Replica {replica.route.host}: No response in time."
                self._failed(replica, late, is_enough=True)
            raise
        else:
            self._answered(replica, episode)
            answer.host = replica.route.host  # whatever host it names itself
            return answer
        finally:
            replica.in_flight -= 1
            replica.breaker.end_check(time.monotonic())

    def _choose(self, untried: list[Replica], episode: str | None) -> Replica:
        home = self._homes.get(episode) if episode else None
        if home and home.is_up and home in untried:
            return home
        usable = [one for one in untried if one.is_usable] or untried
        # Strict turns could fall in step with the trials, or with another model's replicas.
        replica = min(usable, key=lambda one: (one.in_flight, one.episodes, self._dice.random()))
        replica.episodes += 1
        return replica

    def _answered(self, replica: Replica, episode: str | None) -> None:
        if not replica.is_up:
            self._tell(replica, f"Replica {replica.route.host} answers again.")
        replica.breaker.worked()
        if episode:
            home = self._homes.pop(episode, replica)  # one failure does not move an episode
            self._homes[episode] = home if home.is_up else replica
            if len(self._homes) > MOST_EPISODES:
                self._homes.popitem(last=False)

    def _failed(self, replica: Replica, message: str, is_enough: bool = False) -> None:
        replica.breaker.failed()
        if replica.is_up and (is_enough or replica.breaker.streak >= MOST_FAILURES):
            replica.breaker.trip(time.monotonic())
            self._tell(
                replica, f"{message} It is set aside until it answers, and its episodes move."
            )

    def _tell(self, replica: Replica, message: str) -> None:
        self._announce(f"replica {replica.route.host}", message)


@contextmanager
def leaving_out(route: Route, host: str) -> Iterator[None]:
    """Leave a host out for a while."""
    hosts, args = set(route.left_out), dict(route.sent_args)
    leave_out(route, [*hosts, host])
    try:
        yield
    finally:
        route.left_out.intersection_update(hosts)
        route.sent_args.clear()
        route.sent_args.update(args)


def leave_out(route: Route, hosts: Collection[str]) -> None:
    """Send no more calls to these replicas, and ask OpenRouter to pass over these of its hosts."""
    route.left_out.update(hosts)
    if route.provider == "openrouter" and not route.replicas and hosts:
        args = route.sent_args
        if "provider" not in args:
            args = route.sent_args["extra_body"] = dict(args.get("extra_body", {}))
        wishes = args.get("provider") or {}
        args["provider"] = wishes | {"ignore": sorted({*wishes.get("ignore", ()), *hosts})}
