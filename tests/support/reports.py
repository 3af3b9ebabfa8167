"""Runs made from rewards, and reading what a report wrote."""

import csv
import html
import re
from pathlib import Path

from seatau_harness.metrics.passk import coverage
from seatau_harness.reports.counts import Counts
from seatau_harness.reports.results import Results, Source
from seatau_harness.reports.runs import Entry, Place, Run

SCRIPTED = [
    "--data", "starter", "--user-llm", "scripted/gold", "--judge-llm", "scripted/gold",
    "--no-report",
]  # fmt: skip


def run_of(rewards, label="model", scenario="english", domain="retail", language="en", **entry):
    """`rewards` holds each task's trials; None is an episode that failed."""
    by_task = {str(task): list(trials) for task, trials in enumerate(rewards)}
    scored, planned, even = coverage(by_task)
    counts = Counts(scored, failed=planned - scored, uneven=not even)
    entry = Entry(label, **{"sweep": "s", "protocol": "reference", "user_strategy": "llm"} | entry)
    return Run(entry, Place(scenario, domain, language), counts, label, rewards=by_task)


def board_of(*runs):
    (board,) = Results(list(runs), [Source("s", "sweep")]).boards()
    return board


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def page_text(folder):
    markup = (Path(folder) / "index.html").read_text("utf-8")
    body = markup[markup.index("<body>") : markup.index("</main>")]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())
