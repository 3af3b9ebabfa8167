"""Findings on second languages against English.

A gap is called real only if it survives the correction for many comparisons.
"""

from collections.abc import Iterator

from seatau_harness.common.wording import counted, first_few
from seatau_harness.metrics.simulated import DRIFTING
from seatau_harness.reports.findings.finding import KeyFinding, Link, address
from seatau_harness.reports.names import scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import Contrast, Gaps
from seatau_harness.reports.scores.runs import Contestant
from seatau_harness.reports.tables.breakdown import main_cause, parts_of
from seatau_harness.reports.tables.owners import owners_of
from seatau_harness.reports.tables.table import p_value, percent, points

MOST_CONTESTANTS = 3  # with a finding on the main scenario
MOST_LOSSES = 6  # named after the widest


def losses(gaps: Gaps) -> Iterator[KeyFinding]:
    """Wherever a contestant is significantly worse, in any scenario, language or cell."""
    group = gaps.group
    for contestant in group.contestants:
        found = _significant_losses(gaps, contestant)
        if not found:
            continue
        (scenario, where), *others = sorted(found, key=lambda key: found[key].difference.value)
        gap = found[scenario, where]
        text = _from_to(gap)
        if named := [f"{key[1]} ({points(found[key].difference.value)})" for key in others]:
            text += f" It is significantly worse too in {'; '.join(first_few(named, MOST_LOSSES))}."
        headline = f"points: {contestant} is significantly worse in {where}"
        text += _planted(group, contestant)
        yield KeyFinding(
            points(gap.difference.value), headline, text, _by_mode(group, contestant, scenario)
        )


def in_main_scenario(gaps: Gaps) -> Iterator[KeyFinding]:
    group = gaps.group
    scenario = group.main_scenario
    own = {
        contestant: gap for (contestant, name), gap in gaps.by_scenario.items() if name == scenario
    }
    for contestant in sorted(own, key=lambda contestant: -own[contestant].first)[:MOST_CONTESTANTS]:
        gap = own[contestant]
        text = _from_to(gap)
        languages = {
            variant: round(one.difference.value, 9)
            for (who, (name, variant)), one in gaps.by_language.items()
            if (who, name) == (contestant, scenario) and variant in group.languages
        }
        if len(set(languages.values())) > 1:
            worst, best = (pick(languages, key=languages.__getitem__) for pick in (min, max))
            text += (
                f" It runs from {points(languages[worst])} in {group.variant_title(worst)} to "
                f"{points(languages[best])} in {group.variant_title(best)}."
            )
        headline = f"points from English to {scenario_title(scenario)}, for {contestant}"
        link = _by_mode(group, contestant, scenario) if round(gap.difference.value, 9) else None
        yield KeyFinding(
            points(gap.difference.value), headline, text + _planted(group, contestant), link
        )


def taken_apart(gaps: Gaps) -> Iterator[KeyFinding]:
    """What most of the widest loss is made of. A significant loss goes before any other."""
    group = gaps.group
    lost = {run: gap for run, gap in gaps.by_cell.items() if round(gap.difference.value, 9) < 0}
    if not lost:
        return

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
        return
    headline = cause.sentence(f"{group.variant_title(cell.variant)} {cell.domain}'s")
    text = f"That is the widest loss: {run.contestant} in {scenario_title(cell.scenario)}. "
    text += _from_to(lost[run])
    if flagged := [one.points for one in parts if one.flagged]:
        text += f" Tasks that the audit flags make {points(sum(flagged))} of it."
    if (owners := owners_of(parts)).user_part:
        text += f" The simulated user makes {points(owners.user_part)} of it"
        text += f", and the agent {points(owners.agent_part)}."
    link = Link("See the bars, and their episodes", address(run=run.id, part="gap"))
    text += _planted(group, run.contestant)
    yield KeyFinding(points(cause.points), headline, text, link)


def cells(gaps: Gaps) -> Iterator[KeyFinding]:
    tested = {run: gap for run, gap in gaps.by_cell.items() if gap.p is not None}
    if not tested:
        return
    real = {run: gap.difference.value for run, gap in tested.items() if gap.significant}
    text = "Paired by task, at the 5% level after Holm's correction. "
    if real:
        run = max(real, key=lambda run: abs(real[run]))
        text += f"The widest gap is in {gaps.group.cell_title(run.cell)}: {points(real[run])} "
        text += f"points for {run.contestant}{_flag(tested[run])}."
    else:
        tasks = counted(max(gap.tasks or 0 for gap in tested.values()), "task")
        text += f"That is no proof that they are equal: the largest cell has {tasks}."
    yield KeyFinding(
        f"{len(real)} of {len(tested)}", "L2 cells differ from English, each on its own", text
    )


def _significant_losses(gaps: Gaps, contestant: Contestant) -> dict[tuple[str, str], Contrast]:
    """By scenario and title. A cell is named only if its language as a whole is not."""
    title, found = gaps.group.variant_title, {}
    named = set()
    for (who, (scenario, variant)), gap in gaps.by_language.items():
        if who == contestant and gap.is_worse:
            found[scenario, f"{title(variant)} {scenario_title(scenario)}"] = gap
            named.add((scenario, variant))
    for run, gap in gaps.by_cell.items():
        scenario, variant = run.cell.scenario, run.cell.variant
        if run.contestant == contestant and gap.is_worse and (scenario, variant) not in named:
            where = f"{title(variant)} {run.cell.domain}, {scenario_title(scenario)}"
            found[scenario, where] = gap
    scenarios = {scenario for scenario, _ in named}
    for (who, scenario), gap in gaps.by_scenario.items():
        if who == contestant and gap.is_worse and scenario not in scenarios:
            found[scenario, scenario_title(scenario)] = gap
    return found


def _by_mode(group: ComparisonGroup, contestant: Contestant, scenario: str) -> Link | None:
    link = address(board=group.id, part="gaps", contestant=contestant.id, setting=scenario)
    return Link("Take it apart", link) if group.has_tasks else None


def _planted(group: ComparisonGroup, contestant: Contestant) -> str:
    return " This gap is planted." if group.contestants[contestant][0].agent_llm == DRIFTING else ""


def _flag(gap: Contrast) -> str:
    return "" if gap.counts.is_sound else f" ({gap.counts})"


def _from_to(gap: Contrast) -> str:
    text = f"From {percent(gap.second)}% to {percent(gap.first)}%"
    _, low, high = gap.difference
    if low is None or high is None or gap.p_holm is None:
        return f"{text}{_flag(gap)}."
    verdict = "more than chance" if gap.significant else "chance could explain it"
    p = p_value(gap.p_holm)
    evidence = f"95% interval {points(low)} to {points(high)}, p {'' if '<' in p else '= '}{p}"
    counts = "" if gap.counts.is_sound else f"; {gap.counts}"
    return f"{text} on the same tasks: {verdict} ({evidence.replace('<', '< ')}{counts})."
