"""What the report opens with: the answers to a researcher's first questions, in sentences."""

from seatau_harness.reports.findings import conversations, gaps, scores
from seatau_harness.reports.findings.finding import Finding
from seatau_harness.reports.scores.means import Gaps


def findings(found: Gaps) -> list[Finding]:
    board = found.board
    return [
        *scores.leader(board),
        *gaps.losses(found),
        *gaps.in_main_scenario(found),
        *gaps.taken_apart(found),
        *gaps.cells(found),
        *scores.fairness(found),
        *conversations.languages(board),
        *conversations.reviews(board),
        *conversations.faults(board),
        *conversations.cost(board),
    ]
