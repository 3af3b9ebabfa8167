"""A side of a comparison, and what a comparison holds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from seatau_harness.reports.names import ALL, LANGUAGES, mix_title
from seatau_harness.reports.scores.cautions import SIMULATED
from seatau_harness.reports.scores.groups import Board, Results, Source
from seatau_harness.reports.scores.runs import OWN_EDITION, USUAL_SPLIT, Entry, Place, Run
from seatau_harness.reports.tables.breakdown import Part
from seatau_harness.reports.tables.performance import DOMAIN, SCENARIO
from seatau_harness.reports.tables.table import Column, Row, Table

PLACE = [
    SCENARIO,
    DOMAIN,
    Column("language", "Language", lambda code: LANGUAGES.get(code) or mix_title(code)),
]


class Side(NamedTuple):
    entry: Entry
    runs: list[Run]
    source: Source
    tasks: dict[tuple[Place, str], str]  # digests, by cell and id
    store: str = ""  # named only if the two sides' differ

    def __str__(self) -> str:
        store = f" of {self.store}" if self.store else ""
        split = "" if self.entry.split in ("", USUAL_SPLIT) else f" (split {self.entry.split})"
        return f"{self.entry}, in the sweep {self.entry.sweep}{store}{split}"

    @property
    def conditions(self) -> dict[str, Any]:
        facts, models = self.source.facts, self.source.models
        contestant = facts.get("contestants", {}).get(self.entry.label, {})
        return {
            **{f"agent {key}": value for key, value in contestant.items()},
            **facts.get("conditions", {}),
            "edition": self.entry.edition,
            "protocol": self.entry.protocol,
            "user strategy": self.entry.user_strategy,
            "retrieval config": self.entry.retrieval_config or None,
            "pack": facts.get("pack_fingerprint"),
            **{role: models.get(role) for role in ("judge", "language detector")},
        }

    def introduction(self, name: str) -> str:
        entry = self.entry
        edition = "" if entry.edition == OWN_EDITION else f" Edition: {entry.edition}."
        retrieval = f" Retrieval: {entry.retrieval_config}." if entry.retrieval_config else ""
        return f"{name}: {self}. {self.source.pack_statement}.{edition}{retrieval}"

    def caveats(self, prefix: str = "") -> list[str]:
        """All that a report would say beside these scores, but that they are simulated."""
        board = self.board_with()
        own = (f"agent {self.entry.label}", "user", "judge")
        adapted = (
            f"Adapted for {r}: {how}." for r, how in self.source.adaptations.items() if r in own
        )
        said = [*board.caveats, *board.warnings.values(), *adapted]
        return [prefix + one for one in said if one != SIMULATED]

    def board_with(self, *others: "Side") -> Board:
        sides = (self, *others)
        runs, sources = [run for s in sides for run in s.runs], [s.source for s in sides]
        return Board(runs, sources, Results(runs, sources).language_names)


class Comparison(NamedTuple):
    heading: list[str]
    caveats: list[str]
    tables: list[Table]
    differences: list[str]  # in method
    explanation: Sequence[str] = ()
    objections: Sequence[str] = ()  # to letting the first side replace the second
    bars: Mapping[str, Mapping[str, Sequence[Part]]] = {}  # by scenario and cell
    board: Board | None = None  # of both sides


def pooled(place: Place) -> Place:
    return Place(place.scenario, ALL, ALL, place.tool_mix)


def where(place: Place) -> Row:
    return {"scenario": place.scenario, "domain": place.domain, "language": place.variant}
