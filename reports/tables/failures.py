"""Tables of why episodes did not pass, of what that does to a gap, and of warnings."""

from collections import Counter
from collections.abc import Iterable

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.diagnosis.failure_modes import MODES
from seatau_harness.metrics.diagnosis.warnings import ADVICE
from seatau_harness.metrics.diagnosis.writes import FailureCause
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import Gaps
from seatau_harness.reports.scores.runs import Run, total
from seatau_harness.reports.tables.breakdown import GapPart, parts_of
from seatau_harness.reports.tables.performance import DOMAIN, SCENARIO, language_column, where
from seatau_harness.reports.tables.table import (
    EPISODES,
    MODEL,
    Column,
    ReportTable,
    Row,
    percent,
    points,
    whole,
)

MOST_PRINTED = 400  # rows
FAILURE = [
    Column("mode", "Mode", lambda mode: MODES.get(mode, mode)),
    Column("tool", "Tool"),
    Column("argument", "Argument"),
]
FLAGGED = Column("flagged", "Flagged", lambda flagged: "yes" if flagged else "")


def failure_modes(group: ComparisonGroup) -> ReportTable:
    rows = [
        where(run) | failure._asdict() | {"episodes": count, "counts": run.counts}
        for run in group.runs
        for failure, count in _failures(run).most_common()
    ]
    columns = [MODEL, SCENARIO, DOMAIN, language_column(group), *FAILURE]
    columns += [Column("episodes", "Episodes", whole), Column("counts", "Of")]
    note = "Scored episodes that did not pass. Each has exactly one mode."
    return ReportTable(
        "failure_modes", "Failure modes", note, columns, rows, len(rows) <= MOST_PRINTED
    )


def gap_by_mode(gaps: Gaps) -> ReportTable:
    group = gaps.group
    rows = [
        where(run) | row | {"gap": gap.difference.value, "episodes": gap.counts}
        for run, gap in gaps.by_cell.items()
        for row in part_rows(parts_of(gaps.pairs([run])), "l2", "english", audited=[run])
    ]
    columns = [
        *(MODEL, SCENARIO, DOMAIN, language_column(group), *FAILURE, FLAGGED),
        Column("english_episodes", gaps.group.baseline_title, whole),
        Column("l2_episodes", "L2", whole),
        Column("part", "Part", points),
        Column("gap", "Gap", points),
        EPISODES,
    ]
    note = (
        "Each cell's gap in points of pass^1, in parts that add up to it, with the "
        "failures behind each part. Flagged parts are on tasks that the audit finds unfair."
    )
    title = f"Gap to {gaps.group.baseline_title}, by failure mode"
    return ReportTable("gap_by_mode", title, note, columns, rows, len(rows) <= MOST_PRINTED)


def part_rows(
    parts: Iterable[GapPart], first: str, second: str, audited: Iterable[Run]
) -> list[Row]:
    """Without an audit of these runs, nobody knows whether a task is flagged."""
    is_audited = all(run.flagged is not None for run in audited)
    return [
        part.failure._asdict()
        | {"flagged": part.flagged if is_audited or part.flagged else None, "part": part.points}
        | {f"{first}_episodes": part.first, f"{second}_episodes": part.second}
        for part in parts
    ]


def warnings(group: ComparisonGroup) -> ReportTable:
    """A language with none has a row too: it is what the others are read against."""
    runs_by = grouped(group.runs, lambda run: (run.contestant, run.cell.scenario, run.cell.variant))
    rows = []
    for code in group.warnings:
        for runs in runs_by.values():
            counts, warned = total(runs), sum(run.seen.events["warning", code] for run in runs)
            if played := counts.planned - counts.pending:
                found = {"warning": code, "warned": warned, "share": warned / played}
                rows.append(
                    where(runs[0]) | found | {"advice": ADVICE.get(code), "episodes": counts}
                )
    columns = [
        *(Column("warning", "Warning"), MODEL, SCENARIO, language_column(group)),
        *(Column("warned", "With it", whole), Column("share", "% of played", percent)),
        *(Column("advice"), EPISODES),
    ]
    advice = " ".join(ADVICE.get(code, "") for code in group.warnings)
    note = f"Signs of a faulty server or set-up. They change no reward. {advice}"
    return ReportTable("warnings", "Warnings", note, columns, rows)


def _failures(run: Run) -> Counter[FailureCause]:
    found: Counter[FailureCause] = Counter()
    for (_, failure), count in run.seen.failures.items():
        found[failure] += count
    return found
