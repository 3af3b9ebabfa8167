import csv
from pathlib import Path

import pytest

from seatau_harness import read_tables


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
