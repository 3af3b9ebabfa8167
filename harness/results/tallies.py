"""The one sum of episodes: by contestant, cell and task. Every table of scores starts from it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.metrics.passk import TOLERANCE
from seatau_harness.results.filter import PASSED

KEYS = (
    *("agent_label", "user_strategy", "split"),
    *("scenario", "domain", "language", "tool_mix", "task_id"),
)
SUMS = {
    "planned": "count(*)",
    "pending": "sum(f.status = 'pending')",
    "unscored": "sum(f.status = 'unscored')",
    "scored": "sum(f.status = 'scored')",
    "failed": "sum(f.status = 'failed')",
    "redone": "sum(f.redone > 0)",
    "redone_by_outcome": "sum(f.redone_by_outcome)",
    "passed": f"sum({PASSED})",
    "passed_when_redone": f"sum(f.redone AND {PASSED})",
    "passed_before_redo": f"count(*) FILTER (WHERE f.first_reward >= {1 - TOLERANCE!r})",
    "reused": "count(*) FILTER (WHERE f.reused)",
    "with_language": "count(f.own_language_correctness)",
    "language_sum": "total(f.own_language_correctness)",
}
COUNTS = ("planned", "pending", "unscored", "scored", "failed", "redone", "redone_by_outcome")


class Tally(NamedTuple):
    """One contestant's trials of one task in one cell. Its fields follow `KEYS` and `SUMS`."""

    simulated: bool
    agent_label: str
    user_strategy: str | None
    split: str | None
    scenario: str
    domain: str
    language: str
    tool_mix: str | None
    task_id: str
    planned: int
    pending: int
    unscored: int
    scored: int
    failed: int
    redone: int
    redone_by_outcome: int
    passed: int
    passed_when_redone: int
    passed_before_redo: int
    reused: int
    with_language: int  # episodes that have a language score of the agent's own
    language_sum: float

    @property
    def cell(self) -> CellId:
        return CellId(self.scenario, self.domain, self.language, self.tool_mix)

    @property
    def rewards(self) -> list[float | None]:
        """1 for each pass, 0 for each other score, and None for each trial without one."""
        scores = [1.0] * self.passed + [0.0] * (self.scored - self.passed)
        return [*scores, *[None] * (self.planned - self.scored)]


def counts_of(tallies: Sequence[Tally], names: Iterable[str] = COUNTS) -> dict[str, int]:
    return {name: sum(getattr(one, name) for one in tallies) for name in names}


def rewards_of(tallies: Iterable[Tally]) -> dict[str, list[float | None]]:
    """Return the rewards by task, for the tallies of one contestant in one cell."""
    return {one.task_id: one.rewards for one in tallies}


def language_mean(tallies: Sequence[Tally]) -> float | None:
    episodes = sum(one.with_language for one in tallies)
    return sum(one.language_sum for one in tallies) / episodes if episodes else None
