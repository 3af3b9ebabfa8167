"""The budget counts calls in flight: each reserves the most that it can cost."""

from collections import deque
from dataclasses import dataclass, field

import anyio

from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.implied_price import ImpliedPrice
from seatau_harness.store.values import Usage

BYTES_A_TOKEN = 4.0
LIKELY_LONGEST_REPLY = 1024  # tokens, until a longer one is seen
MOST_GROWTH = 2  # a prompt is expected to be at most this many times the longest so far
UNKNOWN_COST = 1e-9  # more than nothing, so that it does not fit in a budget that is used up
PROMPT_MARGIN = 1.5  # scripts differ in bytes a token


def reply_cap(route: Route) -> int | None:
    cap = route.args.get("max_tokens") or route.args.get("max_completion_tokens")
    return cap if isinstance(cap, int) else None


@dataclass
class Meter:
    """What a route's calls have been like so far, and so what the next may cost."""

    route: Route
    dearest_call: float | None = None
    implied: ImpliedPrice = field(default_factory=ImpliedPrice)
    tokens_a_byte: float = 1 / BYTES_A_TOKEN
    longest_prompt: int = 0
    longest_reply: int = 0
    in_flight: int = 0
    replies: int = 0

    def tokens(self, size: int) -> int:
        return round(size * self.tokens_a_byte)

    def most_cost(self, size: int, *, is_alone: bool = False) -> float | None:
        """None until either a price or a reported cost is known.

        Reported costs leave a range of prices open. Calls in flight together assume the worst of
        it. A call that goes alone assumes what is likely, or a sweep might stop with little spent.
        """
        args, billing, cap = self.route.args, self.route.billing, reply_cap(self.route)
        prompt = self.tokens(size) * PROMPT_MARGIN
        reply = cap or max(self.longest_reply, LIKELY_LONGEST_REPLY)
        costs = [] if self.dearest_call is None else [self.dearest_call]
        if billing.tariff:
            costs.append(
                billing.tariff.most_cost(prompt, reply, billing.tier or args.get("service_tier"))
            )
        if is_alone:
            prompt = min(prompt, MOST_GROWTH * self.longest_prompt)
            reply = cap or self.longest_reply
        if self.implied.calls:
            costs.append(self.implied.most_cost(prompt, reply, is_cautious=not is_alone))
        return max(costs, default=None)

    def observe(self, size: int, usage: Usage) -> None:
        self.replies += 1
        if usage.prompt_tokens and size:
            self.tokens_a_byte += 0.1 * (usage.prompt_tokens / size - self.tokens_a_byte)
        self.learn(usage)

    def learn(self, usage: Usage) -> None:
        """Take note of a call's length and cost. It may be one of an earlier run."""
        prompt, reply = usage.prompt_tokens or 0, usage.completion_tokens or 0
        self.longest_prompt = max(self.longest_prompt, prompt)
        self.longest_reply = max(self.longest_reply, reply)
        if usage.cost is None:
            return
        self.dearest_call = max(self.dearest_call or 0.0, usage.cost)
        # A host may charge more than is listed, and then only its own figures tell how much.
        tariff = self.route.billing.tariff
        listed = tariff.most_cost(prompt, reply, usage.service_tier) if tariff else 0.0
        if prompt and (self.implied.calls or usage.cost > listed * 1.001):
            self.implied.add(prompt, min(usage.cached_tokens or 0, prompt), reply, usage.cost)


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
            # A route starts with one call and doubles: only replies show what they really cost.
            fits = self._has_room_for(cost) and meter.in_flight < max(1, meter.replies)
            if fits or not self._in_flight:
                break
            self._waiting.append(turn := anyio.Event())
            try:
                await turn.wait()
            except BaseException:  # a cancelled call passes its turn on
                turn.set()
                self._wake_one()
                raise
        fits = fits or self._has_room_for(meter.most_cost(size, is_alone=True))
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

    def _has_room_for(self, cost: float | None) -> bool:
        room = self.dollars - self.spent - self._reserved + 1e-12
        return (UNKNOWN_COST if cost is None else cost) <= room

    def _wake_one(self) -> None:
        """Each waiter that goes on wakes the next, so thousands are never woken for one place."""
        while self._waiting:
            if not (turn := self._waiting.popleft()).is_set():
                turn.set()
                return
