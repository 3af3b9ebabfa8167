"""What a report is made from. A run is one contestant in one cell; a board holds comparable runs.

A contestant's sweeps are never merged, and nothing is averaged across boards: protocols, user
strategies, packs, and simulated and real models each have a board of their own.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.metrics.statistics import Ratio, pass_ratio, rho_ratio
from seatau_harness.reports import names
from seatau_harness.reports.observations import Observations

SIMULATED = "Simulated: scripted models played, so these scores say nothing about any real model."


class Entry(NamedTuple):
    """A contestant, as one sweep measured it."""

    label: str
    sweep: str = ""
    protocol: str = ""
    user_strategy: str = ""  # none beside a solo agent
    simulated: bool = False
    qualifier: str = ""  # what tells it from a namesake

    @property
    def name(self) -> str:
        return f"{self.label} [{self.qualifier}]" if self.qualifier else self.label

    def __str__(self) -> str:
        return f"{self.name} (simulated)" if self.simulated else self.name


class Place(NamedTuple):
    """A cell."""

    scenario: str
    domain: str
    language: str
    tool_mix: str | None = None

    @property
    def variant(self) -> str:
        return self.tool_mix or self.language

    @property
    def is_baseline(self) -> bool:
        return self.scenario == names.BASELINE and self.variant == names.ENGLISH

    @property
    def order(self) -> tuple[bool, tuple[int, str], tuple[int, str], str]:
        scenario = names.position(self.scenario, names.SCENARIOS)
        return bool(self.tool_mix), scenario, variant_order(self.variant), self.domain


class Counts(NamedTuple):
    """What became of the episodes behind a score. A cell table may not say."""

    scored: int = 0
    failed: int = 0
    unscored: int = 0
    pending: int = 0
    uneven: int = 0  # runs whose tasks differ in their numbers of scored trials
    unknown: int = 0  # runs with no counts

    @property
    def planned(self) -> int:
        return self.scored + self.failed + self.unscored + self.pending

    @property
    def complete(self) -> bool:
        return self.scored == self.planned and not self.uneven

    def __str__(self) -> str:
        parts = [f"{self.scored:,} of {self.planned:,} scored"]
        missing = {"failed": self.failed, "unscored": self.unscored, "pending": self.pending}
        parts += [f"{count:,} {status}" for status, count in missing.items() if count]
        if self.unknown:
            parts = ["counts not given"]
        if self.uneven and self.scored == self.planned:
            parts.append("incomplete" if self.unknown else "uneven trials")
        return ", ".join(parts)


@dataclass(eq=False)
class Run:
    entry: Entry
    place: Place
    counts: Counts
    agent_llm: str = ""
    pack: str | None = None  # its fingerprint
    rewards: dict[str, list[float | None]] = field(default_factory=dict)  # by task
    given: dict[str, float] = field(default_factory=dict)  # a cell table's numbers, in their place
    seen: Observations = field(default_factory=Observations)
    flagged: dict[str, list[str]] | None = None  # task: the audit's checks; None with no audit
    idle_passes: set[str] | None = None
    number: int = 0  # in the viewer

    @cached_property
    def ratios(self) -> dict[str, Ratio]:
        domain, rewards = self.place.domain, self.rewards
        passes = {f"pass_hat_{k}": pass_ratio(domain, rewards, k) for k in (1, 2, 3)}
        return passes | {names.RHO: rho_ratio(domain, rewards)}

    def mean(self, measure: str) -> float | None:
        """Of anything that `Observations` averages, such as `db_match`."""
        return self.given.get(measure, self.seen.mean(measure))


@dataclass
class Source:
    """A sweep's description, or a cell table's."""

    name: str
    origin: str
    facts: Json = field(default_factory=dict)  # the stored description
    models: dict[str, list[str]] = field(default_factory=dict)  # by role, as the episodes name them
    notes: list[str] = field(default_factory=list)
    rerun: str = ""  # a settings file

    @property
    def pack_statement(self) -> str:
        released = self.facts.get("pack_is_release")
        if released is None:
            return "Not known to be the released benchmark"
        return "The released benchmark" if released else "Not the released benchmark"


@dataclass(eq=False)
class Board:
    runs: list[Run]
    sources: list[Source]
    language_names: dict[str, str]
    title: str = ""  # what tells it from the report's other boards

    @cached_property
    def entries(self) -> dict[Entry, list[Run]]:
        return grouped(self.runs, lambda run: run.entry)

    @cached_property
    def domains(self) -> list[str]:
        return sorted({run.place.domain for run in self.runs})

    @cached_property
    def languages(self) -> list[str]:
        found = {run.place.language for run in self.runs if not run.place.tool_mix}
        return sorted(found, key=variant_order)

    @property
    def simulated(self) -> bool:
        return self.runs[0].entry.simulated

    @property
    def conditions(self) -> list[str]:
        entry = self.runs[0].entry
        found = list(dict.fromkeys(source.pack_statement for source in self.sources))
        if entry.protocol:
            user = f"User strategy: {entry.user_strategy}" if entry.user_strategy else "No user"
            found += [f"Protocol: {entry.protocol}", user]
        return found

    @property
    def caveats(self) -> list[str]:
        """What has to stand beside any of this board's numbers."""
        found = [SIMULATED] if self.simulated else []
        if lacking := sum(not run.counts.complete for run in self.runs):
            counts = total(self.runs)
            episodes = "" if counts.unknown else f" Episodes: {counts}."
            found.append(f"Incomplete cells: {lacking:,} of {len(self.runs):,}.{episodes}")
        return found

    @property
    def notes(self) -> list[str]:
        found = [note for source in self.sources for note in source.notes]
        for role in "user", "judge":
            used = {tuple(source.models[role]) for source in self.sources if role in source.models}
            if len(used) > 1:
                found.append(f"These sweeps differ in their {role} model. See the methods.")
        return found

    def baseline(self, run: Run) -> Run | None:
        """The English run that this one is paired with."""
        return None if run.place.is_baseline else self._baselines.get((run.entry, run.place.domain))

    def variant_title(self, variant: str) -> str:
        return self.language_names.get(variant) or names.mix_title(variant)

    def place_title(self, place: Place) -> str:
        language = [] if place.is_baseline else [self.variant_title(place.variant)]
        return " · ".join([names.scenario_title(place.scenario), place.domain, *language])

    @cached_property
    def _baselines(self) -> dict[tuple[Entry, str], Run]:
        return {(run.entry, run.place.domain): run for run in self.runs if run.place.is_baseline}


