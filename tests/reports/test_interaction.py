import csv
from pathlib import Path
from statistics import fmean

import pytest
from playwright.sync_api import expect

from seatau_harness import read_tables
from support.results import load


def interaction(folder):
    return list(csv.DictReader((folder / "tables/interaction.csv").read_text("utf-8").splitlines()))


def test_an_imported_run_is_reported_with_upstreams_figures(cli, shared, no_figures):
    source = shared / "reference/voice/interaction-metrics"
    assert cli("import", source / "experiment")[0] == cli("report", "--out", "out")[0] == 0
    expected = load(source / "expected_metrics.json")
    expected |= expected.pop("counts")
    (row,) = interaction(Path("out"))
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-6)


def test_a_call_is_drawn_as_two_lanes_that_play_from_any_bar(cli, browse, no_figures):
    flags = [
        *("--channels", "text", "duplex", "--agent-llm", "scripted/gold", "--keep-audio"),
        *("--scenarios", "english", "--domains", "retail", "telecom", "--num-tasks", 1),
        *("--num-trials", 1, "--no-review", "--no-report", "--tool-mixes", ""),
    ]
    assert cli("sweep", "demo", *flags)[0] == cli("report", "--out", "out")[0] == 0
    *domains, both = interaction(Path("out"))
    assert [row["domain"] for row in (*domains, both)] == ["retail", "telecom", "all"]
    latency, turns = "response_latency_mean", "response_total"
    assert float(both[latency]) == pytest.approx(
        fmean(float(row[latency]) for row in domains), 1e-5
    )
    assert (
        int(both[turns]) == sum(int(row[turns]) for row in domains) and both["pass_hat_1"] == "1.0"
    )

    tables = read_tables("seatau.db")
    call = next(one for one in tables["episodes"].to_pylist() if one["ticks"])
    page = browse(Path("out/index.html"))
    expect(page.get_by_text("Taking turns").first).to_be_attached()
    page.goto(f"{page.url}#episode={call['episode_id']}")
    page.locator(".lane .bar.user:not(.aside)").first.click()
    assert page.locator(".lane .bar.tool").count() == page.locator(".message.silent").count() > 0
    expect(page.locator(".lanes .caption")).to_contain_text("0:05 User: Hello, I have a problem")
    play = "async (audio) => (await audio.play(), [audio.currentTime, audio.duration])"
    at, length = page.locator(".lanes audio").evaluate(play)
    assert at >= 5.19 and length == pytest.approx((call["ticks"] - 1) * 0.2)
