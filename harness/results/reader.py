"""`Results`, the one way to read what a store holds of its episodes."""

import itertools
from collections import namedtuple
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from pathlib import Path
from typing import Any, Self, cast

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import decode, encode
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.results import fact_table
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.filter import USER, matching
from seatau_harness.results.tallies import KEYS, SUMS, Tally
from seatau_harness.settings.episodes import Filters
from seatau_harness.store.connection import StoreError
from seatau_harness.store.rows import PLAN_COLUMNS, literal, literals
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep

ROWS_A_PAGE = 4096
_STORED = {
    **{name: f"e.{name}" for name in PLAN_COLUMNS},
    **{name: f"f.{name}" for name in fact_table.FACT_COLUMNS},
    "stamp": "printf('%x', f.stamp) || f.rules",
}
COLUMNS = (*_STORED, "protocol", "edition", "retrieval_config", "simulated", "stopped")
EpisodeColumns = cast("Any", namedtuple("EpisodeColumns", COLUMNS))
_KINDS = fact_table.KINDS | {"simulated": bool, "stopped": bool}
# Episodes share these texts, so each is held once.
_REPEATED = {*PLAN_COLUMNS, "status", "termination_reason", "stop_token", "lid_model"}
_REPEATED |= {"protocol", "edition", "judge_llm"}
_CONTESTANT = f"json_array(e.agent_label, {USER})"
_table_numbers = itertools.count()

Page = dict[str, Sequence[Any]]


