"""How often chance alone gives one group so many of the marked units. Tests are one-sided."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

NORMAL_VARIANCE = 30  # above it, the normal approximation stands in for the exact sum


class Stratum(NamedTuple):
    """Units that are interchangeable if the group makes no difference."""

    units: int
    in_group: int
    marked: int
    marked_in_group: int

    @property
    def excess(self) -> float:
        return self.marked_in_group - self.in_group * self.marked / self.units

    @property
    def weight(self) -> float:
        return self.in_group * (self.units - self.in_group) / self.units

    @property
    def variance(self) -> float:
        spread = self.marked * (self.units - self.marked) / self.units
        return self.weight * spread / max(self.units - 1, 1)

    @property
    def most(self) -> int:
        return min(self.in_group, self.marked)

    def chance_of(self, count: int) -> float:
        """Return the probability that exactly `count` of the marked units are in the group."""
        others = self.in_group - count
        if others > self.units - self.marked:
            return 0.0
        ways = _log_comb(self.marked, count) + _log_comb(self.units - self.marked, others)
        return math.exp(ways - _log_comb(self.units, self.in_group))


def _log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def p_value(strata: Iterable[Stratum]) -> float:
    """Return the p-value of Fisher's exact test, stratified. A small excess is given 1."""
    counts = Counter(one for one in strata if one.variance)
    excess = sum(one.excess * n for one, n in counts.items())
    variance = sum(one.variance * n for one, n in counts.items())
    if excess <= math.sqrt(variance):
        return 1.0
    if variance > NORMAL_VARIANCE:
        return math.erfc((excess - 0.5) / math.sqrt(2 * variance)) / 2
    # Counting down from the most that is possible keeps the sums as short as the tail.
    shortfall = sum((one.most - one.marked_in_group) * n for one, n in counts.items())
    totals = {0: 1.0}
    for one, n in counts.items():
        steps = [(k, p) for k in range(one.most + 1) if (p := one.chance_of(one.most - k)) > 1e-30]
        for _ in range(n):
            before, totals = totals, {}
            for total, chance in before.items():
                for step, p in steps:
                    if total + step <= shortfall and chance * p > 1e-30:
                        totals[total + step] = totals.get(total + step, 0.0) + chance * p
    return sum(totals.values())


def least_p_value(strata: Iterable[Stratum]) -> float:
    """Return the smallest p-value that any result in these strata could have."""
    return math.prod(one.chance_of(one.most) for one in strata)


def densest_span(marks: Sequence[bool], purity: float) -> range:
    """Return the span whose rate of marks is likeliest to be raised by `purity` of the way to 1."""
    rate = sum(marks) / len(marks)
    gain, loss = math.log(1 + purity * (1 - rate) / rate), math.log(1 - purity)
    best, best_score, start, score = range(0), 0.0, 0, 0.0
    for index, is_marked in enumerate(marks):
        score += gain if is_marked else loss
        if score <= 0:
            start, score = index + 1, 0.0
        elif score > best_score:
            best, best_score = range(start, index + 1), score
    return best
