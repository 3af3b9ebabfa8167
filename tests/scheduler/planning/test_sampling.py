"""A sample is seeded, nested, spread over the kinds of task, and the same in every cell."""

import random
from collections import Counter

from seatau_harness.common.grouping import grouped
from seatau_harness.scheduler.planning.sampling import spread
from support.sweeps import episodes

FLAGS = (
    *("--data", "starter", "--scenarios", "english", "l2_domain", "--languages", "th"),
    *("--domains", "retail", "--agent-llm", "scripted/gold", "--user-llm", "scripted/gold"),
    *("--judge-llm", "scripted/gold", "--store", "s.db", "--no-report"),
)
SIZES = {"a": 50, "b": 30, "c": 20}
TASKS = [(((kind,),), f"{kind}{at}") for kind, size in SIZES.items() for at in range(size)]


def test_every_start_of_the_order_has_each_kind_in_its_share():
    for seed in range(20):
        order = spread(TASKS, random.Random(seed))
        assert sorted(order) == sorted(task_id for _, task_id in TASKS)
        for size in range(1, 101):
            counts = Counter(task_id[0] for task_id in order[:size])
            assert all(abs(counts[kind] - size * n / 100) < 1.5 for kind, n in SIZES.items())


def test_a_task_of_a_rare_kind_is_no_likelier_than_any_other():
    tasks = [*TASKS[:19], ((("rare",),), "rare")]
    assert 70 < sum("rare" in spread(tasks, random.Random(seed))[:5] for seed in range(400)) < 130


def test_a_sample_grows_is_the_same_in_every_cell_and_is_named(cli):
    def sample(name, *flags):
        status, output = cli("sweep", *FLAGS, "--name", name, *flags)
        cells = grouped(episodes(name=name), lambda one: one.plan.cell).values()
        (tasks,) = {frozenset(one.task_id for one in own) for own in cells}
        assert status == 0 and len(cells) == 2
        return tasks, output

    small, said = sample("a", "--sample", 2)
    assert len(small) == 2 and "a sample of 2 tasks of each domain" in said
    large, _ = sample("a", "--sample", 4)
    assert small < large and len(large) == 4
    assert sample("b", "--sample", 4, "--seed", 1)[0] != large
    assert "only the first 2 tasks of each domain" in sample("c", "--num-tasks", 2)[1]


def test_the_two_ways_to_choose_tasks_exclude_each_other(cli):
    status, output = cli("sweep", *FLAGS, "--sample", 2, "--num-tasks", 2)
    assert status == 2 and "not both" in output
