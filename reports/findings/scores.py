"""Findings on the scores themselves: who is best, at what price, and how it fails."""

from collections import Counter
from collections.abc import Iterator, Sequence

from seatau_harness.common.wording import counted, first_few, in_words
from seatau_harness.metrics.diagnosis.failure_modes import MODES
from seatau_harness.reports.findings.finding import KeyFinding, Link, address
from seatau_harness.reports.names import scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import (
    LeaderboardRow,
    contrast,
    mean_of,
    shared_pairs,
    standings,
)
from seatau_harness.reports.scores.runs import total
from seatau_harness.reports.tables.prices import language_prices
from seatau_harness.reports.tables.table import dollars, percent, seconds
from seatau_harness.results.means import Mean, alike, is_ahead

MOST_NAMED = 3
NOTABLE_RATIO = 1.05  # of a language's cost to English's


def overall(group: ComparisonGroup) -> list[LeaderboardRow]:
    """Rank rivals as a race and the closing screen do: over all the cells that they share."""
    everyone = {who: runs for who, runs in group.contestants.items() if mean_of(runs).cells}
    if len(everyone) < 2:
        return standings(group.main_runs)
    fit = {who: runs for who, runs in everyone.items() if not total(runs).unusable_user}
    shared = alike({who: mean_of(runs) for who, runs in fit.items()})
    rest = [
        row._replace(rank=None)
        for who, runs in group.contestants.items()
        if who not in shared or len(shared) < 2
        for row in standings(runs)
    ]
    if len(shared) < 2:
        return sorted(rest, key=lambda row: -row.cells)
    cells = {cell for mean in shared.values() for cell in mean.cells}
    rows = standings([run for who in shared for run in fit[who] if run.cell in cells])
    dropped = {who for who, entry in group.race.items() if entry.dropped}
    return sorted(rows, key=lambda row: row.contestant in dropped) + rest


def best(group: ComparisonGroup, rows: Sequence[LeaderboardRow]) -> KeyFinding:
    """Call a contestant best only if it won the race or, without one, is ahead of every other."""
    first, *others = rows
    where = _scenarios(rows if not first.rank else [first])
    links = [Link("Leaderboard", address(board=group.id, part="leaderboard"))]
    if not first.cells:
        return KeyFinding("Score", f"Nothing is scored yet (episodes: {total(group.runs)}).")
    if not any(row.cells for row in others):
        return KeyFinding(
            "Score", f"In {where}, {first.contestant.name} {_passes(first.mean)}.", links
        )
    if not first.rank:
        why = "the contestants have scores in different cells or tasks"
        if total(group.runs).unusable_user:
            why = "a simulated user spoke the wrong language or spoiled the episodes"
        return KeyFinding("Best", f"Nobody is ranked in {where}, as {why}.", links)
    leads = {
        row.contestant.name: lead
        for row in others
        if row.rank and (lead := contrast(shared_pairs(first.runs, row.runs)))
    }
    close = [
        row.contestant.name
        for row in others
        if row.rank
        and not (
            group.race[row.contestant].dropped if group.race else is_ahead(first.mean, row.mean)
        )
    ]
    name, passes = first.contestant.name, _passes(first.mean)
    if close or not leads:
        rivals = in_words(first_few(close or ["the others"], MOST_NAMED, "{:,} more"))
        text = f"Nobody is clearly best in {where}: {name} {passes}"
        return KeyFinding("Best", f"{text}, and is not shown to be ahead of {rivals}.", links)
    second, lead = min(leads.items(), key=lambda item: item[1].difference.value)
    verdict = "is best" if group.has_tasks else "has the highest score"
    ahead = f"{percent(lead.difference.value)} points ahead of {second}"
    if group.race:  # which stopped when a lead was at its widest
        ahead = "as it won the race"
    return KeyFinding("Best", f"{name} {verdict} in {where}, {ahead}: it {passes}.", links)


def price(group: ComparisonGroup, rows: Sequence[LeaderboardRow]) -> KeyFinding | None:
    clauses = [*_cheaper_rival(rows), *_dearest_language(group, rows[0])]
    links = [Link("Figures", address(board=group.id, part="figures"))]
    return KeyFinding("Price", "; ".join(clauses) + ".", links) if clauses else None


def commonest_failure(group: ComparisonGroup, row: LeaderboardRow) -> KeyFinding | None:
    runs = [run for run in group.main_runs if run.contestant == row.contestant]
    modes = Counter(cause.mode for run in runs for _, cause in run.seen.failures.elements())
    if not modes:
        return None
    ((mode, count),) = modes.most_common(1)
    where = scenario_title(group.main_scenario)
    text = f"In {where}, the commonest failure of {row.contestant.name} is “{MODES[mode].lower()}”"
    place = {"contestant": row.contestant.id, "scenario": group.main_scenario, "mode": mode}
    link = Link("See the episodes", address(view="find", board=group.id, **place))
    return KeyFinding("Why", f"{text}: {count:,} of {counted(modes.total(), 'failure')}.", [link])


def _scenarios(rows: Sequence[LeaderboardRow]) -> str:
    cells = [cell for row in rows for cell in row.mean.cells]
    titles = [*dict.fromkeys(scenario_title(cell.scenario) for cell in cells)]
    return f"the mean over {in_words(titles)}" if len(titles) > 1 else "".join(titles)


def _passes(mean: Mean) -> str:
    value, low, high = mean.score() or (0, None, None)
    is_stopped = any(part.stopped for part in mean.parts)
    text = f"passes {percent(value)}%{' so far' * is_stopped}"
    if low is not None and high is not None:
        text += f" (95% interval {percent(low)} to {percent(high)})"
    text += f" on {mean.basis}"
    prices = [f"{dollars(cost)} an episode"] if (cost := mean.cost.per_episode) else []
    if mean.latency and mean.latency.median >= 0.005:
        prices.append(f"{seconds(mean.latency.median)} a turn")
    return f"{text}, at {in_words(prices)}" if prices else text


def _cheaper_rival(rows: Sequence[LeaderboardRow]) -> Iterator[str]:
    """Yield a clause on the best of those that cost less than the first, on the same tasks."""
    first, *others = rows
    for row in others:
        if not (row.rank and (lead := contrast(shared_pairs(first.runs, row.runs)))):
            continue
        own, theirs = (one.cost.per_episode for one in alike({0: row.mean, 1: first.mean}).values())
        if own is not None and theirs and own * NOTABLE_RATIO < theirs:
            size = percent(abs(lead.difference.value))
            score = "the same score" if size == "0.0" else f"{size} points less"
            if lead.difference.value < 0 and size != "0.0":
                score = f"{size} points more"
            yield (
                f"{row.contestant.name} costs {own / theirs:.0%} as much as "
                f"{first.contestant.name} ({dollars(own)} an episode), for {score} "
                "on the same tasks"
            )
            return


def _dearest_language(group: ComparisonGroup, row: LeaderboardRow) -> Iterator[str]:
    ratios = {
        one.language: ratio
        for one in language_prices(group)
        if (one.contestant, one.scenario) == (row.contestant, group.main_scenario)
        and (ratio := one.cost_ratio)
    }
    if ratios and ratios[dearest := max(ratios, key=ratios.__getitem__)] >= NOTABLE_RATIO:
        yield (
            f"{group.variant_title(dearest)} costs {row.contestant.name} "
            f"{ratios[dearest]:.2f} times as much as {group.baseline_title}"
            + ", the most of any language"
            * (len(ratios) > 1)
        )
