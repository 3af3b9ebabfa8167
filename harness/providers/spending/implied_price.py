"""What a model's reported costs say about its prices, when no table lists them.

One cost does not tell the price of input from that of output. So a bound is taken over the usual
range, in which an output token costs from one to ten input tokens. Beyond that range, the output
price is fitted by least squares, and is never more than if output alone had been paid for.
"""

import math
from dataclasses import dataclass

DEAREST_OUTPUT = 10  # input tokens
CHEAPEST_READ = 0.1  # of an input token, for one that is read from the cache
FEWEST_TO_FIT = 4
ERRORS = 3  # standard errors above the fit


@dataclass
class ImpliedPrice:
    calls: int = 0
    # The highest price of a token that any call implies: if output costs what input does, if it
    # costs DEAREST_OUTPUT times as much, and if input is free.
    even: float = 0.0
    steep: float = 0.0
    output_alone: float = 0.0
    # Sums of products of the prompt (p), the reply (r) and the cost (c).
    pp: float = 0.0
    pr: float = 0.0
    rr: float = 0.0
    pc: float = 0.0
    rc: float = 0.0
    cc: float = 0.0

    def add(self, prompt: float, cached: int, reply: int, cost: float) -> None:
        prompt -= cached * (1 - CHEAPEST_READ)
        self.calls += 1
        if (even := cost / (prompt + reply)) > self.even:
            self.even = even
        if (steep := cost / (prompt + DEAREST_OUTPUT * reply)) > self.steep:
            self.steep = steep
        if reply and cost / reply > self.output_alone:
            self.output_alone = cost / reply
        self.pp += prompt * prompt
        self.pr += prompt * reply
        self.rr += reply * reply
        self.pc += prompt * cost
        self.rc += reply * cost
        self.cc += cost * cost

    def most_cost(self, prompt: float, reply: int) -> float:
        """Return the cost at the highest prices that the calls so far leave possible."""
        of_input, highest = self._fit()
        of_output = min(highest, self.output_alone)
        return max(
            self.even * (prompt + reply),
            self.steep * (prompt + DEAREST_OUTPUT * reply),
            min(max(of_input, 0), self.even) * prompt + of_output * reply,
        )

    def _fit(self) -> tuple[float, float]:
        """The price of input, and the highest that of output may be."""
        determinant = self.pp * self.rr - self.pr**2
        if self.calls < FEWEST_TO_FIT or determinant <= 1e-9 * self.pp * self.rr:
            return 0.0, math.inf
        of_input = (self.rr * self.pc - self.pr * self.rc) / determinant
        of_output = (self.pp * self.rc - self.pr * self.pc) / determinant
        unexplained = max(0.0, self.cc - of_input * self.pc - of_output * self.rc)
        error = math.sqrt(unexplained / (self.calls - 2) * self.pp / determinant)
        return of_input, of_output + ERRORS * error