class Results:
    """The episodes of some sweeps that pass some filters. Opening brings their facts up to date.

    A `Store` that is given stays open afterwards.
    """

    def __init__(
        self, store: Store | Path | str, filters: Filters | None = None, names: Sequence[str] = ()
    ) -> None:
        with ExitStack() as opened:
            self.store = store if isinstance(store, Store) else opened.enter_context(Store(store))
            self.where = "true"  # SQL over `episodes e`
            self._names = filters.name if filters and filters.name else names
            self._facts = fact_table.refresh(self.store)
            self._tallies: dict[str, list[Tally]] = {}
            if filters and filters.narrows:
                self._choose(matching(self.store, self._source, self.sweeps(), filters))
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def is_narrowed(self) -> bool:
        return self.where != "true"

    def require_match(self) -> None:
        if not self.sweeps():
            raise InputError("No episode matches these filters.")

    def require_undamaged(self, sweep: Sweep) -> None:
        """Refuse a damaged episode, whose facts are null and would drop out of sums unseen."""
        for (damage,) in self.select(sweep, "f.damage", "f.damage IS NOT NULL", "LIMIT 1"):
            raise StoreError(damage)

    def only(self, episodes: Iterable[StoredEpisode | str]) -> Self:
        """Return these results narrowed to some episodes, or to their ids."""
        narrowed = self.whole()
        narrowed._choose([one if isinstance(one, str) else one.episode_id for one in episodes])
        return narrowed

    def whole(self) -> Self:
        """Return the same sweeps without filters."""
        whole = copy(self)
        whole.where, whole._tallies, whole._opened = "true", {}, ExitStack()
        return whole

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Make all reads see one moment of a running sweep, unless that would block its writer."""
        if self.store.query("PRAGMA main.journal_mode") != [("wal",)]:
            yield
            return
        self.store.connection.execute("BEGIN")
        with self.store.connection:
            if fact_table.stale(self.store, self._facts):
                self._facts, self._tallies = fact_table.in_memory(self.store, self._facts), {}
            yield

    def sweeps(self) -> list[Sweep]:
        """Return the sweeps, oldest first. With filters, only those that have a match."""
        sweeps = self.store.sweeps(self._names)
        if not self.is_narrowed:
            return sweeps
        return [sweep for sweep in sweeps if self.select(sweep, "1", rest="LIMIT 1")]

    def episodes(self, sweep: Sweep | str) -> list[StoredEpisode]:
        """Return a sweep's episodes, damaged ones too, in the order in which they were planned."""
        found = self.store.sweep(sweep) if isinstance(sweep, str) else sweep
        if found is None:
            return []
        episodes, shared = [], dict[Any, Any]()
        for page in self._pages(found, COLUMNS):
            page |= {name: [*map(shared.setdefault, page[name], page[name])] for name in _REPEATED}
            rows = map(EpisodeColumns._make, zip(*page.values(), strict=True))
            episodes += [StoredEpisode(self.store, found, row) for row in rows]
        return episodes

    def cursor(self, sweep: Sweep | str, columns: Sequence[str]) -> Iterator[Page]:
        """Yield some columns of a sweep's episodes, a page at a time, in the order of the plan."""
        found = self.store.sweeps([sweep])[0] if isinstance(sweep, str) else sweep
        if not fact_table.DERIVED.keys().isdisjoint(columns):
            self.require_undamaged(found)
        return self._pages(found, columns)

    def tallies(self, sweep: Sweep | str) -> list[Tally]:
        """Return a sweep's sums by contestant and cell, in the order of the plan."""
        name = sweep if isinstance(sweep, str) else sweep.name
        if name not in self._tallies:
            flags = self._is_simulated(name), self._is_stopped(name)
            columns = ", ".join([*flags, KEYS, *SUMS.values()])
            rows = self.select(name, columns, rest=f"GROUP BY {KEYS} ORDER BY min(e.rowid)")
            self._tallies[name] = [Tally(bool(row[0]), bool(row[1]), *row[2:]) for row in rows]
        return self._tallies[name]

    def select(
        self, sweep: Sweep | str, columns: str, where: str = "true", rest: str = ""
    ) -> list[Any]:
        """Run SQL over a sweep's chosen episodes, `e`, and their facts, `f`."""
        chosen = f"e.sweep = ? AND {self.where} AND {where}"
        name = sweep if isinstance(sweep, str) else sweep.name
        return self.store.query(f"SELECT {columns} FROM {self._source} WHERE {chosen} {rest}", name)

    @property
    def _source(self) -> str:
        return f"episodes e CROSS JOIN {self._facts} f ON f.episode_id = e.episode_id"

    def _choose(self, episode_ids: Sequence[str]) -> None:
        """Keep the ids in a temporary table, so that a filter is applied only once."""
        table = f"temp.chosen_{next(_table_numbers)}"
        self.store.query(f"CREATE TABLE {table} (episode_id TEXT PRIMARY KEY) WITHOUT ROWID")
        fill = f"INSERT OR IGNORE INTO {table} SELECT value FROM json_each(?)"
        self.store.query(fill, encode(episode_ids).decode())
        self.where = f"+e.episode_id IN {table}"  # the + keeps the plan's order from being lost

    def _is_simulated(self, sweep: Sweep | str) -> str:
        """One scripted verdict is enough to taint all of a contestant's scores in a sweep."""
        models = "DISTINCT e.agent_llm, e.user_llm, f.judge_llm"
        rows = self.whole().select(sweep, f"{models}, {_CONTESTANT}")
        tainted = (row[-1] for row in rows if any(map(is_scripted, row[:3])))
        return f"{_CONTESTANT} IN {literals(tainted)}"

    def _is_stopped(self, name: str) -> str:
        """A contestant's scores are stopped if it was in a race, and has not played all since."""
        sweep, who = self.store.sweep(name), f"json_array(e.agent_label, {USER}, e.split)"
        if not (raced := sweep and {(one.label, *one.user, one.split) for one in sweep.race}):
            return "false"
        rows = self.whole().select(name, f"DISTINCT {who}", "f.status = 'pending'")
        stopped = (text for (text,) in rows if tuple(decode(text.encode())) in raced)
        return f"{who} IN {literals(stopped)}"

    def _pages(self, sweep: Sweep, columns: Sequence[str]) -> Iterator[Page]:
        config = literal(sweep.retrieval.get("retrieval_config"))
        known = _STORED | {
            "protocol": literal(sweep.protocol),
            "edition": literal(sweep.edition),
            "retrieval_config": f"CASE e.domain WHEN 'banking_knowledge' THEN {config} END",
        }
        if "simulated" in columns:
            known["simulated"] = self._is_simulated(sweep)
        if "stopped" in columns:
            known["stopped"] = self._is_stopped(sweep.name)
        selected, last = ", ".join(["e.rowid", *(known[name] for name in columns)]), 0
        order = f"ORDER BY e.rowid LIMIT {ROWS_A_PAGE}"
        while rows := self.select(sweep, selected, f"e.rowid > {last}", order):
            last, (_, *values) = rows[-1][0], zip(*rows, strict=True)
            yield {name: _decoded(name, some) for name, some in zip(columns, values, strict=True)}


def _decoded(column: str, values: Sequence[Any]) -> Sequence[Any]:
    if (kind := _KINDS.get(column)) is bool:
        return list(map(bool, values))
    if kind is list:
        return [[] if text == "[]" else decode(text.encode()) for text in values]
    return values
