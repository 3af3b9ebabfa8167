"""Copy-on-write tables.

A database file is loaded once, and each of its top-level members becomes a `SharedTable` that all
episodes share. An episode's `TableView` holds only the records that it wrote, so a fork costs as
much as the writes so far, and two states can differ only where one of them wrote.
"""

import copy
import marshal
from collections.abc import Callable, Hashable, Iterator, MutableMapping
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.records import SharedDict, SharedList, private, shared, unshared
from seatau_harness.domains.tasks import Task

IndexKey = str | Callable[[Json], Hashable]

_UNTOUCHED: Any = object()
_REMOVED: Any = object()


class SharedTable(dict[Any, Any]):
    """A table as loaded. Records stay packed, at a tenth of their size, until first read."""

    def __init__(self, records: Json | list[Any]) -> None:
        self.is_list = isinstance(records, list)
        members = enumerate(records) if isinstance(records, list) else records.items()
        self.packed = {key: marshal.dumps(record) for key, record in members}
        self._indexes: dict[IndexKey, dict[Hashable, list[Any]]] = {}

    def __missing__(self, key: Any) -> Any:
        record = self[key] = shared(marshal.loads(self.packed[key]))
        return record

    def index(self, by: IndexKey) -> dict[Hashable, list[Any]]:
        if (index := self._indexes.get(by)) is None:
            index = {}
            for key, packed in self.packed.items():
                index.setdefault(_value(marshal.loads(packed), by), []).append(key)
            self._indexes[by] = index
        return index


class TableView(MutableMapping[Any, Any]):
    """One episode's view of a table: records by id, or by position if the file has a list.

    `table[key]` is read-only; `table.edit(key)` is the episode's own copy.
    """

    __slots__ = ("loaded", "written")

    def __init__(self, loaded: SharedTable) -> None:
        self.loaded = loaded
        self.written: dict[Any, Any] = {}

    def __getitem__(self, key: Any) -> Any:
        record = self.written.get(key, _UNTOUCHED)
        if record is _UNTOUCHED:
            return self.loaded[key]
        if record is _REMOVED:
            raise KeyError(key)
        return record

    def __setitem__(self, key: Any, record: Any) -> None:
        self.written[key] = record

    def __delitem__(self, key: Any) -> None:
        if key not in self:
            raise KeyError(key)
        self.written[key] = _REMOVED

    def __iter__(self) -> Iterator[Any]:
        keys = self.loaded.packed | self.written if self.written else self.loaded.packed
        return (key for key in keys if self.written.get(key) is not _REMOVED)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def edit(self, key: Any, *path: Any) -> Any:
        """The record, or the part of it at `path`, as the episode's own to change.

        Of a large record, only that part and the containers on the way to it are copied.
        """
        holder: Any = self
        *way, last = key, *path
        for step in way:
            part = holder[step]
            if isinstance(part, SharedDict | SharedList):
                part = holder[step] = part.copy()
            holder = part
        part = holder[last] = unshared(holder[last])
        return part

    def append(self, record: Any) -> int:
        """Add a record to the end of a list, and return its position."""
        position = max(len(self.loaded.packed) - 1, -1, *self.written) + 1
        self.written[position] = record
        return position

    def find(self, by: IndexKey, value: Any) -> list[Any]:
        """The keys, in table order, of the records whose field `by` equals `value`.

        `by` may also be a function of a record. It names an index that is kept, so pass a
        module-level function and not a new lambda each time.
        """
        index = self.loaded.index(by)
        try:
            loaded = index.get(value, ())
        except TypeError:  # a list or an object, which no field that is indexed can equal
            return []
        if not self.written:
            return list(loaded)
        moved = {
            key
            for key, record in self.written.items()
            if (record is not _REMOVED and _value(record, by) == value) != (key in loaded)
        }
        if not moved:
            return list(loaded)
        matching = moved.symmetric_difference(loaded)
        return [key for key in self if key in matching]

    def fork(self) -> "TableView":
        other = TableView(self.loaded)
        if self.written:
            self.written = {key: shared(record) for key, record in self.written.items()}
            other.written = dict(self.written)
        return other

    def dump(self) -> Json | list[Any]:
        """The whole table as plain JSON."""
        records = {
            key: private(self[key])
            if key in self.written
            else marshal.loads(self.loaded.packed[key])
            for key in self
        }
        return list(records.values()) if self.loaded.is_list else records


Database = dict[str, TableView]


class JointDatabase(dict[str, TableView]):
    """One database that both sides work on.

    A subclass may keep more in attributes, which scoring does not compare. Forks start with the
    same values, so replace a value and never change it.
    """

    def begin(self, task: Task) -> None:
        """Take on the task's initial data."""
        raise NotImplementedError


def forked(database: Database) -> Database:
    twin = copy.copy(database)
    twin.update({name: table.fork() for name, table in database.items()})
    return twin


def merged(base: Any, update: Any) -> Any:
    """Objects merge key by key, and anything else replaces."""
    if not (isinstance(base, dict) and isinstance(update, dict)):
        return update
    return base | {key: merged(base.get(key), value) for key, value in update.items()}


def _value(record: Json, by: IndexKey) -> Any:
    return record.get(by) if isinstance(by, str) else by(record)
