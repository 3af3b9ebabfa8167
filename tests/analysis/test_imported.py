import json
import lzma

from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.inspecting import flowing, rewards, stored, sweep

GPT_5 = "reference/published/toolorchestra_airline_gpt-5_1trial"
GPT_4O = "reference/published/gpt-4o-airline.json.xz"


def exported(cli, tmp_path, *task_ids):
    sweep(cli, "--store", "first.db", "--task-ids", *task_ids)
    cli("export", "--store", "first.db", "--format", "tau2", "--out", "out")
    (path,) = tmp_path.glob("out/**/results.json")
    return path, json.loads(path.read_bytes())


def test_task_ids_that_name_other_tasks_are_warned_of_and_the_rewards_stay(cli, tmp_path):
    path, results = exported(cli, tmp_path, 0, 3, 5)
    for simulation in results["simulations"]:
        simulation["task_id"] = {"0": "3", "3": "0", "5": "5"}[simulation["task_id"]]
    path.write_text(json.dumps(results), "utf-8")
    status, output = cli("import", path, "--name", "default")
    assert status == 0 and "task ids of 2 of 3 episodes do not fit" in output
    assert "says task 0 and checks task 3" in output
    imported = stored("score", "0")

    for flags in [], ["--tasks", "pack"], ["--task-ids", 5]:
        status, output = cli("score", "--data", "starter", *flags)
        assert (status, rewards()) == (0, {"0": 1, "3": 1, "5": 1})
        assert "since their task ids cannot be trusted" in output
    assert stored("score", "0") == imported


def test_an_edited_task_is_scored_with_a_warning_and_the_rewards_can_be_put_back(cli, tmp_path):
    path, results = exported(cli, tmp_path, 0, 3)
    results["tasks"][0]["evaluation_criteria"] |= {
        "communicate_info": ["never said"],
        "reward_basis": ["COMMUNICATE"],
    }
    path.write_text(json.dumps(results), "utf-8")
    cli("import", path, "--name", "default")
    imported = rewards(), stored("score", "0")

    status, output = cli("score", "--data", "starter")
    assert (status, rewards()) == (0, {"0": 0, "3": 1})
    assert "task ids of 1 of 2 episodes do not fit" in output
    assert "task ids of 1 of 2" in cli("score", "--data", "starter")[1]  # though checks are new
    assert "published reward is 1" in flowing(cli("show", "--task-ids", 0)[1])

    assert "1 reward changed" in cli("score", "--published")[1]
    assert (rewards(), stored("score", "0")) == imported


def gpt_5_file(shared):
    with lzma.open(shared / f"{GPT_5}.json.xz") as file:
        results = json.load(file)
    with lzma.open(shared / f"{GPT_5}.rescored.json.xz") as file:
        return results, json.load(file)["simulations"]


def test_the_published_gpt_5_file_keeps_its_rewards(cli, shared):
    _, expected = gpt_5_file(shared)
    misfits = sum(s["task_id"] != s["true_task_id"] for s in expected)
    output = cli("import", shared / f"{GPT_5}.json.xz", "--name", "default")[1]
    assert f"task ids of {misfits} of 50 episodes do not fit" in output
    status, output = cli("score", "--data", shared / "benchmark.tar.xz", "--no-nl-assertions")
    assert status == 0 and "Skipped 50 episodes" in output
    assert rewards() == {s["task_id"]: s["published_reward"] for s in expected}


def test_with_its_true_ids_the_published_file_scores_as_in_the_reference(cli, shared, tmp_path):
    results, expected = gpt_5_file(shared)
    true_ids = {s["task_id"]: s["true_task_id"] for s in expected}
    for simulation in results["simulations"]:
        simulation["task_id"] = true_ids[simulation["task_id"]]
    (tmp_path / "mended.json").write_text(json.dumps(results), "utf-8")
    assert "warning" not in cli("import", "mended.json", "--name", "default")[1]
    pack = ["--data", shared / "benchmark.tar.xz"]
    assert cli("score", *pack, "--tasks", "pack", "--no-nl-assertions")[0] == 0
    assert rewards() == {
        s["true_task_id"]: s["release_task"]["reward_info"]["reward"] for s in expected
    }


def test_the_published_older_trajectories_replay_to_their_own_rewards(cli, shared):
    cli("import", shared / GPT_4O, "--name", "default")
    status, output = cli("score", "--data", shared / "benchmark.tar.xz")
    assert status == 0 and "warning" not in output
    with Store("seatau.db") as store:
        scored = list(Results(store).episodes("default"))
        explained = sum(bool(e.score.differences) for e in scored)
    assert [e.reward for e in scored] == [e.published_reward for e in scored]
    assert len(scored) == 200 and explained > 100
    review = cli("review", "--data", "starter", "--review-llm", "scripted/gold", "--limit", 9)
    assert review[0] == cli("show", "--each", "--limit", 9)[0] == 0
