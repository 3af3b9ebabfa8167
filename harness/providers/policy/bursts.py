"""Finds an outage that was over before its first bad response came back.

A health check comes too late to see it. But its faults lie together in the order in which the
requests left, and those requests work when they are repeated. Faults that lie together because all
episodes have reached the same hard turn do not.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

FEWEST_FAULTS = 3
RATE_IN_AN_OUTAGE = 0.8
CHANCE = 0.01  # that a model's own rate of faults gives such a burst anywhere in its responses
CHANCE_OF_REPEATS = 0.005  # that they all work, if nothing has changed since the burst
MOST_REPEATS = 12


class Burst(NamedTuple):
    tickets: range
    repeats: int  # that must all work, for it to count as an outage


def find_burst(
    responses: Iterable[tuple[int, bool]], ticket: int, own_rate: float, total: int
) -> Burst | None:
    """Return the burst of faults around this ticket, if there is one beyond chance.

    `responses` are the recent tickets, each with whether it was usable, out of `total` so far.
    """
    ordered = sorted(responses)
    at = bisect_left(ordered, (ticket, False))
    if own_rate >= RATE_IN_AN_OUTAGE or ordered[at : at + 1] != [(ticket, False)]:
        return None
    # The log of how much likelier each response is in an outage than at the model's own rate
    weights = (
        math.log(RATE_IN_AN_OUTAGE / own_rate),
        math.log((1 - RATE_IN_AN_OUTAGE) / (1 - own_rate)),
    )
    before, after = _reach(ordered[:at][::-1], weights), _reach(ordered[at + 1 :], weights)
    burst = ordered[at - before : at + after + 1]
    faults = sum(not is_usable for _, is_usable in burst)
    evidence = sum(weights[is_usable] for _, is_usable in burst)
    if faults < FEWEST_FAULTS or evidence < math.log(total / CHANCE):
        return None
    for repeats in range(2, MOST_REPEATS + 1):  # Fisher's exact test
        chance = math.comb(len(burst), faults) / math.comb(len(burst) + repeats, faults)
        if chance < CHANCE_OF_REPEATS:
            return Burst(range(burst[0][0], burst[-1][0] + 1), repeats)
    return None


def _reach(outwards: Sequence[tuple[int, bool]], weights: tuple[float, float]) -> int:
    """Return how many of these responses give the most evidence of an outage."""
    evidence, best, reach = 0.0, 0.0, 0
    for count, (_, is_usable) in enumerate(outwards, 1):
        evidence += weights[is_usable]
        if evidence > best:
            best, reach = evidence, count
        elif evidence < best + 10 * weights[True]:
            break
    return reach
