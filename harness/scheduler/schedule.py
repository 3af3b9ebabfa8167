"""Which of a plan's episodes a run works on: all that are left, or a race's, round by round."""

from collections.abc import Iterator

from seatau_harness.jobs.call_session import CallSession
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.progress import Progress
from seatau_harness.scheduler.racing import Race
from seatau_harness.scheduler.registration import Statuses, remaining
from seatau_harness.store.rows import sweep_row
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import Sweep


class Schedule:
    def __init__(self, plan: Plan, session: CallSession, sweep: Sweep, race: Race | None) -> None:
        self._plan, self._session, self._sweep, self._race = plan, session, sweep, race

    def remaining(self, statuses: Statuses) -> list[Planned]:
        """Return all that this run may still have to work on, and store how a race stands."""
        if self._race:
            left = self._race.at_most(statuses)
            self._sweep.record_race(self._race.entries)
            self._session.write([sweep_row(self._sweep)])
            return left
        if self._sweep.raced and all(status == "scored" for status, _ in statuses.values()):
            self._sweep.raced = {}  # every score is a full one now
            self._session.write([sweep_row(self._sweep)])
        return remaining(self._plan, statuses)

    def rounds(self, left: list[Planned], progress: Progress) -> Iterator[list[Planned]]:
        """Yield these episodes in batches, each once the last has been played. None comes twice."""
        if not self._race:
            yield left
            return
        untried = {one.episode_id for one in left}
        while True:
            most = len(self.remaining(progress.statuses))
            progress.follow_race(self._race.entries, most)
            needed = self._race.next_round(progress.statuses)
            if not (batch := [one for one in needed if one.episode_id in untried]):
                return
            untried -= {one.episode_id for one in batch}
            yield batch
