"""What a store holds, sweep by sweep."""

from collections.abc import Sequence
from typing import Any

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.store.database import Database
from seatau_harness.store.rows import PLAN_COLUMNS
from seatau_harness.store.schema import Planned, Sweeps
from seatau_harness.store.values import Spent, Status, Sweep

STATUS = """CASE WHEN t.episode_id IS NULL THEN 'pending'
    WHEN t.termination_reason IS NULL THEN 'failed'
    WHEN s.reward IS NULL THEN 'unscored' ELSE 'scored' END"""
STAGES = """episodes e LEFT JOIN transcripts t USING (episode_id)
    LEFT JOIN scores s USING (episode_id)"""


class Store(Database):
    """Reads see each episode whole, even while a sweep is writing."""

    def of_sweep(self, sweep: str, columns: str, rest: str = "", *values: Any) -> list[Any]:
        """Select from a sweep's episodes `e`, their transcripts `t` and their scores `s`."""
        chosen = f"SELECT {columns} FROM {STAGES} WHERE e.sweep = ?"
        return self.query(f"{chosen} {rest}", sweep, *values)

    def earlier_attempts(self, sweep: str, columns: str, rest: str = "", *values: Any) -> list[Any]:
        """Select from a sweep's earlier attempts `a` and their episodes `e`."""
        source = "attempts a JOIN episodes e USING (episode_id) WHERE e.sweep = ?"
        return self.query(f"SELECT {columns} FROM {source} {rest}", sweep, *values)

    def sweep_names(self) -> list[str]:
        return [name for (name,) in self.query("SELECT name FROM sweeps")]

    def sweep(self, name: str) -> Sweep | None:
        fields = self.body(Sweeps, name)
        return Sweep.from_stored(fields) if fields else None

    def sweeps(self, names: Sequence[str] = ()) -> list[Sweep]:
        """The named sweeps, or all of them, oldest first."""
        stored = self.sweep_names()
        if not stored:
            raise InputError(f"The store {self.path} holds no sweep.")
        for name in names:
            if name not in stored:
                raise unknown("sweep", name, stored)
        found = filter(None, map(self.sweep, names or stored))
        return sorted(found, key=lambda sweep: sweep.created_at)

    def plans(self, sweep: str) -> list[Planned]:
        columns = ", ".join(PLAN_COLUMNS)
        rows = self.query(f"SELECT {columns} FROM episodes WHERE sweep = ? ORDER BY rowid", sweep)
        return [Planned(**dict(zip(PLAN_COLUMNS, row, strict=True))) for row in rows]

    def statuses(self, sweep: str) -> dict[str, tuple[Status, float | None]]:
        """Each episode's status and reward: the little that a resume needs."""
        rows = self.of_sweep(sweep, f"e.episode_id, {STATUS}, s.reward")
        return {episode_id: (status, reward) for episode_id, status, reward in rows}

    def is_judged(self, sweep: str) -> bool:
        return bool(self.of_sweep(sweep, "1", "AND s.judge_llm IS NOT NULL LIMIT 1"))

    def spending(self, sweep: str) -> dict[str, Spent]:
        sums = f"SELECT role, {', '.join(Spent._fields)} FROM spending WHERE sweep = ?"
        return {role: Spent(*values) for role, *values in self.query(sums, sweep)}
