"""One process at a time works on a sweep.

A claim is a row with a heartbeat, not a file lock: those outlive a dead node on network file
systems. A holder on this machine is asked after by its process id; one elsewhere is watched.
"""

import os
import socket
import time
from contextlib import suppress
from typing import NamedTuple, Self

import psutil
from sqlalchemy import delete, insert, select, update

from seatau_harness.common.errors import InputError
from seatau_harness.store.connection import StoreError
from seatau_harness.store.schema import Claims
from seatau_harness.store.store import Store

HEARTBEAT_SECONDS = 2.0
WATCH_SECONDS = 10.0
LONG_DEAD_SECONDS = 300.0  # beyond any difference between two nodes' clocks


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
    rows = store.read(select(*Claims.columns(without=("sweep",))).filter_by(sweep=sweep))
    return Holder(**rows[0]._asdict()) if rows else None


class Claim:
    def __init__(self, store: Store, sweep: str) -> None:
        self._store, self._sweep = store, sweep
        self._mine = {"sweep": sweep, "host": socket.gethostname(), "pid": os.getpid()}
        dead = holder_of(store, sweep)
        if dead and self._lives(dead):
            raise self._taken(dead)
        with store.transaction():
            if (holder := holder_of(store, sweep)) and holder != dead:
                raise self._taken(holder)
            times = {"process_started": psutil.Process().create_time(), "heartbeat": time.time()}
            store.execute(insert(Claims).prefix_with("OR REPLACE"), self._mine | times)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(StoreError):  # a claim left behind is taken over as a dead process's
            self._store.execute(delete(Claims).filter_by(**self._mine))

    def _lives(self, holder: Holder) -> bool:
        if not holder.seems_alive(LONG_DEAD_SECONDS):
            return False
        if holder.is_here:
            return True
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

    def renew(self) -> None:
        beat = update(Claims).filter_by(**self._mine).values(heartbeat=time.time())
        if not self._store.execute(beat).rowcount:
            raise StoreError(f"Another process has taken over {self._sweep!r}.")
