"""A sweep that grows over months: its judge, its splits, its rerun file and its gates."""

import asyncio
import json
import tomllib
from pathlib import Path

import pytest

from seatau_harness import read_tables
from seatau_harness.analysis.rerun import rerun_file
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.forked import Command
from support.inspecting import SCRIPTED, flowing
from support.packs import files_of, write_files
from support.server import ONE_CELL
from support.studies import OLD_SWEEP, billed, contents, old_store, spent, sql
from support.sweeps import episodes

THAI = ("--scenarios", "l2_interaction", "--languages", "th")
JUDGED = ("--task-ids", 1, 2)


@pytest.fixture(autouse=True)
def _billing(provider, monkeypatch):
    provider.behaviour = billed
    monkeypatch.setenv("SEATAU_STORE", "s.db")


@pytest.fixture
def scripted(cli, provider):
    """A perfect agent on retail, with no judge named unless the flags name one."""
    calls = ("--api-base", provider.url, "--no-preflight", "--no-report")
    models = ("--agent-llm", "scripted/gold", "--user-llm", "scripted/gold")

    def run(*flags):
        replaced = {flag for flag in flags if flag in ("--agent-llm", "--scenarios", "--domains")}
        pairs = zip(*[iter([*ONE_CELL, *models])] * 2, strict=True)
        usual = [word for pair in pairs if pair[0] not in replaced for word in pair]
        return cli("sweep", *usual, *calls, *flags)

    return run


def judge(model, provider):
    return "--judge-llm", f"openai/{model}", "--api-base", provider.url, "--no-preflight"


def verdicts_by():
    return {(one.judge_llm, one.reward) for one in episodes()}


def test_score_moves_the_whole_sweep_which_goes_on_with_the_new_judge(cli, scripted, provider):
    scripted(*JUDGED, *judge("kind", provider))
    status, output = cli("score", "--task-ids", 1, *judge("stern", provider))
    assert status == 2 and "would leave 1 episode of 'default' with another" in output
    assert "is now openai/stern" in cli("score", *judge("stern", provider))[1]

    status, output = scripted(*JUDGED, *THAI, *judge("kind", provider))
    assert status == 2 and "this one's is openai/stern" in output
    assert scripted(*JUDGED, *THAI, *judge("stern", provider))[0] == 0
    assert scripted(*JUDGED, *THAI, "--num-trials", 2)[0] == 0
    assert (len(episodes()), verdicts_by()) == (6, {("openai/stern", 0)})


def test_a_killed_score_leaves_one_judge(cli, scripted, provider):
    scripted(*JUDGED, *judge("kind", provider))
    provider.behaviour = lambda call: asyncio.sleep(600) if call.number == 4 else billed(call)
    calls = spent().calls
    with Command("score", *judge("stern", provider)) as scoring:
        scoring.wait_until(lambda: len(provider.calls) == 4 and spent().calls == calls + 1)
    assert verdicts_by() == {("openai/kind", 1)}
    assert cli("score", *judge("stern", provider))[0] == 0
    assert (verdicts_by(), len(provider.calls)) == ({("openai/stern", 0)}, 5)


def test_a_shard_with_another_judge_is_not_merged(cli, scripted, provider):
    for shard, store in ("1/2", "s.db"), ("2/2", "shard.db"):
        scripted(*JUDGED, *judge("kind", provider), "--shard", shard, "--store", store)
    cli("score", *judge("stern", provider), "--store", "shard.db")
    before = contents()
    status, output = cli("merge", "shard.db")
    assert (status, contents()) == (2, before) and "A sweep has one judge" in output
    cli("score", *judge("stern", provider))
    assert cli("merge", "shard.db")[0] == 0 and verdicts_by() == {("openai/stern", 0)}


