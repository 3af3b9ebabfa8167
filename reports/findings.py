"""What the report opens with: the answers to a researcher's first questions, in sentences.

A gap is called real only if it survives the correction for many comparisons.
"""

from collections.abc import Iterator
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted
from seatau_harness.metrics.statistics import ALPHA, Estimate
from seatau_harness.reports import names
from seatau_harness.reports.names import PASS, scenario_title
from seatau_harness.reports.observations import Observations
from seatau_harness.reports.results import Board, total
from seatau_harness.reports.scores import (
    Contrast,
    Gaps,
    contrast,
    floor,
    score,
    standings,
    unflagged_score,
)
from seatau_harness.reports.table import dollars, p_value, percent, points
from seatau_harness.reports.tables.conversations import review_note

MOST_CONTESTANTS = 3  # with a finding of their own


class Finding(NamedTuple):
    figure: str
    headline: str
    text: str


def findings(gaps: Gaps) -> list[Finding]:
    board = gaps.board
    seen = Observations.joined(run.seen for run in board.runs)
    return [
        *_leader(board),
        *_gaps(gaps),
        *_cells(gaps),
        *_fairness(gaps),
        *_languages(board),
        *_reviews(board),
        *_faults(board, seen),
        *_cost(board, seen),
    ]


def main_scenario(board: Board) -> str:
    """The most localised of the paper's scenarios that has a score, or else any that has."""
    plain = [run for run in board.runs if not run.place.tool_mix] or board.runs
    scored = [run for run in plain if PASS in run.given or run.counts.scored] or plain
    present = [run.place.scenario for run in scored]
    return next((name for name in reversed(names.SCENARIOS) if name in present), present[0])


def _leader(board: Board) -> Iterator[Finding]:
    scenario = main_scenario(board)
    runs = [run for run in board.runs if run.place.scenario == scenario]
    best, *others = standings([run for run in runs if not run.place.tool_mix] or runs)
    if not (found := best.scores[PASS]):
        yield Finding("–", "Nothing is scored yet", f"Episodes: {total(board.runs)}.")
        return
    verb = "shares the lead" if others and others[0].rank == 1 else "leads"
    headline = f"{best.entry} {verb}" if others else f"pass^1 of {best.entry}"
    counts = total(best.runs)
    episodes = "" if counts.unknown and counts.complete else f"; {counts}"
    text = f"The mean of {counted(len(best.runs), 'cell')}{_interval(found)}{episodes}."
    if best.cells_missing:
        text += f" It lacks {counted(best.cells_missing, 'cell')} that others have."
    if others and (second := others[0].scores[PASS]):
        text += f" Next is {others[0].entry}, at {percent(second.value)}%."
        theirs = {run.place: run for run in others[0].runs}
        lead = contrast([(run, theirs[run.place]) for run in best.runs if run.place in theirs])
        if lead and lead.p is not None and lead.p >= ALPHA:
            text += " Chance could explain the lead."
    yield Finding(f"{percent(found.value)}%", f"{headline} in {scenario_title(scenario)}", text)


def _gaps(gaps: Gaps) -> Iterator[Finding]:
    board, scenario = gaps.board, main_scenario(gaps.board)
    own = {entry: gap for (entry, name), gap in gaps.by_scenario.items() if name == scenario}
    for entry in sorted(own, key=lambda entry: -own[entry].first)[:MOST_CONTESTANTS]:
        gap = own[entry]
        text = f"From {percent(gap.second)}% to {percent(gap.first)}%{_evidence(gap)}."
        languages = {
            variant: one.difference.value
            for (who, (name, variant)), one in gaps.by_language.items()
            if (who, name) == (entry, scenario) and variant in board.languages
        }
        if len(set(languages.values())) > 1:
            worst, best = (pick(languages, key=languages.__getitem__) for pick in (min, max))
            text += (
                f" It runs from {points(languages[worst])} in {board.variant_title(worst)} to "
                f"{points(languages[best])} in {board.variant_title(best)}."
            )
        elif entry.simulated and not gap.difference.value:
            text += " Scripted models play alike in every language."
        headline = f"points from English to {scenario_title(scenario)}, for {entry}"
        yield Finding(points(gap.difference.value), headline, text)


def _cells(gaps: Gaps) -> Iterator[Finding]:
    tested = {run: gap for run, gap in gaps.by_cell.items() if gap.p is not None}
    if not tested:
        return
    real = {run: gap.difference.value for run, gap in tested.items() if gap.significant}
    text = "Paired by task, at the 5% level after Holm's correction. "
    if real:
        run = max(real, key=lambda run: abs(real[run]))
        text += f"The widest gap is in {gaps.board.place_title(run.place)}: {points(real[run])} "
        text += f"points for {run.entry}."
    else:
        tasks = counted(max(gap.tasks or 0 for gap in tested.values()), "task")
        text += f"That is no proof that they are equal: the largest cell has {tasks}."
    yield Finding(f"{len(real)} of {len(tested)}", "L2 cells differ from English", text)


