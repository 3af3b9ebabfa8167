"""`merge` compares the shards that it joins."""

import pytest

from seatau_harness.store.rows import sweep_row
from seatau_harness.store.store import Store
from support.disturbed import Scene, staged
from support.server import Provider, completion
from support.sweeps import episodes

MERGE = "merge", "1.db", "2.db", "--store", "s.db"


@pytest.fixture
def stage(monkeypatch):
    with staged(Scene(task_count=10, trials=1), monkeypatch) as stage:
        place = stage.flags.index("--task-ids")
        del stage.flags[place : place + 2]  # each task counts once, so all of them are needed
        yield stage


def play_shard(cli, stage, number, *more):
    shard = "--shard", f"{number}/2", "--store", f"{number}.db"
    assert cli("sweep", *stage.flags, *shard, *more)[0] == 0


def test_a_bad_host_of_one_shard_is_named_and_a_sweep_plays_its_episodes_again(cli, stage):
    play_shard(cli, stage, 1)
    with Provider(lambda call: completion("No. Bye.")) as bad:
        play_shard(cli, stage, 2, "--agent-api-base", bad.url, "--no-preflight")
    status, output = cli(*MERGE)
    assert status == 2 and f"the host {bad.url.split('/')[2]} stands out" in output
    status, output = cli("sweep", *stage.flags)
    assert status == 0 and "blend" not in output and not stage.scene.wrong_rewards()


def test_shards_that_are_alike_merge_quietly(cli, stage):
    stage.scene.refusals = 0.3
    for number in 1, 2:
        play_shard(cli, stage, number)
    status, output = cli(*MERGE)
    assert status == 0 and "blend" not in output
    assert {one.reward for one in episodes()} == {0, 1}


@pytest.mark.parametrize("at_once", [False, True])
def test_shards_of_different_weights_are_marked_until_they_are_redone(cli, stage, at_once):
    for number, stage.scene.refusals in (1, 1), (2, 0):
        play_shard(cli, stage, number)
    if at_once:  # so that all their episodes belong to the same run
        with Store("2.db") as store:
            (sweep,) = store.sweeps()
        sweep.runs = [(0.0, plan) for _, plan in sweep.runs]
        with Store("2.db", create=True) as store, store.transaction():
            store.insert([sweep_row(sweep)])
    for _ in range(2):
        status, output = cli(*MERGE)
        assert status == 2 and "stands out" in output and "seatau-harness redo" in output
    assert "is a blend" in cli("show", "--store", "s.db")[1]
    status, output = cli("compare", "--store", "s.db", "--other-store", "s.db", "--fail-if-worse")
    assert status == 4 and "The score of A is a blend" in output
    status, output = cli("sweep", *stage.flags, "--fail-under", "0.1")
    assert status == 2 and "would be a blend" in output
    assert cli("redo", "--store", "s.db", "--name", "default", "--yes")[0] == 0
    status, output = cli("sweep", *stage.flags, "--fail-under", "0.5")
    assert status == 0 and "blend" not in output
    assert cli(*MERGE)[0] == 0
