"""One connection to a store's file: writing rows, running statements, and reading by key."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.store.connection import (
    OnLock,
    StoreError,
    connect,
    explain,
    for_a_minute,
    patiently,
)
from seatau_harness.store.rows import Row, call_from, unpack, unpack_messages
from seatau_harness.store.schema import (
    Call,
    Calls,
    Documents,
    Table,
    Transcripts,
)
from seatau_harness.store.values import Context, Review

T = TypeVar("T")
_ROWS_A_STATEMENT = 208
_ROWS_A_STEP = 16  # so that few lengths of statement occur: compiling one costs half of running it

_REVIEWS = "SELECT kind, review_llm, body FROM reviews WHERE episode_id = ? ORDER BY rowid"

# These change no value. They spare sqlite3 a slow search for an adapter, on most of a row.
sqlite3.register_adapter(type(None), lambda nothing: nothing)
sqlite3.register_adapter(bytes, bytes)
sqlite3.register_adapter(bool, int)


class Database:
    def __init__(
        self, path: Path | str, *, create: bool = False, on_lock: OnLock = for_a_minute
    ) -> None:
        """Give `create` to write. Without it, a store of an older format is left in that format."""
        self.path, self._on_lock = Path(path), on_lock
        self.connection = connect(self.path, create=create, on_lock=on_lock)
        # Episodes of one task share its object, and so its expected state.
        self.task = lru_cache(4096)(lambda key: Task.model_validate(self.body(Documents, key)))
        self.context = cache(lambda key: Context(**self.body(Documents, key)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def write(self, rows: Iterable[Row]) -> None:
        """Commit all the rows or none."""
        listed = list(rows)

        def attempt() -> None:  # a commit that waited for a reader would keep all others out
            self.connection.execute("BEGIN IMMEDIATE")
            with self.connection:
                self.insert(listed)

        self._run(attempt)

    def insert(self, rows: Iterable[Row]) -> None:
        """Inside a transaction. This is the hot path, so it goes straight to SQLite."""
        groups: dict[tuple[str, tuple[str, ...]], list[tuple[Any, ...]]] = defaultdict(list)
        most_values = self.connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
        for table, columns, values in rows:
            group = groups[table, columns]
            group.append(values)
            if len(group) == _ROWS_A_STATEMENT or (len(group) + 1) * len(columns) > most_values:
                self._insert(table, columns, groups.pop((table, columns)))
        for (table, columns), group in groups.items():
            cut = len(group) - len(group) % _ROWS_A_STEP
            for part in filter(None, (group[:cut], group[cut:])):
                self._insert(table, columns, part)

    def _insert(self, table: str, columns: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
        # One statement, as `executemany` would wait for the interpreter's lock after every row.
        slots = ",".join([f"({','.join('?' * len(columns))})"] * len(rows))
        statement = f"INSERT OR REPLACE INTO {table} ({','.join(columns)}) VALUES {slots}"
        self.connection.execute(statement, list(chain.from_iterable(rows)))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.query("BEGIN IMMEDIATE")
        with self._explained(), self.connection:
            yield
            self.query("COMMIT")

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A transaction that may lie within another, and locks only the files that it writes."""
        self.query("SAVEPOINT part")
        try:
            with self._explained():
                yield
                self.query("RELEASE part")
        except BaseException:
            with suppress(sqlite3.Error):  # SQLite may have rolled everything back by itself
                self.connection.execute("ROLLBACK TO part")
                self.connection.execute("RELEASE part")
            raise

    @contextmanager
    def impatient(self) -> Iterator[None]:
        """Give up on a lock at once, for work that can be done without."""
        patient, self._on_lock = self._on_lock, lambda waited: False
        try:
            yield
        finally:
            self._on_lock = patient

    def for_each(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        """Inside a transaction, run a statement with each row of values."""
        with self._explained():
            self.connection.executemany(statement, rows)

    def query(self, statement: str, *values: Any) -> list[Any]:
        """Return all rows at once: on a network file system, an open cursor blocks the writer."""
        return self._run(lambda: self.connection.execute(statement, values).fetchall())

    def _run(self, attempt: Callable[[], T]) -> T:
        try:  # as `_explained`, which costs as much as a small query
            return patiently(attempt, self._on_lock)
        except sqlite3.Error as error:
            raise StoreError(explain(self.path, error)) from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(explain(self.path, error)) from error

    def body(
        self,
        table: type[Table],
        key: str,
        read: Callable[[bytes], Any] = unpack,
        column: str = "body",
    ) -> Any:
        """The unpacked body of the row with this key, or None."""
        found = self.query(f"SELECT {column} FROM {table.table} WHERE {table.columns[0]} = ?", key)
        try:
            return read(found[0][0]) if found and found[0][0] is not None else None
        except ValueError:
            where = f"{key} in {table.table}"
            raise StoreError(f"The store {self.path} is damaged: {where}.") from None

    def finished_transcript(self, episode_id: str) -> tuple[list[Message], Termination] | None:
        ending = "SELECT termination_reason FROM transcripts WHERE episode_id = ?"
        found = self.query(ending, episode_id)
        if found and (termination := found[0][0]):
            return self.body(Transcripts, episode_id, unpack_messages), termination
        return None

    def reviews(self, episode_id: str) -> list[Review]:
        rows = self.query(_REVIEWS, episode_id)
        return [Review(episode_id, kind, model, unpack(body)) for kind, model, body in rows]

    def journal(self, owner: str) -> list[Call]:
        """An owner's calls in all sweeps, oldest first."""
        return self.calls("owner = ? ORDER BY id", owner)

    def calls(self, where: str, *values: Any) -> list[Call]:
        """Return the calls that this SQL chooses."""
        rows = self.query(f"SELECT {', '.join(Calls.columns)} FROM calls WHERE {where}", *values)
        return list(map(call_from, rows))
