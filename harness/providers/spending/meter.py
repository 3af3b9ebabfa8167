"""The most that a route's next call can cost, and the limit on its reply that makes this so."""

import math
from collections import deque
from typing import NamedTuple, cast

from seatau_harness.providers.prices.catalog import facts_about
from seatau_harness.providers.routing import arguments
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.implied_price import ImpliedPrice
from seatau_harness.providers.spending.reply_limit import (
    MISCOUNT,
    NAMES,
    Cause,
    ReplyLimit,
    limit_changes_thinking,
    reply_cap,
)
from seatau_harness.store.values import Usage

BYTES_A_TOKEN = 4.0
PROMPT_MARGIN = 1.5  # scripts differ in bytes a token
TELLING_SIZE = 2000  # bytes; in a shorter request, the chat template hides the ratio
SHORTEST_LIMIT = 16  # tokens; OpenAI's Responses API takes no less
FIRST_LIMIT = 4096  # it shrinks as replies show that less will do
LONGEST_REPLY = 1 << 18  # of a model that the table does not list
MOST_TESTS = 3  # of whether a server keeps to a limit; a reply that is shorter cannot tell
HEADROOM, HEADROOM_AFTER_A_CUT = 2, 4  # times the longest reply


class CostReservation(NamedTuple):
    """A call's worst case. Any spender may state one: a limit is only for a model's reply."""

    dollars: float | None = None  # None if nothing tells the price
    limit: ReplyLimit | None = None


