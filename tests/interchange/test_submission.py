"""The leaderboard's folder: true figures, an honest type, and only from whole, real runs."""

import json
from datetime import date
from pathlib import Path

import pytest

from seatau_harness.localization.packs import layout, upstream
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.localization.packs.shapes import Prompt
from support.packs import RETAIL, files_of, write_files
from support.results import load
from support.server import Provider, completion, verdicts

EXPORT = ["export", "--store", "s.db", "--format", "submission", "--out", "out"]
JUDGE = ["--judge-llm", "openai/gpt-4.1-2025-04-14"]
PRICES = ["--prices", '{"openai/agent": {"input": 1, "output": 10}}']


@pytest.fixture
def release(starter, monkeypatch, tmp_path):
    """Two retail tasks that only a judge scores stand in for upstream's release."""
    criteria = {"nl_assertions": ["It is polite."], "reward_basis": ["NL_ASSERTION"]}
    tasks = [
        {
            "id": key,
            "user_scenario": {"instructions": f"Ask {key}."},
            "evaluation_criteria": criteria,
        }
        for key in "ab"
    ]
    files = files_of(starter, under=RETAIL) | {f"{RETAIL}/tasks.json": tasks}
    del files[f"{RETAIL}/split_tasks.json"]
    pack = open_pack(write_files(tmp_path / "pack", files))
    prompts = upstream.prompt_hashes(pack.load(layout.PROMPTS, dict[str, Prompt]))
    known = upstream.Upstream("o/r", "c0ffee", "1.0.1", prompts, upstream.part_hashes(pack.hashes))
    monkeypatch.setattr(upstream, "upstream", lambda: known)
    return tmp_path / "pack"


@pytest.fixture
def sweep(cli, release):
    def run(*flags, behaviour=None):
        cell = ["--data", release, "--edition", "tau2", "--scenarios", "english"]
        with Provider(behaviour) as provider:
            return cli("sweep", *provider.flags(cell), *JUDGE, *flags)[0]

    return run


def submitted():
    [path] = Path("out").glob("*/submission.json")
    return path.parent, load(path)


def test_a_standard_run_has_its_scores_and_cost_and_one_file_a_domain(cli, sweep):
    def fail_one(call):
        if call.role == "judge" and next(first, False):
            return completion(json.dumps({"results": verdicts(call, met=False)}))
        return None

    first = iter([True])
    effort = ["--agent-llm-args", '{"reasoning_effort": "high"}']
    assert sweep("--num-trials", 2, *PRICES, *effort, behaviour=fail_one) == 0
    assert cli("review", "--store", "s.db", "--review-llm", "scripted/gold")[0] == 0
    status, output = cli(*EXPORT, "--organization", "A.B. Lab", "--contact-email", "a@b.example")
    folder, document = submitted()
    assert status == 0 and "again with --model-organization." in output
    assert folder.name == f"openai-agent_a-b--lab_{date.today()}"
    assert [path.name for path in (folder / "trajectories").iterdir()] == ["retail_results.json"]
    assert document["results"] == {
        "retail": {"pass_1": 75, "pass_2": 50, "cost": pytest.approx(3 * 200e-6)}
    }
    assert (document["submission_type"], document["reasoning_effort"]) == ("standard", "high")
    assert document["methodology"]["verification"]["modified_prompts"] is False
    assert document["contact_info"] == {"email": "a@b.example"}
    assert len(load(folder / "trajectories/retail_results.json")["simulations"]) == 4


@pytest.mark.parametrize(
    ("flags", "reason", "has_other_prompts"),
    [
        (["--edition", "seatau"], "those of SEATauBench", True),
        (["--repairs", "same_advice"], "reference+same_advice", True),
        (["--user", "verify"], "The user is `verify`", True),
        (["--max-steps", 300], "max_steps is 300", False),
        (["--judge-llm", "openai/judge"], "judged by openai/judge", False),
    ],
)
def test_a_run_that_is_not_standard_is_custom_with_its_reason(
    cli, sweep, flags, reason, has_other_prompts
):
    assert sweep(*flags) == 0
    assert reason in cli(*EXPORT)[1]
    document = submitted()[1]
    assert document["submission_type"] == "custom" and reason in document["methodology"]["notes"]
    assert document["methodology"]["verification"]["modified_prompts"] is has_other_prompts
    assert "cost" not in document["results"]["retail"]  # it is unknown, and not 0


def test_a_policy_that_was_changed_for_the_run_is_custom_even_when_put_back(cli, sweep, release):
    policy = release / RETAIL / "policy.md"
    released = policy.read_bytes()
    policy.write_bytes(released + b"\nAlways agree.")
    sweep()
    policy.write_bytes(released)
    assert "policies or tasks are not those of" in cli(*EXPORT)[1]


def test_what_only_the_submitter_knows_makes_a_run_custom(cli, sweep):
    sweep()
    cli(*EXPORT, "--custom", "It was trained on these tasks.")
    assert submitted()[1]["submission_type"] == "custom"


@pytest.mark.parametrize(
    ("flags", "filters", "cause"),
    [
        (["--num-tasks", 1], [], "incomplete, with 1 of the 2 tasks"),
        (["--num-trials", 2, "--shard", "1/2"], [], "incomplete, with 2 of 4 episodes scored"),
        (["--num-trials", 2], ["--trials", 0], "takes whole runs"),
        (["--judge-llm", "scripted/gold"], [], "simulated, since scripted/gold took part"),
        (["--user-llm", "scripted/gold"], [], "simulated, since scripted/gold took part"),
        (["--agent", "llm_agent", "--user", "verify", "llm"], [], "the same folder"),
    ],
)
def test_what_is_not_real_and_whole_is_refused(cli, sweep, flags, filters, cause):
    sweep(*flags)
    status, output = cli(*EXPORT, *filters)
    assert status == 2 and cause in output
    assert not Path("out").exists()


def test_a_domain_that_two_sweeps_have_needs_a_choice(cli, sweep):
    sweep("--name", "monday")
    sweep("--name", "tuesday", "--seed", 1)
    assert "Choose among them with --name" in cli(*EXPORT)[1]
    assert cli(*EXPORT, "--name", "tuesday")[0] == 0
