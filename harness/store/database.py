"""One connection to a store's file: writing rows, running statements, and reading by key."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

from sqlalchemy import CursorResult, Executable, StaticPool, select
from sqlalchemy.exc import DBAPIError
from sqlmodel import bindparam, create_engine, literal_column

from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.store.connection import StoreError, connect, explain, transaction
from seatau_harness.store.records import Context, Review
from seatau_harness.store.rows import Row, unpack, unpack_messages
from seatau_harness.store.schema import (
    Call,
    Calls,
    Documents,
    Reviews,
    Table,
    Transcripts,
)

_ROWS_A_STATEMENT = 200

# These run for each episode, so they are built once.
_KEY: Any = bindparam("key")
_JOURNAL = select(*Calls.columns()).filter_by(owner=_KEY).order_by("id")
_REVIEWS = select(*Reviews.columns()).filter_by(episode_id=_KEY).order_by(literal_column("rowid"))


@cache
def _by_key(table: type[Table], column: str) -> Executable:
    columns = {column.name: column for column in table.columns()}
    return select(columns[column]).where(table.columns()[0] == _KEY)


class Database:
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
