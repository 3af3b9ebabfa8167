import bz2
import gzip
import json
import lzma
import shutil
import zipfile
from pathlib import Path

import pytest

from seatau_harness.interchange import sources
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.results import load, results, rows, save, simulation, trajectory

CELL = ("scenario", "language", "tool_mix")
REVIEW = {
    "has_errors": True,
    "summary": "One slip.",
    "errors": [{"source": "agent", "reasoning": "So.", "error_tags": ["Policy-Violation"]}],
}


def test_a_file_keeps_its_rewards_and_costs_and_adds_nothing_twice(cli):
    path = save(Path("results.json"), results())
    assert "Added 2 episodes" in cli("import", path)[1]
    columns = ("task_id", "status", "reward", "published_reward", "cost", "prompt_tokens", "spent")
    expected = [("0", "scored", 1, 1, 1, 120, 0), ("1", "scored", 0, 0, 1, 120, 0)]
    assert rows("episodes", *columns) == expected

    status, output = cli("import", path, shutil.copy(path, "copy.json"))
    assert status == 0 and "already" in output
    assert (rows("episodes", *columns), len(rows("calls"))) == (expected, 6)


def _directory_format(document):
    for one in document.pop("simulations"):
        save(Path(f"run/simulations/{one['id']}.json"), one)
        document.setdefault("simulation_index", []).append({"id": one["id"]})
    return save(Path("run/results.json"), document)


def _as_bytes(change, name="results.json"):
    def write(document):
        Path(name).write_bytes(change(json.dumps(document, ensure_ascii=False, indent=1)))
        return name

    return write


def _archived(kind):
    def write(document):
        _directory_format(document)
        save(Path("run/artifacts/sim_status.json"), {})
        Path("run/._results.json").write_bytes(b"\0")
        return shutil.make_archive("runs", kind, ".", "run")

    return write


