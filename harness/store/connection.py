"""Opening the file: whose it is, its version, and a journal mode that its file system can bear."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from seatau_harness.common.errors import InputError
from seatau_harness.store.migrations import VERSION, statements_from

APPLICATION_ID = int.from_bytes(b"STau")
BUSY_SECONDS = 60
NETWORK_FILE_SYSTEMS = (
    "nfs", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb", "afs", "panfs", "weka", "9p", "fuse.",
)  # fmt: skip


class StoreError(OSError):
    """The store failed while in use. What was committed is safe."""


def explain(path: Path, error: sqlite3.Error) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return (
            f"The store {path} is damaged, or is not a store ({error}). It was left as it is; "
            f"`sqlite3 {path} .recover` can save the rows that are whole."
        )
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return (
            f"Cannot write to the store {path} ({error}): is the disk full? "
            "What was stored is safe. Make room, then run the same command."
        )
    return f"Cannot use the store {path}: {error}."


def connect(path: Path, *, create: bool) -> sqlite3.Connection:
    if not create and not path.is_file():
        raise InputError(f"There is no store at {path}. Name one with --store.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot open the store {path}: {error}.") from None
    try:
        _prepare(connection, path, create)
    except BaseException as error:
        connection.close()
        if isinstance(error, sqlite3.Error):
            raise InputError(explain(path, error)) from None
        raise
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _prepare(connection: sqlite3.Connection, path: Path, writing: bool) -> None:
    version = _version(connection, path)
    if not version and not writing:
        raise InputError(f"The store {path} is empty.")
    if writing:
        _choose_journal(connection, path)
    if version < VERSION:
        with transaction(connection):
            # Asked again under the lock: another process may have got here first.
            for statement in statements_from(_version(connection, path)):
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {VERSION}")


def _version(connection: sqlite3.Connection, path: Path) -> int:
    owner, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise InputError(f"{path} is another program's database, not a store.")
    if version > VERSION:
        raise InputError(
            f"The store {path} has format version {version}, from a newer seatau-harness; "
            f"this one reads up to version {VERSION}. Upgrade seatau-harness."
        )
    return int(version)


def _choose_journal(connection: sqlite3.Connection, path: Path) -> None:
    """WAL needs memory that all readers share, which a network file system cannot give."""
    mode, sync = ("truncate", "full") if on_network(path) else ("wal", "normal")
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode = {mode}")
            break
        except sqlite3.OperationalError as error:  # SQLite does not wait for this lock by itself
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    connection.execute(f"PRAGMA synchronous = {sync}")


def on_network(path: Path) -> bool:
    if os.environ.get("SEATAU_NETWORK_STORE") == "1":
        return True
    place = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if place.is_relative_to(m.mountpoint)]
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return innermost is not None and innermost.fstype.startswith(NETWORK_FILE_SYSTEMS)
