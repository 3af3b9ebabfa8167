import json
import re
import shutil
from importlib.resources import files
from pathlib import Path

import pytest

from seatau_harness.analysis import transcripts
from seatau_harness.localization.packs.pack import starter_pack
from seatau_harness.store.store import Store
from support.reports import SCRIPTED, page_text, read_csv, unpacked
from support.server import Provider, completion, error, verdicts

pytestmark = pytest.mark.usefixtures("no_figures")

RETAIL = ["--domains", "retail", "--scenarios", "english", "l2_domain", "--languages", "th"]
THAI = ["--data", "starter", *RETAIL]
FALLIBLE = [*SCRIPTED, "--agent-llm", "scripted/fallible"]


def in_thai(call):
    return "Thai" in call.messages[0]["content"]


def report(cli, *flags):
    status, output = cli("report", "--store", "s.db", "--out", "out", *flags)
    assert status == 0, output
    return output


def sweep(cli, *flags):
    status, output = cli("sweep", "--store", "s.db", *flags)
    assert status == 0, output


def by_language(table):
    return {row["language"]: row for row in read_csv(f"out/tables/{table}.csv")}


def test_one_pass_among_three_outages_is_never_a_bare_100_percent(cli):
    def fails_after_one_episode(call):
        """It still answers that episode's requests, or the sweep would wait for it to recover."""
        return None if call.body in [one.body for one in provider.calls[:6]] else error(500)

    with Provider(fails_after_one_episode) as provider:
        flags = ["--task-ids", 5, 4, "--num-trials", 2, "--max-concurrency", 1, "--max-retries", 0]
        assert cli("sweep", *provider.flags(), *flags, "--max-wait", 20)[0] == 3
    counts = "1 of 4 scored, 3 failed"
    assert re.search(rf"100\.0 .* {counts}", report(cli))
    assert counts in page_text("out")
    assert counts in Path("out/tables/leaderboard.tex").read_text("utf-8")
    for name in "leaderboard", "experiments", "tables/cells":
        (row,) = read_csv(f"out/{name}.csv")
        found = [row[key] for key in ("pass_hat_1", "scored", "failed", "complete")]
        assert found == ["1.0", "1", "3", "false"]


def test_rho_is_never_above_one(cli):
    flags = ["--scenarios", "english", "--domains", "retail", "--task-ids", 5, 0, "--num-trials", 3]
    sweep(cli, *SCRIPTED, "--agent-llm", "scripted/idle", *flags)
    with Store("s.db") as store, store.transaction():
        store.connection.execute(
            "DELETE FROM scores WHERE episode_id IN "
            "(SELECT episode_id FROM episodes WHERE task_id = '0' AND trial = 2)"
        )
    assert "5 of 6 scored, 1 unscored" in report(cli)
    (row,) = read_csv("out/experiments.csv")
    found = [row[key] for key in ("pass_hat_1", "pass_hat_3", "rho_hat_3", "complete")]
    assert found == ["0.5", "1.0", "1.0", "false"]


def test_stop_tokens_early_stops_and_faults_are_counted_by_language(cli):
    def behave(call):
        if call.role == "user" and call.turn == 1:
            thai = in_thai(call)
            return completion("ใช่ ดำเนินการได้เลย ###STOP###" if thai else "###TRANSFER###")
        if call.role == "agent" and call.turn and call.body["seed"] % 2 and in_thai(call):
            return error(400, "This model's maximum context length is 8192 tokens.")
        return None

    with Provider(behave) as provider:
        cli("sweep", *provider.flags(THAI), "--task-ids", 0, "--num-trials", 3)
        seeds = {call.body["seed"] for call in provider.calls_to("agent") if not call.turn}
    overflows = sum(seed % 2 for seed in seeds)
    assert 0 < overflows < 3
    report(cli)
    keys = ("stop_token:###STOP###", "stop_token:###TRANSFER###", "early_stops")
    keys += ("fault:agent: context_overflow",)
    found = {code: [int(row[key]) for key in keys] for code, row in by_language("endings").items()}
    assert found == {"en": [0, 3, 0, 0], "th": [3 - overflows, 0, 3 - overflows, overflows]}


