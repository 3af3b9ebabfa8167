"""Whose a gap is, what the checks of the user found, and how far a reviewer agrees with them."""

from collections.abc import Iterable
from typing import NamedTuple

from seatau_harness.metrics.diagnosis.failure_modes import USERS_MODES
from seatau_harness.metrics.diagnosis.user_checks import CHECKS
from seatau_harness.reports.scores.means import Gaps
from seatau_harness.reports.scores.reviewed import labelled_by
from seatau_harness.reports.tables.breakdown import GapPart, parts_of
from seatau_harness.reports.tables.conversations import MARKS, Conversations, reviewers
from seatau_harness.reports.tables.performance import DOMAIN, SCENARIO, language_column, where
from seatau_harness.reports.tables.table import (
    EPISODES,
    MODEL,
    Column,
    ReportTable,
    percent,
    points,
    whole,
)


class Owners(NamedTuple):
    """The parts of a gap, which add up to it."""

    agent_part: float
    user_part: float
    task_part: float


def owners_of(parts: Iterable[GapPart]) -> Owners:
    """Return the split. An unfair task owns all its failures, since nobody could have passed."""
    sums = [0.0, 0.0, 0.0]
    for part in parts:
        sums[2 if part.flagged else int(part.failure.mode in USERS_MODES)] += part.points
    return Owners(*(round(one, 12) + 0.0 for one in sums))


def gap_by_owner(gaps: Gaps) -> ReportTable:
    rows = []
    for run, gap in gaps.by_cell.items():
        if run.rewards:
            row = where(run) | owners_of(parts_of(gaps.pairs([run])))._asdict()
            unaudited = {"task_part": None} if run.flagged is None and not row["task_part"] else {}
            rows.append(row | unaudited | {"gap": gap.difference.value, "episodes": gap.counts})
    headings = zip((*Owners._fields, "gap"), ("Agent", "User", "Unfair tasks", "Gap"), strict=True)
    columns = [MODEL, SCENARIO, DOMAIN, language_column(gaps.group)]
    columns += [*(Column(key, heading, points) for key, heading in headings), EPISODES]
    note = (
        "Each cell's gap in points of pass^1, in parts that add up to it. The user's "
        "part is what the checks can prove, and the agent's is all the rest. Unfair tasks are "
        "those that the audit flags."
    )
    return ReportTable(
        "gap_by_owner", f"Gap to {gaps.group.baseline_title}, by owner", note, columns, rows
    )


def user_checks(talk: Conversations) -> ReportTable:
    found = [check for check in CHECKS if talk.group.seen.events["user_check", check]]
    rows = [
        row | {check: seen.events["user_check", check] for check in found}
        for row, seen in talk.pooled
        if found
    ]
    counts = [Column(check, check.replace("_", " ").capitalize(), whole) for check in found]
    meanings = "; ".join(CHECKS[check] for check in found)
    note = f"Episodes, passed or not, in which the user {meanings}. No reward is changed."
    columns = [*talk.key, *counts, EPISODES]
    return ReportTable("user_checks", "Checks of the user", note, columns, rows)


def owner_agreement(talk: Conversations) -> ReportTable:
    blaming = {"both": "Both", "checks": "Checks only", "review": "Reviewer only"}
    blaming["neither"] = "Neither"
    rows = []
    for row, seen in talk.pooled:
        if counts := seen.counted("user_blamed_by"):
            share = (counts["both"] + counts["neither"]) / counts.total()
            found = {who: counts[who] for who in blaming} | {"agreement": share}
            rows.append(row | found | reviewers(seen))
    columns = [*talk.key, *(Column(who, heading, whole) for who, heading in blaming.items())]
    columns += [Column("agreement", "% agreed", percent), *MARKS]
    note = f"Reviewed failures, by who puts them down to the user. {labelled_by(talk.group.seen)}"
    return ReportTable("owner_agreement", "The checks against the reviewer", note, columns, rows)
