"""`rename`, `delete` and `redo`: nothing is paid for twice, and nothing is hidden."""

import io
import json
import random
import shutil
from pathlib import Path

import pytest

from seatau_harness import read_tables
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.forked import Command
from support.server import Provider, completion
from support.studies import (
    CALLS,
    OLD_SWEEP,
    PRICE,
    billed,
    contents,
    dying_before_the_commit,
    old_store,
    spent,
    sql,
)
from support.sweeps import episodes, results, statuses

CHANGES = [
    ("rename", "--name", "default", "--to", "new"),
    ("delete", "--name", "default", "--yes"),
    ("redo", "--name", "default", "--yes"),
]


@pytest.fixture(autouse=True)
def _billing(provider, monkeypatch):
    provider.behaviour = billed
    monkeypatch.setenv("SEATAU_STORE", "s.db")


def said(name="default"):
    with Store("s.db") as store:
        return {one.task_id: one.messages for one in Results(store).episodes(name)}


@pytest.mark.usefixtures("hosted")
def test_a_renamed_store_is_as_if_the_names_had_been_right(cli, sweep, provider):
    assert sweep("--name", "pilto", "--label", "ousr", "--num-tasks", 2)[0] == 0
    paid, before = len(provider.calls), said("pilto")
    assert cli("rename", "--name", "pilto", "--to", "pilot")[0] == 0
    assert cli("rename", "--name", "pilot", "--contestant", "ousr", "--to", "ours")[0] == 0

    right = ("--label", "ours", "--num-tasks", 2)
    assert sweep("--name", "pilot", *right, "--no-cache")[0] == 0
    assert sweep("--name", "another", *right)[0] == 0
    assert (len(provider.calls), said("pilot"), said("another")) == (paid, before, before)
    assert spent("pilot").cost == pytest.approx(paid * PRICE)
    assert "pilto" not in cli("status")[1]

    status, output = sweep("--name", "pilot", "--label", "ousr")
    assert (status, len(provider.calls)) == (2, paid) and "Give --label ours" in output
    # The old names are free again, and lead to none of the old replies.
    assert sweep("--name", "pilto", "--label", "ousr")[0] == 0
    assert (len(provider.calls), said("pilot")) == (paid + CALLS, before)


def test_a_mistaken_command_changes_nothing(cli, sweep):
    for flags in ("--label", "a"), ("--label", "b"), ("--name", "other"):
        sweep(*flags)
    before = contents()
    for words, shown in [
        (("rename", "--name", "default", "--to", "other"), "is taken"),
        (("rename", "--name", "default", "--contestant", "a", "--to", "b"), "already has"),
        (("rename", "--name", "defualt", "--to", "new"), "Did you mean 'default'"),
        (("delete", "--name", "default", "--contestant", "c", "--yes"), "Choose from: a, b"),
        (("delete", "--name", "default"), "Give --yes"),
        (("redo", "--name", "default"), "Give --yes"),
        (("redo", "--yes"), "Say which episodes"),
        (("delete", "--name", "default", "--yes", "--store", "none.db"), "There is no store"),
    ]:
        status, output = cli(*words)
        assert (status, contents()) == (2, before) and shown in output
    assert not Path("none.db").exists()


@pytest.mark.usefixtures("hosted")
def test_delete_asks_and_gives_the_space_back_and_keeps_what_others_use(
    cli, sweep, provider, monkeypatch
):
    sweep("--label", "good")
    sweep("--label", "good", "--name", "second")
    size, kept = Path("s.db").stat().st_size, results()
    long = completion(random.Random(0).randbytes(100_000).hex())
    provider.behaviour = lambda call: (
        long | {"usage": {"cost": 2}} if call.role == "agent" else billed(call)
    )
    sweep("--label", "botched", "--task-ids", 3)
    assert Path("s.db").stat().st_size > size + 150_000

    for answer, expected in ("n\n", 2), ("y\n", 0):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        status, output = cli("delete", "--name", "default", "--contestant", "botched")
        assert status == expected and "1 episode (1 scored) and 3 paid calls ($2.02)" in output
    assert Path("s.db").stat().st_size <= size
    assert (results(), spent().cost) == (kept, pytest.approx(CALLS * PRICE))
    assert len(sql("SELECT 1 FROM documents")) == 2  # the task and the policy of `good`

    paid = len(provider.calls)
    assert cli("delete", "--name", "default", "--yes")[0] == 0
    assert sweep("--label", "good", "--name", "third")[0] == 0
    assert (results(name="second"), results(name="third")) == (kept, kept)
    assert len(provider.calls) == paid
    for name in "second", "third":
        cli("delete", "--name", name, "--yes")
    assert not any(contents().values())


