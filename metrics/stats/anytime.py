"""A test and an interval that stay valid however often they are looked at.

Evidence is the wealth of a gambler who starts with 1 and, task by task, stakes a share of it on a
value between -1 and 1 being above 0. If the values' mean is not above 0, the chance that the wealth
*ever* reaches 1/α is at most α (Ville's inequality), whatever their distribution.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import exp, log, log1p, sqrt

ALPHA = 0.05
# The wealth is split among these stakes. Large ones find a wide gap soon, small ones a narrow gap.
STAKES = (0.99, 0.75, 0.3)
_MOST_LOG = 700.0  # beyond which `exp` overflows

Weighted = Sequence[tuple[float, float]]  # each task's value and weight


class Evidence:
    """The evidence so far that the mean of some values is above 0. Their order does not matter."""

    def __init__(self, values: Iterable[float] = ()) -> None:
        self._logs = [0.0] * len(STAKES)
        for value, times in Counter(values).items():
            self.add(value, times)

    def add(self, value: float, times: int = 1) -> None:
        self._logs = [
            gain + times * log1p(stake * value)
            for gain, stake in zip(self._logs, STAKES, strict=True)
        ]

    @property
    def wealth(self) -> float:
        return _wealth(self._logs)


class PacedEvidence:
    """Evidence from values whose order is known, so that a stake can follow their spread.

    Half the wealth is staked boldly. The other half takes the stake that suits the smallest mean
    with which it could reach `goal` after half of the `values`.
    """

    def __init__(self, goal: float, values: int) -> None:
        self._pace = 4 * log(goal) / values
        self._logs, self._squares, self._seen = [0.0, 0.0], 0.25, 1

    def add(self, block: Sequence[float]) -> None:
        """Bet on all of these at stakes that were chosen before any of them was seen."""
        bold = max(STAKES)
        paced = min(bold, sqrt(self._pace * self._seen / self._squares))
        for at, stake in enumerate((bold, paced)):
            self._logs[at] += sum(log1p(stake * value) for value in block)
        self._squares += sum(value**2 for value in block)
        self._seen += len(block)

    @property
    def wealth(self) -> float:
        return _wealth(self._logs)


def anytime_interval(tasks: Weighted, least: float = 0.0) -> tuple[float, float]:
    """Return a 95% interval for the weighted mean of values between `least` and 1."""
    mirrored = [(1 + least - value, weight) for value, weight in tasks]
    return _lowest(tasks, least), 1 + least - _lowest(mirrored, least)


def anytime_p(differences: Weighted) -> float:
    """Return the two-sided p-value of a weighted mean of differences between -1 and 1."""
    mirrored = [(-value, weight) for value, weight in differences]
    return min(1.0, 2 / max(2.0, *(_above(side, 0.0, -1.0) for side in (differences, mirrored))))


def _wealth(logs: Sequence[float]) -> float:
    return sum(exp(min(one, _MOST_LOG)) for one in logs) / len(logs)


def _above(tasks: Weighted, mean: float, least: float) -> float:
    """Return the evidence that the true mean is above this one."""
    most_lost = max(weight for _, weight in tasks) * (mean - least)
    return Evidence(weight * (value - mean) / most_lost for value, weight in tasks).wealth


def _lowest(tasks: Weighted, least: float) -> float:
    refuted, possible = least, 1.0
    for _ in range(16):
        middle = (refuted + possible) / 2
        if _above(tasks, middle, least) >= 2 / ALPHA:
            refuted = middle
        else:
            possible = middle
    return refuted
