"""The finding on what to doubt: the few gravest reasons not to take the others at face value."""

from collections.abc import Iterator, Sequence
from itertools import islice

from seatau_harness.common.wording import counted, first_few, in_words
from seatau_harness.metrics.diagnosis.failure_modes import USERS_MODES
from seatau_harness.reports.comparisons.users import UserEffect
from seatau_harness.reports.findings.finding import KeyFinding, Link, address
from seatau_harness.reports.names import PASS, scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import (
    LeaderboardRow,
    open_range,
    standings,
    unflagged_score,
)
from seatau_harness.reports.scores.runs import total
from seatau_harness.reports.tables.table import percent

MOST_DOUBTS, MOST_NAMED = 3, 3
Doubt = tuple[str, Link | None]


def doubts(
    group: ComparisonGroup, rows: Sequence[LeaderboardRow], users: Sequence[UserEffect]
) -> KeyFinding | None:
    if not rows[0].cells:
        return None
    every = (
        *_of_the_scores(group, rows),
        *_of_the_user(group, rows[0], users),
        *_of_tasks(rows[0]),
    )
    if not (found := list(islice(every, MOST_DOUBTS))):
        return None
    sentence = "Bear in mind that " + "; that ".join(clause for clause, _ in found) + "."
    return KeyFinding("Doubts", sentence, [link for _, link in found if link])


def _of_the_scores(group: ComparisonGroup, rows: Sequence[LeaderboardRow]) -> Iterator[Doubt]:
    if group.simulated:
        yield "these scores are simulated", None
    ranges = {row.contestant: ends for row in rows if (ends := open_range(row.runs))}
    if ranges:
        who, (least, most) = max(ranges.items(), key=lambda item: item[1][1] - item[1][0])
        between = f"between {percent(least)}% and {percent(most)}%"
        yield f"episodes without a score leave {who.name} anywhere {between}", None
    elif not (counts := total(group.runs)).is_sound:
        yield f"the scores carry a caveat ({counts})", None
    top, *_ = main = standings(group.main_runs)
    if top.rank and any(
        row.contestant == rows[0].contestant and (row.rank or 0) > 1 for row in main
    ):
        where = scenario_title(group.main_scenario)
        yield f"in {where} alone, {top.contestant.name} has the highest score", None
    if rows[0].rank and (unranked := [row.contestant.name for row in rows if not row.rank]):
        names = in_words(first_few(unranked, MOST_NAMED, "{:,} more"))
        yield f"{names} could not be ranked", None


def _of_the_user(
    group: ComparisonGroup, first: LeaderboardRow, users: Sequence[UserEffect]
) -> Iterator[Doubt]:
    labels = {(one.sweep, one.label) for one in group.contestants}
    moves = [
        (abs(move.difference.value), who.label, effect)
        for effect in users
        for who, move in effect.scores.items()
        if move.significant and (who.sweep, who.label) in labels
    ]
    if moves:
        size, label, effect = max(moves, key=lambda move: move[0])
        text = f"{label} moves by {percent(size)} points with {effect.user} for {effect.other}"
        yield text, Link("Users", address(board=group.id, part="users"))
    modes = [cause.mode for run in first.runs for _, cause in run.seen.failures.elements()]
    if slips := sum(mode in USERS_MODES for mode in modes):
        failures = counted(len(modes), "failure")
        yield (
            f"the simulated user caused {slips:,} of the {failures} of {first.contestant.name}",
            None,
        )


def _of_tasks(first: LeaderboardRow) -> Iterator[Doubt]:
    flagged = {(run.cell.domain, task) for run in first.runs for task in run.flagged or ()}
    fair, whole = unflagged_score(first.runs), first.scores[PASS]
    if flagged and fair and whole and percent(fair.value) != percent(whole.value):
        text = f"the audit finds {counted(len(flagged), 'task')} unfair in some cell, and "
        yield f"{text}without those {first.contestant.name} passes {percent(fair.value)}%", None
