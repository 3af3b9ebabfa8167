"""An older store gives the same values before and after its upgrade, which is all or nothing."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seatau_harness import read_tables
from seatau_harness.results import fact_table
from seatau_harness.store.store import Store
from support.forked import Command
from support.studies import OLD_SWEEP, contents, dying_in_the_upgrade, sql

HERE = Path(__file__).parent
ZEROS = "samples/unchecked_zeros.sql"


def load(dump):
    with closing(sqlite3.connect("s.db")) as opened:
        opened.executescript((HERE / dump).read_text("utf-8"))


def rows(path):
    return {name: table.to_pylist() for name, table in read_tables(path).items()}


@pytest.mark.parametrize("dump", ["formats/1.sql", "formats/2.sql", ZEROS])
def test_a_store_reads_the_same_as_it_is_merged_and_upgraded(cli, dump):
    load(dump)
    file, as_it_is = Path("s.db").read_bytes(), rows("s.db")
    assert cli("merge", "s.db", "--store", "merged.db")[0] == 0
    assert Path("s.db").read_bytes() == file
    Store("s.db", create=True).close()
    assert rows("s.db") == rows("merged.db") == as_it_is


def test_zeros_without_evidence_are_no_scores_even_before_the_upgrade(cli):
    load(ZEROS)
    found = [(row["status"], row["reward"]) for row in rows("s.db")["episodes"]]
    assert found == [("failed", None)] * 6 + [("scored", 0)] * 4
    assert "4 of 10 scored, 6 failed" in cli("status", "--store", "s.db", "--name", "default")[1]


def test_a_killed_upgrade_leaves_the_store_as_it_was(cli):
    load(ZEROS)
    before = contents()
    words = ("rename", "--store", "s.db", "--name", "default", "--to", "other")
    assert Command(*words, prepare=dying_in_the_upgrade).finish()[0] == 9
    assert contents() == before and sql("PRAGMA user_version") == [(1,)]
    status, output = cli(*words)
    assert status == 0 and "Reopened 6 episodes" in output


def test_a_long_upgrade_shows_its_progress_once(cli, monkeypatch):
    monkeypatch.setattr(fact_table, "PAGES_WORTH_A_BAR", 1)
    load("formats/2.sql")
    assert "100%" in cli(*OLD_SWEEP)[1]
    assert "Indexing" not in cli("status", "--store", "s.db")[1]


def test_an_upgraded_store_has_the_triggers_of_a_new_one(cli):
    def triggers(path):
        with Store(path, create=True) as store:
            found = store.query("SELECT sql FROM sqlite_master WHERE type = 'trigger'")
        return {" ".join(text.split()) for (text,) in found}

    load("formats/1.sql")
    assert triggers("s.db") == triggers("new.db")
