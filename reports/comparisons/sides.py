"""A side of a comparison, and what a comparison holds."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.reports.names import ALL, LANGUAGES, mix_title
from seatau_harness.reports.scores.cautions import SIMULATED
from seatau_harness.reports.scores.groups import ComparisonGroup, ReportData, SourceDescription
from seatau_harness.reports.scores.runs import OWN_EDITION, USUAL_SPLIT, Contestant, Run
from seatau_harness.reports.tables.breakdown import GapPart
from seatau_harness.reports.tables.performance import DOMAIN, SCENARIO
from seatau_harness.reports.tables.table import Column, ReportTable, Row

CELL = [
    SCENARIO,
    DOMAIN,
    Column("language", "Language", lambda code: LANGUAGES.get(code) or mix_title(code)),
]


class Side(NamedTuple):
    contestant: Contestant
    runs: list[Run]
    source: SourceDescription
    tasks: dict[tuple[CellId, str], str]  # digests, by cell and id
    store: str = ""  # named only if the two sides' differ
    users: Collection[UserProfile] = ()  # all that its sweep has

    def __str__(self) -> str:
        store = f" of {self.store}" if self.store else ""
        split = (
            ""
            if self.contestant.split in ("", USUAL_SPLIT)
            else f" (split {self.contestant.split})"
        )
        who = self.contestant.user.beside(str(self.contestant), self.users)
        return f"{who}, in the sweep {self.contestant.sweep}{store}{split}"

    @property
    def conditions(self) -> dict[str, Any]:
        facts, models = self.source.facts, self.source.models
        contestant = facts.get("contestants", {}).get(self.contestant.label, {})
        return {
            **{f"agent {key}": value for key, value in contestant.items()},
            **facts.get("conditions", {}),
            "edition": self.contestant.edition,
            "protocol": self.contestant.protocol,
            "user_llm": self.contestant.user_llm,
            "user_llm_args": facts.get("users", {}).get(self.contestant.user_llm),
            "user strategy": self.contestant.user_strategy,
            "persona": self.contestant.persona,
            "channel": self.contestant.channel,
            "retrieval config": self.contestant.retrieval_config or None,
            "pack": facts.get("pack_fingerprint"),
            **{role: models.get(role) for role in ("judge", "language detector")},
        }

    def introduction(self, name: str) -> str:
        contestant = self.contestant
        edition = "" if contestant.edition == OWN_EDITION else f" Edition: {contestant.edition}."
        retrieval = (
            f" Retrieval: {contestant.retrieval_config}." if contestant.retrieval_config else ""
        )
        return f"{name}: {self}. {self.source.pack_statement}.{edition}{retrieval}"

    def caveats(self, prefix: str = "") -> list[str]:
        """All that a report would say beside these scores, but that they are simulated."""
        group = self.group_with()
        own = (f"agent {self.contestant.label}", f"user {self.contestant.user_llm}", "judge")
        adapted = (
            f"Adapted for {r}: {how}." for r, how in self.source.adaptations.items() if r in own
        )
        said = [*group.caveats, *group.warnings.values(), *adapted]
        return [prefix + one for one in said if one != SIMULATED]

    def group_with(self, *others: "Side") -> ComparisonGroup:
        sides = (self, *others)
        runs, sources = [run for s in sides for run in s.runs], [s.source for s in sides]
        return ComparisonGroup(runs, sources, ReportData(runs, sources).language_names)


class Comparison(NamedTuple):
    heading: list[str]
    caveats: list[str]
    tables: list[ReportTable]
    differences: list[str]  # in method
    explanation: Sequence[str] = ()
    objections: Sequence[str] = ()  # to letting the first side replace the second
    bars: Mapping[str, Mapping[str, Sequence[GapPart]]] = {}  # by scenario and cell
    group: ComparisonGroup | None = None  # of both sides


def pooled(cell: CellId) -> CellId:
    return CellId(cell.scenario, ALL, ALL, cell.tool_mix)


def where(cell: CellId) -> Row:
    return {"scenario": cell.scenario, "domain": cell.domain, "language": cell.variant}
