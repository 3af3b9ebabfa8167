"""Findings on the scores themselves: who leads, and what the audit makes of them."""

from collections.abc import Iterator

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted
from seatau_harness.metrics.statistics import ALPHA, Estimate
from seatau_harness.reports.findings.finding import KeyFinding
from seatau_harness.reports.names import PASS, scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import (
    Gaps,
    LeaderboardRow,
    contrast,
    floor,
    open_range,
    score,
    standings,
    unflagged_score,
)
from seatau_harness.reports.scores.runs import total
from seatau_harness.reports.tables.table import percent, points


def leader(group: ComparisonGroup) -> Iterator[KeyFinding]:
    runs = [run for run in group.runs if run.cell.scenario == group.main_scenario]
    best, *others = standings([run for run in runs if not run.cell.tool_mix] or runs)
    if not (found := best.scores[PASS]):
        yield KeyFinding("–", "Nothing is scored yet", f"Episodes: {total(group.runs)}.")
        return
    counts = total(best.runs)
    episodes = "" if counts.unknown and counts.is_sound else f"; {counts}"
    text = f"The mean of {counted(best.cells, 'cell')}{_interval(found)}{episodes}."
    if ends := open_range(best.runs):
        text += f" Those without a score leave it between {' and '.join(map(percent, ends))}."
    headline = f"pass^1 of {best.contestant}"
    if others and others[0].rank:
        headline = f"{best.contestant} {'shares the lead' if others[0].rank == 1 else 'leads'}"
        text += _runner_up(best, others[0])
    if unranked := [str(one.contestant) for one in others if not one.rank]:
        who = f"Not ranked: {', '.join(unranked)}" if best.rank else "Nobody is ranked"
        why = "the cells that have a score differ"
        if total(runs).user_off_language:
            why = "a simulated user spoke the wrong language"
        text += f" {who}, as {why}."
    headline += f" in {scenario_title(group.main_scenario)}"
    yield KeyFinding(f"{percent(found.value)}%", headline, text)


def _runner_up(best: LeaderboardRow, second: LeaderboardRow) -> str:
    mean, counts = second.scores[PASS], total(second.runs)
    flag = "" if counts.is_sound else f" ({counts})"
    text = f" Next is {second.contestant}, at {percent(mean.value if mean else 0)}%{flag}."
    theirs = {run.cell: run for run in second.runs}
    pairs = [(run, theirs[run.cell]) for run in best.runs if run.cell in theirs]
    lead = contrast(pairs)
    if any(a.ratios[PASS].terms.keys() != b.ratios[PASS].terms.keys() for a, b in pairs):
        shared = (
            f"on those of both the lead is {points(lead.difference.value)}"
            if lead
            else "they share none"
        )
        text += f" Their scored tasks differ: {shared}."
    if lead and lead.p is not None and lead.p >= ALPHA:
        text += " Chance could explain the lead."
    return text


def fairness(gaps: Gaps) -> Iterator[KeyFinding]:
    group = gaps.group
    flagged = {(run.cell.domain, task) for run in group.runs for task in run.flagged or ()}
    domains = grouped(group.runs, lambda run: run.cell.domain)
    floors = [
        f"{percent(f)}% in {d}" for d, runs in domains.items() if (f := floor(runs)) is not None
    ]
    if not floors:
        return
    text = f"Doing nothing scores {', '.join(floors)}."
    scenario = group.main_scenario
    runs = [run for run in group.runs if run.cell.scenario == scenario and not run.cell.tool_mix]
    whole, fair = score(runs), unflagged_score(runs)
    if flagged and whole and fair:
        text += f" Without the flagged tasks, the mean of the {scenario_title(scenario)} cells is "
        text += f"{percent(fair.value)}%, against {percent(whole.value)}% with them"
        gap = contrast(gaps.pairs(runs), unflagged=True)
        text += f", and its gap to English is {points(gap.difference.value)}." if gap else "."
    tasks = "task is" if len(flagged) == 1 else "tasks are"
    yield KeyFinding(f"{len(flagged):,}", f"{tasks} unfair in some cell, by the audit", text)


def _interval(found: Estimate) -> str:
    if found.low is None or found.high is None:
        return ""
    return f" (95% interval {percent(found.low)} to {percent(found.high)})"
