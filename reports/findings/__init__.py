"""What the report opens with: at most five sentences. None of them pools contestants."""

from collections.abc import Sequence

from seatau_harness.reports.comparisons.users import UserEffect
from seatau_harness.reports.findings import doubts, gaps, scores
from seatau_harness.reports.findings.finding import KeyFinding
from seatau_harness.reports.scores.means import Gaps


def findings(found: Gaps, users: Sequence[UserEffect] = ()) -> list[KeyFinding]:
    group = found.group
    rows = scores.overall(group)
    said = (
        scores.best(group, rows),
        scores.price(group, rows),
        gaps.languages(found),
        gaps.why(found) or scores.commonest_failure(group, rows[0]),
        doubts.doubts(group, rows, users),
    )
    return [one for one in said if one]
