"""What a killed run had reserved is counted once, in whichever store the sweep goes on."""

import shutil

import pytest

from seatau_harness.store.rows import reservation_row
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent
from support.server import costing


def spent(path):
    with Store(path) as store:
        return Spent.sum(store.spending("default").values())


def leave_reserved(path, dollars):
    figure = spent(path).cost + dollars
    with Store(path, create=True) as store, store.transaction():
        store.insert([reservation_row("default", figure)])


def test_a_merge_carries_the_reservations_of_killed_shards_once(cli, sweep, provider):
    provider.behaviour = costing(0.01)
    shards = {"a.db": ("1/2", 0.5), "b.db": ("2/2", 0.25)}
    for path, (shard, dollars) in shards.items():
        assert sweep("--num-tasks", 2, "--shard", shard, "--store", path)[0] == 0
        leave_reserved(path, dollars)
    shutil.copy("a.db", "all.db")
    for _ in range(2):
        assert cli("merge", *shards, "--store", "all.db")[0] == 0
        assert spent("all.db").reserved == pytest.approx(0.75)
    assert "was killed" in sweep("--num-tasks", 2, "--shard", "2/2", "--store", "b.db")[1]
    assert cli("merge", "b.db", "--store", "all.db")[0] == 0
    assert spent("all.db").reserved == pytest.approx(0.75)
