"""Runs made from rewards, and reading what a report wrote."""

import base64
import csv
import html
import re
import zlib
from pathlib import Path

from seatau_harness.common.cell_id import CellId
from seatau_harness.metrics.stats.passk import coverage
from seatau_harness.reports.findings import findings
from seatau_harness.reports.scores.counts import Counts
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from seatau_harness.reports.scores.means import Gaps
from seatau_harness.reports.scores.runs import Contestant, Run

SCRIPTED = [
    "--data", "starter", "--user-llm", "scripted/gold", "--judge-llm", "scripted/gold",
    "--no-report",
]  # fmt: skip


def run_of(
    rewards, label="model", scenario="english", domain="retail", language="en", **contestant
):
    """`rewards` holds each task's trials; None is an episode that failed."""
    by_task = {str(task): list(trials) for task, trials in enumerate(rewards)}
    scored, planned, even = coverage(by_task)
    counts = Counts(scored, failed=planned - scored, uneven=not even)
    contestant = Contestant(
        label, **{"sweep": "s", "protocol": "reference", "user_strategy": "llm"} | contestant
    )
    return Run(contestant, CellId(scenario, domain, language), counts, label, rewards=by_task)


def group_of(*runs):
    (group,) = ReportData(list(runs), [SourceDescription("s", "sweep")]).groups()
    return group


def findings_of(group):
    return "\n".join(one.sentence for one in findings(Gaps(group)))


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def unpacked(path):
    """One of the files that the page loads."""
    return zlib.decompress(base64.b64decode(path.read_bytes().split(b'"')[3]))


def page_text(folder):
    markup = (Path(folder) / "index.html").read_text("utf-8")
    body = markup[markup.index("<body>") : markup.index("</main>")]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())