@pytest.mark.usefixtures("no_figures", "short_holds")
@pytest.mark.parametrize(
    "other", [("--judge-llm", "openai/stern"), ("--judge-llm-args", '{"temperature": 1}')]
)
def test_a_mixture_of_judges_is_flagged_wherever_it_shows(cli, scripted, provider, other):
    scripted(*JUDGED, *judge("kind", provider))
    scripted(*JUDGED, "--label", "second")
    answers = iter([True, True, True])
    provider.behaviour = lambda call: billed(call) if next(answers, False) else {"error": "No."}
    status, output = cli("score", *judge("kind", provider), *other, "--max-retries", 0)
    assert status == 3 and "mixes judges" in output
    assert "mixed judges" in cli("status")[1]
    assert "mixes judges" in cli("status", "--name", "default")[1]
    assert "mixes judges" in flowing(cli("show")[1])
    assert "mixes judges" in flowing(cli("compare", "second", "scripted/gold")[1])
    cli("report", "--out", "out")
    assert "mixes judges" in Path("out/index.html").read_text("utf-8")
    assert scripted(*JUDGED, "--fail-under", 0)[0] == 4

    provider.behaviour = billed
    status, output = cli("score", *judge("kind", provider), *other)
    assert status == 0 and "(1 call" in output and "mixes judges" not in output


def test_an_old_sweep_that_was_judged_again_goes_on_with_that_judge(cli, provider):
    old_store()
    sql("UPDATE scores SET judge_llm = 'openai/kind'")  # `score` left the sweep's judge as it was
    status, output = cli(*OLD_SWEEP, "--num-trials", 2)
    assert status == 2 and "this one's is openai/kind" in output
    reviewer = ("--review-llm", "scripted/gold")
    assert cli(*OLD_SWEEP, "--num-trials", 2, *reviewer, *judge("kind", provider))[0] == 0
    assert {one.judge_llm for one in episodes(name="demo")} == {"openai/kind"}


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("is_recorded", [True, False])
def test_splits_are_kept_apart(cli, scripted, provider, is_recorded):
    for split in "train", "test":
        scripted("--task-split-name", split, *judge("stern", provider))
    if not is_recorded:  # as in format 1
        sql("UPDATE episodes SET split = NULL")
        assert "before splits were recorded" in cli("status", "--name", "default")[1]
    status, output = scripted("--task-split-name", "test")
    assert status == 0 and "split train" in output and "split test" in output
    (described,) = json.loads(cli("status", "--json")[1])["sweeps"]
    scores = {one["split"]: one["pass_1"] for one in described["contestants"]}
    assert scores == {"train": pytest.approx(3 / 5), "test": pytest.approx(2 / 3)}
    assert sorted(read_tables("s.db")["episodes"]["split"].to_pylist()) == 3 * ["test"] + 5 * [
        "train"
    ]
    cli("report", "--out", "out")
    assert len(Path("out/experiments.csv").read_text("utf-8").splitlines()) == 1 + 2

    status, output = scripted("--num-tasks", 3)
    assert status == 2 and "and base of retail overlap" in output
    assert "made 0 calls" in scripted()[1]
    assert [one.split for one in episodes()] == ["base"] * 8


@pytest.mark.parametrize(
    ("runs", "parts"),
    [
        ([THAI, (*THAI[:3], "vi"), ("--scenarios", "english")], 0),
        ([("--num-trials", 2), ("--label", "b", "--num-trials", 2), ("--label", "b")], 0),
        ([("--num-tasks", 3), ("--num-tasks", 1)], 0),
        ([(*THAI, "--num-trials", 2), ("--domains", "airline", "--label", "b"), ()], 3),
        ([("--task-split-name", "train"), ("--task-split-name", "test")], 2),
        (
            [
                (
                    "--scenarios",
                    "l2_tools",
                    "--languages",
                    "en",
                    "--tool-mixes",
                    "2lang_uniform_en-th",
                )
            ],
            0,
        ),
    ],
)
def test_the_rerun_file_plays_all_that_a_sweep_has_grown_to(cli, scripted, runs, parts):
    for flags in runs:
        assert scripted(*SCRIPTED, "--num-tasks", 1, *flags)[0] == 0
    with Store("s.db") as store:
        text = rerun_file(store.sweep("default"), Results(store).episodes("default"))
    Path("rerun.toml").write_text(text, "utf-8")
    assert len(tomllib.loads(text).get("parts", ())) == parts
    assert cli("sweep", "rerun.toml", "--store", "again.db", "--no-report")[0] == 0
    played = [
        {(e.episode_id, e.split, e.reward) for e in episodes(s)} for s in ("s.db", "again.db")
    ]
    assert played[0] == played[1]


