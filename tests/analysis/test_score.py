import json
import struct
from pathlib import Path

import pytest

from seatau_harness import read_tables
from seatau_harness.store.rows import transcript_row
from seatau_harness.store.store import Store
from support.inspecting import (
    JUDGED_TASKS,
    episodes,
    flowing,
    judging,
    rewards,
    rows,
    stored,
    sweep,
    through,
)
from support.packs import RETAIL, files_of, write_files
from support.server import Provider, completion, error

STERN = ["--judge-llm", "openai/stern"]
THAI = ("l2_interaction", "retail", "th")


def failed():
    return sorted(task_id for task_id, reward in rewards().items() if reward != 1)


@pytest.fixture
def pack(starter, tmp_path):
    return write_files(tmp_path / "pack", files_of(starter, under=RETAIL))


def edit_tasks(pack, change):
    path = pack / RETAIL / "tasks.json"
    tasks = json.loads(path.read_bytes())
    change({task["id"]: task["evaluation_criteria"] for task in tasks})
    path.write_text(json.dumps(tasks), "utf-8")


@pytest.mark.parametrize("protocol", ["reference", "repaired"])
def test_by_default_nothing_changes_and_no_model_is_called(cli, protocol):
    with Provider() as provider:
        flags = ["--judge-llm", "openai/judge", "--protocol", protocol, *through(provider)]
        sweep(cli, *flags, agent="scripted/fallible", cell=("l2_domain", "retail", "vi"))
    before = rows("scores"), rows("calls")
    status, output = cli("score")
    assert status == 0
    assert (
        "8 of 8 episodes scored again (no model call)" in output and "No reward changed" in output
    )
    assert (rows("scores"), rows("calls")) == before


def test_another_judge_is_recorded_and_each_changed_reward_is_listed(cli):
    sweep(cli)
    with Provider(judging(False)) as provider:
        status, output = cli("score", *STERN, *through(provider))
        assert (status, len(provider.calls)) == (0, 3)
        assert cli("score", *STERN, *through(provider), "--preflight")[0] == 0
        assert cli("score")[0] == 0
        assert len(provider.calls) == 3
        cli("score", *STERN, *through(provider), "--judge-llm-args", '{"temperature": 1}')
        assert len(provider.calls) == 6
    assert failed() == list(JUDGED_TASKS)
    assert "3 rewards changed" in output and "by openai/stern: 0 of 4 met" in output
    for task_id, episode in episodes().items():
        is_judged = task_id in JUDGED_TASKS
        assert (f"{episode.plan.episode_id[:10]}  1 → 0" in output) == is_judged
        assert episode.judge_llm == ("openai/stern" if is_judged else None)

    assert "no model call" in cli("score", "--judge-llm", "scripted/gold")[1]  # from the journal
    assert failed() == []


@pytest.mark.parametrize("response", [lambda: error(500), lambda: completion('{"results": []}')])
def test_a_judge_that_fails_costs_no_stored_score(cli, response):
    sweep(cli)
    before = rows("scores")
    with Provider(lambda call: response()) as provider:
        status, output = cli("score", *STERN, *through(provider))
    assert status == 3 and "3 episodes could not be scored again" in output
    assert rows("scores") == before


def test_a_stopped_run_changes_no_score_and_pays_for_no_verdict_again(cli):
    sweep(cli)
    before = rows("scores")
    with Provider(lambda call: error(401) if call.number == 2 else judging(False)(call)) as p:
        status, output = cli("score", *STERN, *through(p), "--max-concurrency", 1)
        assert (status, rows("scores")) == (3, before) and "keeps its judge" in output
        assert cli("score", *STERN, *through(p))[0] == 0
    assert (len(p.calls), failed()) == (4, list(JUDGED_TASKS))


