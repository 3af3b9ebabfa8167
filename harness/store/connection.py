"""Opening the file: whose it is, its version, and a journal mode that its file system can bear."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

import psutil

from seatau_harness.common.errors import InputError
from seatau_harness.store.format_1 import repair
from seatau_harness.store.migrations import VERSION, statements_from
from seatau_harness.store.older import add_views
from seatau_harness.store.values import digest_of

T = TypeVar("T")
OnLock = Callable[[float], bool]  # takes the seconds waited for a lock, and says whether to go on

APPLICATION_ID = int.from_bytes(b"STau")
BUSY_SECONDS = 60
TRY_SECONDS = 0.25  # SQLite waits no longer at a time, since no signal is handled meanwhile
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
    if name.startswith("SQLITE_BUSY"):
        return (
            f"Another program, such as a database browser, keeps the store {path} locked. "
            "Close it, then run the same command."
        )
    if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")) and not is_writable(path):
        return (
            f"The store {path} is read-only ({error}). Copy it to a folder that you can write to, "
            f"with its file {path.name}-wal or {path.name}-journal if it has one."
        )
    return f"Cannot use the store {path}: {error}."


def for_a_minute(waited: float) -> bool:
    return waited < BUSY_SECONDS


def patiently(attempt: Callable[[], T], on_lock: OnLock = for_a_minute) -> T:
    """Try again while another connection holds the lock."""
    started = time.monotonic()
    while True:
        try:
            return attempt()
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if not name.startswith("SQLITE_BUSY") or not on_lock(time.monotonic() - started):
                raise
        time.sleep(TRY_SECONDS / 5)


def connect(path: Path, *, create: bool, on_lock: OnLock = for_a_minute) -> sqlite3.Connection:
    """Only a store that is opened with `create` is brought up to today's format."""
    if not create and not path.is_file():
        raise InputError(f"There is no store at {path}. Name one with --store.")
    has_log = beside(path, "-wal").exists()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            address(path), TRY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot open the store {path}: {error}.") from None
    try:
        patiently(partial(_prepare, connection, path, create), on_lock)
        if not has_log and patiently(partial(_needs_its_log, connection), on_lock):
            _warn_of_lost_log(path, path.stat().st_ino)
    except BaseException as error:
        connection.close()
        if isinstance(error, sqlite3.Error):
            raise InputError(explain(path, error)) from None
        raise
    return connection


def beside(path: Path, suffix: str) -> Path:
    """One of the files that SQLite keeps next to a store."""
    return Path(f"{path.resolve()}{suffix}")


def address(path: Path) -> str:
    """On a read-only mount SQLite cannot make its side files, so it is told that none is needed."""
    uri = path.resolve().as_uri()
    if not path.exists() or is_writable(path):
        return uri
    may_be_in_use = beside(path, "-wal").exists() or beside(path, "-journal").exists()
    return f"{uri}?{'mode=ro' if may_be_in_use else 'immutable=1'}"


def is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def _prepare(connection: sqlite3.Connection, path: Path, writing: bool) -> None:
    version = _version(connection, path)
    if not writing:
        if not version:
            raise InputError(
                f"The store {path} is empty. If it is a copy, it needs the file {path.name}-wal."
            )
        if version < VERSION:
            add_views(connection, "main", stamp=_file_stamp(path))
        return
    if path.exists() and not is_writable(path):
        raise InputError(f"The store {path} is read-only, and this command has to write to it.")
    _choose_journal(connection, path)
    if version < VERSION:
        _upgrade(connection, path)


def _upgrade(connection: sqlite3.Connection, path: Path) -> None:
    """Bring the store to today's format in one transaction, which a kill undoes whole."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        version = _version(connection, path)  # another process may have got here first
        for statement in statements_from(version):
            connection.execute(statement)
        notice = repair(connection) if 0 < version < 3 else None
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {VERSION}")
    if notice:
        print(notice, file=sys.stderr)


def _file_stamp(path: Path) -> int:
    """An older store has no stamps, so all its episodes get one that changes with the file."""
    found = (file.stat() for file in (path, beside(path, "-wal")) if file.exists())
    marks = [(one.st_ino, one.st_size, one.st_mtime_ns) for one in found if one.st_size]
    return int(digest_of(marks), 16) >> 1


def _needs_its_log(connection: sqlite3.Connection) -> bool:
    """A writer sets this mark before each checkpoint, and clears it in the log afterwards."""
    return bool(connection.execute("SELECT 1 FROM claims WHERE is_checkpoint").fetchall())


@lru_cache(1)  # a command may open one file several times
def _warn_of_lost_log(path: Path, inode: int) -> None:
    print(
        f"warning: The store {path} seems to have been copied without its file {path.name}-wal, "
        "while a sweep was running or after one was killed. Its latest replies and episodes may "
        "be missing. Copy both files again if you can.",
        file=sys.stderr,
    )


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
    connection.execute(f"PRAGMA journal_mode = {mode}")
    connection.execute(f"PRAGMA synchronous = {sync}")


def on_network(path: Path) -> bool:
    if os.environ.get("SEATAU_NETWORK_STORE") == "1":
        return True
    place = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if place.is_relative_to(m.mountpoint)]
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return innermost is not None and innermost.fstype.startswith(NETWORK_FILE_SYSTEMS)
