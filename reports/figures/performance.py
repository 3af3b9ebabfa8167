"""Figures of rewards."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted
from seatau_harness.metrics.stats.statistics import Estimate, pearson
from seatau_harness.reports import names
from seatau_harness.reports.figures.canvas import (
    GREY,
    INK,
    RED,
    WIDTH,
    Chart,
    coloured_matrix,
    contestant_keys,
    label,
    legend,
    looks,
    marks,
    offset,
    panels,
)
from seatau_harness.reports.names import METRICS, PASS, RHO, domain_title, scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import Gaps, value
from seatau_harness.reports.scores.runs import Run, variant_order
from seatau_harness.reports.scores.side_by_side import (
    against_english,
    by_language,
    language_runs,
    languages_rest_on,
    means_by,
    rests_on,
)
from seatau_harness.results.means import Mean, alike, by_domain

MOST_PANELS = 6  # in a row
_BARS = "Bars are 95% intervals over tasks."
_THEIR_MEAN: dict[str, Any] = {"color": GREY, "linestyle": (0, (2, 1.5)), "marker": "_", "ms": 9}
_ENDS: list[dict[str, Any]] = [  # the baseline's, and the second languages'
    {"color": INK, "marker": "o", "markersize": 6, "markerfacecolor": "white"},
    {"color": RED, "marker": "o", "markersize": 3.2},
]


def gaps_to_english(group: ComparisonGroup) -> Chart | None:
    found = {
        key: gap for key, gap in Gaps(group).by_language.items() if key[1][1] in group.languages
    }
    if not found:
        return None
    scenarios = _scenarios([scenario for _, (scenario, _) in found])
    languages = sorted({language for _, (_, language) in found}, key=variant_order)
    count, baseline = len(group.contestants), label(group.baseline_title)
    height = 0.75 + len(languages) * (0.17 + 0.07 * count)
    width = min(WIDTH, 1.6 + 2.2 * len(scenarios))
    figure, (row,) = panels(1, len(scenarios), height, width=width, sharex=True, sharey=True)
    for axes, scenario in zip(row, scenarios, strict=True):
        axes.axvline(0, color=INK, linewidth=0.7)
        for number, (contestant, style) in enumerate(looks(group).items()):
            gaps = [found.get((contestant, (scenario, language))) for language in languages]
            at = [position + offset(number, count, 0.7) for position in range(len(languages))]
            for filled in (True, False):
                some = [
                    g.difference if g and (g.significant or g.p is None) == filled else None
                    for g in gaps
                ]
                face = style["color"] if filled else "white"
                marks(axes, at, some, across=True, linestyle="", markerfacecolor=face, **style)
        axes.set(title=label(scenario_title(scenario)), xlabel=f"pass^1 minus {baseline} (points)")
        axes.grid(axis="x")
        for position in range(1, len(languages), 2):
            axes.axhspan(position - 0.5, position + 0.5, color="#f4f5f7", linewidth=0, zorder=0)
    row[0].set_yticks(range(len(languages)), [label(group.variant_title(c)) for c in languages])
    row[0].set_ylim(len(languages) - 0.5, -0.5)
    keys = contestant_keys(group)
    if any(gap.p is not None for gap in found.values()):
        for name, face in (f"Differs from {baseline}", GREY), ("Could be chance", "white"):
            keys[name] = Line2D([], [], color=GREY, marker="o", markerfacecolor=face, linestyle="")
    legend(figure, keys)
    filled_means = f"A filled mark differs from {group.baseline_title} after Holm's correction."
    evidence = f" {_BARS} {filled_means}" if group.runs[0].rewards else ""
    bases = sorted({", ".join(map(domain_title, gap.domains)) for gap in found.values()})
    basis = f"Each gap is on the tasks that both its sides have, in {'; or in '.join(bases)}."
    caption = f"Each language against {group.baseline_title}, with the domains averaged.{evidence}"
    return Chart(figure, caption, basis)


def language_degradation(group: ComparisonGroup) -> Chart | None:
    runs = language_runs(group)
    scenarios = _scenarios([run.cell.scenario for run in runs])
    source = group.source_language
    baselines = {run.cell.scenario for run in runs if run.cell.is_baseline}
    languages = [code for code in group.languages if code != source]
    if len(scenarios) < 2 or not languages or not (metrics := _metrics(runs)):
        return None
    columns = min(len(languages), MOST_PANELS)
    bands = math.ceil(len(languages) / columns)
    width = min(WIDTH, 1.6 + 1.6 * columns)
    height = 0.8 + 1.25 * bands * len(metrics)
    figure, grid = panels(
        bands * len(metrics), columns, height, width=width, sharex=True, sharey=True
    )
    whole = means_by(runs, lambda run: (run.contestant, run.cell.scenario, run.cell.language))
    means = {metric: alike(whole, by_domain, metric) for metric in metrics}
    for position in range(bands * columns):
        for level, metric in enumerate(metrics):
            axes = grid[position // columns * len(metrics) + level][position % columns]
            if position >= len(languages):
                axes.set_axis_off()
                continue
            keys = [(s, source if s in baselines else languages[position]) for s in scenarios]
            _lines(
                axes,
                group,
                [[means[metric].get((e, *key)) for key in keys] for e in group.contestants],
                metric,
            )
            titles = [label(scenario_title(scenario)) for scenario in scenarios]
            axes.set_xticks(
                range(len(titles)), titles, rotation=40, ha="right", rotation_mode="anchor"
            )
            axes.set_title("" if level else label(group.variant_title(languages[position])))
            axes.set_ylabel("" if position % columns else f"{METRICS[metric]} (%)")
    legend(figure, _keys_with_mean(group))
    caption = f"Scores as more of the task is in the second language. {_lines_mean(group)}"
    basis = rests_on(
        means[metrics[0]],
        whole,
        lambda key: f"{key[0]} in {group.variant_title(key[2])} {scenario_title(key[1])}",
    )
    return Chart(figure, caption, basis)


def perf_tool_mix(group: ComparisonGroup) -> Chart | None:
    mixes = sorted(
        {run.cell.tool_mix for run in group.runs if run.cell.tool_mix}, key=variant_order
    )
    if not (metrics := _metrics([run for run in group.runs if run.cell.tool_mix])):
        return None
    variants = [group.source_language] * any(run.cell.is_baseline for run in group.runs) + mixes
    mixed = {run.contestant for run in group.runs if run.cell.tool_mix}
    runs = [
        r for r in group.runs if r.cell.tool_mix or (r.cell.is_baseline and r.contestant in mixed)
    ]
    whole = means_by(runs, lambda run: (run.contestant, run.cell.variant))
    means = {metric: alike(whole, by_domain, metric) for metric in metrics}
    figure, (row,) = panels(1, len(metrics), 2.0, width=1.2 + 2.9 * len(metrics), sharey=True)
    titles = [label(group.variant_title(variant)) for variant in variants]
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("".join(titles)) > 36 else {}
    for axes, metric in zip(row, metrics, strict=True):
        rows = [
            [means[metric].get((contestant, variant)) for variant in variants]
            for contestant in group.contestants
        ]
        _lines(axes, group, [own if any(own) else [] for own in rows], metric)
        axes.set_xticks(range(len(titles)), titles, **slant)
        axes.set(ylabel=f"{METRICS[metric]} (%)", xlabel="Languages of the tool descriptions")
    keys = _keys_with_mean(group, len(mixed))
    others = {str(contestant) for contestant in group.contestants.keys() - mixed}
    legend(figure, {name: key for name, key in keys.items() if name not in others})
    caption = f"Scores as the tools are described in more languages. {_lines_mean(group)}"
    basis = rests_on(
        means[metrics[0]], whole, lambda key: f"{key[0]} in {group.variant_title(key[1])}"
    )
    return Chart(figure, caption, basis)


def perf_by_language(group: ComparisonGroup) -> Chart | None:
    runs = language_runs(group)
    if not (metrics := _metrics(runs)):
        return None
    titles = [label(group.variant_title(code)) for code in group.languages]
    is_radar = len(titles) >= 3
    polar = {"projection": "polar"} if is_radar else {}
    size = {"height": 2.7 if is_radar else 1.8, "width": 1.0 + 3.0 * len(metrics)}
    figure, (row,) = panels(1, len(metrics), subplot_kw=polar, **size)
    for axes, metric in zip(row, metrics, strict=True):
        means = by_language(group, metric)
        for number, (contestant, style) in enumerate(looks(group).items()):
            own = (means.get((contestant, code)) for code in group.languages)
            found = [mean.score(metric, by=by_domain) if mean else None for mean in own]
            if is_radar:
                _polygon(axes, found, style)
            else:
                at = [
                    position + offset(number, len(group.contestants))
                    for position in range(len(titles))
                ]
                marks(axes, at, found, linestyle="", **style)
        axes.set_title(f"{METRICS[metric]} (%)", pad=12 if is_radar else 4)
        if is_radar:
            _radar_axes(axes, titles)
        else:
            axes.set_xticks(range(len(titles)), titles)
            axes.set(xlim=(-0.5, len(titles) - 0.5), ylim=(0, 100))
            axes.grid(axis="y")
    legend(figure, contestant_keys(group))
    caption = "Each language's score: the mean over domains and over its scenarios."
    return Chart(figure, caption, languages_rest_on(group))


def en_vs_l2_perf(group: ComparisonGroup) -> Chart | None:
    found = {metric: against_english(group, metric) for metric in (PASS, RHO)}
    if not (both := found[PASS]):
        return None
    metrics = [metric for metric, some in found.items() if some]
    figure, (row,) = panels(1, len(metrics), 0.55 + 0.21 * len(both), sharey=True)
    for axes, metric in zip(row, metrics, strict=True):
        for position, key in enumerate(both):
            english, others = found[metric].get(key, (Mean([]), Mean([])))
            ends = [english.score(metric), others.score(metric, by=lambda cell: cell.language)]
            known = [100 * end.value for end in ends if end]
            axes.plot(known, [position] * len(known), color="#c3c8d0", linewidth=2.5)
            for end, style in zip(ends, _ENDS, strict=True):
                marks(axes, [position], [end and Estimate(end.value)], across=True, **style)
        axes.set(xlabel=f"{METRICS[metric]} (%)", xlim=(0, 100), ylim=(len(both) - 0.5, -0.5))
        axes.grid(axis="x")
    row[0].set_yticks(
        range(len(both)), [f"{label(domain_title(d))} · {label(e.name)}" for d, e in both]
    )
    keys = zip((label(group.baseline_title), "Mean of the second languages"), _ENDS, strict=True)
    legend(figure, {name: Line2D([], [], linestyle="", **style) for name, style in keys})
    bases = dict.fromkeys(english.basis for english, _ in both.values())
    basis = f"A domain's rows rest on the same cells, and on {'; '.join(bases)}."
    caption = f"{group.baseline_title} against the second languages, by domain and contestant."
    return Chart(figure, caption, basis)


def metric_correlation_matrix(group: ComparisonGroup) -> Chart | None:
    runs_by = grouped(
        language_runs(group), lambda r: (r.cell.language, r.cell.domain, r.contestant)
    )
    codes = group.languages
    matrix = np.full((len(codes), len(codes)), np.nan)
    for metric, above in (PASS, True), (RHO, False):
        means: dict[str, dict[object, float]] = {code: {} for code in codes}
        for (code, *unit), runs in runs_by.items():
            if known := [one for run in runs if (one := value(run, metric)) is not None]:
                means[code][tuple(unit)] = fmean(known)
        for y, x in np.ndindex(matrix.shape):
            first, second = means[codes[y]], means[codes[x]]
            pairs = [(first[unit], second[unit]) for unit in first if unit in second]
            if (
                x != y
                and (x > y) == above
                and len(pairs) >= 3
                and (r := pearson(pairs)) is not None
            ):
                matrix[y, x] = r
    if np.isnan(matrix).all():
        return None
    side = 1.3 + 0.4 * len(codes)
    figure, ((axes,),) = panels(1, 1, side - 0.1, width=max(side + 0.9, 3.3))
    titles = [label(group.variant_title(code)) for code in codes]
    coloured_matrix(axes, matrix, titles, titles, "{:.2f}", limits=(-1, 1), colours="RdBu")
    axes.set_title("Pearson's r: pass^1 above\nthe diagonal, ρ³ below")
    units = counted(len({key[1:] for key in runs_by}), "pair")
    return Chart(
        figure, f"How well one language predicts another, over {units} of domain and contestant."
    )


def _scenarios(found: Sequence[str]) -> list[str]:
    return sorted(set(found), key=lambda name: names.position(name, names.SCENARIOS))


def _metrics(runs: Sequence[Run]) -> list[str]:
    return [one for one in (PASS, RHO) if any(value(run, one) is not None for run in runs)]


def _lines(
    axes: Axes, group: ComparisonGroup, cells: Sequence[Sequence[Mean | None]], metric: str
) -> None:
    """A line for each contestant, and their mean wherever all of them have a score."""
    rows = []
    for number, (style, own) in enumerate(zip(looks(group).values(), cells, strict=True)):
        if own:
            rows.append(found := [mean.score(metric) if mean else None for mean in own])
            at = [position + offset(number, len(cells)) for position in range(len(own))]
            marks(axes, at, found, **style)
    if len(rows) > 1:
        known = ([one.value for one in column if one] for column in zip(*rows, strict=True))
        means = [Estimate(fmean(some)) if len(some) == len(rows) else None for some in known]
        marks(axes, range(len(means)), means, zorder=1, **_THEIR_MEAN)
    axes.set(xlim=(-0.4, max(*map(len, cells), 1) - 0.6), ylim=(0, 100))
    axes.grid(axis="y")


def _keys_with_mean(group: ComparisonGroup, count: int | None = None) -> dict[str, Line2D]:
    mean = {"Their mean": Line2D([], [], **_THEIR_MEAN)}
    return contestant_keys(group) | (mean if (count or len(group.contestants)) > 1 else {})


def _lines_mean(group: ComparisonGroup) -> str:
    return "Domains are averaged." + (f" {_BARS}" if group.runs[0].rewards else "")


def _polygon(axes: Axes, found: Sequence[Estimate | None], style: dict[str, Any]) -> None:
    angles = np.linspace(0, 2 * np.pi, len(found) + 1)
    radii = [100 * one.value if one else np.nan for one in [*found, found[0]]]
    axes.plot(angles, radii, clip_on=False, **style)


def _radar_axes(axes: Any, titles: Sequence[str]) -> None:
    axes.set_theta_zero_location("N")
    axes.set_theta_direction(-1)
    angles = np.linspace(0, 2 * np.pi, len(titles), endpoint=False)
    axes.set_xticks(angles, titles)
    for text, angle in zip(axes.get_xticklabels(), angles, strict=True):
        side = round(math.sin(angle), 1)
        text.set_horizontalalignment("center" if not side else "left" if side > 0 else "right")
    axes.tick_params(axis="x", pad=-1)
    axes.set_rlim(0, 100)
    axes.set_rgrids([25, 50, 75, 100], angle=180 / len(titles), color=GREY, fontsize=6)
    axes.spines["polar"].set_visible(False)