def test_missing_verdicts_are_asked_of_the_sweeps_judge(cli):
    sweep(cli, "--judge-llm", "openai/judge", "--defer-judge")
    status, output = cli("score")
    assert status == 2 and "The judge is needed for 3 episodes" in output
    assert "openai/judge would be asked about 3 episodes" in cli("score", "--dry-run")[1]
    with Provider() as provider:
        status, output = cli("score", *through(provider))
    assert (status, [call.model for call in provider.calls]) == (0, ["judge"] * 3)
    assert output.count("none → 1") == 3 and failed() == []


def test_verdicts_that_are_left_out_are_kept_for_later(cli):
    sweep(cli, "--judge-llm", "scripted/idle")
    before = rows("scores")
    assert "3 rewards would change" in cli("score", "--no-nl-assertions", "--dry-run")[1]
    assert rows("scores") == before
    cli("score", "--no-nl-assertions")
    assert failed() == []
    shown = flowing(cli("show", "--task-ids", 1)[1])
    assert "NL assertions left out" in shown
    assert "missed NL_ASSERTION" in shown.partition("Not counted")[2]
    assert "no model call" in cli("score")[1]
    assert rows("scores") == before


def test_the_packs_tasks_are_used_on_request_and_judged_again_where_they_differ(cli, pack):
    sweep(cli, data=pack)

    def change(criteria):
        criteria["0"]["communicate_info"] = ["never said"]
        criteria["1"]["nl_assertions"] = ["The agent sings."]

    edit_tasks(pack, change)
    assert "No reward changed" in cli("score")[1]
    assert "(1 call" in cli("score", "--tasks", "pack")[1]
    assert "no model call" in cli("score", "--tasks", "pack")[1]
    assert failed() == ["0"]
    assert stored("score", "1").info["nl_assertions"][0]["nl_assertion"] == "The agent sings."
    assert "against the pack's task" in flowing(cli("show", "--failed")[1])
    cli("score")
    assert failed() == []
    assert "15 dollars" in stored("score", "1").info["nl_assertions"][0]["nl_assertion"]


def test_a_task_that_is_gone_or_cannot_be_set_up_fails_alone(cli, pack):
    sweep(cli, "--task-ids", 0, 3, 5, data=pack)
    tasks = json.loads((pack / RETAIL / "tasks.json").read_bytes())
    step = {"env_type": "assistant", "func_name": "no_such_step", "arguments": {}}
    tasks[0]["initial_state"] = {"initialization_actions": [step]}
    del tasks[3]
    write_files(pack, {f"{RETAIL}/tasks.json": tasks})
    status, output = cli("score", "--tasks", "pack")
    assert (status, failed()) == (3, [])
    assert "1 of 3 episodes scored again" in output
    assert "no_such_step" in output and "no usable retail task '3'" in output


def test_a_pack_that_has_changed_or_moved_is_refused(cli, pack, monkeypatch):
    sweep(cli, "--num-tasks", 1, data=pack)
    moved = pack.rename("moved")
    status, output = cli("score")
    assert status == 2 and "no longer at" in output
    monkeypatch.setenv("SEATAU_DATA", str(moved))
    assert cli("score")[0] == 0
    (moved / RETAIL / "policy.md").write_text("Anything goes.", "utf-8")
    status, output = cli("score")
    assert status == 2 and "english/retail/en" in output
    assert "warning: The pack" in cli("score", "--tasks", "pack")[1]


def test_a_transcript_that_does_not_replay_keeps_its_score(cli):
    sweep(cli, "--task-ids", 0)
    messages = stored("messages", "0")
    [message for message in messages if message.role == "tool"][-1].content = "{}"
    with Store("seatau.db") as store:
        store.write([transcript_row(episodes()["0"].plan.episode_id, messages, "user_stop")])
    status, output = cli("score")
    assert status == 3 and "Run again, cancel_pending_order gives" in output
    assert rewards() == {"0": 1}


