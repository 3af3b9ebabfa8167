"""What has to be said beside some runs' scores, in sentences."""

from collections.abc import Callable, Iterator, Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted
from seatau_harness.metrics.diagnosis import hosts
from seatau_harness.metrics.diagnosis.user_checks import about_off_language
from seatau_harness.metrics.diagnosis.warnings import ADVICE
from seatau_harness.metrics.simulated import DRIFTING
from seatau_harness.reports.scores.runs import Run, total, variant_order
from seatau_harness.results.race import STOPPED

SIMULATED = "Simulated: scripted models played, so these scores say nothing about any real model."
PLANTED = (
    f"The language gap of {DRIFTING} is planted: it is scripted to slip and drift more as more of "
    "a cell is translated, alike in every language."
)
OPEN_RANGE = (
    "An error that repeats for one request may be the model's own, so the scored episodes can "
    "flatter it. At least and at most give pass^1 if all those without a score fail, or all pass."
)
FEWER_TASKS = (
    "pass^2, pass^3 and ρ³ count only the tasks that have that many scored trials, which here are "
    "not all of them. So they can be above pass^1."
)


def about_scripts(runs: Sequence[Run]) -> Iterator[str]:
    if any(run.contestant.simulated for run in runs):
        yield SIMULATED
    if any(run.agent_llm == DRIFTING for run in runs):
        yield PLANTED


def about_counts(runs: Sequence[Run]) -> Iterator[str]:
    counts = total(runs)
    if lacking := sum(not run.counts.complete for run in runs):
        episodes = "" if counts.unknown else f" Episodes: {counts}."
        yield f"Incomplete cells: {lacking:,} of {len(runs):,}.{episodes}"
    if counts.stopped:
        yield STOPPED
    if counts.failed or counts.unscored:
        yield OPEN_RANGE
    for own in grouped(runs, lambda run: run.contestant).values():
        once, *more = (sum(len(r.ratios[f"pass_hat_{k}"].terms) for r in own) for k in (1, 2, 3))
        if any(0 < tasks < once for tasks in more):
            yield FEWER_TASKS
            break
    if counts.started_over:
        episodes = counted(counts.started_over, "episode")
        yield f"Started over: {episodes}, after an outage or an interruption."
    if counts.redone_by_outcome:
        yield (
            f"Redone: {counted(counts.redone, 'episode')}, {counts.redone_by_outcome:,} chosen by "
            "outcome. Playing failures again inflates a score."
        )
    elif counts.redone:
        yield f"Redone: {counted(counts.redone, 'episode')}, none chosen by outcome."
    if counts.unusable_user:
        users = {run.contestant.user for run in runs}
        off = (run for run in runs if run.counts.unusable_user)
        yield about_off_language(run.contestant.user.beside(str(run.cell), users) for run in off)
    if counts.mixed_judges:
        yield (
            f"Mixed judges in {counted(counts.mixed_judges, 'cell')}: a gap may be the judges'. "
            "`score --judge-llm` moves a sweep to one."
        )
    if counts.mixed_hosts:
        names = dict.fromkeys(run.contestant.name for run in runs if run.counts.mixed_hosts)
        yield f"Warning for {', '.join(names)}. {hosts.ADVICE}"


def about_warnings(runs: Sequence[Run], title: Callable[[str], str]) -> dict[str, str]:
    """For each code that was raised, its episodes in each language, and what to change."""
    ordered = sorted(runs, key=lambda run: variant_order(run.cell.variant))
    by_language = grouped(ordered, lambda run: run.cell.variant)
    sentences = {}
    for code in sorted({code for run in runs for code in run.seen.counted("warning")}):
        shares = ", ".join(
            f"{title(variant)} {sum(run.seen.events['warning', code] for run in some):,} of "
            f"{total(some).planned - total(some).pending:,}"
            for variant, some in by_language.items()
        )
        sentences[code] = f"Warning {code} (episodes: {shares}). {ADVICE.get(code, '')}".rstrip()
    return sentences
