"""Seeded sweeps over real HTTP. SEATAU_TEST_SWEEPS draws more: `200`, or `200,400` for others.

No seed is excused, but two kinds have to fail. Trouble that touches fewer than three episodes, or
that adds a few empty replies to an agent's own, looks just like the agent's own faults. And an own
agent that happens to crash in every episode stops its sweep, as a faulty set-up does.
"""

import os
import random

import pytest

from support.disturbed import Scene, staged
from support.forked import Command
from support.sweeps import episodes

SEEDS = range(*map(int, os.environ.get("SEATAU_TEST_SWEEPS", "4").split(",")))
MOST_RUNS = 6
pytestmark = pytest.mark.usefixtures("short_holds")


def sound_scene(seed):
    dice = random.Random(f"scene {seed}")
    kind = "service" if seed % 20 == 2 else ("model", "function")[seed % 2]  # it takes far longer
    task_count, trials = dice.choice([(1, 30), (1, 30), (5, 6), (10, 3)])
    return Scene(
        seed, kind, task_count, trials,
        concurrency=dice.choice([2, 4, 8]),
        faults=dice.choice([0, 0.1, 0.3]),
        refusals=dice.choice([0, 0.1, 0.3]),
        repeats=dice.choice([0, 0, 0.2]),
        by_task=dice.random() < 0.5,
        spread=dice.choice([None, "replicas", "replicas", "router", "scattering router"]),
        spread_role="agent" if kind == "model" and dice.random() < 0.8 else "user",
    )  # fmt: skip


def run_to_the_end(cli, stage, kills):
    """Return the last exit status and all the output. It resumes as long as it is told to."""
    said = ""
    for calls in kills:
        with Command("sweep", *stage.flags) as command:
            goal = stage.calls + calls
            command.wait_until(lambda: stage.calls >= goal or command.has_ended)  # noqa: B023
        said += command.output
    for _ in range(MOST_RUNS):
        status, output = cli("sweep", *stage.flags)
        said += output
        if status != 3:
            break
    return status, said


def draw_kills(dice):
    return [dice.randint(20, 60) for _ in range(dice.choice([0, 0, 0, 0, 1, 2]))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_disturbed_sweep_that_exits_0_has_the_undisturbed_rewards(
    cli, monkeypatch, record_property, seed
):
    scene, dice = sound_scene(seed), random.Random(f"trouble {seed}")
    scene.trouble = dice.choice(["host", "host", "moment", "moment", None])
    scene.symptom = dice.choice(["empty", "stock", "idle"])
    scene.moment = range(start := dice.randint(10, 40), start + dice.randint(10, 30))
    scene.longest_pause = 0.5 if scene.symptom == "empty" else 2
    if scene.trouble == "host":
        scene.spread = scene.spread or "replicas"
    kills = draw_kills(dice) or [30] * (not scene.trouble)
    with staged(scene, monkeypatch) as stage:
        status, said = run_to_the_end(cli, stage, kills)
        wrong = scene.wrong_rewards() if status == 0 else []
        assert not wrong, f"{len(wrong)} wrong in {scene}, after kills at {kills}:\n{said}"
        assert status == 0 or scene.trouble, said
        record_property("status", status)
        record_property("is_touched", bool(stage.troubled_calls or kills))
        if status == 0:
            calls = stage.calls
            assert cli("sweep", *stage.flags)[0] == 0 and stage.calls == calls


@pytest.mark.parametrize("seed", SEEDS)
def test_an_undisturbed_sweep_sets_nothing_aside(cli, monkeypatch, record_property, seed):
    scene = sound_scene(1001 + seed)
    with staged(scene, monkeypatch) as stage:
        status, said = run_to_the_end(cli, stage, draw_kills(random.Random(seed)))
    record_property("is_retested", "in doubt" in said)
    assert status == 0 and "left out" not in said, f"{scene}\n{said}"
    assert not any(one.redone for one in episodes()), f"{scene}\n{said}"
    assert not scene.wrong_rewards()
