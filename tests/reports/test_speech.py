import csv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from seatau_harness import read_tables
from support.speech import SpeechProvider
from support.sweeps import episodes


def test_the_report_gives_the_cost_of_speech_by_language(cli, no_figures):
    cells = ("--scenarios", "english", "l2_domain", "--languages", "th", "--tool-mixes", "")
    flags = (
        "--domains",
        "retail",
        "--agent-llm",
        "scripted/gold",
        "--no-review",
        "--store",
        "s.db",
    )
    assert cli("sweep", "demo", "--channels", "text", "speech", *cells, *flags)[0] == 0
    [path] = Path().rglob("speech_cost.csv")
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert [row["language"] for row in rows] == ["en", "th"]
    episodes = read_tables("s.db")["episodes"].to_pylist()
    for row in rows:
        own = [e for e in episodes if (e["channel"], e["language"]) == ("speech", row["language"])]

        def total(column, own=own):
            return sum(one[column] for one in own)

        expected = {
            "text_pass_hat_1": 1,
            "difference": total("reward") / len(own) - 1,
            "character_error_rate": total("character_errors") / total("characters_said"),
            "ids_survived": total("ids_heard") / total("ids_said"),
            "misheard": sum(one["failure_mode"] == "misheard" for one in own),
        }
        assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-4)
    assert any(int(row["misheard"]) for row in rows)
    assert "The cost of speech" in (path.parents[2] / "index.html").read_text("utf-8")


def test_the_viewer_marks_what_was_misheard_and_plays_it(cli, browse, no_figures):
    with SpeechProvider() as provider:
        provider.on_audio = lambda call: (
            (call.wav and {"text": call.text.replace("add", "<b>")}) or None
        )
        assert cli("sweep", *provider.flags(), "--num-tasks", 1, "--keep-audio")[0] == 0
    for _ in range(2):  # the second report reuses the files of the first
        assert cli("report", "--store", "s.db", "--out", "out")[0] == 0
    page = browse(Path("out/index.html"))
    page.goto(f"{page.url}#episode={episodes()[0].episode_id}")
    first = page.locator(".message.user").first
    expect(first.locator(".spoken span")).to_have_text(
        ["Please add these up.", "Please <b> these up."]
    )
    expect(first.locator("del, ins")).to_have_text(["add", "b"])
    play = "async (audio) => (await audio.play(), audio.duration)"
    first.click()  # a page may play sound only once it has been touched
    assert first.locator("audio").evaluate(play) == pytest.approx(20 * 0.04 + 0.4)


def test_sweeps_with_other_lines_are_not_ranked_together_and_compare_says_why(cli, no_figures):
    demo = ("sweep", "demo", "--channels", "speech", "--scenarios", "english", "--tool-mixes", "")
    demo += ("--domains", "retail", "--agent-llm", "scripted/gold", "--num-trials", 1)
    demo += ("--num-tasks", 1, "--no-review", "--no-report", "--store", "s.db")
    for name, line in {"a": "control", "b": "regular", "c": "control"}.items():
        assert cli(*demo, "--name", name, "--speech-complexity", line)[0] == 0
    assert cli("report", "--store", "s.db", "--out", "out")[0] == 0
    boards = [
        {row["sweep"] for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())}
        for path in sorted(Path("out/tables").glob("*/leaderboard.csv"))
    ]
    assert boards == [{"a", "c"}, {"b"}]
    output = cli("compare", "a", "b", "--store", "s.db")[1]
    assert 'speech_complexity: A has "control", B has "regular".' in output
