"""The budget counts calls in flight: each reserves the most that it is likely to cost."""

from collections import deque
from dataclasses import dataclass

import anyio

from seatau_harness.providers.catalog import cost_of
from seatau_harness.providers.routes import Route
from seatau_harness.store.records import Usage

BYTES_A_TOKEN = 4.0
LIKELY_LONGEST_REPLY = 1024  # tokens, until a longer one is seen
MOST_GROWTH = 2  # a call is expected to cost at most this many times the dearest so far
UNKNOWN_COST = 1e-9  # more than nothing, so that it does not fit in a budget that is used up
PROMPT_MARGIN = 1.5  # scripts differ in bytes a token


@dataclass
class Meter:
    """What a route's calls have been like so far."""

    route: Route
    dearest_call: float | None = None
    tokens_a_byte: float = 1 / BYTES_A_TOKEN
    longest_reply: int = LIKELY_LONGEST_REPLY
    largest_request: int = 0
    in_flight: int = 0
    replies: int = 0

    def tokens(self, size: int) -> int:
        return round(size * self.tokens_a_byte)

    def most_cost(self, size: int) -> float | None:
        """None until either a price or a reported cost is known."""
        costs = []
        if self.dearest_call is not None:
            growth = size / (self.largest_request or size)
            costs.append(self.dearest_call * min(max(1, growth), MOST_GROWTH))
        if self.route.price:
            args = self.route.args
            cap = args.get("max_tokens") or args.get("max_completion_tokens")
            reply = cap if isinstance(cap, int) else self.longest_reply
            costs.append(cost_of(self.route.price, self.tokens(size) * PROMPT_MARGIN, reply))
        return max(costs, default=None)

    def observe(self, size: int, usage: Usage) -> None:
        self.replies += 1
        if usage.prompt_tokens:
            self.tokens_a_byte += 0.1 * (usage.prompt_tokens / size - self.tokens_a_byte)
        self.longest_reply = max(self.longest_reply, usage.completion_tokens or 0)
        if usage.cost is not None:
            self.largest_request = max(self.largest_request, size)
            self.dearest_call = max(self.dearest_call or 0.0, usage.cost)


class Budget:
    def __init__(self, dollars: float, spent: float) -> None:
        self.dollars, self.spent = dollars, spent
        self._reserved = 0.0
        self._in_flight = 0
        self._waiting: deque[anyio.Event] = deque()

    async def reserve(self, meter: Meter, size: int) -> float | None:
        """The dollars set aside for a call, or None if it would not fit even alone."""
        while True:
            cost = meter.most_cost(size)
            room = self.dollars - self.spent - self._reserved + 1e-12
            fits = (UNKNOWN_COST if cost is None else cost) <= room
            # A route starts with one call and doubles: only replies show what they really cost.
            fits = fits and meter.in_flight < max(1, meter.replies)
            if fits or not self._in_flight:
                break
            self._waiting.append(turn := anyio.Event())
            try:
                await turn.wait()
            except BaseException:  # a cancelled call passes its turn on
                turn.set()
                self._wake_one()
                raise
        if fits:
            self._reserved += cost or 0
            self._in_flight += 1
            meter.in_flight += 1
        self._wake_one()
        return (cost or 0) if fits else None

    def settle(self, meter: Meter, reserved: float, cost: float) -> None:
        self.spent += cost
        self._in_flight -= 1
        self._reserved = self._reserved - reserved if self._in_flight else 0.0
        meter.in_flight -= 1
        self._wake_one()

    def _wake_one(self) -> None:
        """Each waiter that goes on wakes the next, so thousands are never woken for one place."""
        while self._waiting:
            if not (turn := self._waiting.popleft()).is_set():
                turn.set()
                return
