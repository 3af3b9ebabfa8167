import json
import lzma

from seatau_harness.store.store import Store
from support.inspecting import episodes, flowing, rewards, stored, sweep

GPT_5 = "reference/published/toolorchestra_airline_gpt-5_1trial"
GPT_4O = "reference/published/gpt-4o-airline.json.xz"


def test_task_ids_that_do_not_fit_are_warned_of_and_the_rewards_can_be_put_back(cli, tmp_path):
    sweep(cli, "--store", "first.db", "--task-ids", 0, 3, 5)
    cli("export", "--store", "first.db", "--format", "tau2", "--out", "out")
    (path,) = tmp_path.glob("out/**/results.json")
    results = json.loads(path.read_bytes())
    for simulation in results["simulations"]:
        simulation["task_id"] = {"0": "3", "3": "0", "5": "5"}[simulation["task_id"]]
    path.write_text(json.dumps(results), "utf-8")
    cli("import", path, "--name", "default")
    imported = rewards(), stored("score", "0")

    status, output = cli("score", "--data", "starter")
    assert (status, rewards()) == (0, {"0": 0, "3": 0, "5": 1})
    assert "task ids of 2 of 3 episodes do not fit" in output
    assert "says task 0 and checks task 3" in output
    assert "task ids of 2 of 3" in cli("score", "--data", "starter")[1]  # though checks are new
    assert "published reward is 1" in flowing(cli("show", "--task-ids", 0)[1])

    assert "2 rewards changed" in cli("score", "--published")[1]
    assert (rewards(), stored("score", "0")) == imported


def test_the_published_gpt_5_file_scores_as_it_does_in_the_reference(cli, shared):
    cli("import", shared / f"{GPT_5}.json.xz", "--name", "default")
    with lzma.open(shared / f"{GPT_5}.rescored.json.xz") as file:
        expected = json.load(file)["simulations"]
    pack = ["--data", shared / "benchmark.tar.xz"]
    status, output = cli("score", *pack, "--tasks", "pack", "--no-nl-assertions")
    assert (status, len(expected)) == (0, 50)
    assert rewards() == {s["task_id"]: s["as_labelled"]["reward_info"]["reward"] for s in expected}
    published = {task_id: episode.published_reward for task_id, episode in episodes().items()}
    assert published == {s["task_id"]: s["published_reward"] for s in expected}
    misfits = sum(s["task_id"] != s["true_task_id"] for s in expected)
    assert f"task ids of {misfits} of 50 episodes do not fit" in output
    assert output.count(" → ") == sum(published[t] != reward for t, reward in rewards().items())


def test_the_published_older_trajectories_replay_to_their_own_rewards(cli, shared):
    cli("import", shared / GPT_4O, "--name", "default")
    status, output = cli("score", "--data", shared / "benchmark.tar.xz")
    assert status == 0 and "warning" not in output
    with Store("seatau.db") as store:
        scored = list(store.episodes("default"))
        explained = sum(bool(e.score.differences) for e in scored)
    assert [e.reward for e in scored] == [e.published_reward for e in scored]
    assert len(scored) == 200 and explained > 100
    review = cli("review", "--data", "starter", "--review-llm", "scripted/gold", "--limit", 9)
    assert review[0] == cli("show", "--each", "--limit", 9)[0] == 0
