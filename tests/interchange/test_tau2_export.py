import os
import subprocess
import sys
from pathlib import Path

from seatau_harness.interchange.tau2_shapes import OURS
from support.results import SCRIPTED, load, results, rows, save, simulation
from support.server import Provider, error

PLACE = ("scenario", "domain", "language", "tool_mix", "agent_label", "task_id", "trial")
SCORES = (
    *("seed", "protocol", "status", "termination_reason", "reward", "early_stop", "judge_llm"),
    *("lid_model", "agent_language_correctness", "user_language_correctness", "agent_cost"),
)


def by_place(table, store):
    places = {row[0]: str(row[1:]) for row in rows("episodes", "episode_id", *PLACE, store=store)}
    found = (
        row | {"sweep": None, "episode_id": places[row["episode_id"]]}
        for row in rows(table, store=store)
        if row.get("kind") != "attribution"  # tau2 has no such thing
    )
    return sorted(map(str, found))


def test_export_then_import_loses_nothing(cli):
    matrix = ["--domains", "retail", "telecom", "--languages", "th", "--num-tasks", 2, "--review"]
    matrix += ["--tool-mixes", "2lang_uniform_en-th", "--protocol", "repaired", "--no-report"]
    assert cli("sweep", "--agent-llm", "scripted/idle", *SCRIPTED, *matrix)[0] == 0
    assert cli("export", "--format", "tau2", "--out", "first")[0] == 0
    assert sorted(path.name for path in Path("first/simulations/l2_tools").glob("*retail*")) == [
        "default_retail_mixed_bi_scripted-idle",
        "default_retail_th_tools_scripted-idle",
    ]
    assert cli("import", "first", "--store", "back.db", "--name", "default")[0] == 0

    ours, back = (rows("episodes", *PLACE, *SCORES, store=s) for s in ("seatau.db", "back.db"))
    assert len(ours) == 20 and sorted(ours, key=str) == sorted(back, key=str)
    for table in ("messages", "checks", "reviews"):
        assert by_place(table, "seatau.db") == by_place(table, "back.db") != []
    cli("export", "--format", "tau2", "--out", "second", "--store", "back.db")
    files = list(Path("first").rglob("*.json"))
    assert len(files) == 20  # each run, and its reviewed copy
    for path in files:
        assert load(path) == load(Path("second", *path.parts[1:]))


def test_an_imported_file_comes_back_with_all_its_fields(cli):
    slip = {"reasoning": "So.", "error_tags": ["other"], "raw_tags": ["other"]}
    severe = slip | {"severity": "critical", "raw_severity": "critical_helped"}
    one = simulation(policy="Be kinder.", info={"num_errors": 1}, hallucination_retries_used=0)
    one["user_only_review"] = {"has_errors": True, "errors": [severe], "cost": 0.1}
    one["auth_classification"] = {"status": "failed", "reasoning": "No name."}
    document = results([one, simulation("1", reward_info=None)])
    cli("import", save(Path("a.json"), document))
    assert "critical_helped" in rows("reviews", "severity")
    assert rows("episodes", "status") == ["scored", "unscored"]

    cli("export", "--format", "tau2")
    [exported] = map(load, Path("export").rglob("results.json"))
    for simulated in exported["simulations"]:
        del simulated[OURS]
    assert exported["simulations"] == document["simulations"]
    assert exported["info"].items() >= document["info"].items()
    assert exported["timestamp"] == document["timestamp"]


def test_a_failed_episode_is_an_infrastructure_error(cli):
    with Provider(lambda call: error(500) if call.role == "judge" else None) as provider:
        assert cli("sweep", *provider.flags(), "--task-ids", 0, 1, "--max-retries", 0)[0] == 3
    cli("export", "--store", "s.db", "--format", "tau2")
    [exported] = map(load, Path("export").rglob("results.json"))
    scored, unscored = exported["simulations"]
    assert scored["messages"][1]["usage"] == {"prompt_tokens": 100, "completion_tokens": 10}
    assert scored["agent_cost"] is None
    assert unscored["termination_reason"] == "infrastructure_error"
    assert (unscored["reward_info"], unscored["messages"]) == (None, [])
    assert provider.url not in str(exported)


def test_names_become_distinct_folders_inside_the_output_under_any_locale(cli):
    path = save(Path("a.json"), results())
    for label in ("../a/b", "..\\a\\b", "ไทย"):
        cli("import", path, "--label", label)
    command = [sys.executable, "-m", "seatau_harness", "export", "--format", "tau2"]
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(command, env=plain, check=True, capture_output=True)
    written = list(Path("export/simulations/english").glob("*/results.json"))
    assert len(written) == 3
    assert "สวัสดีค่ะ" in written[0].read_text("utf-8")
