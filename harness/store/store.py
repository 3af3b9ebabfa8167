"""Reading a store, and writing rows to it in one transaction."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.metrics.passk import is_pass
from seatau_harness.store.connection import StoreError, connect, explain, transaction
from seatau_harness.store.records import (
    Assessment,
    Call,
    Context,
    Episode,
    Fault,
    Planned,
    Review,
    Spent,
    Status,
    Sweep,
    Totals,
)
from seatau_harness.store.rows import Row, unpack, unpack_messages

_STAGES = """FROM episodes e LEFT JOIN transcripts t USING (episode_id)
    LEFT JOIN scores s USING (episode_id)"""
_STATUS = """CASE WHEN t.episode_id IS NULL THEN 'pending'
    WHEN t.termination_reason IS NULL THEN 'failed'
    WHEN s.reward IS NULL THEN 'unscored' ELSE 'scored' END"""
_EPISODES = f"""SELECT {", ".join(f"e.{column}" for column in Planned._fields)}, {_STATUS},
    termination_reason, stop_token, started_at, duration, published_reward, reward,
    agent_language_correctness, user_language_correctness, coalesce(early_stop, 0), judge_llm,
    lid_model, coalesce(s.fault, t.fault), coalesce(s.fault_role, t.fault_role),
    coalesce(s.fault_message, t.fault_message) {_STAGES}"""
_CALLS = f"SELECT {', '.join(Call._fields)} FROM calls"
_ROWS_A_STATEMENT = 200


class Store:
    """One connection. Reads stream, and see each episode whole even while a sweep is writing."""

    def __init__(self, path: Path | str, *, create: bool = False) -> None:
        self.path = Path(path)
        self.connection = connect(self.path, create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def write(self, rows: Iterable[Row]) -> None:
        """Commit all the rows or none."""
        groups: dict[tuple[str, tuple[str, ...]], list[tuple[Any, ...]]] = defaultdict(list)
        most_values = self.connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
        with self.transaction():
            for table, columns, values in rows:
                group = groups[table, columns]
                group.append(values)
                if len(group) >= min(_ROWS_A_STATEMENT, most_values // len(columns)):
                    self._insert(table, columns, groups.pop((table, columns)))
            for (table, columns), group in groups.items():
                self._insert(table, columns, group)

    def _insert(self, table: str, columns: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
        # One statement, as `executemany` would wait for the interpreter's lock after every row.
        slots = ",".join([f"({','.join('?' * len(columns))})"] * len(rows))
        statement = f"INSERT OR REPLACE INTO {table} ({','.join(columns)}) VALUES {slots}"
        self.connection.execute(statement, list(chain.from_iterable(rows)))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), transaction(self.connection):
            yield

    def query(self, statement: str, *values: Any) -> Iterator[Any]:
        with self._explained():
            # Not `yield from`: that would close the cursor, perhaps after its connection.
            for row in self.connection.execute(statement, values):  # noqa: UP028
                yield row

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(explain(self.path, error)) from error

    def _body(self, table: str, key: str, value: str, read: Any = unpack) -> Any:
        found = list(self.query(f"SELECT body FROM {table} WHERE {key} = ?", value))
        try:
            return read(found[0][0]) if found else None
        except (zlib.error, ValueError):
            raise StoreError(f"The store {self.path} is damaged: {value} in {table}.") from None

    def sweep(self, name: str) -> Sweep | None:
        fields = self._body("sweeps", "name", name)
        return Sweep(**fields) if fields else None

    def sweeps(self, names: Sequence[str] = ()) -> list[Sweep]:
        """The named sweeps, or all of them, oldest first."""
        stored = [name for (name,) in self.query("SELECT name FROM sweeps")]
        if not stored:
            raise InputError(f"The store {self.path} holds no sweep.")
        for name in names:
            if name not in stored:
                raise unknown("sweep", name, stored)
        found = filter(None, map(self.sweep, names or stored))
        return sorted(found, key=lambda sweep: sweep.created_at)

    def episodes(self, sweep: str) -> Iterator[Episode]:
        """In the order in which they were planned."""
        planned = len(Planned._fields)
        for row in self.query(f"{_EPISODES} WHERE e.sweep = ? ORDER BY e.rowid", sweep):
            *outcome, early_stop, judge, lid_model, kind, role, message = row[planned:]
            fault = Fault(kind, role, message) if kind else None
            plan = Planned._make(row[:planned])
            yield Episode._make([plan, *outcome, bool(early_stop), judge, lid_model, fault])

    def statuses(self, sweep: str) -> dict[str, tuple[Status, float | None]]:
        """Each episode's status and reward: the little that a resume needs."""
        statement = f"SELECT e.episode_id, {_STATUS}, reward {_STAGES} WHERE e.sweep = ?"
        return {row[0]: row[1:] for row in self.query(statement, sweep)}

    def is_judged(self, sweep: str) -> bool:
        statement = f"SELECT 1 {_STAGES} WHERE e.sweep = ? AND judge_llm IS NOT NULL LIMIT 1"
        return bool(list(self.query(statement, sweep)))

    def messages(self, episode_id: str) -> list[Message]:
        return self._body("transcripts", "episode_id", episode_id, unpack_messages) or []

    def finished_transcript(self, episode_id: str) -> tuple[list[Message], Termination] | None:
        statement = "SELECT termination_reason FROM transcripts WHERE episode_id = ?"
        for (termination,) in list(self.query(statement, episode_id)):
            if termination:
                return self.messages(episode_id), termination
        return None

    def assessment(self, episode_id: str) -> Assessment:
        return Assessment(*self._body("scores", "episode_id", episode_id) or (None, [], []))

    def original(self, episode_id: str) -> Json | None:
        return self._body("originals", "episode_id", episode_id)  # type: ignore[no-any-return]

    def document(self, digest: str) -> Json:
        return self._body("documents", "digest", digest)  # type: ignore[no-any-return]

    def context(self, digest: str) -> Context:
        return Context(**self.document(digest))

    def snapshot(self, sweep: str) -> Json | None:
        return self._body("snapshots", "sweep", sweep)  # type: ignore[no-any-return]

    def reviews(self, episode_id: str) -> list[Review]:
        """Oldest first. A failure that has since been scored as a pass is nobody's fault."""
        statement = """SELECT kind, review_llm, r.body, reward FROM reviews r
            LEFT JOIN scores USING (episode_id) WHERE episode_id = ? ORDER BY r.rowid"""
        return [
            Review(episode_id, kind, model, unpack(body))
            for kind, model, body, reward in self.query(statement, episode_id)
            if kind != "attribution" or not is_pass(reward or 0)
        ]

    def journal(self, owner: str) -> list[Call]:
        """An owner's calls in all sweeps, oldest first."""
        return [
            Call._make(row) for row in self.query(f"{_CALLS} WHERE owner = ? ORDER BY id", owner)
        ]

    def calls(self, sweep: str) -> Iterator[Call]:
        return map(Call._make, self.query(f"{_CALLS} WHERE sweep = ? ORDER BY id", sweep))

    def totals(self, sweep: str) -> dict[tuple[str, str], Totals]:
        """The sum of the sweep's calls for each owner and role."""
        rows = self.query(
            """SELECT owner, role, count(*), coalesce(sum(prompt_tokens), 0),
            coalesce(sum(cached_tokens), 0), coalesce(sum(completion_tokens), 0),
            coalesce(sum(reasoning_tokens), 0),
            CASE WHEN count(cost) = count(*) THEN total(cost) END,
            CASE WHEN min(reused OR cost IS NOT NULL) THEN total(cost * NOT reused) END
            FROM calls WHERE sweep = ? GROUP BY owner, role""",
            sweep,
        )
        return {(row[0], row[1]): Totals._make(row[2:]) for row in rows}

    def spending(self, sweep: str) -> dict[str, Spent]:
        statement = f"SELECT role, {', '.join(Spent._fields)} FROM spending WHERE sweep = ?"
        return {row[0]: Spent._make(row[1:]) for row in self.query(statement, sweep)}