class Meter:
    """What a route's calls have been like so far, and so what the next may cost."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.in_flight = self.replies = 0
        self.has_been_billed = False
        self._implied = ImpliedPrice()
        self._dearest: float | None = None  # of the calls whose cost no tokens explain
        self._tokens_a_byte, self._densest = 1 / BYTES_A_TOKEN, 0.0
        self._cached_share = 0.0
        self._longest_reply = self._longest_cut = 0
        self._cap = reply_cap(route)
        listed = facts_about(route.provider, route.bare_model).get("max_output_tokens")
        is_listed = isinstance(listed, int) and not route.billing.is_own_server
        self._listed = cast(int, listed) if is_listed else None
        self._ceiling = self._cap or self._listed
        self._choices = choices if type(choices := route.args.get("n")) is int else 1
        # The names by which a limit may be sent. With none left, the server keeps to no limit.
        is_renamed = arguments.refused(route.provider, route.bare_model, {NAMES[0]: 1})
        self._names = list(NAMES[bool(is_renamed) : 2])
        self._must_be_whole = limit_changes_thinking(route)
        self.ignores_limits = False
        is_doubted = route.has_custom_address and route.role in ("agent", "user", "judge")
        self._tests_left = MOST_TESTS if is_doubted and not self._must_be_whole else 0
        self._refusals: deque[tuple[int, int]] = deque(maxlen=16)  # a limit, and a request's size

    @property
    def is_testing_limit(self) -> bool:
        """Whether its calls go alone, to find out if the server keeps to a limit."""
        return bool(self._tests_left and self._names and not self._longest_cut)

    def with_test_of_limit(self, reservation: CostReservation) -> CostReservation:
        """Return the reservation with the shortest limit, while that is still to be tested."""
        if not self.is_testing_limit:
            return reservation
        if not (limit := reservation.limit):  # nothing rests on one
            self._tests_left = 0
            return reservation
        self._tests_left -= 1
        return reservation._replace(limit=limit._replace(tokens=SHORTEST_LIMIT))

    def tokens(self, size: int) -> int:
        """Return the likely tokens of a prompt, as the provider's rate limit counts them."""
        counted = 1 if self.route.billing.limits_cache_reads else 1 - self._cached_share
        return round(size * self._tokens_a_byte * counted)

    def reservation(self, size: int, share: float) -> CostReservation:
        """Return a worst case that no reply is likely to meet, or one of `share` dollars if more.

        A reply is left unlimited if the longest that the model can write costs no more than that.
        """
        if not (price := self._price(size)):
            return self._unpriced(size)
        fixed, a_token = price
        ceiling = self._longest_possible(size)
        if not a_token or self._must_be_whole or not self._names:
            return CostReservation(fixed + a_token * ceiling)
        likely = max(
            SHORTEST_LIMIT,
            FIRST_LIMIT // max(1, self.replies),
            HEADROOM * self._longest_reply,
            HEADROOM_AFTER_A_CUT * self._longest_cut,
        )
        tokens = self._cap or int(max(likely, share / a_token))
        if HEADROOM * tokens >= ceiling:
            return CostReservation(fixed + a_token * ceiling)
        return CostReservation(fixed + a_token * tokens, ReplyLimit(tokens, self._names[0]))

    def within(self, size: int, dollars: float) -> CostReservation | None:
        """Return the longest reply that these dollars buy, unless it is too short to try."""
        price = self._price(size)
        if price and not self._names and not self._cap:  # it reserves all, so it goes alone
            likely = price[0] + price[1] * HEADROOM * self._longest_reply
            return CostReservation(dollars) if likely <= dollars else None
        if not price or not price[1] or self._cap or self._must_be_whole:
            return None
        fixed, a_token = price
        tokens = math.floor((dollars - fixed) / a_token)
        if tokens < max(SHORTEST_LIMIT, self._longest_cut * 5 // 4):
            return None
        return CostReservation(fixed + a_token * tokens, ReplyLimit(tokens, self._names[0]))

    def observe(self, size: int, usage: Usage, limit: ReplyLimit | None) -> None:
        """Take note of a whole reply of this run."""
        if usage.prompt_tokens and size:
            ratio = usage.prompt_tokens / size
            self._tokens_a_byte += 0.1 * (ratio - self._tokens_a_byte)
            cached = min(1, (usage.cached_tokens or 0) / usage.prompt_tokens)
            self._cached_share += 0.1 * (cached - self._cached_share)
            if size >= TELLING_SIZE:
                self._densest = max(self._densest, ratio)
        asked = limit.tokens if limit else self._cap
        if asked and (usage.completion_tokens or 0) > asked * self._choices + MISCOUNT:
            self.ignores_limits, self._ceiling, self._cap = True, self._listed, None
            self._names.clear()
        self.learn(usage)

    def learn(self, usage: Usage) -> None:
        """Take note of a call's length and cost. It may have failed, or be of an earlier run."""
        prompt, reply = usage.prompt_tokens or 0, usage.completion_tokens or 0
        self.replies += 1
        self._longest_reply = max(self._longest_reply, reply)
        if usage.cost is None:
            return
        self.has_been_billed = True
        if not prompt or usage.completion_tokens is None:
            self._dearest = max(self._dearest or 0.0, usage.cost)
            return
        # A host or a tier may cost more than is listed, and then only its bills tell how much.
        tariff, tier = self.route.billing.tariff, self.route.billing.asked_tier
        listed = tariff.most_cost(prompt, reply, tier) if tariff else -1.0
        if self._implied.calls or usage.cost > listed * 1.001:
            self._implied.add(prompt, min(usage.cached_tokens or 0, prompt), reply, usage.cost)

    def limit_failed(self, size: int, limit: ReplyLimit, cause: Cause) -> None:
        if cause == "too_low":
            self.recall_cut(limit.tokens)
        elif cause == "too_high":
            self._refusals.append((limit.tokens, size))
        elif limit.name in self._names:
            self._names.remove(limit.name)

    def recall_cut(self, tokens: int) -> None:
        self._longest_cut = max(self._longest_cut, tokens)

    def _unpriced(self, size: int) -> CostReservation:
        """The call that shows the price is as short as a call can be."""
        is_refused = any(size >= at for _, at in self._refusals)
        if is_refused or not self._names or self.route.role == "embedding":
            return CostReservation()
        tokens = max(SHORTEST_LIMIT, HEADROOM_AFTER_A_CUT * self._longest_cut)
        if self._cap and self._cap <= tokens:
            return CostReservation()
        return CostReservation(None, ReplyLimit(tokens, self._names[0], self._must_be_whole))

    def _price(self, size: int) -> tuple[float, float] | None:
        """The most that a prompt costs, with no cache hit, and the most that a reply token adds."""
        billing, is_embedding = self.route.billing, self.route.role == "embedding"
        knows_output = self._implied.calls and (self._longest_reply or is_embedding)
        if not (billing.tariff or knows_output):
            return None if self._dearest is None else (self._dearest, 0.0)
        prompt = self._most_tokens(size)

        def cost(reply: int) -> float:
            tier = billing.asked_tier
            listed = billing.tariff.most_cost(prompt, reply, tier) if billing.tariff else 0.0
            implied = self._implied.most_cost(prompt, reply) if self._implied.calls else 0.0
            return max(listed, implied)

        # Cost is convex in the reply's length, so it stays below the line between its two ends.
        fixed = cost(0)
        a_token = 0.0 if is_embedding else (cost(LONGEST_REPLY) - fixed) / LONGEST_REPLY
        return max(fixed, self._dearest or 0.0), a_token * self._choices

    def _most_tokens(self, size: int) -> float:
        return size * PROMPT_MARGIN * (self._densest or 1 / BYTES_A_TOKEN)

    def _longest_possible(self, size: int) -> float:
        """A server that refused a limit cannot write that much, but for what a prompt leaves."""
        refused = (limit + self._most_tokens(max(0, at - size)) for limit, at in self._refusals)
        return max(
            min([self._ceiling or LONGEST_REPLY, *refused]), self._longest_reply * (not self._cap)
        )
