"""What the report opens with: the answers to a researcher's first questions, in sentences."""

from seatau_harness.reports.findings import conversations, gaps, scores
from seatau_harness.reports.findings.finding import KeyFinding
from seatau_harness.reports.scores.means import Gaps


def findings(found: Gaps) -> list[KeyFinding]:
    group = found.group
    return [
        *scores.leader(group),
        *gaps.losses(found),
        *gaps.in_main_scenario(found),
        *gaps.taken_apart(found),
        *gaps.cells(found),
        *scores.fairness(found),
        *conversations.users(group),
        *conversations.languages(group),
        *conversations.reviews(group),
        *conversations.faults(group),
        *conversations.cost(group),
    ]