def test_a_report_gives_languages_assertions_and_cost_but_no_address(cli):
    def behave(call):
        if call.role == "judge":
            is_english = call.messages[-1]["content"].isascii()
            return completion(json.dumps({"results": verdicts(call, met=is_english)}))
        return None

    prices = {f"openai/{role}": {"input": 1, "output": 10} for role in ("agent", "user", "judge")}
    with Provider(behave) as provider:
        cli("sweep", *provider.flags(THAI), "--task-ids", 1, "--prices", json.dumps(prices))
    report(cli)
    thai = by_language("language_correctness")["th"]  # a Thai greeting, then two English turns
    assert (thai["agent_with_greeting"], thai["agent_without_greeting"]) == ("0.333333", "0.0")
    strays = read_csv("out/tables/language_confusions.csv")
    assert ("th", "agent", "en", "2") in {
        (row["language"], row["role"], row["detected"], row["turns"]) for row in strays
    }
    judged = [r for r in read_csv("out/tables/assertions.csv") if r["component"] == "NL_ASSERTION"]
    assert {row["language"]: row["rate"] for row in judged} == {"en": "1.0", "th": "0.0"}
    cost = by_language("cost")["th"]
    assert (cost["agent_prompt_tokens"], cost["cost"]) == ("300.0", "0.0014")  # seven calls
    for path in Path("out").rglob("*.*"):
        assert b"127.0.0.1" not in path.read_bytes()


def test_protocols_and_user_strategies_are_kept_apart_and_marked(cli):
    sweep(cli, *FALLIBLE, *RETAIL, "--num-tasks", 2, "--name", "a", "--user", "llm", "react")
    sweep(cli, *FALLIBLE, *RETAIL, "--num-tasks", 2, "--name", "b", "--protocol", "repaired")
    sweep(cli, *FALLIBLE, *RETAIL, "--num-tasks", 2, "--name", "c")
    assert "scripted/fallible [c] (simulated)" in report(cli)
    rows = [row for row in read_csv("out/leaderboard.csv") if row["scenario"] == "english"]
    assert [(r["sweep"], r["protocol"], r["user_strategy"], r["scored"]) for r in rows] == [
        ("a", "reference", "llm", "2"),
        ("c", "reference", "llm", "2"),
        ("a", "reference", "react", "2"),
        ("b", "repaired", "llm", "2"),
    ]
    assert sorted(path.name[0] for path in Path("out/tables").iterdir()) == ["1", "2", "3", "u"]
    for path in Path("out").rglob("*.csv"):
        assert {row["simulated"] for row in read_csv(path)} == {"true"}, path
    for path in Path("out").rglob("*.tex"):
        assert "Simulated" in path.read_text("utf-8")

    assert cli("report", "--cells", "out/experiments.csv", "--out", "again")[0] == 0
    columns = ("sweep", "protocol", "user_strategy", "simulated", "pass_hat_1", "scored")

    def group(folder):
        return sorted(
            [row[key] for key in columns] for row in read_csv(f"{folder}/leaderboard.csv")
        )

    assert group("again") == group("out")


def test_the_methods_note_runs_the_sweep_again(cli, tmp_path):
    flags = ["--num-tasks", 2, "--agent", "act", "--seed", 7, "--agent-llm-args", '{"top_p": null}']
    sweep(cli, *FALLIBLE, *RETAIL, *flags, "--repairs", "utf8_replies")
    report(cli)
    note = Path("out/methods.md").read_text("utf-8")
    assert starter_pack().fingerprint in note
    settings = "\n".join(line[4:] for line in note.splitlines() if line.startswith("    "))
    (tmp_path / "rerun.toml").write_text(settings, "utf-8")
    status, output = cli("sweep", "rerun.toml", "--store", "s.db")
    assert (status, "made 0 calls" in output) == (0, True), output