@pytest.mark.usefixtures("hosted")
def test_a_redone_episode_is_played_afresh_and_passes_into_no_other_sweep(cli, sweep, provider):
    two = ("--task-ids", 0, 3, "--num-tasks", 2)
    sweep(*two)
    sweep(*two, "--name", "copy")
    first, key = said(), next(e.episode_id for e in episodes() if e.task_id == "3")
    for times in 1, 2:
        before = said()
        status, output = cli("redo", "--name", "default", "--task-ids", 3, "--yes")
        assert status == 0 and "3 calls and cost $0.03" in output
        assert sorted(statuses()) == ["pending", "scored"]
        status, output = sweep(*two)
        assert (status, len(provider.calls)) == (0, (2 + times) * CALLS)
        assert said()["0"] == first["0"] and said()["3"] not in (first["3"], before["3"])
    assert "1 of 2 episodes of openai/agent in default was redone, none of them chosen" in output
    assert spent().cost == pytest.approx(4 * CALLS * PRICE)
    assert "Redone 2 times" in cli("show", key)[1]

    tables = read_tables("s.db", "default")
    redone = {row["task_id"]: row["redone"] for row in tables["episodes"].to_pylist()}
    assert redone == {"0": 0, "3": 2}
    old = [row["episode_id"] for row in tables["calls"].to_pylist() if row["set_aside"]]
    assert old == [key] * 2 * CALLS
    assert len(sql("SELECT 1 FROM attempts WHERE transcript IS NOT NULL AND reward = 0")) == 2

    sweep(*two, "--name", "later")
    assert said("later") == said("copy") == first
    cli("rename", "--name", "default", "--contestant", "openai/agent", "--to", "ours")
    assert "made 0 calls" in sweep(*two, "--label", "ours")[1]


@pytest.mark.usefixtures("no_figures")
def test_redoing_failures_is_said_wherever_the_scores_show(cli, sweep):
    sweep("--task-ids", 0)
    sweep("--task-ids", 0, "--label", "other")
    assert "biases the scores" in cli("redo", "--failed", "--contestants", "other", "--yes")[1]
    words = "1 of 1 episode of other in default was redone, all of them chosen by outcome"
    assert words in sweep("--task-ids", 0, "--label", "other")[1]
    assert words in cli("status", "--name", "default")[1]
    assert words in " ".join(cli("compare", "other", "openai/agent")[1].split())
    assert cli("report", "--out", "out")[0] == 0
    assert words in Path("out/index.html").read_text("utf-8")
    (described,) = json.loads(cli("status", "--json")[1])["sweeps"]
    assert [one["redone_by_outcome"] for one in described["contestants"]] == [0, 1]


def test_a_merge_keeps_the_latest_attempt_and_counts_nothing_twice(cli, sweep, provider):
    sweep()
    for copy in "stale.db", "rival.db":
        shutil.copy("s.db", copy)
    for store in "s.db", "rival.db":
        cli("redo", "--name", "default", "--yes", "--store", store)
    assert cli("merge", "stale.db")[0] == 0 and statuses() == ["pending"]
    sweep()
    sweep("--store", "rival.db")
    latest = said()
    for _ in range(2):
        assert cli("merge", "rival.db", "stale.db")[0] == 0
        assert (said(), episodes()[0].redone, spent().calls) == (latest, 2, len(provider.calls))
    assert cli("merge", "s.db", "--store", "stale.db")[0] == 0
    assert results("stale.db") == results()

    cli("rename", "--name", "default", "--contestant", "openai/agent", "--to", "ours")
    status, output = cli("merge", "stale.db")
    assert status == 2 and "'openai/agent' of its sweep 'default' is called 'ours'" in output


def test_a_running_sweep_is_refused(cli):
    with Provider(latency=60) as slow, Command("sweep", *slow.flags()) as running:
        running.wait_until(lambda: slow.calls)
        for words in CHANGES:
            status, output = cli(*words)
            assert status == 2 and f"is running in s.db, as process {running.pid}" in output


@pytest.mark.parametrize("words", CHANGES)
def test_a_change_that_is_killed_leaves_the_store_as_it_was(cli, sweep, words):
    sweep()
    before = contents()
    assert Command(*words, prepare=dying_before_the_commit).finish()[0] == 9
    assert contents() == before
    assert cli(*words)[0] == 0 and contents() != before


def test_an_imported_sweep_can_be_renamed_and_deleted_but_not_redone(cli, sweep):
    sweep()
    cli("export", "--format", "tau2", "--out", "files")
    assert cli("import", "files", "--name", "theirs")[0] == 0
    assert cli("rename", "--name", "theirs", "--to", "published")[0] == 0
    assert "already" in cli("import", "files", "--name", "published")[1]
    assert said("published") == said()
    status, output = cli("redo", "--name", "published", "--yes")
    assert status == 2 and "was imported" in output
    status, output = cli("status", "--name", "published")
    assert status == 0 and "1 of 1 scored" in output and "share the agent" not in output
    for name in "published", "default":
        assert cli("delete", "--name", name, "--yes")[0] == 0
    assert not any(contents().values())


def test_every_correction_works_on_a_store_of_format_1(cli):
    old_store()
    before = Path("s.db").read_bytes()
    assert cli("delete", "--name", "demo")[0] == 2
    assert cli("merge", "s.db", "--store", "merged.db")[0] == 0
    assert results("merged.db", "demo") == results("s.db", "demo")
    assert spent("demo", "merged.db") == spent("demo") and Path("s.db").read_bytes() == before

    assert cli("rename", "--name", "demo", "--contestant", "scripted/fallible", "--to", "a")[0] == 0
    assert cli("rename", "--name", "demo", "--to", "study")[0] == 0
    renamed = [*OLD_SWEEP, "--name", "study", "--label", "a", "--no-cache"]
    assert "made 0 calls" in cli(*renamed)[1]
    calls = spent("study").calls
    assert cli("redo", "--passed", "--yes")[0] == 0
    status, output = cli(*renamed)
    assert status == 0 and "was redone" in output and spent("study").calls == 2 * calls
    assert cli("delete", "--name", "study", "--yes")[0] == 0
    assert not any(contents().values())
