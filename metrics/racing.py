"""Who is left in a race, and how far its next round goes. It is a pure function of the outcomes.

The unit is the task, since its trials and translations are not independent. The first lap plays one
trial of each task in all its cells, because a new task tells more than another trial. A second lap
adds the other trials, and tests the tasks afresh with what is left of α.
"""

from collections.abc import Callable, Sequence
from itertools import permutations
from math import ceil
from typing import Literal, NamedTuple

from seatau_harness.metrics.anytime import ALPHA, Evidence

LAP_SHARES = {1: (1.0,), 2: (0.8, 0.2)}  # of α, by the number of laps
FEWEST_IN_A_ROUND = 4  # tasks
ROUND_GROWTH = 0.08  # of the steps so far, so that a long race has few rounds

Ending = Literal["winner", "margin", "tasks"]
Bounds = tuple[float, float]  # a pass rate if the episodes without a score all fail, and all pass


class Course(NamedTuple):
    """What every contestant is to play. A step is one task in one lap."""

    weights: Sequence[float]  # of the tasks, in their random order, in the mean over cells
    laps: int = 1
    first_look: int = 1  # the steps before any verdict, so that each has a score in every domain

    @property
    def steps(self) -> int:
        return len(self.weights) * self.laps

    def round_end(self, steps: int) -> int:
        """Return the step at which the round ends that follows so many steps."""
        end = max(self.first_look, FEWEST_IN_A_ROUND)
        while end <= steps:
            end += max(FEWEST_IN_A_ROUND, ceil(end * ROUND_GROWTH))
        lap_end = (steps // len(self.weights) + 1) * len(self.weights)
        return min(end, lap_end, self.steps)


class Verdict(NamedTuple):
    left: list[str]
    dropped: dict[str, int]  # after how many steps
    steps: int  # that all who are left have played
    ending: Ending | None  # None while the race is open


def judge_race(
    labels: Sequence[str],
    course: Course,
    outcome: Callable[[str, int], Bounds | None],
    margin: float,
    alpha: float = ALPHA,
) -> Verdict:
    """Follow a race up to its end, or to the first step whose `outcome` is not yet played.

    Each contestant has one test: on each task it is paired with whichever rival led before that
    task, and if it is the best, no choice of rival gains on it. No more can be best than are left,
    so a level of `alpha` over that number drops any of the best with a chance of at most `alpha`.
    An episode without a score counts against the claim being tested, so errors cause no verdict.
    """
    left, dropped, heaviest = list(labels), dict[str, int](), max(course.weights)
    for step in range(course.steps):
        lap, task = divmod(step, len(course.weights))
        if not task:
            behind = {label: Evidence() for label in left}
            close = {pair: Evidence() for pair in permutations(left, 2)}
            bar = 1 / (alpha * LAP_SHARES[course.laps][lap])
            # The first lap's points have seen the tasks to come, so they may not choose a rival.
            points = dict.fromkeys(left, 0.0)
        rates = {label: bounds for label in left if (bounds := outcome(label, step))}
        if len(rates) < len(left):
            return Verdict(left, dropped, step, None)
        weight = course.weights[task] / heaviest
        first, second, *_ = sorted(left, key=points.__getitem__, reverse=True)
        for label, (least, most) in rates.items():
            behind[label].add(weight * (rates[second if label == first else first][0] - most))
            points[label] += weight * least
        for one, other in permutations(left, 2):
            lead = rates[one][0] - rates[other][1]
            close[one, other].add(weight * (lead + margin) / (1 - margin))
        if step + 1 < course.first_look:
            continue
        while len(left) > 1:
            worst = max(left, key=lambda label: behind[label].wealth)
            if behind[worst].wealth < bar * len(left):
                break
            dropped[worst] = step + 1
            left.remove(worst)
        if len(left) == 1:
            return Verdict(left, dropped, step + 1, "winner")
        if all(close[pair].wealth >= bar * (len(labels) - 1) for pair in permutations(left, 2)):
            return Verdict(left, dropped, step + 1, "margin")
    return Verdict(left, dropped, course.steps, "tasks")
