"""A store of each released format version must go on opening whole.

`formats/N.sql` is a dump of a small store that version N wrote. A dump is never edited: a change
of format adds a migration, a version and a dump.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seatau_harness import read_tables
from seatau_harness.store.connection import VERSION
from seatau_harness.store.schema import MIGRATIONS
from seatau_harness.store.store import Store

FORMATS = Path(__file__).with_name("formats")


def shape(path):
    with Store(path, create=True) as store:
        names = list(store.query("SELECT name FROM sqlite_master WHERE sql IS NOT NULL"))
        return {
            name: sorted(row[1:] for row in store.query(f"PRAGMA table_info({name})"))
            for (name,) in names
        }


def test_every_version_has_its_migration():
    assert len(MIGRATIONS) + 1 == VERSION


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_an_old_store_opens_whole_and_pays_for_nothing_again(cli, tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((FORMATS / f"{version}.sql").read_text("utf-8"))
    assert shape(tmp_path / "old.db") == shape(tmp_path / "new.db")
    tables = read_tables(tmp_path / "old.db")
    assert tables["episodes"].select(["task_id", "language", "status"]).to_pylist() == [
        {"task_id": "1", "language": "th", "status": "scored"}
    ]
    assert all(table.num_rows for table in tables.values())

    cell = ("--scenarios", "l2_interaction", "--domains", "retail", "--languages", "th")
    episode = (*cell, "--task-ids", 1, "--num-trials", 1, "--no-report", "--store", "old.db")
    for name in ("demo", "from the cache"):
        status, output = cli("sweep", "demo", *episode, "--name", name)
        assert status == 0 and "1 of 1 scored" in output and "made 0 calls" in output
