"""Who is left in a race, and how far its next round goes. It is a pure function of the outcomes.

The unit is the task, since its trials and translations are not independent. The first lap plays one
trial of each task in all its cells, because a new task tells more than another trial. A second lap
adds the other trials, and tests the tasks afresh with what is left of α.

Tasks come in blocks, in which every domain has its share of the weight. A contestant may be behind
in one domain, but if it is not behind overall, a bet against it cannot expect to gain over a whole
block (the mean of some factors bounds their product). So verdicts come only at a block's end.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, permutations
from typing import Literal, NamedTuple, Self

from seatau_harness.metrics.stats.anytime import ALPHA, Evidence, PacedEvidence

LAP_SHARES = {1: (1.0,), 2: (0.8, 0.2)}  # of α, by the number of laps
FEWEST_IN_A_ROUND = 4  # tasks
ROUND_GROWTH = 0.08  # of the steps so far, so that a long race has few rounds

Ending = Literal["winner", "margin", "tasks"]
Bounds = tuple[float, float]  # a pass rate if the episodes without a score all fail, and all pass


class Course(NamedTuple):
    """What every contestant is to play. A step is one task in one lap."""

    blocks: Sequence[dict[int, float]]  # each task's number, and its weight of at most 1
    laps: int = 1

    @classmethod
    def of(cls, domains: Sequence[Sequence[float]], laps: int = 1) -> Self:
        """Deal out each domain's tasks, given as their weights in the score, in a random order.

        Tasks are numbered as they are given. Each block has one of the smallest domain.
        """
        count, blocks = min(map(len, domains)), []
        starts = list(accumulate(map(len, domains), initial=0))
        for at in range(count):
            block, heaviest = dict[int, float](), 0.0
            for start, weights in zip(starts, domains, strict=False):
                first, end = (n * len(weights) // count for n in (at, at + 1))
                scale = len(weights) / (end - first)
                block |= {start + task: scale * weights[task] for task in range(first, end)}
                heaviest = max(heaviest, scale * max(weights))
            blocks.append({task: weight / heaviest for task, weight in block.items()})
        return cls(blocks, laps)

    @property
    def order(self) -> list[int]:
        return [task for block in self.blocks for task in block]

    @property
    def steps(self) -> int:
        return sum(map(len, self.blocks)) * self.laps

    def round_end(self, steps: int) -> int:
        """Return the step at which the round ends that follows so many steps."""
        lap, end = self.steps // self.laps, 0
        for reached in accumulate(len(block) for _ in range(self.laps) for block in self.blocks):
            if reached % lap == 0 or reached - end >= max(FEWEST_IN_A_ROUND, end * ROUND_GROWTH):
                end = reached
                if end > steps:
                    break
        return end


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

    Each contestant has one test: in each block it is paired with whichever rival led before that
    block, and if it is the best, no choice of rival gains on it. It is dropped once every set that
    holds it has a mean wealth of 1/`alpha`, which the set of the best reaches with that chance.
    An episode without a score counts against the claim being tested, so errors cause no verdict.
    """
    left, dropped, steps = list(labels), dict[str, int](), 0
    for share in LAP_SHARES[course.laps]:
        close = {pair: Evidence() for pair in permutations(left, 2)}
        bar = 1 / (alpha * share)
        behind = {label: PacedEvidence(bar, len(course.order)) for label in left}
        # The first lap's points have seen the tasks to come, so they may not choose a rival.
        points = dict.fromkeys(left, 0.0)
        for block in course.blocks:
            first, second, *_ = sorted(left, key=points.__getitem__, reverse=True)
            lags: dict[str, list[float]] = {label: [] for label in left}
            for step, weight in enumerate(block.values(), steps):
                rates = {label: bounds for label in left if (bounds := outcome(label, step))}
                if len(rates) < len(left):
                    return Verdict(left, dropped, steps, None)
                for label, (least, most) in rates.items():
                    rival = second if label == first else first
                    lags[label].append(weight * (rates[rival][0] - most))
                    points[label] += weight * least
                for one, other in permutations(left, 2):
                    lead = rates[one][0] - rates[other][1]
                    close[one, other].add(weight * (lead + margin) / (1 - margin))
            steps += len(block)
            for label in left:
                behind[label].add(lags[label])
            wealth = {label: behind[label].wealth for label in left}
            needed = bar + sum(max(0.0, bar - one) for one in wealth.values())
            for label in sorted(left, key=wealth.__getitem__)[1:]:  # somebody has to stay
                if wealth[label] >= needed:
                    dropped[label] = steps
                    left.remove(label)
            if len(left) == 1:
                return Verdict(left, dropped, steps, "winner")
            if all(close[pair].wealth >= bar * (len(labels) - 1) for pair in permutations(left, 2)):
                return Verdict(left, dropped, steps, "margin")
    return Verdict(left, dropped, course.steps, "tasks")