class Results(NamedTuple):
    runs: list[Run]
    sources: list[Source]

    @property
    def language_names(self) -> dict[str, str]:
        found = names.LANGUAGES.copy()
        for source in self.sources:
            found |= source.facts.get("languages", {})
        return found

    def boards(self) -> list[Board]:
        def conditions(run: Run) -> tuple[str, ...]:
            entry = run.entry
            user = f"user {entry.user_strategy}" if entry.user_strategy else "solo"
            pack = f"pack {run.pack[:8]}" if run.pack else "unknown pack"
            return ("simulated" if entry.simulated else "real", entry.protocol, user, pack)

        groups = grouped(sorted(self.runs, key=lambda run: run.entry.simulated), conditions)
        differ = [len(set(values)) > 1 for values in zip(*groups, strict=True)]
        boards = []
        for key, runs in groups.items():
            qualify(runs)
            entries = {entry: at for at, entry in enumerate(grouped(runs, lambda run: run.entry))}
            runs.sort(key=lambda run: (entries[run.entry], run.place.order))
            sweeps = {entry.sweep for entry in entries}
            sources = [one for one in self.sources if one.name in sweeps] or self.sources
            title = ", ".join(part for part, shown in zip(key, differ, strict=True) if shown)
            boards.append(Board(runs, sources, self.language_names, title))
        return boards


def qualify(runs: Sequence[Run]) -> None:
    """Add the sweep to the names of contestants that share a label."""
    uses = Counter(entry.label for entry in {run.entry for run in runs})
    for run in runs:
        if uses[run.entry.label] > 1:
            run.entry = run.entry._replace(qualifier=run.entry.sweep)


def total(runs: Iterable[Run]) -> Counts:
    return Counts(*map(sum, zip(*(run.counts for run in set(runs)), strict=True)))


def variant_order(variant: str) -> tuple[int, str]:
    return names.position(variant, [*names.LANGUAGES, *names.MIXES])
