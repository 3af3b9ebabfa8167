import json
import shutil

import pytest

from seatau_harness.cli.main import main
from seatau_harness.store.store import Store
from support.reports import SCRIPTED, read_csv

CELLS = ["--domains", "retail", "--scenarios", "english", "l2_domain", "--languages", "th"]
MIXED = ["--scenarios", "l2_tools", "--languages", "en", "--tool-mixes", "2lang_uniform_en-th"]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    both = ["--agent-llm", "scripted/gold", "scripted/idle"]
    for store, flags in (
        ("one.db", ["--name", "first", *both]),
        ("two.db", ["--name", "second", *both, "--protocol", "repaired", "--num-tasks", "4"]),
        ("two.db", ["--name", "english", *both[:2], "--num-tasks", "1", "--domains", "airline"]),
        ("two.db", ["--name", "mixed", *both[:2], "--num-tasks", "1", "--domains", "telecom"]),
    ):
        cells = {"english": ["--scenarios", "english"], "mixed": MIXED}.get(flags[1], CELLS)
        assert main(["sweep", *SCRIPTED, *cells, "--store", str(folder / store), *flags]) == 0
    return folder / "one.db", folder / "two.db"


def test_two_contestants_are_paired_by_task(cli, stores):
    status, output = cli(
        "compare", "scripted/idle", "first/scripted/gold", "--store", stores[0], "--out", "out"
    )
    assert status == 0
    assert "A: scripted/idle (simulated)" in output
    assert 'agent model: A has "scripted/idle", B has "scripted/gold"' in output
    rows = read_csv("out/compare_cells.csv")
    assert [(row["language"], row["difference"], row["tasks"]) for row in rows] == [
        ("en", "-0.875", "8"),
        ("th", "-0.875", "8"),
    ]
    assert float(rows[0]["p_holm"]) == pytest.approx(2 * 0.00815, abs=1e-4)  # z = √7, twice tested
    assert rows[0]["a_simulated"] == "true"


def test_a_store_with_two_contestants_needs_no_names(cli, stores):
    assert "+87.5" in cli("compare", "--store", stores[0])[1]


def test_sweeps_in_two_stores_are_compared_like_with_like(cli, stores):
    flags = ["--store", stores[0], "--other-store", stores[1], "--out", "out"]
    status, output = cli("compare", "first", "second", *flags)
    assert status == 0
    assert 'protocol: A has "reference", B has "repaired"' in output
    for number, label in (1, "scripted/gold"), (2, "scripted/idle"):
        rows = read_csv(f"out/compare_cells_{number}.csv")
        assert {(r["a"], r["b"], r["difference"], r["tasks"]) for r in rows} == {
            (label, label, "0.0", "4")
        }


def test_a_sweep_is_compared_with_the_papers_cells(cli, stores):
    flags = ["--against", "paper", "--store", stores[0], "--out", "out"]
    status, output = cli("compare", "scripted/gold", *flags, "--paper-model", "openai/GPT-5-mini")
    assert status == 0
    english, row = read_csv("out/paper_pass_hat_1.csv")
    assert english["paper_gpt-5-mini"] == "0.655"
    found = [
        row[key] for key in ("pass_hat_1", "paper_gpt-5-mini", "difference", "paper_in_interval")
    ]
    assert found == ["1.0", "0.325", "0.675", "false"]
    for said in "Not the released benchmark", "8 × 1; the paper's are 114 × 3", "Tables 17 to 21":
        assert said in output

    cli("compare", "scripted/gold", *flags)
    assert {"paper_kimi-k2.5", "paper_qwen-3-235b-it"} < read_csv("out/paper_pass_hat_1.csv")[
        0
    ].keys()


def test_the_papers_likely_slips_are_noted(cli):
    cells = [
        "--domains",
        "telecom",
        "--scenarios",
        "english",
        "l2_domain",
        "--languages",
        "zh",
        "th",
    ]
    assert cli("sweep", *SCRIPTED, "--agent-llm", "scripted/gold", *cells, "--num-tasks", 1)[0] == 0
    _, output = cli("compare", "--against", "paper", "--out", "out")
    assert output.count("It looks like a slip") == 2
    assert "SEATauBench: Progressively Adapting Tool-Agent-User Evaluation" in output
    notes = {r["language"]: r["paper_note"] for r in read_csv("out/paper_pass_hat_1.csv")}
    assert [notes[code] for code in ("en", "th", "zh")] == [
        "a slip? (kimi-k2.5)",
        "",
        "a slip? (qwen-3-235b-it)",
    ]


@pytest.mark.parametrize(
    ("candidate", "tasks", "objection"),
    [
        ("idle", "0", "Too few tasks to tell"),
        ("gold", "0,1,3", "It has 3, and even a loss of every task is significant only with 4"),
        ("idle", "0,1,3,6", "significantly worse"),
        ("gold", "0,1,3,6", None),
    ],
)
def test_a_gate_with_too_few_tasks_to_tell_does_not_pass(cli, candidate, tasks, objection):
    cell = "--scenarios", "english", "--domains", "retail", "--task-ids", tasks, "--no-report"
    for name, agent in ("new", candidate), ("old", "gold"):
        cli("sweep", *SCRIPTED, *cell, "--agent-llm", f"scripted/{agent}", "--name", name)
    status, output = cli("compare", "new", "old", "--fail-if-worse")
    assert status == (4 if objection else 0) and (objection or "Gate passed") in output


def test_the_gate_fails_a_side_that_is_worse_or_incomplete(cli, stores):
    def gate(*sides):
        status, output = cli("compare", *sides, "--store", "s.db", "--fail-if-worse", "--json")
        (found,) = json.loads(output)
        assert found["gate"]["passed"] == (status == 0)
        return status, " ".join(found["gate"]["objections"])

    shutil.copy(stores[0], "s.db")
    assert gate("scripted/gold", "scripted/idle") == (0, "")
    status, why = gate("scripted/idle", "scripted/gold")
    assert (status, "A is significantly worse in L2 domain · retail · Thai: −87.5" in why) == (
        4,
        True,
    )
    assert cli("compare", "scripted/idle", "scripted/gold", "--store", "s.db")[0] == 0

    with Store("s.db") as store, store.transaction():
        store.connection.execute("DELETE FROM scores WHERE rowid = 1")
    status, why = gate("scripted/gold", "scripted/idle")
    assert (status, "is incomplete: 31 of 32 scored, 1 unscored" in why) == (4, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["secnod", "english"], "Did you mean 'second'?"),
        ([], "Name two sides to compare"),
        (["english", "english"], "Both names mean the same results"),
        (["english", "second/scripted/gold"], "No task is scored in the same cell"),
        (["mixed", "--against", "paper", "--paper-model", "kimi-k2.5"], "has none of the cells"),
        (["--fail-if-worse"], "the candidate, then the baseline"),
        (["--fail-if-worse", "--against", "paper"], "needs two sides"),
        (["--against", "paper", "--paper-model", "kimi"], "Did you mean 'kimi-k2.5'?"),
    ],
)
def test_what_cannot_be_compared_is_said(cli, stores, words, message):
    status, output = cli("compare", *words, "--store", stores[1])
    assert (status, message in output) == (2, True), output
