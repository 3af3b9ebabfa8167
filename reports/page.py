"""The page. Every number in it is computed and worded here; its scripts only show and hide them.

The template escapes all text, and the scripts build nodes and never parse HTML.
"""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.text import printable
from seatau_harness.common.wording import counted
from seatau_harness.metrics.audit.finding import CHECKS
from seatau_harness.reports import methods, names
from seatau_harness.reports.figures.gallery import Drawn
from seatau_harness.reports.findings import findings, main_scenario
from seatau_harness.reports.heat import heat_map, shade
from seatau_harness.reports.names import METRICS, PASS
from seatau_harness.reports.results import SIMULATED, Board, Results, Run, total
from seatau_harness.reports.scores import (
    Gaps,
    Standing,
    floor,
    score,
    standings,
    unflagged_score,
    value,
)
from seatau_harness.reports.table import Column, Table, p_value, percent, points
from seatau_harness.reports.viewer import EPISODES_A_FILE

ALL = ""
_SCORE = Column("", show=percent)
_GAP = Column("", show=points)


class Section(NamedTuple):
    gaps: Gaps
    tables: dict[str, list[Table]]  # by topic
    figures: list[Drawn]
    subfolder: str  # under tables/ and figures/


class Ranking(NamedTuple):
    """The leaderboard for one choice of the filters."""

    scenario: str
    language: str
    domain: str
    standings: list[Standing]


def render_page(results: Results, sections: Sequence[Section]) -> str:
    web = files("seatau_harness.reports") / "web"
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda shown: printable(shown) if type(shown) is str else shown,
    )
    environment.globals |= {
        "asset": lambda name: (web / name).read_text("utf-8"),
        "shown": _SCORE.shown,
        "rankings": rankings,
        "mix_rankings": mix_rankings,
        "choices": _choices,
        "METRICS": METRICS,
        "SIMULATED": SIMULATED,
        "methods": methods,
        "names": names,
        **{
            function.__name__: function
            for function in (counted, findings, heat_map, main_scenario, shade, total, value)
        },
    }
    runs = {
        run.number: _described(run, section.gaps, number)
        for number, section in enumerate(sections)
        for run in section.gaps.board.runs
        if run.rewards
    }
    data = {"runs": runs, "episodesAFile": EPISODES_A_FILE, "checks": CHECKS}
    template = environment.from_string((web / "page.html").read_text("utf-8"))
    return template.render(results=results, sections=sections, data=data)


def rankings(board: Board) -> Iterator[Ranking]:
    plain = sorted(
        (run for run in board.runs if not run.place.tool_mix), key=lambda r: r.place.order
    )
    for scenario, runs in grouped(plain, lambda run: run.place.scenario).items():
        for language, domain in product([ALL, *board.languages], [ALL, *board.domains]):
            chosen = [
                run
                for run in runs
                if language in (ALL, run.place.language) and domain in (ALL, run.place.domain)
            ]
            if chosen:
                yield Ranking(scenario, language, domain, standings(chosen))


def mix_rankings(board: Board) -> Iterator[Ranking]:
    mixed = sorted((run for run in board.runs if run.place.tool_mix), key=lambda r: r.place.order)
    for mix, runs in grouped(mixed, lambda run: run.place.variant).items():
        yield Ranking(ALL, mix, ALL, standings(runs))


def _choices(board: Board) -> dict[str, dict[str, str]]:
    scenarios = sorted(
        {run.place.scenario for run in board.runs if not run.place.tool_mix},
        key=lambda name: names.position(name, names.SCENARIOS),
    )
    return {
        "scenario": {name: names.scenario_title(name) for name in scenarios},
        "language": {ALL: "All"} | {code: board.variant_title(code) for code in board.languages},
        "domain": {ALL: "All"} | {name: name for name in board.domains},
    }


def _described(run: Run, gaps: Gaps, board_number: int) -> Json:
    """What the viewer shows of a run before it has loaded anything."""
    board = gaps.board
    english, gap, idle = board.baseline(run), gaps.by_cell.get(run), floor([run])
    figures = [(title, *_SCORE.shown(score([run], key))[:2]) for key, title in METRICS.items()]
    if gap and gap.p_holm is not None:
        text, interval, _ = _GAP.shown(gap.difference)
        figures.append(("Gap to English", text, f"{interval} p (Holm) {p_value(gap.p_holm)}"))
    if run.flagged:
        title = f"{METRICS[PASS]} without {counted(len(run.flagged), 'flagged task')}"
        figures.append((title, *_SCORE.shown(unflagged_score([run]))[:2]))
    if idle is not None:
        figures.append(("Doing nothing", percent(idle), ""))
    return {
        "board": board_number,
        "title": board.place_title(run.place),
        "contestant": str(run.entry),
        "language": run.place.language,
        "english": english and english.number,
        "isEnglish": run.place.is_baseline,
        "family": min(
            r.number for r in board.entries[run.entry] if r.place.domain == run.place.domain
        ),
        "counts": str(run.counts),
        "complete": run.counts.complete,
        "figures": figures,
        "flagged": list((run.flagged or {}).items()),
        "idle": sorted(run.idle_passes or ()),
    }