def test_the_audit_follows_the_pack_that_was_played(cli, tmp_path):
    pack = Path(shutil.copytree(str(files("seatau_harness.data") / "starter"), tmp_path / "pack"))
    tasks = pack / "tau2/domains/retail/th/tasks.json"
    tasks.write_text(tasks.read_text("utf-8").replace("48 Mabini Street", "48 ถนนมาบินี", 1), "utf-8")
    sweep(cli, *SCRIPTED, "--agent-llm", "scripted/idle", *RETAIL, "--data", pack)

    def audited():
        keys = ("pass_hat_1", "pass_hat_1_unflagged", "flagged_tasks", "floor")
        return {code: [row[key] for key in keys] for code, row in by_language("cells").items()}

    english, unknown = ["0.125", "0.125", "0", "0.125"], ["0.125", "", "", ""]
    report(cli)
    assert audited() == {"en": english, "th": ["0.125", "0.142857", "1", "0.125"]}

    moved = pack.rename(tmp_path / "moved")
    assert "is gone" in report(cli)
    assert audited() == {"en": unknown, "th": unknown}

    tasks = moved / tasks.relative_to(pack)
    tasks.write_text(tasks.read_text("utf-8").replace("ถนนมาบินี", "Mabini Street"), "utf-8")
    assert "The pack has changed since" in report(cli, "--data", moved)
    assert audited() == {"en": english, "th": unknown}


def test_several_processes_write_the_same_report_and_name_a_damaged_store(cli, monkeypatch):
    def written():
        return {path: path.read_bytes() for path in Path("out").rglob("*.*")}

    sweep(cli, *FALLIBLE, *RETAIL, "--review")
    report(cli)
    alone = written()
    monkeypatch.setattr(transcripts, "EPISODES_A_PROCESS", 8)
    monkeypatch.setattr(transcripts.os, "cpu_count", lambda: 2)
    monkeypatch.setattr(transcripts, "_read", None)  # not in this process
    shutil.rmtree("out/kept")
    report(cli)
    assert written() == alone

    with Store("s.db") as store, store.transaction():
        store.connection.execute("UPDATE transcripts SET body = x'00' WHERE rowid = 3")
    shutil.rmtree("out/kept")
    alone = written()
    status, output = cli("report", "--store", "s.db", "--out", "out")
    assert (status != 0, "s.db is damaged" in output) == (True, True)
    assert written() == alone


def test_imported_results_get_a_report_and_with_their_pack_an_audit(cli):
    sweep(cli, *FALLIBLE, *RETAIL)
    report(cli)
    ours = {code: row["pass_hat_1"] for code, row in by_language("cells").items()}
    assert cli("export", "--store", "s.db", "--format", "tau2", "--out", "files")[0] == 0
    Path("s.db").unlink()
    assert cli("import", "files", "--store", "s.db")[0] == 0
    assert "Not known to be the released benchmark" in report(cli, "--data", "starter")
    found = {code: (row["pass_hat_1"], row["floor"]) for code, row in by_language("cells").items()}
    assert found == {code: (score, "0.125") for code, score in ours.items()}


def test_no_other_tasks_instructions_stand_above_a_conversation_with_a_wrong_id(cli):
    sweep(cli, *FALLIBLE, "--domains", "retail", "--scenarios", "english")
    assert cli("export", "--store", "s.db", "--format", "tau2", "--out", "files")[0] == 0
    (path,) = Path("files").rglob("*.json")
    results = json.loads(path.read_text("utf-8"))
    for simulation in results["simulations"]:
        simulation["task_id"] = str((int(simulation["task_id"]) + 1) % 8)
    path.write_text(json.dumps(results), "utf-8")
    Path("s.db").unlink()
    assert cli("import", "files", "--store", "s.db")[0] == 0
    assert "the task ids do not fit" in report(cli, "--data", "starter")
    (transcripts,) = Path("out/episodes").glob("*-0.js")
    shown = json.loads(unpacked(transcripts))
    assert {shown["texts"][episode["scenario"]] for episode in shown["episodes"]} == {""}
    assert by_language("cells")["en"]["floor"] == ""
