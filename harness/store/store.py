"""Reading a store, and writing rows to it in one transaction."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

from sqlalchemy import CursorResult, Executable, Select, StaticPool, select
from sqlalchemy.exc import DBAPIError
from sqlmodel import bindparam, case, col, create_engine, func, literal_column, outerjoin

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.store.connection import StoreError, connect, explain, transaction
from seatau_harness.store.episode import StoredEpisode
from seatau_harness.store.records import Context, Review, Spent, Status, Sweep, Totals
from seatau_harness.store.rows import Row, unpack, unpack_messages
from seatau_harness.store.schema import (
    Call,
    Calls,
    Documents,
    Episodes,
    Reviews,
    Scores,
    Spending,
    Sweeps,
    Table,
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
_ROWS_A_STATEMENT = 200

# These run for each episode, so they are built once.
_KEY: Any = bindparam("key")
_JOURNAL = select(*Calls.columns()).filter_by(owner=_KEY).order_by("id")
_REVIEWS = select(*Reviews.columns()).filter_by(episode_id=_KEY).order_by(literal_column("rowid"))


@cache
def _by_key(table: type[Table], column: str) -> Executable:
    columns = {column.name: column for column in table.columns()}
    return select(columns[column]).where(table.columns()[0] == _KEY)


def of_sweep(sweep: str, *columns: Any) -> Select[Any]:
    """These columns of a sweep's episodes, their transcripts and their scores."""
    return select(*columns).select_from(STAGES).where(col(Episodes.sweep) == sweep)


def _episode_columns() -> Iterable[Any]:
    """Where both stages have a column, as they do for a fault, the later one's value wins."""
    columns: dict[str, Any] = {column.name: column for column in Episodes.columns()}
    for stage in Transcripts, Scores:
        for column in stage.columns(without=("episode_id", "body")):
            name, earlier = column.name, columns.get(column.name)
            columns[name] = (
                column if earlier is None else func.coalesce(column, earlier).label(name)
            )
    return [*columns.values(), STATUS]


class Store:
    """One connection. Reads see each episode whole, even while a sweep is writing."""

    def __init__(self, path: Path | str, *, create: bool = False) -> None:
        self.path = Path(path)
        self.connection = raw = connect(self.path, create=create)
        self._sql = create_engine(
            "sqlite://", creator=lambda: raw, poolclass=StaticPool, isolation_level="AUTOCOMMIT"
        ).connect()
        # Episodes of one task share its object, and so its expected state.
        self.task = lru_cache(4096)(lambda key: Task.model_validate(self.body(Documents, key)))
        self.context = cache(lambda key: Context(**self.body(Documents, key)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._sql.close()
        self.connection.close()

    def write(self, rows: Iterable[Row]) -> None:
        """Commit all the rows or none. This is the hot path, so it goes straight to SQLite."""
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

    def execute(self, statement: Executable, values: Any = None) -> CursorResult[Any]:
        with self._explained():
            return self._sql.execute(statement, values)

    def read(self, statement: Executable, **values: Any) -> Sequence[Any]:
        """All rows at once: on a network file system, an open cursor would block the writer."""
        with self._explained():
            return self._sql.execute(statement, values).all()

    def query(self, statement: str, *values: Any) -> list[Any]:
        """For what only SQLite's own dialect can say."""
        with self._explained():
            return self.connection.execute(statement, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, DBAPIError) as error:
            cause: Any = getattr(error, "orig", error)
            raise StoreError(explain(self.path, cause)) from error

    def body(self, table: type[Table], key: str, read: Callable[[bytes], Any] = unpack) -> Any:
        """The unpacked body of the row with this key, or None."""
        found = self.read(_by_key(table, "body"), key=key)
        try:
            return read(found[0].body) if found else None
        except (zlib.error, ValueError):
            where = f"{key} in {table.__tablename__}"
            raise StoreError(f"The store {self.path} is damaged: {where}.") from None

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

    def statuses(self, sweep: str) -> dict[str, tuple[Status, float | None]]:
        """Each episode's status and reward: the little that a resume needs."""
        rows = self.read(of_sweep(sweep, Episodes.episode_id, STATUS, Scores.reward))
        return {episode_id: (status, reward) for episode_id, status, reward in rows}

    def is_judged(self, sweep: str) -> bool:
        judged = of_sweep(sweep, Scores.judge_llm).where(col(Scores.judge_llm).is_not(None))
        return bool(self.read(judged.limit(1)))

    def finished_transcript(self, episode_id: str) -> tuple[list[Message], Termination] | None:
        found = self.read(_by_key(Transcripts, "termination_reason"), key=episode_id)
        if found and (termination := found[0].termination_reason):
            return self.body(Transcripts, episode_id, unpack_messages), termination
        return None

    def reviews(self, episode_id: str) -> list[Review]:
        rows = self.read(_REVIEWS, key=episode_id)
        return [Review(episode_id, row.kind, row.review_llm, unpack(row.body)) for row in rows]

    def journal(self, owner: str) -> list[Call]:
        """An owner's calls in all sweeps, oldest first."""
        return [Call(**row._asdict()) for row in self.read(_JOURNAL, key=owner)]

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
