"""The page. Every number in it is computed and worded here; its scripts only show and hide them.

The template escapes all text, and the scripts build nodes and never parse HTML.
"""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from seatau_harness.common.grouping import grouped
from seatau_harness.common.text import printable
from seatau_harness.common.wording import counted
from seatau_harness.metrics.audit.finding import CHECKS
from seatau_harness.metrics.diagnosis.failure_modes import MODES
from seatau_harness.metrics.diagnosis.warnings import ADVICE
from seatau_harness.reports import methods, names
from seatau_harness.reports.comparisons.users import UserSummary
from seatau_harness.reports.figures.canvas import font_notice
from seatau_harness.reports.figures.gallery import Drawn
from seatau_harness.reports.findings import findings
from seatau_harness.reports.findings.finding import address
from seatau_harness.reports.names import METRICS, domain_title
from seatau_harness.reports.page.gap_bars import gap_bars
from seatau_harness.reports.page.heat import SHADES, WIDEST_GAP, heat_map, shade
from seatau_harness.reports.page.viewer.episodes import EPISODES_A_FILE
from seatau_harness.reports.page.viewer.runs import outlines, unanswerable
from seatau_harness.reports.scores.cautions import PLANTED, SIMULATED
from seatau_harness.reports.scores.groups import ComparisonGroup, ReportData
from seatau_harness.reports.scores.means import (
    Gaps,
    LeaderboardRow,
    open_range,
    standings,
    value,
)
from seatau_harness.reports.scores.runs import cell_order, total
from seatau_harness.reports.tables.table import (
    Column,
    ReportTable,
    dollars,
    percent,
    points,
    seconds,
)

ALL = ""
_SCORE = Column("", show=percent)


class PageSection(NamedTuple):
    gaps: Gaps
    tables: dict[str, list[ReportTable]]  # by topic
    figures: list[Drawn]
    subfolder: str  # under tables/ and figures/


class Ranking(NamedTuple):
    """The leaderboard for one choice of the filters."""

    scenario: str
    language: str
    domain: str
    standings: list[LeaderboardRow]


def render_page(results: ReportData, sections: Sequence[PageSection], users: UserSummary) -> str:
    web = files(__package__) / "web"
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda shown: printable(shown) if type(shown) is str else shown,
    )
    functions = (address, counted, findings, gap_bars, heat_map, points, shade, total, value)
    environment.globals |= {
        one.__name__: one for one in (open_range, percent, dollars, seconds, font_notice)
    }
    environment.globals |= {function.__name__: function for function in functions} | {
        "asset": lambda name: (web / name).read_text("utf-8"),
        "shown": _SCORE.shown,
        "rankings": rankings,
        "mix_rankings": mix_rankings,
        "choices": _choices,
        "METRICS": METRICS,
        "PLANTED": PLANTED,
        "SHADES": SHADES,
        "SIMULATED": SIMULATED,
        "WIDEST_GAP": WIDEST_GAP,
        "methods": methods,
        "names": names,
    }
    groups = [section.gaps.group for section in sections]
    data = {
        "runs": list(outlines(groups)),
        "unanswerable": unanswerable(groups),
        "episodesAFile": EPISODES_A_FILE,
        "advice": ADVICE,
        "checks": CHECKS,
        "modes": MODES,
    }
    template = environment.from_string((web / "page.html").read_text("utf-8"))
    return template.render(results=results, sections=sections, users=users, data=data)


def rankings(group: ComparisonGroup) -> Iterator[Ranking]:
    plain = sorted(
        (run for run in group.runs if not run.cell.tool_mix), key=lambda r: cell_order(r.cell)
    )
    for scenario, runs in grouped(plain, lambda run: run.cell.scenario).items():
        for language, domain in product([ALL, *group.languages], [ALL, *group.domains]):
            chosen = [
                run
                for run in runs
                if language in (ALL, run.cell.language) and domain in (ALL, run.cell.domain)
            ]
            if chosen:
                yield Ranking(scenario, language, domain, standings(chosen))


def mix_rankings(group: ComparisonGroup) -> Iterator[Ranking]:
    mixed = sorted(
        (run for run in group.runs if run.cell.tool_mix), key=lambda r: cell_order(r.cell)
    )
    for mix, runs in grouped(mixed, lambda run: run.cell.variant).items():
        yield Ranking(ALL, mix, ALL, standings(runs))


def _choices(group: ComparisonGroup) -> dict[str, dict[str, str]]:
    scenarios = sorted(
        {run.cell.scenario for run in group.runs if not run.cell.tool_mix},
        key=lambda name: names.position(name, names.SCENARIOS),
    )
    return {
        "scenario": {name: names.scenario_title(name) for name in scenarios},
        "language": {ALL: "All"} | {code: group.variant_title(code) for code in group.languages},
        "domain": {ALL: "All"} | {name: domain_title(name) for name in group.domains},
    }
