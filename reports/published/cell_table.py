"""A table with a row for each run, such as `experiments.csv`, as results with no episodes."""

import re
import unicodedata
from collections.abc import Iterable

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.user_profile import PLAIN, TEXT
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.reports import names
from seatau_harness.reports.names import METRICS, PASS, RHO
from seatau_harness.reports.published.sheet import Sheet, SheetLine, plain, read_sheet
from seatau_harness.reports.scores.counts import MARKS, STATUSES, Counts
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from seatau_harness.reports.scores.runs import OWN_EDITION, PROVENANCE, Contestant, Run

LARGEST_FILE = 5_000_000
LANGUAGE_SCORES = ("user_language_correctness", "agent_language_correctness")
MEASURES = ("read_action", "write_action", "db_match", *LANGUAGE_SCORES)
TOTALS = ("total_simulations", "total_tasks")
_LABELS = ("agent_label", "model", "normalized_agent_llm", "agent_llm")  # the best first
_NEEDED = {name: {name} for name in ("scenario", "domain", "language", PASS)} | {
    "model": set(_LABELS)
}
_ALIASES = {
    "language": ("language_senario", "language_scenario", "lang"),
    **{f"pass_hat_{k}": (f"pass^{k}",) for k in (1, 2, 3)},
    RHO: ("rho^3", "ρ³"),
}
_MIXTURES = ("mixed_judges", "mixed_hosts", "unusable_user")
_OWN = (*PROVENANCE, "complete", *STATUSES, *MARKS, *_MIXTURES)
_COLUMNS = {
    plain(spelling): name
    for name in (*_NEEDED, *_LABELS, *METRICS, *MEASURES, *TOTALS, *_OWN)
    for spelling in (name, *_ALIASES.get(name, ()))
}
_SCENARIOS = {plain(name): name for name in names.SCENARIOS} | {"enbaseline": names.BASELINE}
_LANGUAGES = {plain(n): code for code, name in names.LANGUAGES.items() for n in (code, name)}
_MIXES = {
    plain(spelling): mix
    for mix, size in names.MIXES.items()
    for spelling in (mix, f"mix{size}", f"tool_mix_{size}")
}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": None}


def read_cell_table(text: str, source: str) -> ReportData:
    sheet = read_sheet(text, source, _COLUMNS, _NEEDED)
    shares = _shares(sheet)
    spellings: dict[str, str] = {}
    found: dict[tuple[Contestant, CellId], tuple[SheetLine, Run]] = {}
    for line in sheet.lines:
        run = _run(line, shares[line.number], spellings)
        earlier, same = found.setdefault((run.contestant, run.cell), (line, run))
        if same.given != run.given:
            raise line.error(f"line {earlier.number} has other scores for this model and cell.")
    runs = [run for _, run in found.values()]
    notes = ["A cell table has no tasks, so there are no intervals, tests or transcripts."]
    languages = {
        run.cell.language: run.cell.language.title()
        for run in runs
        if run.cell.language not in names.LANGUAGES
    }
    facts = {"languages": languages}
    return ReportData(
        runs, [SourceDescription(source, "cell table", facts, notes=notes + sheet.notes)]
    )


def _run(line: SheetLine, given: dict[str, float], spellings: dict[str, str]) -> Run:
    label = _first(line, _LABELS)
    for column in ("scenario", "domain", "language"):
        if not plain(line.text(column)):
            raise line.error(f"{column} is empty.")
    if not label:
        raise line.error("the model is empty.")
    model = _first(line, ["agent_llm"]) or label
    contestant = Contestant(
        spellings.setdefault(label.casefold(), label),
        _first(line, ["sweep"]),
        line.text("protocol").lower(),
        line.text("user_strategy"),
        bool(_flag(line, "simulated")) or is_scripted(model.lower()),
        edition=line.text("edition").lower() or OWN_EDITION,
        split=line.text("split"),
        retrieval_config=line.text("retrieval_config"),
        user_llm=line.text("user_llm") if line.text("user_strategy") else "",
        persona=line.text("persona") or PLAIN,
        channel=line.text("channel") or TEXT,
    )
    given |= {key: count for key in TOTALS if (count := line.count(key)) is not None}
    return Run(contestant, _cell(line), _counts(line, given), model, given=given)


def _first(line: SheetLine, columns: Iterable[str]) -> str:
    text = next(filter(None, map(line.text, columns)), "")
    return re.sub(r"^'(?=[=+@-])", "", " ".join(text.split()))  # our own guard against formulas


def _cell(line: SheetLine) -> CellId:
    scenario, domain, variant = (
        unicodedata.normalize("NFKC", line.text(key)).lower().rstrip(".")
        for key in ("scenario", "domain", "language")
    )
    scenario = _SCENARIOS.get(plain(scenario), scenario)
    if plain(variant) in _MIXES or re.match(r"\d+lang_|tool_mix_", variant):
        return CellId(scenario, domain, names.ENGLISH, _MIXES.get(plain(variant), variant))
    return CellId(scenario, domain, _LANGUAGES.get(plain(variant), variant))


def _counts(line: SheetLine, given: dict[str, float]) -> Counts:
    """Also takes out a ρ³ above 1, which the reference gives when tasks have uneven trials."""
    counts = {name: line.count(name) or 0 for name in (*STATUSES, *MARKS)}
    counts |= {name: bool(_flag(line, name)) for name in _MIXTURES}
    episodes, tasks = (given.get(key) for key in TOTALS)
    impossible = given.get(RHO, 0) > 1 or given.get("pass_hat_3", 0) > given.get(PASS, 1)
    if impossible:
        given.pop(RHO, None)
    ragged = bool(episodes and tasks and episodes % tasks)
    uneven = impossible or ragged or PASS not in given or _flag(line, "complete") is False
    return Counts(**counts, uneven=uneven, unknown=line.count("scored") is None)


def _flag(line: SheetLine, column: str) -> bool | None:
    if (text := line.text(column).lower()) not in _FLAGS:
        raise line.error(f"{column} is {line.text(column)!r}, not true or false.")
    return _FLAGS[text]


def _shares(sheet: Sheet) -> dict[int, dict[str, float]]:
    """Each line's scores as fractions. Bare numbers are percentages if pass^1's all have to be."""
    shares: dict[int, dict[str, float]] = {line.number: {} for line in sheet.lines}
    table_in_percent = False
    for column in (*METRICS, *MEASURES):
        found = [(line, *figure) for line in sheet.lines if (figure := line.figure(column))]
        bare = [(line, number) for line, number, signed in found if number and not signed]
        if column == PASS:
            table_in_percent = bool(bare) and all(number > 1 for _, number in bare)
        in_percent = table_in_percent or column in sheet.in_percent
        if table_in_percent and column not in sheet.in_percent and bare:
            line, largest = max(bare, key=lambda pair: pair[1])
            if largest <= 1:
                raise line.error(
                    f"{column} is {line.text(column)!r}, but {PASS} is in percent. Write all the "
                    "scores as fractions, or give the percentages a % sign."
                )
        for line, number, signed in found:
            share = round(number / 100, 10) if signed or in_percent else number
            if share < 0 or share > (_highest_rho(shares[line.number]) if column == RHO else 1):
                raise line.error(
                    f"{column} is {line.text(column)!r}. Write scores as fractions from 0 to 1, or "
                    "as percentages with a % sign."
                )
            shares[line.number][column] = share
    return shares


def _highest_rho(shares: dict[str, float]) -> float:
    return float("inf") if shares.get("pass_hat_3", 0) > shares.get(PASS, 1) else 1