def _fairness(gaps: Gaps) -> Iterator[Finding]:
    board = gaps.board
    flagged = {(run.place.domain, task) for run in board.runs for task in run.flagged or ()}
    domains = grouped(board.runs, lambda run: run.place.domain)
    floors = [
        f"{percent(f)}% in {d}" for d, runs in domains.items() if (f := floor(runs)) is not None
    ]
    if not floors:
        return
    text = f"Doing nothing scores {', '.join(floors)}."
    scenario = main_scenario(board)
    runs = [run for run in board.runs if run.place.scenario == scenario and not run.place.tool_mix]
    whole, fair = score(runs), unflagged_score(runs)
    if flagged and whole and fair:
        text += f" Without the flagged tasks, the mean of the {scenario_title(scenario)} cells is "
        text += f"{percent(fair.value)}%, against {percent(whole.value)}% with them"
        gap = contrast(gaps.pairs(runs), unflagged=True)
        text += f", and its gap to English is {points(gap.difference.value)}." if gap else "."
    tasks = "task is" if len(flagged) == 1 else "tasks are"
    yield Finding(f"{len(flagged):,}", f"{tasks} unfair in some cell, by the audit", text)


def _languages(board: Board) -> Iterator[Finding]:
    spoken = grouped((run for run in board.runs if run.seen.in_l2), lambda run: run.place.language)
    pooled = {code: Observations.joined(run.seen for run in runs) for code, runs in spoken.items()}
    measure = "agent_without_greeting"
    shares = {code: one for code, seen in pooled.items() if (one := seen.mean(measure)) is not None}
    whole = Observations.joined(pooled.values())
    if (own := whole.mean(measure)) is None:
        return
    text = f"With the scripted greeting it is {percent(whole.mean('agent_with_greeting') or 0)}%."
    worst = min(shares, key=shares.__getitem__)
    if strays := pooled[worst].strays("agent").most_common(1):
        language = board.variant_title(strays[0][0])
        text += f" It is lowest in {board.variant_title(worst)} ({percent(shares[worst])}%), where "
        text += f"fastText most often finds {language} instead."
    yield Finding(
        f"{percent(own)}%", "of agents' own turns are in the user's second language", text
    )


def _reviews(board: Board) -> Iterator[Finding]:
    scenario = main_scenario(board)

    def critical(name: str, role: str) -> str | None:
        runs = (run for run in board.runs if run.place.scenario == name)
        found = Observations.joined(run.seen for run in runs).counted(f"{role}_review")
        return f"{percent(found['critical'] / found.total())}%" if found else None

    user, agent = critical(scenario, "user"), critical(scenario, "agent")
    if not (figure := agent or user):
        return
    role = "agent" if agent else "user"
    english = critical(names.BASELINE, role) if scenario != names.BASELINE else None
    text = f"In English it is {english}. " if english else ""
    if agent and user:
        text += f"The simulated user makes one in {user}. "
    headline = f"of reviewed {scenario_title(scenario)} episodes have a critical {role} error"
    yield Finding(figure, headline, text + review_note(board))


def _faults(board: Board, seen: Observations) -> Iterator[Finding]:
    faults = seen.counted("fault") + seen.counted("early_stop")
    if not faults:
        return
    kinds = [f"{n:,} × {kind.replace('_', ' ')}" for kind, n in seen.counted("fault").most_common()]
    if early := seen.counted("early_stop").total():
        kinds.append(f"{early:,} × the user spoke and stopped at once, with a write still to come")
    bound = " Early stops are an upper bound: a plain goodbye counts too." if early else ""
    text = f"{'; '.join(kinds)}.{bound} The table of endings has them by language."
    counts = {"faults": faults.total() - early, "early stops": early}
    yield Finding(
        f"{faults.total():,}", " and ".join(name for name, n in counts.items() if n), text
    )


def _cost(board: Board, seen: Observations) -> Iterator[Finding]:
    if not seen.sums["cost"] or seen.sizes["cost"] != seen.sizes["calls"]:
        return
    text = f"That is {dollars(seen.mean('cost') or 0)} an episode, for agent, user and judge."
    scenario = main_scenario(board)
    english, second = (
        Observations.joined(run.seen for run in board.runs if run.place.scenario == name).mean(
            "cost"
        )
        for name in (names.BASELINE, scenario)
    )
    if english and second and scenario != names.BASELINE:
        text += f" One in {scenario_title(scenario)} costs {second / english:.2f} × an English one."
    yield Finding(dollars(seen.sums["cost"]), "of model calls", text)


def _interval(found: Estimate) -> str:
    if found.low is None or found.high is None:
        return ""
    return f" (95% interval {percent(found.low)} to {percent(found.high)})"


def _evidence(gap: Contrast) -> str:
    _, low, high = gap.difference
    incomplete = "" if gap.counts.complete else f"; {gap.counts}"
    if low is None or high is None or gap.p_holm is None:
        return incomplete
    verdict = "more than chance" if gap.significant else "chance could explain it"
    p = p_value(gap.p_holm)
    evidence = f"95% interval {points(low)} to {points(high)}, p {'' if '<' in p else '= '}{p}"
    return f" on the same tasks: {verdict} ({evidence.replace('<', '< ')}{incomplete})"
