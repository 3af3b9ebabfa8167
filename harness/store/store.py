"""What a store holds, sweep by sweep."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Select, select
from sqlmodel import case, col, func, literal_column, outerjoin

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.database import Database
from seatau_harness.store.records import Spent, Status, Sweep, Totals
from seatau_harness.store.schema import (
    Attempts,
    Calls,
    Episodes,
    Planned,
    Scores,
    Spending,
    Sweeps,
    Transcripts,
)

STAGES = outerjoin(
    Episodes, Transcripts, col(Transcripts.episode_id) == Episodes.episode_id
).outerjoin(Scores, col(Scores.episode_id) == Episodes.episode_id)
STATUS = case(
    (col(Transcripts.episode_id).is_(None), "pending"),
    (col(Transcripts.termination_reason).is_(None), "failed"),
    (col(Scores.reward).is_(None), "unscored"),
    else_="scored",
).label("status")


def of_sweep(sweep: str, *columns: Any) -> Select[Any]:
    """These columns of a sweep's episodes, their transcripts and their scores."""
    return select(*columns).select_from(STAGES).where(col(Episodes.sweep) == sweep)


def earlier_attempts(sweep: str, *columns: Any) -> Select[Any]:
    """These columns of a sweep's earlier attempts and of their episodes."""
    same = col(Attempts.episode_id) == Episodes.episode_id
    joined = select(*columns).select_from(Attempts).join(Episodes, same)
    return joined.where(col(Episodes.sweep) == sweep)


def _episode_columns() -> Iterable[Any]:
    """Where both stages have a column, as they do for a fault, the later one's value wins."""
    columns: dict[str, Any] = {column.name: column for column in Episodes.columns()}
    for stage in Transcripts, Scores:
        for column in stage.columns(without=("episode_id", "body")):
            name, earlier = column.name, columns.get(column.name)
            columns[name] = (
                column if earlier is None else func.coalesce(column, earlier).label(name)
            )
    return [*columns.values(), STATUS, *_redo_columns()]


def _redo_columns() -> Iterable[Any]:
    """How often an episode was redone, whether ever for its outcome, and its first reward."""
    by_outcome, first = col(Attempts.by_outcome), col(Attempts.number) == 0
    values: dict[str, Any] = {
        "redone": func.count(),
        "redone_by_outcome": func.count(case((by_outcome, 1))) > 0,
        "first_reward": func.max(case((first, Attempts.reward))),
    }
    for name, value in values.items():
        own = select(value).where(col(Attempts.episode_id) == Episodes.episode_id)
        yield own.scalar_subquery().label(name)


class Store(Database):
    """Reads see each episode whole, even while a sweep is writing."""

    def sweep(self, name: str) -> Sweep | None:
        fields = self.body(Sweeps, name)
        return Sweep(**fields) if fields else None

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

    def episodes(self, name: str) -> list[StoredEpisode]:
        """In the order in which they were planned."""
        statement = of_sweep(name, *_episode_columns()).order_by(literal_column("episodes.rowid"))
        sweep = self.sweep(name)
        return [StoredEpisode(self, sweep, row) for row in self.read(statement)] if sweep else []

    def plans(self, sweep: str) -> list[Planned]:
        statement = select(*Episodes.columns()).filter_by(sweep=sweep)
        rows = self.read(statement.order_by(literal_column("rowid")))
        return [Planned(**row._asdict()) for row in rows]

    def statuses(self, sweep: str) -> dict[str, tuple[Status, float | None]]:
        """Each episode's status and reward: the little that a resume needs."""
        rows = self.read(of_sweep(sweep, Episodes.episode_id, STATUS, Scores.reward))
        return {episode_id: (status, reward) for episode_id, status, reward in rows}

    def is_judged(self, sweep: str) -> bool:
        judged = of_sweep(sweep, Scores.judge_llm).where(col(Scores.judge_llm).is_not(None))
        return bool(self.read(judged.limit(1)))

    def totals(self, sweep: str) -> dict[tuple[str, str], Totals]:
        """The sum of the sweep's calls for each owner and role."""
        cost, reused = col(Calls.cost), col(Calls.reused)
        tokens = (getattr(Calls, name) for name in Totals._fields if name.endswith("tokens"))
        sums = (
            func.count(),
            *(func.coalesce(func.sum(column), 0) for column in tokens),
            case((func.count(cost) == func.count(), func.total(cost))),
            case((func.min(reused | cost.is_not(None)), func.total(case((~reused, cost))))),
        )
        keys = col(Calls.owner), col(Calls.role)
        rows = self.read(select(*keys, *sums).filter_by(sweep=sweep).group_by(*keys))
        return {(owner, role): Totals(*totals) for owner, role, *totals in rows}

    def spending(self, sweep: str) -> dict[str, Spent]:
        rows = self.read(select(*Spending.columns()).filter_by(sweep=sweep))
        return {row.role: Spent(*(getattr(row, name) for name in Spent._fields)) for row in rows}