@pytest.mark.parametrize("flags", [[], ["--stage", "languages"]])
@pytest.mark.parametrize("protocol", ["reference", "repaired"])
def test_languages_filled_in_later_are_as_a_sweep_scores_them(cli, monkeypatch, flags, protocol):
    options = ["--num-tasks", 2, "--protocol", protocol]
    sweep(cli, *options, cell=THAI)
    expected = rows("scores")
    monkeypatch.setenv("SEATAU_STORE", "later.db")
    with monkeypatch.context() as patch:
        patch.setattr("seatau_harness.metrics.languages.language.MODEL_FILES", ())
        sweep(cli, *options, cell=THAI)
        assert "Languages are not scored" in cli("score")[1]
    assert rows("scores", "later.db") != expected
    assert "lid.176.ftz@8f3472cf: 2 episodes" in cli("score", *flags)[1]
    assert rows("scores", "later.db") == expected


def test_only_a_named_detector_replaces_labels(cli, tmp_path):
    entries = [(b"</s>", 0), (b"__label__pt", 1)]
    (tmp_path / "one.bin").write_bytes(
        struct.pack("<14id", 793712314, 12, 1, 5, 5, 1, 5, 1, 3, 3, 0, 0, 0, 100, 1e-4)
        + struct.pack("<3i2q", 2, 1, 1, 2, -1)
        + b"".join(word + b"\0" + struct.pack("<qb", 1, kind) for word, kind in entries)
        + struct.pack("<?2qf", False, 1, 1, 1) * 2
    )  # it takes every text for Portuguese
    sweep(cli, "--task-ids", 1, cell=THAI)
    cli("score", "--lid-model", "one.bin")
    cli("score")
    episode = episodes()["1"]
    assert (episode.reward, episode.judge_llm) == (1, "scripted/gold")
    assert (episode.agent_language_correctness, episode.lid_model[:8]) == (0, "one.bin@")
    shown = flowing(cli("show")[1])
    assert shown.count("[pt:1.00]") == 6  # the turns are Thai, so none is marked as drift
    assert "agent writes th 0 of 3 agent turns; not turns 0, 8, 12" in shown


@pytest.mark.parametrize(
    "flags", [["--no-nl-assertions", *STERN], ["--stage", "languages", "--tasks", "pack"]]
)
def test_flags_that_contradict_each_other_are_refused(cli, flags):
    status, output = cli("score", *flags)
    assert status == 2 and flags[0] in output


def test_a_scripted_judge_alone_makes_the_scores_simulated(cli):
    with Provider() as provider:
        models = ["--user-llm", "openai/user", *through(provider)]
        status, output = sweep(cli, *models, agent="openai/agent")
    assert status == 0 and " (simulated: scripted models)" in output
    assert set(read_tables("seatau.db")["episodes"]["simulated"].to_pylist()) == {True}


@pytest.mark.usefixtures("no_figures")
def test_a_failure_that_becomes_a_pass_is_nobodys_fault(cli):
    def report():
        assert cli("report", "--out", "out")[0] == 0
        return "".join(path.read_text("utf-8") for path in Path("out").rglob("attribution.csv"))

    with Provider(judging(False)) as provider:
        sweep(cli, *STERN, *through(provider))
    assert cli("review", "--review-llm", "scripted/gold", "--mode", "attribution")[0] == 0
    assert "scripted/gold" in report()
    blamed = read_tables("seatau.db")["reviews"].num_rows
    assert cli("score", "--judge-llm", "scripted/gold")[0] == 0
    assert "scripted/gold" not in report()
    assert read_tables("seatau.db")["reviews"].num_rows == 0 < blamed


def test_assertions_are_left_out_of_a_whole_sweep_or_of_none_of_it(cli):
    sweep(cli, "--judge-llm", "scripted/idle")
    before = rows("scores")
    status, output = cli("score", "--no-nl-assertions", "--task-ids", 1)
    assert status == 2 and "one rule" in output and rows("scores") == before
    assert cli("score", "--no-nl-assertions")[0] == 0
    assert cli("score", "--task-ids", 1)[0] == 2
    status, output = sweep(
        cli, "--judge-llm", "scripted/idle", "--num-trials", 2, "--fail-under", 0
    )
    assert status != 0 and "mixes judges" in flowing(output)
