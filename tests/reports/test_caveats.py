"""What a report and a comparison say beside their numbers, and what they keep apart."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from seatau_harness.metrics.diagnosis.warnings import ADVICE
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from seatau_harness.store import rows
from seatau_harness.store.store import Store
from support.reports import SCRIPTED, page_text, read_csv, run_of, unpacked
from support.server import Provider, completion, default_reply, error

pytestmark = pytest.mark.usefixtures("no_figures")

CELLS = ["--domains", "retail", "--scenarios", "english", "l2_domain", "--languages", "th"]
THAI = ["--data", "starter", *CELLS]
FALLIBLE = [*SCRIPTED, "--agent-llm", "scripted/fallible", *CELLS, "--store", "s.db"]


def ok(cli, *words):
    status, output = cli(*words, *(() if "--store" in words else ("--store", "s.db")))
    assert status == 0, output
    return output


def report(cli, *flags):
    return ok(cli, "report", "--out", "out", *flags)


def all_text(folder):
    """With the files that the page loads unpacked."""
    paths = Path(folder).rglob("*.*")
    files = (unpacked(path) if path.suffix == ".js" else path.read_bytes() for path in paths)
    return b"\n".join(files).decode(errors="replace")


def in_thai(call):
    return "Thai" in call.messages[0]["content"]


def test_warnings_hosts_and_adaptations_are_told(cli):
    def behave(call):
        if call.role == "agent" and "temperature" in call.body:
            return error(400, "Unsupported parameter: 'temperature'", param="temperature")
        if call.role == "agent" and in_thai(call):
            return completion("ได้ค่ะ กำลังตรวจ", finish_reason="length", provider="Slow")
        return default_reply(call, provider="Quick") if call.role == "agent" else None

    with Provider(behave) as provider:
        ok(cli, "sweep", *provider.flags(THAI), "--task-ids", 0, 2)
    ok(cli, "sweep", *FALLIBLE, "--task-ids", 0, 2, "--name", "other")
    report(cli, "--name", "default")
    compared = ok(cli, "compare", "default", "other")
    for said in page_text("out"), compared, Path("out/methods.md").read_text("utf-8"):
        assert f"(episodes: English 0 of 2, Thai 2 of 2). {ADVICE['cut_off']}" in said
        assert "served by different hosts" in said
        assert "temperature is left out" in said
    warned = {row["language"]: row["warned"] for row in read_csv("out/tables/warnings.csv")}
    assert warned == {"en": "0", "th": "2"}
    assert {row["mixed_hosts"] for row in read_csv("out/tables/gaps_by_cell.csv")} == {"true"}


def test_no_address_or_key_reaches_a_report_even_from_an_older_store(cli):
    with Provider(lambda call: error(500) if in_thai(call) else None) as provider:
        cli("sweep", *provider.flags(THAI), "--task-ids", 0, "--max-retries", 0, "--max-wait", 20)
    key = "a1b2c3d4e5f6a7b8c9d0"
    with Store("s.db") as store:
        (sweep,) = store.sweeps()
        args = {"args": {"extra_query": {"api-key": key}, "api_base": provider.url}}
        who = {label: one | args for label, one in sweep.contestants.items()}
        store.write([rows.sweep_row(replace(sweep, contestants=who, sent_args={"user": args}))])
    report(cli)
    text = all_text("out")
    assert "It went wrong" in text
    port = provider.url.split(":")[2].split("/")[0]
    assert not re.search(rf"127\.0\.0\.1|:{port}\b|{key}", text)


def test_every_table_counts_redone_episodes(cli):
    ok(cli, "sweep", *FALLIBLE)
    report(cli)
    failures = sum(int(row["episodes"]) for row in read_csv("out/tables/failure_modes.csv"))
    ok(cli, "redo", "--failed", "--yes")
    ok(cli, "sweep", *FALLIBLE)
    assert f"({failures // 2} by outcome)" in report(cli)
    assert f"Redone: {failures} episodes, {failures} chosen by outcome" in page_text("out")
    for path in Path("out").rglob("*.csv"):
        assert all(int(r["redone"]) == int(r["redone_by_outcome"]) > 0 for r in read_csv(path)), (
            path
        )
    for path in Path("out").rglob("*.tex"):
        assert "chosen by outcome" in path.read_text("utf-8"), path
    assert "This episode was redone, because of its outcome" in all_text("out")


def test_mixed_judges_are_flagged_and_fail_the_gate(cli):
    ok(cli, "sweep", *FALLIBLE, "--agent-llm", "scripted/gold")
    with Store("s.db") as store, store.transaction():
        store.connection.execute(
            "UPDATE scores SET judge_llm = 'other' WHERE judge_llm IS NOT NULL AND episode_id IN "
            "(SELECT episode_id FROM episodes WHERE language = 'th')"
        )
    assert "Mixed judges" in report(cli)
    for name in "leaderboard", "tables/gaps_by_cell":
        assert {row["mixed_judges"] for row in read_csv(f"out/{name}.csv")} == {"true"}
    sides = "scripted/gold", "scripted/fallible"
    status, output = cli("compare", *sides, "--store", "s.db", "--fail-if-worse")
    assert (status, "A has verdicts of several judges" in output) == (4, True), output


@pytest.mark.usefixtures("hosted")
def test_splits_are_kept_apart_and_shared_replies_are_named(cli):
    english = ["--data", "starter", "--scenarios", "english", "--domains", "retail"]
    with Provider() as provider:
        for name in "monday", "tuesday":
            for split in "train", "test":
                flags = ["--name", name, "--task-split-name", split, "--num-tasks", 2]
                ok(cli, "sweep", *provider.flags(english), *flags)
    report(cli, "--name", "tuesday")
    assert [(r["split"], r["scored"]) for r in read_csv("out/leaderboard.csv")] == [
        ("train", "2"),
        ("test", "2"),
    ]
    assert "--revision" in page_text("out")
    compared = json.loads(ok(cli, "compare", "tuesday", "monday", "--json"))
    splits = [
        (r["a_split"], r["b_split"]) for one in compared for r in one["tables"]["compare_cells"]
    ]
    assert splits == [("train", "train"), ("test", "test")]
    assert all("two sides share the replies" in " ".join(one["caveats"]) for one in compared)


@pytest.mark.parametrize(
    ("first", "second", "titles"),
    [
        ({}, {"edition": "tau2"}, ["edition seatau", "edition tau2"]),
        (
            {"retrieval_config": "bm25"},
            {"retrieval_config": "full_kb"},
            ["retrieval bm25", "retrieval full_kb"],
        ),
        ({"retrieval_config": "bm25"}, {}, [""]),
        ({"split": "base"}, {}, [""]),
    ],
)
def test_results_that_are_not_alike_get_groups_of_their_own(first, second, titles):
    runs = [run_of([[1]], sweep="a", **first), run_of([[0]], sweep="b", **second)]
    groups = ReportData(
        runs, [SourceDescription("a", "sweep"), SourceDescription("b", "sweep")]
    ).groups()
    assert [group.title for group in groups] == titles
    assert len({group.id for group in groups}) == len(titles)


def test_filters_narrow_a_report_which_says_so(cli):
    ok(cli, "sweep", *FALLIBLE, "--agent-llm", "scripted/gold")
    report(cli, "--contestants", "scripted/gold", "--cells", "l2_domain/retail/th")
    (row,) = read_csv("out/experiments.csv")
    assert (row["agent_label"], row["language_senario"], row["complete"]) == (
        "scripted/gold",
        "thai",
        "true",
    )
    assert "Only --cells l2_domain/retail/th --contestants scripted/gold" in page_text("out")

    assert "chose these episodes by outcome" in report(cli, "--passed")
    found = [r for r in read_csv("out/leaderboard.csv") if r["model"] == "scripted/fallible"]
    assert {(r["pass_hat_1"], r["complete"], r["left_out"] != "0") for r in found} == {
        ("1.0", "false", True)
    }
    status, output = cli("report", "--cells", "out/experiments.csv", "--failed")
    assert (status, "takes no --failed" in output) == (2, True)
