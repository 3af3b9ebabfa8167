"""The one writer: a thread that commits rows in groups, and holds the sweep's claim meanwhile."""

import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import anyio

from seatau_harness.store.claims import HEARTBEAT_SECONDS, Claim
from seatau_harness.store.connection import StoreError
from seatau_harness.store.rows import Row
from seatau_harness.store.store import Store

COMMIT_SECONDS = 0.05
MOST_WAITING = 5000  # rows; past this, no new call starts


class Writer:
    """Rows given together are committed together. After a failure, `error` says why."""

    def __init__(self, path: Path, sweep: str) -> None:
        self.error: StoreError | None = None
        with ExitStack() as opened:
            self._store = opened.enter_context(Store(path, create=True))
            self._claim = opened.enter_context(Claim(self._store, sweep))
            self._opened = opened.pop_all()
        self._waiting: list[Row] = []
        self._given = self._committed = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="store writer", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._opened.close()
        if self.error:
            raise self.error

    def write(self, rows: Iterable[Row]) -> None:
        with self._lock:
            before = len(self._waiting)
            self._waiting.extend(rows)
            self._given += len(self._waiting) - before

    @property
    def is_behind(self) -> bool:
        return self._given - self._committed > MOST_WAITING

    async def flushed(self) -> None:
        """Return once the rows given so far can be read."""
        given = self._given
        while self._committed < given and not self.error:
            await anyio.sleep(COMMIT_SECONDS / 5)

    def _work(self) -> None:
        renewed = time.monotonic()
        try:
            while not self._closing.wait(COMMIT_SECONDS):
                if time.monotonic() - renewed > HEARTBEAT_SECONDS:
                    self._claim.renew()
                    renewed = time.monotonic()
                self._commit()
            self._commit()
        except StoreError as error:
            self.error = error
        except Exception as error:  # a sweep must never run on with nothing being stored
            self.error = StoreError(f"Cannot write to the store {self._store.path}: {error!r}")

    def _commit(self) -> None:
        with self._lock:
            rows, self._waiting = self._waiting, []
        if rows:
            self._store.write(rows)
            self._committed += len(rows)
