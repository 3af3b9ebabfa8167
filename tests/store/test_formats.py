"""A store of each released format version must go on opening whole.

`formats/N.sql` is a dump of a small store that version N wrote. A dump is never edited: a change
of format adds a migration, a version and a dump.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from seatau_harness import read_tables
from seatau_harness.store.migrations import VERSION
from seatau_harness.store.store import Store
from support.sweeps import finish, start

ONE_AGENT = ("--agent-llm", "scripted/fallible")
FORMATS = Path(__file__).with_name("formats")


def shape(path):
    """With the columns in their order. The table of facts makes itself, and is no part of it."""
    with Store(path, create=True) as store:
        names = list(
            store.query("SELECT name FROM sqlite_master WHERE sql IS NOT NULL AND name != 'facts'")
        )
        return {name: store.query(f"PRAGMA table_info({name})") for (name,) in names}


def test_every_version_has_its_dump():
    assert {int(path.stem) for path in FORMATS.glob("*.sql")} == set(range(1, VERSION + 1))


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
    episode += ONE_AGENT
    for name in ("demo", "from the cache"):
        status, output = cli("sweep", "demo", *episode, "--name", name)
        assert status == 0 and "1 of 1 scored" in output and "made 0 calls" in output


def next_release(folder):
    """This release with one more column, made by the three edits that adding one takes."""
    package = folder / "seatau_harness"
    for name in ("", ".data", ".domains", ".localization", ".metrics", ".reports"):
        source = Path(import_module(f"seatau_harness{name}").__file__).resolve().parent
        shutil.copytree(source, package / name.lstrip("."), dirs_exist_ok=True)
    migration = 'MIGRATIONS.append(("ALTER TABLE transcripts ADD COLUMN note VARCHAR",))'
    edits = {  # Declared in the middle, so that new and migrated stores order it differently.
        "schema.py": ("    stop_token:", "    note: str | None\n    stop_token:"),
        "migrations.py": ("VERSION = ", f"{migration}\nVERSION = "),
        "schemas.py": ("stop_token=", "note=TEXT, stop_token="),
    }
    for name, (old, new) in edits.items():
        path = package / ("results/tables" if name == "schemas.py" else "store") / name
        path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")

    def run(*words):
        status, output = finish(start(*words, env=os.environ | {"PYTHONPATH": str(folder)}))
        assert status == 0, output

    return run


def test_a_column_can_be_added_and_a_migrated_store_merged_with_a_fresh_one(cli, tmp_path):
    cell = ("--scenarios", "english", "--domains", "retail", "--num-trials", 1, "--no-report")
    cell += ONE_AGENT
    assert cli("sweep", "demo", *cell, "--task-ids", 1, "--store", "migrated.db")[0] == 0
    (before,) = read_tables("migrated.db")["episodes"].to_pylist()
    run = next_release(tmp_path / "next")
    run("sweep", "demo", *cell, "--task-ids", 2, "--store", "fresh.db")
    with closing(sqlite3.connect("fresh.db")) as connection, connection:
        connection.execute("UPDATE transcripts SET note = 'noted'")
    run("merge", "fresh.db", "--store", "migrated.db")
    run("export", "--store", "migrated.db", "--format", "parquet")
    old, new = pq.read_table("export/episodes.parquet").to_pylist()
    assert old == before | {"note": None}
    assert (new["task_id"], new["note"], new["stop_token"]) == ("2", "noted", "###STOP###")
    assert new["status"] == "scored" and new["calls"] > 0


def test_a_sweep_whose_stored_arguments_hold_a_key_resumes_and_never_shows_it(sweep, provider):
    """Format 1 wrote this store, and was stopped after three of the episode's six calls."""
    with closing(sqlite3.connect("s.db")) as connection:
        connection.executescript(
            (FORMATS.with_name("samples") / "nested_key.sql").read_text("utf-8")
        )
    key = "sk-nested-0123456789abcdef"
    args = {
        "metadata": {"team": "a", "auth": {"api_key": key}},
        "default_headers": {"X-Api-Key": key},
    }
    status, output = sweep(
        "--agent-llm-args", json.dumps(args), "--user-llm-args", json.dumps(args)
    )
    assert (status, len(provider.calls)) == (0, 3) and key not in output
    assert provider.calls[0].request.headers["X-Api-Key"] == key
