"""Whatever the filters, every command finds the same episodes and gives them the same values."""

import csv
import json
import os
import random
from collections import Counter
from pathlib import Path
from statistics import fmean

import pyarrow.parquet as pq
import pytest

from seatau_harness import read_tables
from seatau_harness.common.grouping import grouped
from support.studies import billed

SEEDS = range(int(os.environ.get("SEATAU_TEST_SEEDS", "6")))
MATRIX = ("--scenarios", "english", "l2_domain", "--domains", "retail", "--languages", "th")
STATUSES = ("scored", "unscored", "failed", "pending")


def cell_of(row):
    return f"{row['scenario']}/{row['domain']}/{row['language']}"


# What each filter means, said again without SQL.
VALUE_OF = {
    "--name": lambda row: row["sweep"],
    "--cells": cell_of,
    "--languages": lambda row: row["language"],
    "--task-ids": lambda row: row["task_id"],
    "--trials": lambda row: str(row["trial"]),
    "--contestants": lambda row: row["agent_label"],
    "--status": lambda row: row["status"],
    "--termination": lambda row: row["termination_reason"],
    "--modes": lambda row: row["failure_mode"],
}
HOLDS = {
    "--passed": lambda row: row["reward"] == 1,
    "--failed": lambda row: row["status"] != "pending" and row["reward"] != 1,
}


def drawn(rng, rows):
    """Filters that at least one episode passes, and the episodes that do."""
    anchor, flags = rng.choice(rows), []
    for flag in rng.sample([*VALUE_OF, *HOLDS], 3):
        if flag in HOLDS and HOLDS[flag](anchor):
            flags, rows = [*flags, flag], list(filter(HOLDS[flag], rows))
        elif flag in VALUE_OF and VALUE_OF[flag](anchor):
            values = {VALUE_OF[flag](one) for one in (anchor, rng.choice(rows))} - {None}
            flags += [flag, *sorted(values)]
            rows = [row for row in rows if VALUE_OF[flag](row) in values]
    limit = rng.choice([5, 1000])
    return [*flags, "--limit", limit], rows[:limit]


def summed(rows):
    """Each run's mark, counts and pass^1."""
    sums = {}
    for run, own in grouped(rows, lambda r: (r["sweep"], r["agent_label"], r["scenario"])).items():
        counts = Counter(row["status"] for row in own)
        tasks = grouped((r for r in own if r["reward"] is not None), lambda r: r["task_id"])
        rates = [fmean(row["reward"] == 1 for row in trials) for trials in tasks.values()]
        (simulated,) = {row["simulated"] for row in own}
        score = pytest.approx(fmean(rates), abs=1e-3) if rates else None
        sums[run] = simulated, [counts[status] for status in STATUSES], score
    return sums


@pytest.mark.usefixtures("no_figures")
def test_show_status_export_and_the_report_agree(cli, provider):
    provider.behaviour = billed
    size = (*MATRIX, "--num-trials", 2, "--no-report", "--store", "seatau.db")
    assert cli("sweep", "demo", *size, "--agent-llm", "scripted/fallible", "--num-tasks", 4)[0] == 0
    real = (*provider.flags(), *size, "--task-ids", 0, 1, 2, 3, "--name", "real")
    assert cli("sweep", *real, "--judge-llm", "scripted/gold")[0] == 0
    assert cli("redo", "--name", "demo", "--task-ids", 1, "--trials", 0, "--yes")[0] == 0
    rows = read_tables("seatau.db")["episodes"].to_pylist()
    assert {row["status"] for row in rows} == {"scored", "pending"}
    # One scripted verdict taints real models, even in the episodes that it had no part in.
    marks = {(row["judge_llm"], row["simulated"]) for row in rows if row["sweep"] == "real"}
    assert marks == {("scripted/gold", True), (None, True)}

    assert summed(rows) == {
        (sweep["name"], one["label"], cell["scenario"]): (
            one["simulated"],
            [cell[status] for status in STATUSES],
            cell["pass_1"],
        )
        for sweep in json.loads(cli("status", "--json")[1])["sweeps"]
        for one in sweep["contestants"]
        for cell in one["cells"]
    }
    for seed in SEEDS:
        flags, expected = drawn(random.Random(seed), rows)
        assert cli("export", *flags)[0] == 0
        assert pq.read_table("export/episodes.parquet").to_pylist() == expected, flags

        shown = {one["episode_id"]: one for one in json.loads(cli("show", "--json", *flags)[1])}
        assert len(shown) == len(expected), flags
        for row in expected:
            started = row["started_at"] and pytest.approx(row["started_at"].timestamp(), abs=1e-3)
            one = shown[row["episode_id"]]
            assert {name: one[name] for name in row} == row | {"started_at": started}, flags

        if any(row["status"] == "scored" for row in expected):
            assert cli("report", "--out", "report", *flags)[0] == 0
            runs = csv.DictReader(Path("report/experiments.csv").read_text("utf-8").splitlines())
            assert summed(expected) == {
                (run["sweep"], run["agent_label"], run["scenario"]): (
                    run["simulated"] == "true",
                    [int(run[status]) for status in STATUSES],
                    float(run["pass_hat_1"]) if run["pass_hat_1"] else None,
                )
                for run in runs
            }, flags
