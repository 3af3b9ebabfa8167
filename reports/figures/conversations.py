"""Figures of what happened in the conversations. The scripted greeting is left out of all."""

from statistics import fmean, linear_regression

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted
from seatau_harness.metrics.stats.statistics import SEED, pearson
from seatau_harness.reports import names
from seatau_harness.reports.figures.canvas import (
    AMBER,
    BLUE,
    INK,
    RED,
    WIDTH,
    Chart,
    coloured_matrix,
    label,
    legend,
    look,
    panels,
)
from seatau_harness.reports.names import METRICS, PASS, ROLES, domain_title, scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import value
from seatau_harness.reports.scores.observations import SEVERITIES, Observations
from seatau_harness.reports.scores.reviewed import coverage, review_note
from seatau_harness.reports.scores.runs import Run, variant_order
from seatau_harness.reports.scores.side_by_side import in_every_language
from seatau_harness.reports.tables.conversations import drift

LAST_TURN = 24
FEWEST_TURNS = 10  # at a position, for its share to be drawn
_SEVERITY_COLOURS = dict(zip(SEVERITIES, (RED, AMBER, "#c9d3e2"), strict=True))


def error_breakdown(group: ComparisonGroup) -> Chart | None:
    reviewed = [run for run in group.runs if _is_reviewed(run) and not run.cell.tool_mix]
    sides = {(run.cell.scenario, run.cell.language) for run in reviewed}
    units = grouped(reviewed, lambda run: (run.contestant, run.cell.domain)).values()
    if not (reviewed := [run for some in units if len(some) == len(sides) for run in some]):
        return None
    english = [run for run in reviewed if run.cell.is_baseline]
    scenarios = _by_scenario([run for run in reviewed if run not in english] or english)
    roles = [role for role in ROLES if any(run.seen.counted(f"{role}_review") for run in reviewed)]
    codes = sorted({run.cell.language for run in reviewed}, key=variant_order)
    height = 0.5 + len(roles) * (0.3 + 0.17 * len(codes))
    figure, grid = panels(
        len(roles), len(scenarios), height, width=_width(scenarios), sharex=True, sharey=True
    )
    for role, row in zip(roles, grid, strict=True):
        for axes, (scenario, runs) in zip(row, scenarios.items(), strict=True):
            shares = np.zeros((len(codes), len(SEVERITIES)))
            for code, some in grouped({*english, *runs}, lambda run: run.cell.language).items():
                if found := _joined(some).counted(f"{role}_review"):
                    shares[codes.index(code)] = [100 * found[s] / found.total() for s in SEVERITIES]
            for at, colour in enumerate(_SEVERITY_COLOURS.values()):
                left = shares[:, :at].sum(axis=1)
                axes.barh(range(len(codes)), shares[:, at], 0.72, left=left, color=colour)
            if english:
                axes.axvline(shares[0, 0], color=INK, linewidth=0.8, linestyle=(0, (2, 1.5)))
            axes.set(title=f"{role.title()} · {label(scenario_title(scenario))}", xlim=(0, 100))
    middle = grid[-1][(len(scenarios) - 1) // 2]
    seen = _joined(reviewed)
    middle.set_xlabel(f"Episodes (%), model-labelled\n{coverage(seen)}")
    grid[0][0].set_yticks(range(len(codes)), [label(group.variant_title(code)) for code in codes])
    grid[0][0].invert_yaxis()
    titles = ("Critical error", "Minor errors only", "No error")
    legend(
        figure, {t: Patch(color=c) for t, c in zip(titles, _SEVERITY_COLOURS.values(), strict=True)}
    )
    line = f" The dashed line is the critical share in {group.baseline_title}." * bool(english)
    return Chart(
        figure, f"Episodes by their worst error.{line} {review_note(seen)}", _pooled(reviewed)
    )


def language_vs_perf(group: ComparisonGroup) -> Chart | None:
    metric = "pass_hat_3" if any(value(r, "pass_hat_3") is not None for r in group.runs) else PASS
    both = {run: (run.on_target, value(run, metric)) for run in group.runs}
    dots = {
        run: (100 * x, 100 * y) for run, (x, y) in both.items() if x is not None and y is not None
    }
    if len(dots) < 3 or (r := pearson(list(dots.values()))) is None:
        return None
    figure, ((axes,),) = panels(1, 1, 2.6, width=5.6)
    keys = {}
    for number, (scenario, runs) in enumerate(_by_scenario(list(dots)).items()):
        xs, ys = zip(*(dots[run] for run in runs), strict=True)
        (keys[scenario_title(scenario)],) = axes.plot(
            xs, ys, linestyle="", alpha=0.7, mew=0, markersize=4, clip_on=False, **look(number)
        )
    xs, ys = zip(*dots.values(), strict=True)
    slope, intercept = linear_regression(xs, ys)
    ends = [min(xs), max(xs)]
    axes.plot(ends, [slope * x + intercept for x in ends], color=INK, linewidth=0.9)
    axes.set_title(f"R² = {r * r:.3f}, over {len(dots):,} cells", loc="left")
    axes.set(xlabel=_language_title(group), ylabel=f"{METRICS[metric]} (%)", ylim=(0, 100))
    axes.grid()
    legend(figure, keys)
    caption = "Whether an agent that keeps to the language also succeeds. Each mark is a cell."
    return Chart(figure, f"{caption} {_greeting_note(group)}")


def language_correctness_heatmap(group: ComparisonGroup) -> Chart | None:
    shares = {
        run: share
        for run in group.runs
        if run.cell.language != group.source_language and (share := run.on_target) is not None
    }
    if not (shares := {run: shares[run] for run in in_every_language(list(shares))}):
        return None
    scenarios = _by_scenario(list(shares))
    codes = sorted({run.cell.language for run in shares}, key=variant_order)
    matrix = np.full((len(scenarios), len(codes)), np.nan)
    for y, runs in enumerate(scenarios.values()):
        for code, some in grouped(runs, lambda run: run.cell.language).items():
            pooled = _joined(some).on_target("agent")  # a cell table has no turns to pool
            mean = fmean(shares[run] for run in some) if pooled is None else pooled
            matrix[y, codes.index(code)] = 100 * mean
    width = max(4.4, 1.9 + 0.6 * len(codes))
    figure, ((axes,),) = panels(1, 1, 0.85 + 0.36 * len(scenarios), width=width)
    rows = [label(scenario_title(scenario)) for scenario in scenarios]
    columns = [label(group.variant_title(code)) for code in codes]
    limits = (min(70.0, float(np.nanmin(matrix))), 100.0)
    coloured_matrix(axes, matrix, rows, columns, "{:.1f}", limits=limits, colours="Blues")
    axes.set_title(_language_title(group))
    caption = "Contestants and domains together. "
    caption += f"In L2 tools the expected language is {group.baseline_title}."
    return Chart(figure, f"{caption} {_greeting_note(group)}", _pooled(list(shares)))


def language_drift(group: ComparisonGroup) -> Chart | None:
    scenarios = _by_scenario([run for run in group.runs if not run.cell.is_baseline])
    curves = {
        (scenario, role): {
            turn: 100 * off / turns
            for turn, (off, turns) in drift(_joined(runs), role).items()
            if turn <= LAST_TURN and turns >= FEWEST_TURNS
        }
        for scenario, runs in scenarios.items()
        for role in ROLES
    }
    if not any(curves.values()):
        return None
    figure, (row,) = panels(
        1, len(scenarios), 1.8, width=_width(scenarios), sharex=True, sharey=True
    )
    for axes, scenario in zip(row, scenarios, strict=True):
        for number, role in enumerate(ROLES):
            curve = curves[scenario, role]
            axes.plot(
                list(curve), list(curve.values()), markersize=2.5, clip_on=False, **look(number)
            )
        axes.set(title=label(scenario_title(scenario)), xlabel="Position in the transcript")
        axes.locator_params(axis="x", integer=True)
        axes.grid(axis="y")
    highest = max(share for curve in curves.values() for share in curve.values())
    row[0].set(ylabel="Off-target turns (%)", ylim=(0, max(5, 1.08 * highest)))
    legend(figure, {role.title(): Line2D([], [], **look(n)) for n, role in enumerate(ROLES)})
    return Chart(
        figure,
        "Drift out of the expected language as a conversation goes on, without the greeting. "
        f"Positions count tool results too. One with under {FEWEST_TURNS} turns is left out.",
    )


def english_share(group: ComparisonGroup) -> Chart | None:
    spoken = in_every_language([r for r in group.runs if r.seen.in_l2 and r.seen.english_turns])
    if not (scenarios := _by_scenario(spoken)):
        return None
    codes = sorted(
        {r.cell.language for runs in scenarios.values() for r in runs}, key=variant_order
    )
    width = min(WIDTH, 1.4 + len(scenarios) * max(2.2, 0.6 * len(codes)))
    figure, (row,) = panels(1, len(scenarios), 2.1, width=width, sharey=True)
    jitter = np.random.default_rng(SEED)
    for axes, (scenario, runs) in zip(row, scenarios.items(), strict=True):
        runs_by = grouped(runs, lambda run: run.cell.language)
        at = [position for position, code in enumerate(codes) if code in runs_by]
        shares = [
            [s for run in runs_by[codes[position]] for s in _english_shares(run)] for position in at
        ]
        for position, some in zip(at, shares, strict=True):
            xs = position + jitter.uniform(-0.22, 0.22, len(some))
            alpha = max(0.12, min(0.6, 25 / len(some)))
            axes.scatter(xs, some, 5, BLUE, alpha=alpha, linewidths=0, clip_on=False)
        axes.boxplot(shares, positions=at, widths=0.56, showfliers=False, manage_ticks=False)
        axes.plot(at, list(map(fmean, shares)), color=RED, marker="D", zorder=5)
        titles = [label(group.variant_title(code)) for code in codes]
        axes.set_xticks(range(len(codes)), titles, rotation=35, ha="right", rotation_mode="anchor")
        axes.set(title=label(scenario_title(scenario)), xlim=(-0.6, len(codes) - 0.4))
        axes.grid(axis="y")
    row[0].set_ylabel("Turns in English (%)")
    row[0].set_ylim(top=max(5, row[0].get_ylim()[1]))
    task = Line2D([], [], color=BLUE, marker="o", markersize=2.5, linestyle="")
    legend(figure, {"One task in one cell": task, "Mean": Line2D([], [], color=RED, marker="D")})
    caption = "How much English the agent writes where it should not, without the greeting."
    return Chart(figure, f"{caption} Boxes are quartiles.", _pooled(spoken))


def _by_scenario(runs: list[Run]) -> dict[str, list[Run]]:
    ordered = sorted(runs, key=lambda run: names.position(run.cell.scenario, names.SCENARIOS))
    return grouped(ordered, lambda run: run.cell.scenario)


def _pooled(runs: list[Run]) -> str:
    domains = ", ".join(sorted({domain_title(run.cell.domain) for run in runs}))
    contestants = counted(len({run.contestant for run in runs}), "contestant")
    return f"Only what every language has is pooled: {contestants}, in {domains}."


def _is_reviewed(run: Run) -> bool:
    return any(run.seen.counted(f"{role}_review") for role in ROLES)


def _joined(runs: list[Run]) -> Observations:
    return Observations.joined(run.seen for run in runs)


def _width(scenarios: dict[str, list[Run]]) -> float:
    return min(WIDTH, 1.8 + 2.2 * len(scenarios))


def _language_title(group: ComparisonGroup) -> str:
    turns = "Agent's turns in the expected language (%)"
    return turns if group.has_tasks else "Agent's language correctness (%)"


def _greeting_note(group: ComparisonGroup) -> str:
    labelled = any(run.seen.turns for run in group.runs)
    return "The greeting is left out." if labelled else "The scores are as given, greeting and all."


def _english_shares(run: Run) -> list[float]:
    turns = run.seen.english_turns
    tasks = dict.fromkeys(task for task, _ in turns)
    return [100 * turns[task, True] / (turns[task, True] + turns[task, False]) for task in tasks]
