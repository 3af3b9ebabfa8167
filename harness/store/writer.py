"""The one writer: a thread that commits rows in groups, and holds the sweep's claim meanwhile.

It waits for as long as another program keeps the store locked, and no call starts meanwhile.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import anyio

from seatau_harness.store.claims import HEARTBEAT_SECONDS, Claim
from seatau_harness.store.connection import StoreError, beside, for_a_minute
from seatau_harness.store.rows import Row
from seatau_harness.store.store import Store

COMMIT_SECONDS = 0.05
MOST_WAITING = 5000  # rows; past this, no new call starts
LATE_SECONDS = 1.0  # likewise, once a commit has taken this long


class Writer:
    """Rows given together are committed together. After a failure, `error` says why."""

    def __init__(
        self, path: Path, sweep: str, notify: Callable[[str], None] = lambda message: None
    ) -> None:
        self.error: StoreError | None = None
        self._path, self._notify = path, notify
        self._has_started = self._is_locked = False
        self._files: dict[Path, os.stat_result] = {}
        with ExitStack() as opened:
            self._store = opened.enter_context(Store(path, create=True, on_lock=self._on_lock))
            opened.callback(self._save_if_moved)
            self._claim = opened.enter_context(Claim(self._store, sweep))
            self._has_log = self._store.query("PRAGMA journal_mode") == [("wal",)]
            self._store.query("PRAGMA wal_autocheckpoint = 0")
            self._beat()
            files = [path.resolve(), *([beside(path, "-wal")] if self._has_log else [])]
            self._files = {file: file.stat() for file in files}
            self._opened = opened.pop_all()
        self._waiting: list[Row] = []
        self.given = self.committed = 0  # rows
        self._turn_started, self._has_started = time.monotonic(), True
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="store writer", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._is_locked:
            self._notify(
                "The last replies are stored once the store is unlocked. Ctrl-C gives them up."
            )
        self._thread.join()
        self._has_started = False
        self._opened.close()
        if self.error:
            raise self.error

    def write(self, rows: Iterable[Row]) -> None:
        with self._lock:
            before = len(self._waiting)
            self._waiting.extend(rows)
            self.given += len(self._waiting) - before

    @property
    def is_alive(self) -> bool:
        """It goes on storing rows in a file that has been moved."""
        return self._thread.is_alive()

    @property
    def is_behind(self) -> bool:
        is_late = time.monotonic() - self._turn_started > LATE_SECONDS
        return is_late or self.given - self.committed > MOST_WAITING

    async def flushed(self) -> None:
        """Return once the rows given so far can be read."""
        given = self.given
        while self.committed < given and not self.error:
            await anyio.sleep(COMMIT_SECONDS / 5)

    def _work(self) -> None:
        renewed = time.monotonic()
        try:
            while not self._closing.wait(COMMIT_SECONDS):
                self._turn_started = time.monotonic()
                self.error = self.error or self._lost_file()
                self._commit()
                if time.monotonic() - renewed > HEARTBEAT_SECONDS:
                    self._beat()
                    renewed = time.monotonic()
            self._commit()
        except StoreError as error:
            self.error = self._lost_file() or error
        except Exception as error:  # a sweep must never run on with nothing being stored
            self.error = StoreError(f"Cannot write to the store {self._path}: {error!r}")

    def _commit(self) -> None:
        with self._lock:
            rows, self._waiting = self._waiting, []
        if rows:
            self._store.write(rows)
            self.committed += len(rows)
            self._unlocked()

    def _beat(self) -> None:
        """The mark reaches the main file, and its undoing stays in the log.

        So a copy that lacks the log has the mark, and a whole store does not.
        """
        if self._has_log:
            self._claim.renew(is_checkpoint=True)
            self._store.query("PRAGMA wal_checkpoint(PASSIVE)")
        self._claim.renew()
        self._unlocked()

    def _on_lock(self, waited: float) -> bool:
        if waited > LATE_SECONDS and not self._is_locked:
            self._is_locked = True
            self._notify(
                f"The store {self._path} is locked by another program, such as a database browser "
                "with an open query or an unsaved edit. Calls are paused until it lets go."
            )
        return self._has_started or for_a_minute(waited)

    def _unlocked(self) -> None:
        if self._is_locked:
            self._is_locked = False
            self._notify("The store is unlocked, and nothing was lost.")

    def _save_if_moved(self) -> None:
        """SQLite would leave the latest rows in the log, under the store's old name."""
        if self._lost_file():
            with suppress(StoreError):
                self._store.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def _lost_file(self) -> StoreError | None:
        for file, opened in self._files.items():
            with suppress(FileNotFoundError, NotADirectoryError):
                if os.path.samestat(file.stat(), opened):
                    continue
            return StoreError(
                f"{file} was moved, replaced or deleted while in use, so the work was stopped. "
                "If the store was moved, run the same command with --store at its new place."
            )
        return None
