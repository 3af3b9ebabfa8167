"""A dry run says what a sweep will cost and what it can tell, and calls no model."""

import json
import re
from statistics import fmean

import pytest

from seatau_harness.metrics.stats.power import Tasks, smallest_gap
from support.server import ONE_CELL, PRICES, costing, default_reply
from support.sweeps import episodes, statuses


def test_a_dry_run_calls_nothing_and_then_projects_from_what_is_done(sweep, provider, tmp_path):
    status, output = sweep("--dry-run", "--num-trials", 10, *PRICES)
    assert (status, provider.calls, list(tmp_path.iterdir())) == (0, [], [])
    assert "0 done, 10 to run" in output and "like no finished one" in output
    provider.behaviour = costing(0.25)
    assert sweep("--num-trials", 2)[0] == 0
    status, output = sweep("--dry-run", "--num-trials", 10)
    assert "2 done, 8 to run" in output and "2 finished episodes" in output
    assert "$12.00" in output and "Spent so far: $3.00" in output
    assert len(statuses()) == 2


def forecast(cli, *flags, model="anthropic/claude-opus-4-5"):
    """The agent's calls, its cost with and without caching, and all that was printed."""
    status, output = cli("sweep", *ONE_CELL, "--agent-llm", model, "--dry-run", *flags)
    assert status == 0
    row = next(line for line in output.splitlines() if line.startswith(" agent ")).split()
    return *(float(row[n].strip("$").replace(",", "")) for n in (2, -2, -1)), " ".join(
        output.split()
    )


def test_a_dry_run_knows_of_caching_tiers_and_limits(cli):
    count, cost, uncached, _ = forecast(cli)
    assert 2 < uncached / cost < 8
    assert forecast(cli, "--no-prompt-cache")[1:3] == (uncached, uncached)
    assert forecast(cli, "--max-steps", 10)[0] == pytest.approx(count * 5 / 19)
    capped = forecast(cli, "--agent-llm-args", '{"max_tokens": 50}')[1]
    assert cost - capped == pytest.approx(count * 100 * 25e-6, abs=0.011)
    _, usual, uncached, _ = forecast(cli, model="openai/gpt-5-mini")
    assert usual < uncached / 1.5
    flex = forecast(cli, "--service-tier", "flex", model="openai/gpt-5-mini")[1]
    assert flex == pytest.approx(usual / 2, rel=0.01)
    output = forecast(cli, "--agent-llm-args", '{"max_tokens": 1150}')[3]
    ceiling = float(re.search(r"every reply, the agent \S+ costs \$([\d.]+\d)", output)[1])
    assert ceiling - cost == pytest.approx(count * 1000 * 25e-6, abs=0.011)


def test_a_dry_run_calls_cached_only_what_was_played_under_its_rules(sweep):
    assert sweep()[0] == sweep("--revision", 1)[0] == 0
    dry = "--dry-run", "--name", "b"
    assert "in the cache" not in sweep(*dry)[1]  # the weights at its address may have changed
    assert "1 are in the cache" in sweep(*dry, "--revision", 1)[1]
    assert "in the cache" not in sweep(*dry, "--revision", 1, "--max-steps", 3)[1]


def test_a_dry_run_prices_a_pilot_on_the_present_terms(sweep, provider, cli):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 0}
    provider.behaviour = lambda call: default_reply(call, usage=usage)
    model, prices = "openrouter/claude-agent", {"input": 10, "output": 10}
    flags = [model if flag == "openai/agent" else flag for flag in provider.flags()]
    flags += ["--num-tasks", 1, "--prices", json.dumps({model: prices})]
    assert cli("sweep", *flags, "--name", "pilot", "--no-prompt-cache")[0] == 0
    found = forecast(
        cli,
        *(flag for flag in flags if flag not in ("--agent-llm", model)),
        "--num-trials",
        10,
        "--seed",
        1,
        model=model,
    )
    assert found[:3] == (30, 3, 30) and "1 finished episodes" in found[3]


def test_a_dry_run_gives_the_detectable_gap_assumed_or_from_a_pilot(cli):
    flags = ("--agent-llm", "scripted/fallible", "--scenarios", "english", "l2_interaction")
    flags += ("--languages", "th", "--no-report", "--num-trials", 1)
    output = " ".join(cli("sweep", "demo", *flags, "--dry-run", "--num-trials", 5)[1].split())
    tasks = int(re.search(r"corrected \S+ airline (\d+)", output)[1])
    assert f"airline {tasks} {100 * smallest_gap(Tasks(), [tasks], 5):.1f} 3" in output
    assert "Assumed: English passes 50%" in output
    assert cli("sweep", "demo", *flags, "--name", "pilot")[0] == 0
    english = [e.reward for e in episodes("seatau.db", "pilot") if e.scenario == "english"]
    output = " ".join(cli("sweep", "demo", *flags, "--dry-run", "--num-trials", 5)[1].split())
    assert f"pilot of {len(english)} tasks: English passes {fmean(english):.0%}" in output
    assert "smallest gap" not in cli("sweep", "demo", "--scenarios", "english", "--dry-run")[1]
