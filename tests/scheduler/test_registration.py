"""A finished sweep resumes without listing its episodes, and that hides no work and no refusal."""

import pytest

from seatau_harness.scheduler.planning.plan import Plan
from support.studies import sql
from support.sweeps import calls, statuses

TWO = ("--num-tasks", 2)
IN_SWEEP = ("--store", "s.db", "--name", "default")


@pytest.fixture
def finished(sweep, provider):
    """Runs the sweep of two scored episodes again, and returns the calls that this made too."""
    assert sweep(*TWO)[0] == 0

    def again(*flags):
        before = len(provider.calls_to("agent"))
        status, output = sweep(*TWO, *flags)
        return status, output, len(provider.calls_to("agent")) - before

    return again


@pytest.fixture
def unlisted(finished, monkeypatch):
    monkeypatch.setattr(Plan, "_listed", property(lambda _: pytest.fail("It listed its episodes.")))
    return finished


def test_a_finished_sweep_gives_its_table_and_its_gate_without_listing_episodes(unlisted):
    status, output, made = unlisted()
    assert (status, made) == (0, 0) and "2 of 2 scored" in output
    status, output, _ = unlisted("--fail-under", 1)
    assert status != 0 and "The gate is not passed" in output


@pytest.mark.parametrize("flags", [("--max-steps", 50), ("--judge-llm", "openai/other")])
def test_a_changed_setting_that_keeps_the_same_episodes_is_refused(unlisted, flags):
    status, output, _ = unlisted(*flags)
    assert status == 2 and "was run with other settings" in output


@pytest.mark.parametrize(
    "flags",
    [("--num-trials", 2), ("--num-tasks", 4), ("--domains", "airline"), ("--label", "other")],
)
def test_a_plan_that_has_grown_is_played(finished, flags):
    assert finished(*flags)[0] == 0
    assert statuses() == ["scored"] * 4


@pytest.mark.parametrize(
    "loss",
    [
        "DELETE FROM scores WHERE rowid = 1",
        "UPDATE scores SET reward = NULL WHERE rowid = 1",
        "UPDATE transcripts SET termination_reason = NULL WHERE rowid = 1",
        "DELETE FROM episodes WHERE rowid = 1",
    ],
)
def test_an_episode_that_is_unscored_failed_or_gone_is_made_good(finished, loss):
    sql(loss)
    assert statuses() != ["scored"] * 2
    assert finished()[0] == 0
    assert statuses() == ["scored"] * 2


def test_a_redone_episode_is_played_again(finished, cli):
    assert cli("redo", "--store", "s.db", "--task-ids", 0, "--yes")[0] == 0
    assert finished()[::2] == (0, 3)
    assert finished()[::2] == (0, 0)


def test_a_deleted_contestant_is_played_again(finished, cli):
    both = ("--agent-llm", "openai/agent", "openai/agent-2")
    assert finished(*both)[::2] == (0, 6)
    assert cli("delete", *IN_SWEEP, "--contestant", "openai/agent-2", "--yes")[0] == 0
    assert statuses() == ["scored"] * 2
    assert finished(*both)[::2] == (0, 6)


def test_the_old_label_of_a_renamed_contestant_is_refused(finished, cli):
    assert cli("rename", *IN_SWEEP, "--contestant", "openai/agent", "--to", "new")[0] == 0
    status, output, _ = finished()
    assert status == 2 and "has been renamed" in output
    assert finished("--label", "new")[::2] == (0, 0)


@pytest.mark.parametrize("part", [("--shard", "1/2"), ("--only", "openai/agent")])
def test_a_finished_part_does_not_stand_for_the_whole(sweep, cli, part):
    both = (*TWO, "--agent-llm", "openai/agent", "openai/agent-2")
    assert sweep(*both, *part, "--store", "part.db")[0] == 0
    assert cli("merge", "part.db", "--store", "s.db")[0] == 0
    assert sweep(*both, *part)[0] == 0 and statuses().count("scored") == 2
    assert sweep(*both)[0] == 0 and statuses() == ["scored"] * 4


def test_a_finished_sweep_is_reviewed_when_that_is_asked_for(finished):
    assert finished("--review", "--review-llm", "scripted/gold")[0] == 0
    assert any(call.role == "review" for call in calls())
