"""One process at a time works on a sweep.

A claim is a row with a heartbeat, not a file lock: those outlive a dead node on network file
systems. A holder on this machine is asked after by its process id. One elsewhere is watched, and
so is one whose start time has changed, as it does on Linux whenever the clock is set.
"""

import os
import socket
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from seatau_harness.common.errors import InputError
from seatau_harness.store.connection import StoreError
from seatau_harness.store.rows import Row
from seatau_harness.store.store import Store

HEARTBEAT_SECONDS = 2.0
WATCH_SECONDS = 10.0
LONG_DEAD_SECONDS = 300.0  # beyond any difference between two nodes' clocks
_MINE = "sweep = ? AND host = ? AND pid = ?"


class Holder(NamedTuple):
    host: str
    pid: int
    process_started: float
    heartbeat: float

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"

    @property
    def is_here(self) -> bool:
        return self.host == socket.gethostname()

    def seems_alive(self, within: float = WATCH_SECONDS) -> bool:
        is_alive = self.is_alive
        return abs(time.time() - self.heartbeat) < within if is_alive is None else is_alive

    @property
    def is_alive(self) -> bool | None:
        """None if only its heartbeat can tell."""
        if not self.is_here:
            return None
        try:
            process = psutil.Process(self.pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            return abs(process.create_time() - self.process_started) < 2 or None
        except psutil.Error:
            return False


def holder_of(store: Store, sweep: str) -> Holder | None:
    rows = store.query(f"SELECT {', '.join(Holder._fields)} FROM claims WHERE sweep = ?", sweep)
    return Holder(*rows[0]) if rows else None


def refuse_running(store: Store, sweep: str) -> None:
    """For a command that has yet to claim the sweep, or has no need to."""
    if (holder := holder_of(store, sweep)) and holder.seems_alive():
        raise InputError(
            f"{sweep!r} is running in {store.path}, as {holder}. Stop it first, or let it finish."
        )


class Claim:
    def __init__(self, store: Store, sweep: str) -> None:
        self._store, self._sweep = store, sweep
        self._mine = sweep, socket.gethostname(), os.getpid()
        dead = holder_of(store, sweep)
        if dead and self._lives(dead):
            raise self._taken(dead)
        with store.transaction():
            if (holder := holder_of(store, sweep)) and holder != dead:
                raise self._taken(holder)
            times = psutil.Process().create_time(), time.time()
            store.insert([Row("claims", ("sweep", *Holder._fields), (*self._mine, *times))])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(StoreError):  # a claim left behind is taken over as a dead process's
            self._store.query(f"DELETE FROM claims WHERE {_MINE}", *self._mine)

    def _lives(self, holder: Holder) -> bool:
        if (is_alive := holder.is_alive) is not None:
            return is_alive
        if not holder.is_here and time.time() - holder.heartbeat > LONG_DEAD_SECONDS:
            return False
        deadline = time.monotonic() + WATCH_SECONDS
        while (latest := holder_of(self._store, self._sweep)) == holder:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.2)
        return latest is not None

    def _taken(self, holder: Holder) -> InputError:
        return InputError(
            f"{self._sweep!r} is already running in {self._store.path}, as {holder}. "
            "Watch it with `seatau-harness status`, or give this one another --name."
        )

    def renew(self, *, is_checkpoint: bool = False) -> None:
        beat = f"UPDATE claims SET heartbeat = ?, is_checkpoint = ? WHERE {_MINE} RETURNING 1"
        if not self._store.query(beat, time.time(), is_checkpoint, *self._mine):
            raise StoreError(f"Another process has taken over {self._sweep!r}.")


@contextmanager
def changing(path: Path, sweeps: Collection[str]) -> Iterator[Store]:
    """One transaction on stored sweeps that are not running, and cannot start meanwhile."""
    with Store(path) as store:  # so that a slip makes no store, and migrates none
        store.sweeps(list(sweeps))
        for sweep in sweeps:
            refuse_running(store, sweep)
    with Store(path, create=True) as store, ExitStack() as claims:
        for sweep in sweeps:
            claims.enter_context(Claim(store, sweep))
        with store.transaction():
            yield store
