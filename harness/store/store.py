"""What a store holds, sweep by sweep."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, String, literal_column, select

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.store.database import Database
from seatau_harness.store.schema import (
    Attempts,
    Episodes,
    Planned,
    Scores,
    Spending,
    Sweeps,
    Transcripts,
    col,
)
from seatau_harness.store.values import Spent, Status, Sweep

STAGES = Episodes.table.outerjoin(
    Transcripts.table, col(Transcripts.episode_id) == Episodes.episode_id
).outerjoin(Scores.table, col(Scores.episode_id) == Episodes.episode_id)
STATUS_SQL = """CASE WHEN {0}.episode_id IS NULL THEN 'pending'
    WHEN {0}.termination_reason IS NULL THEN 'failed'
    WHEN {1}.reward IS NULL THEN 'unscored' ELSE 'scored' END"""
STATUS = literal_column(STATUS_SQL.format("transcripts", "scores"), String).label("status")


def of_sweep(sweep: str, *columns: Any) -> Select[Any]:
    """These columns of a sweep's episodes, their transcripts and their scores."""
    return select(*columns).select_from(STAGES).where(col(Episodes.sweep) == sweep)


def earlier_attempts(sweep: str, *columns: Any) -> Select[Any]:
    """These columns of a sweep's earlier attempts and of their episodes."""
    same = col(Attempts.episode_id) == Episodes.episode_id
    joined = select(*columns).select_from(Attempts).join(Episodes, same)
    return joined.where(col(Episodes.sweep) == sweep)


class Store(Database):
    """Reads see each episode whole, even while a sweep is writing."""

    def sweep(self, name: str) -> Sweep | None:
        fields = self.body(Sweeps, name)
        return Sweep.from_stored(fields) if fields else None

    def sweeps(self, names: Sequence[str] = ()) -> list[Sweep]:
        """The named sweeps, or all of them, oldest first."""
        stored = [name for (name,) in self.read(select(col(Sweeps.name)))]
        if not stored:
            raise InputError(f"The store {self.path} holds no sweep.")
        for name in names:
            if name not in stored:
                raise unknown("sweep", name, stored)
        found = filter(None, map(self.sweep, names or stored))
        return sorted(found, key=lambda sweep: sweep.created_at)

    def plans(self, sweep: str) -> list[Planned]:
        statement = select(*Episodes.columns(without=("stamp",))).filter_by(sweep=sweep)
        rows = self.read(statement.order_by(literal_column("rowid")))
        return [Planned(**row._asdict()) for row in rows]

    def statuses(self, sweep: str) -> dict[str, tuple[Status, float | None]]:
        """Each episode's status and reward: the little that a resume needs."""
        rows = self.read(of_sweep(sweep, Episodes.episode_id, STATUS, Scores.reward))
        return {episode_id: (status, reward) for episode_id, status, reward in rows}

    def is_judged(self, sweep: str) -> bool:
        judged = of_sweep(sweep, Scores.judge_llm).where(col(Scores.judge_llm).is_not(None))
        return bool(self.read(judged.limit(1)))

    def spending(self, sweep: str) -> dict[str, Spent]:
        rows = self.read(select(*Spending.columns()).filter_by(sweep=sweep))
        return {row.role: Spent(*(getattr(row, name) for name in Spent._fields)) for row in rows}