@pytest.mark.usefixtures("no_figures")
@pytest.mark.usefixtures("hosted")
def test_shared_replies_are_named_and_a_revision_ends_them(cli, sweep, provider):
    for day in "monday", "tuesday":
        sweep("--name", day)
    output = flowing(cli("compare", "tuesday", "monday")[1])
    assert "share the replies of 1 episode" in output and "--revision" in output
    sweep("--name", "tuesday", *THAI)
    cli("report", "--name", "tuesday", "--out", "out")
    assert "give it a --revision" in Path("out/index.html").read_text("utf-8")
    methods = Path("out/methods.md").read_text("utf-8")
    assert 'scenarios = ["english", "l2_interaction"]' in methods  # its rerun file

    sweep("--name", "wednesday", "--revision", 2)
    assert len(provider.calls_to("agent")) == 3
    assert "share" not in cli("compare", "wednesday", "monday")[1]


@pytest.mark.parametrize(("change", "is_told"), [({"date": "18/05/2024"}, True), ({}, False)])
def test_an_expected_action_that_its_tool_refuses_is_told(cli, scripted, starter, change, is_told):
    folder = "tau2/domains/airline"
    files = files_of(starter, under=folder)
    tasks = json.loads(files[f"{folder}/tasks.json"])
    tasks[0]["evaluation_criteria"]["actions"][-1]["arguments"]["flights"][0] |= change
    tasks[3]["evaluation_criteria"]["actions"][-1]["arguments"]["nonfree_baggages"] = (
        "2" if change else 2
    )
    write_files(Path("pack"), files | {f"{folder}/tasks.json": tasks})
    swept = scripted(*SCRIPTED, "--data", "pack", "--domains", "airline", "--dry-run")
    for status, output in cli("data", "check", "pack"), swept:
        assert status == 0
        assert ("airline task 0: The expected action" in output) == is_told
        assert ("airline task 3: The expected action" in output) == is_told


def test_the_gate_takes_the_mean_over_cells_for_each_contestant(scripted, provider):
    scripted("--task-ids", 1, *judge("stern", provider))  # 0 of 1
    passing = (*THAI, "--task-ids", 0, 3, 5)  # 3 of 3, so the mean over episodes would be 0.75
    assert scripted(*passing, "--fail-under", 0.5)[0] == 0
    status, output = scripted(*passing, "--fail-under", 0.6)
    assert status == 4 and "scripted/gold (simulated): 0.5, under 0.6" in output
    status, output = scripted("--task-ids", 0, "--agent-llm", "scripted/idle", "--fail-under", 0.1)
    assert status == 4 and "scripted/idle (simulated): 0, under 0.1" in output
    assert scripted("--fail-under", 60)[0] == 2


@pytest.mark.parametrize(
    ("flags", "status"), [(("--shard", "1/2"), 4), (("--defer-judge",), 4), (("--budget", 0), 3)]
)
def test_an_incomplete_sweep_passes_no_gate(scripted, provider, flags, status):
    ended, output = scripted(*JUDGED, *judge("kind", provider), "--fail-under", 0, *flags)
    assert ended == status and "the sweep is incomplete" in output


def test_status_as_json_gives_the_state_the_spending_and_the_cells(cli, sweep):
    sweep("--task-ids", 0, "--num-trials", 2)
    (described,) = json.loads(cli("status", "--json")[1])["sweeps"]
    assert (described["name"], described["state"], described["scored"]) == ("default", "done", 2)
    assert described["spent"]["cost"] == pytest.approx(0.06)
    (cell,) = described["contestants"][0]["cells"]
    assert (cell["cell"], cell["pass_1"], cell["pass_2"], cell["rho_3"]) == (
        "english/retail/en", 0, 0, None,
    )  # fmt: skip
