"""Facts are written with their episodes, and are worked out again only when they have to be."""

import sqlite3
from contextlib import closing

import pytest

from seatau_harness.results import fact_table, facts
from seatau_harness.results.reader import Results
from seatau_harness.store.schema import Call
from seatau_harness.store.store import Store
from support.studies import OLD_SWEEP, old_store, sql
from support.sweeps import episodes


@pytest.fixture
def worked_out(monkeypatch):
    """The ids of the episodes whose facts have been worked out."""
    ids, fact_rows = [], fact_table.fact_rows

    def noting(store, some, *table):
        ids.extend(some)
        return fact_rows(store, some, *table)

    monkeypatch.setattr(fact_table, "fact_rows", noting)
    return ids


@pytest.fixture
def played(cli):
    assert cli(*OLD_SWEEP, "--name", "default", "--num-trials", 2)[0] == 0


def test_commands_that_write_leave_no_fact_for_a_reader_to_work_out(cli, played):
    for words in ("status",), ("review", "--review-llm", "scripted/fallible"), ("score",):
        with Store("s.db") as store:
            assert fact_table.stale(store, "main.facts") == []
        assert cli(*words, "--store", "s.db")[0] == 0


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE scores SET reward = 0.5 WHERE episode_id = ?",
        "UPDATE transcripts SET warnings = 'loop' WHERE episode_id = ?",
        "DELETE FROM reviews WHERE episode_id = ?",
        "UPDATE episodes SET split = 'other' WHERE episode_id = ?",
        "UPDATE calls SET cost = 1 WHERE (owner, ?) IN (SELECT identity, episode_id FROM episodes)",
    ],
)
def test_any_change_renews_the_stamp_and_facts_of_its_episode_alone(played, worked_out, change):
    first, second = episodes()
    sql(change, first.episode_id)
    changed, same = episodes()
    assert worked_out == [first.episode_id]
    assert changed.stamp != first.stamp and same.columns == second.columns


def test_new_rules_bring_stored_facts_up_to_date_once(played, worked_out, monkeypatch):
    sql("UPDATE facts SET failure_mode = 'by the old rules', calls = 0")
    before = episodes()
    monkeypatch.setattr(facts, "RULES", facts.RULES + 1)
    for _ in range(2):
        for old, new in zip(before, episodes(), strict=True):
            assert new.failure_mode != old.failure_mode and new.stamp != old.stamp
            assert new.columns.calls > 0
    assert len(worked_out) == 2


def test_a_store_gains_the_column_of_a_new_fact(played):
    before = [one.columns for one in episodes()]
    sql("ALTER TABLE facts DROP COLUMN agent_calls")
    assert [one.columns for one in episodes()] == before


def test_a_locked_store_with_stale_facts_is_read_rightly(played):
    sql("UPDATE scores SET reward = 0.5")
    with closing(sqlite3.connect("s.db", isolation_level=None)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        assert [one.reward for one in episodes()] == [0.5, 0.5]


def test_a_snapshot_sees_what_was_stored_after_opening(played):
    with Results("s.db") as results:
        sql("UPDATE scores SET reward = 0.5")
        with results.snapshot():
            sql("UPDATE scores SET reward = 0.25")
            assert [one.reward for one in results.episodes("default")] == [0.5, 0.5]


def test_a_damaged_episode_is_named_and_can_be_redone(cli, played):
    broken = episodes()[0].episode_id
    sql("UPDATE transcripts SET body = x'00' WHERE episode_id = ?", broken)
    status, output = cli("status", "--name", "default", "--store", "s.db")
    assert status == 0 and f"damaged: {broken}" in output
    assert cli("redo", broken, "--yes", "--store", "s.db")[0] == 0
    assert cli("export", "--store", "s.db")[0] == 0


def test_a_comparison_and_a_report_from_kept_parts_refuse_a_damaged_episode(cli, played):
    assert cli(*OLD_SWEEP, "--name", "other", "--num-trials", 2)[0] == 0
    report = "report", "--store", "s.db", "--out", "out"
    compare = "compare", "default", "other", "--store", "s.db"
    assert cli(*report)[0] == cli(*compare)[0] == 0
    broken = episodes(name="default")[0].episode_id
    sql("UPDATE transcripts SET body = x'00' WHERE episode_id = ?", broken)
    for words in compare, report:
        status, output = cli(*words)
        assert status == 3 and f"damaged: {broken}" in output


def test_an_old_store_that_is_only_read_is_worked_out_once_for_each_change(cli, worked_out):
    old_store()
    assert episodes(name="demo")[0].columns == episodes(name="demo")[0].columns
    assert len(worked_out) == 1 and sql("PRAGMA user_version") == [(1,)]
    sql("UPDATE scores SET reward = 0.5")
    assert episodes(name="demo")[0].reward == 0.5


def test_a_row_refuses_a_misspelt_field():
    with pytest.raises(TypeError, match="cots"):
        Call(sweep="s", owner="o", role="agent", model="m", cots=1.0)
