"""A difference in pass^1, taken apart by failure mode.

A task's pass rate is one minus the shares of its trials that fail in each way. So the differences
of those shares, averaged as the pass rates are, add up to the difference of the pass rates.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.diagnosis.failure_modes import MODES
from seatau_harness.metrics.diagnosis.writes import FailureCause
from seatau_harness.metrics.stats.passk import tally
from seatau_harness.reports.names import PASS, position
from seatau_harness.reports.scores.means import Pair
from seatau_harness.reports.tables.table import percent


class GapPart(NamedTuple):
    failure: FailureCause
    flagged: bool  # on the tasks that the audit flags on either side
    points: float  # as a fraction; below 0 if the first side fails more often in this way
    first: int  # episodes
    second: int

    @property
    def title(self) -> str:
        mode = MODES.get(self.failure.mode, self.failure.mode)
        return f"{mode}: {self.failure.place}" if self.failure.place else mode


def parts_of(pairs: Sequence[Pair], *, by_mode: bool = False) -> list[GapPart]:
    """The parts of `contrast(pairs)`, the greatest loss first. `by_mode` pools the tools."""
    shared = {pair: tasks for pair in pairs if (tasks := _shared_tasks(pair))}
    points: dict[tuple[FailureCause, bool], Fraction] = defaultdict(Fraction)  # so that 0 is exact
    episodes: tuple[Counter[tuple[FailureCause, bool]], ...] = (Counter(), Counter())
    for pair, tasks in shared.items():
        flagged = {task for run in pair for task in run.flagged or ()}
        for run, sign, counts in zip(pair, (-1, 1), episodes, strict=True):
            for (task, failure), count in run.seen.failures.items():
                if task in tasks:
                    key = (FailureCause(failure.mode) if by_mode else failure, task in flagged)
                    _, trials = tally(run.rewards[task])
                    points[key] += Fraction(sign * count, trials * len(tasks) * len(shared))
                    counts[key] += count
    parts = (
        GapPart(*key, float(size), *(n[key] for n in episodes)) for key, size in points.items()
    )
    return sorted(parts, key=lambda part: (part.points, part.flagged, str(part.failure)))


def stacked(parts: Iterable[GapPart]) -> list[GapPart]:
    """Those that make a bar, in the same order in every bar, and the flagged ones outermost."""
    sized = (part for part in parts if part.points)
    return sorted(sized, key=lambda part: (part.flagged, position(part.failure.mode, MODES)))


class Cause(NamedTuple):
    """The mode that does most to make a difference what it is."""

    points: float
    part: GapPart  # its greatest
    whole: float  # the difference

    def sentence(self, whose: str) -> str:
        """Such as "12.0 of Thai retail's 31.0 points are …". `whose` is a possessive."""
        size, whole, most = (percent(abs(x)) for x in (self.points, self.whole, self.part.points))
        failure = self.part.failure
        mode = MODES.get(failure.mode, failure.mode).lower()
        what = f"{failure.place} ({mode})" if failure.place and most == size else f"“{mode}”"
        if self.part.flagged:
            what += ", on tasks that the audit finds unfair"
        if failure.place and most != size:
            what += f", most often {failure.place} ({most})"
        if float(size) > float(whole):
            return f"{size} points are {what}: more than {whose} {whole}, as others offset them"
        return f"{size} of {whose} {whole} points are {what}"


def main_cause(parts: Sequence[GapPart]) -> Cause | None:
    """None if the parts add up to nothing."""
    if not (whole := round(size_of(parts), 9)):
        return None
    modes = grouped(parts, lambda part: (part.failure.mode, part.flagged))
    own = max(modes.values(), key=lambda some: round(size_of(some) / whole, 9))
    return Cause(size_of(own), max(own, key=lambda part: part.points / whole), whole)


def size_of(parts: Iterable[GapPart]) -> float:
    return sum(part.points for part in parts)


def _shared_tasks(pair: Pair) -> set[str]:
    first, second = (run.ratios[PASS].terms.keys() for run in pair)
    return first & second
