"""What the page shows of a run: a few words in the page itself, and the rest in a file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.wording import counted
from seatau_harness.reports.names import METRICS, PASS, domain_title, mode_colour, scenario_title
from seatau_harness.reports.page.viewer.files import write_loadable
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import Gaps, floor, mean_of, score, unflagged_score
from seatau_harness.reports.scores.runs import Run
from seatau_harness.reports.tables.breakdown import main_cause, parts_of, size_of
from seatau_harness.reports.tables.table import Column, dollars, p_value, percent, points, seconds
from seatau_harness.results.unanswerable import UNANSWERABLE

_SCORE = Column("", show=percent)
_GAP = Column("", show=points)


def outlines(groups: Sequence[ComparisonGroup]) -> Iterator[tuple[str, Json]]:
    """Yield each run's id and outline. Namesakes in other tabs are told apart by sweep or tab."""
    everyone = [(who, group) for group in groups for who in group.contestants]
    namesakes = grouped(everyone, lambda one: str(one[0]))
    for who, group in everyone:
        sweeps = [other.sweep for other, _ in namesakes[str(who)]]
        marks = [who.sweep] * (len(set(sweeps)) > 1) + [group.title] * (sweeps.count(who.sweep) > 1)
        name = f"{who} [{', '.join(marks)}]" if marks else str(who)
        runs = (run for run in group.contestants[who] if run.rewards)
        yield from ((run.id, _outline(run, group, name)) for run in runs)


def unanswerable(groups: Sequence[ComparisonGroup]) -> dict[str, str]:
    """Return the reason for each filter that these results cannot answer."""
    is_answered = {
        "tags": any(group.seen.counted("reviewer") for group in groups),
        "drifted": any(group.seen.turns for group in groups),
        "regressed": any(group.baseline(run) for group in groups for run in group.runs),
    }
    return {name: why for name, why in UNANSWERABLE.items() if not is_answered[name]}


def _outline(run: Run, group: ComparisonGroup, name: str) -> Json:
    """Enough to name a run, and to filter by it. Each filter has an id and a title."""
    cell, english = run.cell, group.baseline(run)
    return {
        "title": group.cell_title(cell),
        "english": english and english.id,
        "baseline": group.baseline_title,
        "isEnglish": cell.is_baseline,
        "board": (group.id, group.title),
        "contestant": (run.contestant.id, name),
        "scenario": (cell.scenario, scenario_title(cell.scenario)),
        "domain": (cell.domain, domain_title(cell.domain)),
        "language": (cell.language, group.variant_title(cell.language)),
        "mix": (cell.tool_mix, cell.tool_mix and group.variant_title(cell.tool_mix)),
    }


def write_runs(gaps: Gaps, folder: Path) -> None:
    for run in gaps.group.runs:
        if run.rewards:
            write_loadable(folder, run.id, _details(run, gaps))


def _details(run: Run, gaps: Gaps) -> Json:
    return {
        "counts": str(run.counts),
        "isSound": run.counts.is_sound,
        "figures": list(_figures(run, gaps)),
        "flagged": list((run.flagged or {}).items()),
        "idle": sorted(run.idle_passes or ()),
        "assertions": list(run.seen.assertion_rates()),
        "englishValues": list(run.english_values.items()),
        "gap": _gap(run, gaps),
    }


def _figures(run: Run, gaps: Gaps) -> Iterator[tuple[str, ...]]:
    """A title, a number, its interval, and perhaps a caveat."""
    for metric, title in METRICS.items():
        yield title, *_SCORE.shown(score([run], metric))[:2]
    if (gap := gaps.by_cell.get(run)) and gap.p_holm is not None:
        text, interval, _ = _GAP.shown(gap.difference)
        caveat = "" if gap.counts.is_sound else f"Both sides: {gap.counts}"
        yield (
            f"Gap to {gaps.group.baseline_title}",
            text,
            f"{interval} p (Holm) {p_value(gap.p_holm)}",
            caveat,
        )
    if run.flagged:
        title = f"{METRICS[PASS]} without {counted(len(run.flagged), 'flagged task')}"
        yield title, *_SCORE.shown(unflagged_score([run]))[:2]
    mean = mean_of([run])
    if cost := mean.cost.per_episode:
        per_pass = mean.cost.per_pass
        yield "The agent's cost", dollars(cost), f"{dollars(per_pass)} a pass" if per_pass else ""
    if latency := mean.latency:
        yield "A turn", seconds(latency.median), f"p95 {seconds(latency.p95)}"
    if (idle := floor([run])) is not None:
        yield "Doing nothing", percent(idle), ""


def _gap(run: Run, gaps: Gaps) -> Json | None:
    parts = parts_of(gaps.pairs([run]))
    if not (sized := [part for part in parts if part.points]):
        return None
    widest = max(abs(part.points) for part in sized)
    bars = [
        part.failure._asdict()
        | {
            "title": part.title,
            "flagged": part.flagged,
            "points": points(part.points),
            "width": part.points / widest,
            "colour": mode_colour(part.failure.mode),
            "episodes": f"{part.first:,} here, {part.second:,} in {gaps.group.baseline_title}",
        }
        for part in sorted(sized, key=lambda part: part.flagged)
    ]
    sums = [points(size_of(p for p in parts if p.flagged == it)) for it in (False, True)]
    cause = main_cause(parts)
    sentence = cause.sentence("this cell's") if cause else "The gains make up for the losses"
    return {"sentence": f"{sentence}.", "bars": bars, "sums": sums}
