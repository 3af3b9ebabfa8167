"""A race as a schedule: it only chooses which of the planned episodes are played next.

Its verdict is worked out afresh from the episodes' outcomes, so it needs no state of its own to be
resumed, and does not depend on the order in which episodes end.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import fmean

from seatau_harness.common.errors import InputError
from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.stats.anytime import ALPHA
from seatau_harness.metrics.stats.passk import open_range, tally
from seatau_harness.metrics.stats.racing import Bounds, Course, judge_race
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.registration import PENDING, Statuses
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import RaceEntry, digest_of

TaskKey = tuple[str, str]  # its domain and id


class Heat:
    """The contestants that meet one user on one split. Two heats are never compared."""

    def __init__(self, episodes: list[Planned], seed: int) -> None:
        self.user, self.split = episodes[0].user, episodes[0].split
        by_label = grouped(episodes, lambda one: one.agent_label)
        self.labels = list(by_label)
        self._refuse_uneven(by_label)
        self._episodes = {label: grouped(own, _task) for label, own in by_label.items()}
        first = by_label[self.labels[0]]
        sizes = Counter(one.cell for one in first if not one.trial)
        shuffled = sorted(set(map(_task, first)), key=lambda task: digest_of([seed, *task]))
        domains = grouped(shuffled, lambda task: task[0]).values()
        own = self._episodes[self.labels[0]]
        weights = [
            [sum(1 / sizes[one.cell] for one in own[task] if not one.trial) for task in tasks]
            for tasks in domains
        ]
        self._course = Course.of(weights, laps=2 if any(one.trial for one in first) else 1)
        numbered = [task for tasks in domains for task in tasks]
        self._tasks = [numbered[at] for at in self._course.order]

    def judge(self, statuses: Statuses, margin: float, alpha: float) -> None:
        def outcome(label: str, step: int) -> Bounds | None:
            episodes = self._played_by(label, step)
            if any(statuses.get(one.episode_id, PENDING)[0] == "pending" for one in episodes):
                return None
            cells = grouped(episodes, lambda one: one.cell).values()
            rates = [
                open_range({"": [statuses[one.episode_id][1] for one in own]}) for own in cells
            ]
            return fmean(least for least, _ in rates), fmean(most for _, most in rates)

        self.verdict = judge_race(self.labels, self._course, outcome, margin, alpha)
        self._statuses = statuses

    def needed(self, *, to_the_end: bool = False) -> Iterator[Planned]:
        """Yield the episodes of those who are left, up to the end of the next round."""
        verdict, course = self.verdict, self._course
        if verdict.ending not in ("winner", "margin"):
            for step in range(course.steps if to_the_end else course.round_end(verdict.steps)):
                is_first_lap = step < len(self._tasks)
                for label in verdict.left:
                    yield from (e for e in self._played_by(label, step) if is_first_lap or e.trial)

    def entries(self, margin: float) -> Iterator[RaceEntry]:
        _, dropped, steps, ending = self.verdict
        for label in self.labels:
            tasks = min(dropped.get(label, steps), len(self._tasks))
            own = [one.episode_id for some in self._episodes[label].values() for one in some]
            passed, scored = tally([self._statuses.get(one, PENDING)[1] for one in own])
            fate = label in dropped, tasks, ending, margin
            counts = len(own), passed, scored - passed
            yield RaceEntry(label, self.user, self.split, *fate, *counts, digest_of(self.labels))

    def _played_by(self, label: str, step: int) -> list[Planned]:
        lap, task = divmod(step, len(self._tasks))
        return [one for one in self._episodes[label][self._tasks[task]] if lap or not one.trial]

    def _refuse_uneven(self, by_label: dict[str, list[Planned]]) -> None:
        first, *others = self.labels
        if not others:
            raise InputError(
                f"--race needs two or more contestants with the same user and split, and "
                f"{self.user.beside(first)} has no rival."
            )
        work = {
            label: {(one.cell, one.task_id, one.trial) for one in own}
            for label, own in by_label.items()
        }
        if other := next((label for label in others if work[label] != work[first]), None):
            raise InputError(
                f"--race needs all contestants to play the same cells, tasks and trials, but "
                f"{first} and {other} do not. Choose some that do with --only."
            )


class Race:
    """All the heats of a plan, which share its 5% equally."""

    def __init__(self, plan: Plan) -> None:
        heats = grouped(plan.asked, lambda one: (one.user, one.split)).values()
        self._heats = [Heat(own, plan.settings.seed) for own in heats]
        self._margin = plan.settings.race_margin

    def next_round(self, statuses: Statuses) -> list[Planned]:
        """Bring the verdicts up to date, and return the episodes without a score that they need."""
        for heat in self._heats:
            heat.judge(statuses, self._margin, ALPHA / len(self._heats))
        return _unscored((one for heat in self._heats for one in heat.needed()), statuses)

    def at_most(self, statuses: Statuses) -> list[Planned]:
        """Return all that would still be played if nobody else were dropped."""
        self.next_round(statuses)
        needed = (one for heat in self._heats for one in heat.needed(to_the_end=True))
        return _unscored(needed, statuses)

    @property
    def entries(self) -> list[RaceEntry]:
        return [entry for heat in self._heats for entry in heat.entries(self._margin)]


def _task(episode: Planned) -> TaskKey:
    return episode.domain, episode.task_id


def _unscored(episodes: Iterable[Planned], statuses: Statuses) -> list[Planned]:
    return [one for one in episodes if statuses.get(one.episode_id, PENDING)[0] != "scored"]
