"""Findings on second languages against English.

A gap is called real only if it survives the correction for many comparisons.
"""

from seatau_harness.common.wording import counted, first_few, in_words
from seatau_harness.metrics.simulated import DRIFTING
from seatau_harness.reports.findings.finding import KeyFinding, Link, address
from seatau_harness.reports.names import domain_title, scenario_title
from seatau_harness.reports.scores.means import Contrast, Gaps
from seatau_harness.reports.scores.runs import Contestant
from seatau_harness.reports.tables.breakdown import main_cause, parts_of
from seatau_harness.reports.tables.owners import owners_of
from seatau_harness.reports.tables.table import percent, points

MOST_LOSSES, MOST_OTHERS = 5, 3  # that are named


def languages(gaps: Gaps) -> KeyFinding | None:
    """Name the languages of the contestant with the widest significant loss, or say none has."""
    group = gaps.group
    if not gaps.by_language:
        return None
    losses = {who: found for who in group.contestants if (found := _significant_losses(gaps, who))}
    links = [Link("Every gap", address(board=group.id, part="cells", measure="gap"))]
    if group.seen.kinds("agent")["wrong"]:
        drifted = address(view="find", board=group.id, drifted="yes")
        links.append(Link("Episodes that drifted", drifted))
    if not losses:
        return KeyFinding("Languages", _no_loss(gaps), links)
    who, *others = sorted(losses, key=lambda one: losses[one][0][2].difference.value)
    scenario = losses[who][0][0]
    named = [
        f"{where} ({points(gap.difference.value)})"
        for own, where, gap in losses[who]
        if own == scenario
    ]
    text = f"{who.name} is worse than in {group.baseline_title}, by more than chance, in "
    text += f"{scenario_title(scenario)} for {in_words(first_few(named, MOST_LOSSES, '{:,} more'))}"
    if more := dict.fromkeys(scenario_title(own) for own, *_ in losses[who] if own != scenario):
        text += f", and in parts of {in_words([*more])}"
    if group.contestants[who][0].agent_llm == DRIFTING:
        text += ", as planted"
    if others:
        names = in_words(first_few([one.name for one in others], MOST_OTHERS, "{:,} more"))
        text += f"; {names} {'has' if len(others) == 1 else 'have'} such a loss too"
    return KeyFinding("Languages", f"{text}.", links)


def why(gaps: Gaps) -> KeyFinding | None:
    """Say what most of the widest loss is made of. A significant loss goes before any other."""
    group = gaps.group
    lost = {run: gap for run, gap in gaps.by_cell.items() if round(gap.difference.value, 9) < 0}
    if not lost:
        return None
    run = min(
        lost,
        key=lambda run: (
            not lost[run].significant,
            round(lost[run].difference.value, 9),
            run.cell.scenario != group.main_scenario,
        ),
    )
    parts, cell = parts_of(gaps.pairs([run])), run.cell
    if not (cause := main_cause(parts)):
        return None
    language = gaps.by_language[run.contestant, (cell.scenario, cell.variant)]
    chance = "" if lost[run].significant or language.is_worse else ", which could be chance"
    text = f"In the widest loss ({run.contestant.name}, {scenario_title(cell.scenario)}{chance}), "
    text += cause.sentence(f"{group.variant_title(cell.variant)} {domain_title(cell.domain)}'s")
    owners = owners_of(parts)
    shares = {"the simulated user": owners.user_part}
    shares["unfair tasks"] = 0 if cause.part.flagged else owners.task_part
    if owned := [f"{percent(-size)} to {whose}" for whose, size in shares.items() if size < 0]:
        text += f"; of the whole, it owes {in_words(owned)}"
    link = Link("See the bars, and their episodes", address(run=run.id, part="gap"))
    return KeyFinding("Why", f"{text}.", [link])


def _no_loss(gaps: Gaps) -> str:
    group = gaps.group
    (who, (scenario, variant)), gap = min(
        gaps.by_language.items(), key=lambda item: item[1].difference.value
    )
    size, baseline = points(gap.difference.value), group.baseline_title
    widest = f"{size} points, for {who.name} in {group.variant_title(variant)} "
    widest += scenario_title(scenario)
    if not size.startswith("−"):
        return f"No language scores below {baseline}."
    if gap.tasks is None:
        return f"The widest gap to {baseline} is {widest}; a table of cells allows no test."
    return (
        f"No language is shown to be worse than {baseline}: the widest gap is {widest}, which "
        f"chance could explain on {counted(gap.tasks, 'task')}"
        + (
            "; the race stopped early, so a real gap may not show yet."
            if gap.counts.stopped
            else "."
        )
    )


def _significant_losses(gaps: Gaps, contestant: Contestant) -> list[tuple[str, str, Contrast]]:
    """Return a scenario, a title and a gap for each, the widest first.

    A cell is named only if its language as a whole is not, and a scenario only if no language is.
    """
    title, found, named = gaps.group.variant_title, [], set()
    for (who, (scenario, variant)), gap in gaps.by_language.items():
        if who == contestant and gap.is_worse:
            found.append((scenario, title(variant), gap))
            named.add((scenario, variant))
    for run, gap in gaps.by_cell.items():
        scenario, variant = run.cell.scenario, run.cell.variant
        if run.contestant == contestant and gap.is_worse and (scenario, variant) not in named:
            found.append((scenario, f"{title(variant)} {domain_title(run.cell.domain)}", gap))
    scenarios = {scenario for scenario, _ in named}
    for (who, scenario), gap in gaps.by_scenario.items():
        if who == contestant and gap.is_worse and scenario not in scenarios:
            found.append((scenario, "the languages together", gap))
    return sorted(found, key=lambda one: one[2].difference.value)