FORMS = {
    "byte-order mark and CRLF": _as_bytes(lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")),
    "UTF-16": _as_bytes(lambda text: text.encode("utf-16")),
    "numbers as ids": _as_bytes(lambda text: text.replace('id": "1"', 'id": 1').encode()),
    "letter case": _as_bytes(lambda text: text.replace('"retail"', '"Retail"').encode()),
    "gzip with no suffix": _as_bytes(lambda text: gzip.compress(text.encode())),
    "xz": _as_bytes(lambda text: lzma.compress(text.encode()), "r.json.xz"),
    "bzip2": _as_bytes(lambda text: bz2.compress(text.encode()), "r.json.bz2"),
    "directory format": _directory_format,
    "directory format's folder": lambda document: _directory_format(document).parent,
    "single file's folder": lambda document: save(Path("run/results.json"), document).parent,
    "folder of named files": lambda document: save(Path("old/2025_retail.json"), document).parent,
    "zip": _archived("zip"),
    "tar.gz": _archived("gztar"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_what_the_clean_file_does(cli, form):
    cli("import", save(Path("clean/a.json"), results()), "--store", "clean.db")
    assert cli("import", FORMS[form](results()))[0] == 0
    for table in ("episodes", "messages", "calls"):
        assert rows(table) == rows(table, store="clean.db") != []


@pytest.mark.parametrize(
    ("folder", "info", "cell"),
    [
        ("a", {}, ("english", "en", None)),
        ("a", {"lang_id": "TH"}, ("l2_domain", "th", None)),
        ("english/a", {"lang_id": "th"}, ("l2_domain", "th", None)),
        ("a", {"lang_id": "vi", "lang_components": ["tools"]}, ("l2_tools", "vi", None)),
        ("simulations/english/a", {"lang_id": "th"}, ("english", "en", None)),
        ("simulations/l2_interaction/x_crosslingual_thai", {}, ("l2_interaction", "th", None)),
        ("l2_domain/a", {"seatau_info": {"run_language": "zh"}}, ("l2_domain", "zh", None)),
        ("simulations/l2_tools/x_english_id_tools", {"lang_id": "en"}, ("l2_tools", "id", None)),
        (
            "simulations/l2_tools/x_english_mixed_bi",
            {"lang_components": ["an_old_name"]},
            ("l2_tools", "en", "2lang_uniform_en-th"),
        ),
        (
            "a",
            {
                "lang_id": "vi",
                "seatau_info": {"experiment_name": "l2_tools", "tool_mix_config": "m"},
            },
            ("l2_tools", "en", "m"),
        ),
    ],
)
def test_cells_are_recognised(cli, folder, info, cell):
    assert cli("import", save(Path(folder, "results.json"), results(**info)))[0] == 0
    assert set(rows("episodes", *CELL)) == {cell}


def test_a_tree_merges_routes_to_one_model_and_keeps_reruns_apart(cli):
    def run(folder, model, simulations=None):
        save(Path("simulations", folder, "results.json"), results(simulations, model))

    run("english/full", "azure/gpt-5-mini")
    run("english/short", "azure/gpt-5-mini", [simulation(said="Another try.")])
    run("l2_domain/x_thai", "openrouter/openai/GPT-5-mini")
    run("l2_domain/nameless", "azure/gpt-5-mini")
    save(Path("simulations/notes.json"), {"to do": []})
    status, output = cli("import", "simulations")
    assert status == 0
    assert "nameless/results.json does not say which second language" in output
    assert sorted(rows("episodes", "sweep", "language", "agent_label")) == [
        *[("imported", "en", "gpt-5-mini")] * 2,
        *[("imported", "th", "gpt-5-mini")] * 2,
        ("imported-2", "en", "gpt-5-mini"),
    ]
    assert "already" in cli("import", "simulations")[1]


def test_a_run_that_went_on_fills_its_gaps_and_brings_its_reviews(cli):
    failed = simulation(
        "1", termination_reason="infrastructure_error", reward_info=None, messages=[]
    )
    first = results([simulation("0"), failed | {"info": {"error": "Down."}}], num_trials=2)
    cli("import", save(Path("run/results.json"), first))
    assert rows("episodes", "status") == ["scored", "pending", "failed", "pending"]
    assert "Down." in rows("episodes", "fault_message")

    later = [simulation(task, trial) for task in "01" for trial in (0, 1)]
    save(Path("run/results.json"), results(later, num_trials=2))
    later[0]["review"] = REVIEW
    later[1]["review"] = REVIEW | {"has_errors": False}  # tau2 could not read the reviewer's reply
    save(Path("run/results_reviewed.json"), results(later, num_trials=2))
    assert "Added 3 episodes and 1 review " in cli("import", "run")[1]
    assert rows("episodes", "sweep", "status") == [("imported", "scored")] * 4
    assert rows("reviews", "tags", "raw_tags") == [(["guideline_violation"], ["Policy-Violation"])]


def test_files_joined_by_hand_get_distinct_trials(cli):
    joined = [simulation(), simulation(), simulation(reward=0.0), simulation(trial=None)]
    output = cli("import", save(Path("a.json"), results(joined)))[1]
    assert "left out: 1" in output and "next free one: 1" in output
    assert rows("episodes", "trial", "reward") == [(0, 1), (1, 0), (2, 1)]


def test_keys_and_endpoints_are_never_stored(cli):
    secrets = ["sk-first-secret", "second-secret", "third-secret", "https://private.example/v1"]
    args = {
        "api_key": secrets[0],
        "extra_headers": {"Authorization": f"Bearer {secrets[1]}"},
        "extra_body": {"access_token": secrets[2], "top_k": 5},
        "api_base": secrets[3],
    }
    failed = simulation("1", termination_reason="infrastructure_error", messages=[])
    failed["info"] = {"error": " ".join(secrets), "events": [{"seen": [secrets[0]]}]}
    agent = {"implementation": "llm_agent", "llm": "m", "llm_args": args}
    output = cli("import", save(Path("a.json"), results([simulation(), failed], agent_info=agent)))[
        1
    ]
    cli("export", "--format", "tau2")
    [exported] = Path("export").rglob("results.json")
    assert load(exported)["info"]["agent_info"]["llm_args"] == {"extra_body": {"top_k": 5}}
    with Store("seatau.db") as store:
        stored = f"{store.sweeps()}{list(Results(store).episodes('imported'))}"
    everything = output + stored + exported.read_text("utf-8")
    assert not [secret for secret in secrets if secret in everything]


def test_tau_bench_trajectories_keep_their_rewards_and_costs(cli):
    acted = [
        {"role": "user", "content": "Work it out."},
        {"role": "assistant", "content": 'Action:\n{"name": "think", "arguments": {}}'},
        {"role": "user", "content": "API output: "},
    ]
    crashed = trajectory(2, reward=0.0) | {"traj": [], "info": {"error": "Boom."}}
    entries = [trajectory(), trajectory(1, reward=0.0, turns=acted, reward_info=None), crashed]
    assert cli("import", save(Path("model-x-retail.json"), entries), "--label", "X")[0] == 0
    assert rows("episodes", "termination_reason", "reward", "user_cost", "agent_cost") == [
        ("user_stop", 1, 0.01, None),
        ("max_steps", 0, 0.01, None),
        ("unexpected_error", 0, None, None),
    ]
    assert set(rows("episodes", "domain", "agent_llm", "agent_label")) == {
        ("airline", "model-x", "X")
    }
    results_of_tools = [(m["content"], m["error"]) for m in rows("messages") if m["role"] == "tool"]
    assert results_of_tools == [("Error: division by zero", True), ("", False)]
    assert not any(rows("messages", "is_greeting"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.pop("tasks"), "at tasks: Field required"),
        (lambda d: d["tasks"].pop(), "task '1', which is not among its `tasks`"),
        (
            lambda d: d["simulations"][1]["reward_info"].update(reward=56),
            "simulations/1/reward_info",
        ),
        (lambda d: d["info"].update(num_trials=10**9), "info/num_trials"),
        (lambda d: d.update(simulations=[], simulation_index=[{"id": "s"}]), "simulation 's'"),
        (lambda d: d.clear(), "is not a result file"),
    ],
)
def test_one_bad_file_stops_the_import_before_anything_is_stored(cli, change, cause):
    save(Path("runs/a/results.json"), results())
    change(document := results())
    save(Path("runs/b/results.json"), document)
    status, output = cli("import", "runs")
    assert status == 2 and "runs/b/results.json" in output and cause in output
    assert not Path("seatau.db").exists()


def test_oversized_files_and_unsafe_archives_are_refused(cli, monkeypatch):
    with zipfile.ZipFile("up.zip", "w") as archive:
        archive.writestr("../results.json", json.dumps(results()))
    assert "points outside" in cli("import", "up.zip")[1]
    monkeypatch.setattr(sources, "FILE_LIMIT", 2_000_000)
    Path("big.json.gz").write_bytes(gzip.compress(b" " * 3_000_000))
    assert "larger than the limit of 2 MB" in cli("import", "big.json.gz")[1]
    Path("empty").mkdir()
    assert cli("import", "empty") == (2, "error: There are no result files in empty.\n")
    assert cli("import", "gone") == (2, "error: There is no file or folder gone.\n")


@pytest.mark.parametrize(
    ("name", "count"), [("toolorchestra_airline_gpt-5_1trial", 50), ("gpt-4o-airline", 200)]
)
def test_published_files_keep_their_rewards(cli, shared, name, count):
    path = shared / f"reference/published/{name}.json.xz"
    document = json.loads(lzma.decompress(path.read_bytes()))
    entries = document["simulations"] if isinstance(document, dict) else document
    published = {
        (str(e["task_id"]), e["trial"], e.get("reward_info", e)["reward"]) for e in entries
    }
    assert cli("import", path)[0] == 0
    assert len(published) == count
    assert set(rows("episodes", "task_id", "trial", "published_reward")) == published


def test_keys_under_any_name_are_left_out_but_a_policy_stays_whole(cli, tmp_path):
    policy = "See https://example.org/a-very-long-page-name-2024."
    keys = ["sk-0123456789abcdefghij", "hunter2-hunter2-1234", "tok0123456789abcdef"]
    document = results(
        [simulation(termination_reason="infrastructure_error", info={"error": str(keys)})]
    )
    document["info"]["environment_info"]["policy"] = policy
    document["info"]["agent_info"]["llm_args"] = {
        "apiKey": keys[1],
        "default_headers": {"X-Login": keys[2]},
        "extra_body": {"note": keys[0]},
        "top_p": 0.5,
    }
    cli("import", save(tmp_path / "results.json", document))
    cli("export", "--format", "tau2", "--out", "out")
    (path,) = tmp_path.glob("out/**/results.json")
    assert not any(key in path.read_text("utf-8") for key in keys)
    info = load(path)["info"]
    assert info["agent_info"]["llm_args"] == {"extra_body": {"note": "[key]"}, "top_p": 0.5}
    assert info["environment_info"]["policy"] == policy


def _of_a_fork(**info):
    document = results()
    for key in ("lang_id", "lang_components", "seatau_info"):
        document["info"].pop(key, None)
    document["info"] |= info
    return save(Path("results.json"), document)


@pytest.mark.parametrize(
    ("info", "cell"),
    [
        ({"language_config": {"language_tag": "ko"}, "data_lang": "ko-KR"}, ("l2_domain", "ko")),
        ({"language_config": {"language_name": "Thai"}}, ("l2_interaction", "th")),
        ({"language_config": {"language_tag": "en-US"}, "data_lang": "en"}, ("english", "en")),
    ],
)
def test_a_forks_results_are_filed_under_the_language_that_they_name(cli, info, cell):
    assert cli("import", _of_a_fork(**info))[0] == 0
    assert set(rows("episodes", "scenario", "language")) == {cell}


def test_results_that_name_a_language_in_an_unknown_way_are_not_filed_as_english(cli):
    status, output = cli("import", _of_a_fork(target_locale="ja-JP"))
    assert status == 2 and "info.target_locale" in output
