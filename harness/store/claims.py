"""One process at a time works on a sweep.

A claim is a row with a heartbeat, not a file lock: those outlive a dead node on network file
systems. A holder on this machine is asked after by its process id; one elsewhere is watched.
"""

import os
import socket
import time
from typing import NamedTuple

import psutil

from seatau_harness.common.errors import InputError
from seatau_harness.store.connection import StoreError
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
        if not self.is_here:
            return time.time() - self.heartbeat < within
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.process_started) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


def holder_of(store: Store, sweep: str) -> Holder | None:
    rows = list(
        store.query(f"SELECT {', '.join(Holder._fields)} FROM claims WHERE sweep = ?", sweep)
    )
    return Holder._make(rows[0]) if rows else None


class Claim:
    def __init__(self, store: Store, sweep: str) -> None:
        self._store = store
        self._mine = (sweep, socket.gethostname(), os.getpid())
        dead = holder_of(store, sweep)
        if dead and self._lives(dead):
            raise self._taken(dead)
        with store.transaction():
            if (holder := holder_of(store, sweep)) and holder != dead:
                raise self._taken(holder)
            values = (*self._mine, psutil.Process().create_time(), time.time())
            store.connection.execute("INSERT OR REPLACE INTO claims VALUES (?,?,?,?,?)", values)

    def _lives(self, holder: Holder) -> bool:
        if not holder.seems_alive(LONG_DEAD_SECONDS):
            return False
        if holder.is_here:
            return True
        deadline = time.monotonic() + WATCH_SECONDS
        while (latest := holder_of(self._store, self._mine[0])) == holder:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.2)
        return latest is not None

    def _taken(self, holder: Holder) -> InputError:
        return InputError(
            f"{self._mine[0]!r} is already running in {self._store.path}, as {holder}. "
            "Watch it with `seatau-harness status`, or give this one another --name."
        )

    def renew(self) -> None:
        with self._store.transaction():
            statement = f"UPDATE claims SET heartbeat = ? WHERE {_MINE}"
            held = self._store.connection.execute(statement, (time.time(), *self._mine)).rowcount
        if not held:
            raise StoreError(f"Another process has taken over {self._mine[0]!r}.")

    def release(self) -> None:
        with self._store.transaction():
            self._store.connection.execute(f"DELETE FROM claims WHERE {_MINE}", self._mine)
