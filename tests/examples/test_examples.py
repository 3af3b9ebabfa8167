import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from seatau_harness import read_tables
from support.server import Provider, completion

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def episodes(store):
    return read_tables(store, [], ["episodes"])["episodes"].to_pylist()


def test_the_custom_agent_drops_a_change_that_its_check_forbids(cli, tmp_path):
    def behaviour(call):
        last = call.messages[-1]["content"]
        if call.role == "agent" and last == "Please add these up.":
            arguments = {"order_id": "#S310041", "reason": "no longer needed"}
            return completion(None, [("cancel_pending_order", arguments)])
        if "Answer yes or no" in last:
            return completion("Perhaps" if call.number == 3 else "No.")
        return completion("I cannot do that.") if call.role == "agent" else None

    shutil.copy(EXAMPLES / "careful_agent.py", tmp_path)
    with Provider(behaviour) as provider:
        words = ["--task-ids", 5, "--agent", "careful_agent:CarefulAgent"]
        status, output = cli("sweep", *provider.flags(), *words, "--model-fault-retries", 1)
    assert status == 0, output
    assert "forbids that cancel_pending_order" in provider.calls[4].messages[-1]["content"]
    [episode] = episodes(tmp_path / "s.db")
    assert (episode["agent_strategy"], episode["reward"]) == ("careful_agent:CarefulAgent", 1)


def test_the_custom_domain_is_installed_swept_and_reported(tmp_path):
    source, site = shutil.copytree(EXAMPLES / "library", tmp_path / "library"), tmp_path / "site"
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--quiet"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", site, source]
    subprocess.run(pip, check=True)
    models = ["--agent-llm", "scripted/gold", "scripted/idle", "--user-llm", "scripted/gold"]
    subprocess.run(
        [sys.executable, "-m", "seatau_harness", "sweep", "--data", source / "pack", *models],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        check=True,
    )
    rows = episodes(tmp_path / "seatau.db")
    assert {row["domain"] for row in rows} == {"library"}
    assert {(row["agent_llm"], row["task_id"]) for row in rows if row["reward"] != 1} == {
        ("scripted/idle", "renew"),
        ("scripted/idle", "lost"),
    }
    [report] = tmp_path.rglob("*.html")
    assert "library" in report.read_text("utf-8")


def test_the_training_loop_learns(capsys):
    runpy.run_path(str(EXAMPLES / "rollouts.py"), run_name="__main__")
    rewards = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert rewards[0] < 0.3 and rewards[-1] > 0.8
