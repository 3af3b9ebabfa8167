"""Figures of what the agent costs."""

from collections.abc import Mapping
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from seatau_harness.common.grouping import grouped
from seatau_harness.reports.figures.canvas import (
    GREY,
    INK,
    WIDTH,
    Chart,
    contestant_keys,
    label,
    legend,
    looks,
    marks,
    offset,
    panels,
)
from seatau_harness.reports.names import scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.runs import Contestant, variant_order
from seatau_harness.reports.scores.side_by_side import contenders, rests_on
from seatau_harness.reports.tables.prices import language_prices
from seatau_harness.results.means import Mean

_FRONTIER: dict[str, Any] = {"color": GREY, "linestyle": (0, (2, 1.5))}


def frontier(means: Mapping[Contestant, Mean]) -> list[tuple[float, float]]:
    """Return the cost and the percentage of each contestant that beats all the cheaper ones."""
    dots = [(one.cost.per_episode or 0, round(100 * (one.value or 0), 1)) for one in means.values()]
    found: list[tuple[float, float]] = []
    for cost, score in sorted(dots, key=lambda dot: (dot[0], -dot[1])):
        if not found or score > found[-1][1]:
            found.append((cost, score))
    return found


def cost_vs_score(group: ComparisonGroup) -> Chart | None:
    means = {who: mean for who, mean in contenders(group).items() if mean.cost.per_episode}
    if len(means) < 2:
        return None
    figure, ((axes,),) = panels(1, 1, 2.6, width=5.6)
    styles = looks(group)
    for contestant, mean in means.items():
        marks(axes, [mean.cost.per_episode or 0], [mean.score()], ms=5, **styles[contestant])
    costs = [mean.cost.per_episode or 0 for mean in means.values()]
    ends = min(costs) / 1.6, max(costs) * 1.6
    xs, ys = zip(*frontier(means), strict=True)
    axes.step([*xs, ends[1]], [*ys, ys[-1]], where="post", zorder=1, **_FRONTIER)
    axes.set(xscale="log", xlim=ends, ylim=(0, 100))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if ends[1] < 300 * ends[0] else (1,)))
    axes.xaxis.set_major_formatter(lambda cost, _: f"${cost:f}".rstrip("0").rstrip("."))
    axes.xaxis.set_minor_formatter(NullFormatter())
    scenario = label(scenario_title(group.main_scenario))
    axes.set(xlabel="The agent's dollars an episode", ylabel=f"pass^1 in {scenario} (%)")
    axes.grid()
    keys = {str(who): Line2D([], [], linestyle="", **styles[who]) for who in means}
    legend(figure, keys | {"Frontier": Line2D([], [], **_FRONTIER)})
    caption = "The frontier is the best score that each price buys. Bars are 95% intervals."
    basis = rests_on(means, group.contestants, str).replace("no score", "no score or no price")
    return Chart(figure, caption, basis)


def cost_by_language(group: ComparisonGroup) -> Chart | None:
    priced = [one for one in language_prices(group) if one.language in group.languages]
    if not (priced := [one for one in priced if one.cost_ratio]):
        return None
    scenarios = grouped(priced, lambda one: one.scenario)
    codes = sorted({one.language for one in priced}, key=variant_order)
    styles, count = looks(group), len(group.contestants)
    height = 0.75 + len(codes) * (0.17 + 0.07 * count)
    width = min(WIDTH, 1.6 + 2.2 * len(scenarios))
    figure, (row,) = panels(1, len(scenarios), height, width=width, sharex=True, sharey=True)
    for axes, (scenario, some) in zip(row, scenarios.items(), strict=True):
        axes.axvline(1, color=INK, linewidth=0.7)
        for one in some:
            at = codes.index(one.language) + offset([*styles].index(one.contestant), count, 0.7)
            axes.plot([one.cost_ratio or 0], [at], **styles[one.contestant])
        xlabel = f"Cost, times that in {label(group.baseline_title)}"
        axes.set(title=label(scenario_title(scenario)), xlabel=xlabel)
        axes.grid(axis="x")
    row[0].set_yticks(range(len(codes)), [label(group.variant_title(code)) for code in codes])
    row[0].set_ylim(len(codes) - 0.5, -0.5)
    shown = {str(one.contestant) for one in priced}
    legend(figure, {name: key for name, key in contestant_keys(group).items() if name in shown})
    caption = f"The agent's dollars an episode, against {group.baseline_title} on the same tasks."
    bases = sorted({one.second.basis for one in priced})
    return Chart(figure, caption, f"The marks rest on {'; or '.join(bases)}.")
