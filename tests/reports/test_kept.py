"""A report that reuses parts of the last one is the report that would be made afresh."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from seatau_harness.analysis import fairness, transcripts
from seatau_harness.reports.figures import gallery
from seatau_harness.reports.kept import ReportFolder
from support.reports import SCRIPTED, group_of, run_of

pytestmark = pytest.mark.usefixtures("no_figures")

SEEDS = int(os.environ.get("SEATAU_TEST_SEEDS", "1"))
CELLS = ["--domains", "retail", "--scenarios", "english", "l2_domain"]


@pytest.fixture
def run(cli):
    def run(command, *flags):
        status, output = cli(command, "--store", "s.db", *flags)
        assert status == 0, output
        return output

    return run


@pytest.fixture
def made(monkeypatch):
    """The slow parts that are made from here on, by kind."""
    kinds = []

    def watch(module, name, kind):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: kinds.append(kind) or original(*a, **k))

    watch(transcripts, "write_episodes", "run")
    watch(fairness, "flagged_tasks", "audit")
    watch(gallery, "draw_figures", "figures")
    return kinds


def sweep(run, name="s", agents=("drifting",), languages=("th",), tasks=2, trials=1):
    models = [f"scripted/{agent}" for agent in agents]
    sizes = ["--num-tasks", tasks, "--num-trials", trials, "--languages", *languages]
    run("sweep", *SCRIPTED, *CELLS, "--name", name, "--agent-llm", *models, *sizes)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def assert_same_as_fresh(run, *flags):
    shutil.rmtree("fresh", ignore_errors=True)
    said = [run("report", "--out", out, *flags).replace(out, "") for out in ("reused", "fresh")]
    reused, fresh = files_in("reused"), files_in("fresh")
    assert [name for name in reused | fresh if reused.get(name) != fresh.get(name)] == []
    assert said[0] == said[1]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_report_from_kept_parts_equals_a_fresh_one_after_any_change(run, seed):
    dice = random.Random(seed)
    study = {"name": "s", "agents": ["drifting", "fallible"], "languages": ["th"], "tasks": 2}

    def some():
        return dice.choice([["--languages", "th"], ["--languages", "en"], ["--task-ids", "1"]])

    def grow():
        study.update(dice.choice([{"languages": ["th", "vi"]}, {"tasks": 3}, {"trials": 2}]))
        sweep(run, **study)

    def redo():
        run("redo", "--yes", *some())
        if dice.random() < 0.5:
            assert_same_as_fresh(run)  # while they are pending
        sweep(run, **study)

    def score():
        run("score", "--judge-llm", "scripted/fallible")
        assert_same_as_fresh(run)
        run("score", "--judge-llm", "scripted/gold")

    def review():
        run("review", "--mode", dice.choice(["full", "user"]), *some())

    def rename():
        run("rename", "--name", study["name"], "--to", "t")
        study["name"] = "t"

    def delete():
        run("delete", "--yes", "--name", study["name"], "--contestant", "scripted/fallible")
        study["agents"] = ["drifting"]

    def narrow():
        assert_same_as_fresh(run, *some())

    sweep(run, **study)
    run("report", "--out", "reused")
    for change in dice.sample([grow, redo, score, review, rename, delete, narrow], 7):
        change()
        assert_same_as_fresh(run)


def test_only_the_parts_that_rest_on_a_change_are_made_again(run, made):
    def remade(*flags):
        made.clear()
        run("report", "--out", "reused", *flags)
        return sorted(made)

    sweep(run)
    assert remade() == ["audit", "audit", "figures", "run", "run"]
    assert remade() == []
    assert remade("--no-footers") == ["figures"]
    sweep(run, languages=["th", "vi"])
    assert remade() == ["audit", "figures", "run"]
    run("review", "--languages", "vi")
    assert remade() == ["figures", "run"]


def test_kept_files_are_json_and_damaged_ones_are_made_again(run):
    sweep(run)
    run("report", "--out", "reused")
    whole = files_in("reused")
    records = sorted(Path("reused/kept").iterdir())
    assert all(json.loads(path.read_bytes()) for path in records)
    audit, other_audit, figures, page, first_run, _ = records
    audit.write_bytes(audit.read_bytes().replace(b'"idle":[', b'"idle":["0"'))
    other_audit.unlink()
    figures.write_text("[]")
    assert b"index.html" in page.read_bytes()
    Path("reused/index.html").unlink()
    first_run.write_bytes(first_run.read_bytes()[:-20])
    for path in Path("reused/episodes").glob("*-0.js"):
        path.write_text("left by a report that was killed halfway")
    run("report", "--out", "reused")
    assert files_in("reused") == whole


def test_a_figure_is_kept_until_a_score_or_a_caveat_changes(tmp_path, monkeypatch, made):
    figure = ("perf_by_language", 4, "Scores", gallery.performance.perf_by_language)
    monkeypatch.setattr(gallery, "FIGURES", (figure,))

    def figures(last, new, rewards, filters=""):
        group = group_of(run_of([[1]]), run_of(rewards, scenario="l2_domain", language="th"))
        group.sources[0].filters = filters
        drawn = gallery.kept_figures(
            group, ReportFolder(tmp_path / last, tmp_path / new), "figures"
        )
        return drawn, files_in(tmp_path / new / "figures")

    first = figures("none", "a", [[1]])
    assert (len(first[1]), figures("a", "b", [[1]]), made) == (2, first, ["figures"])
    assert figures("b", "c", [[0]]) != first
    assert figures("b", "d", [[1]], "--languages th") != first
