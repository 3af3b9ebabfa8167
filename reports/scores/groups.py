"""What a report is made from: runs, and groups of the runs that can be compared.

A contestant's sweeps are never merged, and nothing is averaged across groups. Editions, protocols,
user profiles, voices and lines, packs, splits, retrieval configs, and simulated and real models
each have a group of their own.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.secrets import without_addresses
from seatau_harness.common.user_profile import DUPLEX, TEXT, UserProfile
from seatau_harness.reports import names
from seatau_harness.reports.scores import cautions
from seatau_harness.reports.scores.counts import Counts
from seatau_harness.reports.scores.observations import Observations
from seatau_harness.reports.scores.runs import (
    OWN_EDITION,
    USUAL_SPLIT,
    Contestant,
    Run,
    address_of,
    cell_order,
    total,
    variant_order,
)
from seatau_harness.results.standings import task_choice
from seatau_harness.store.values import RaceEntry

_MARKS = {"user_llm": "User model", "persona": "Persona", "channel": "Channel"}
_OF_THE_LINE = ("speech_complexity", "noise")  # the same in every language


@dataclass
class SourceDescription:
    """A sweep's description, or a cell table's."""

    name: str
    origin: str
    facts: Json = field(default_factory=dict)  # the stored description
    models: dict[str, list[str]] = field(default_factory=dict)  # by role, as the episodes name them
    notes: list[str] = field(default_factory=list)
    rerun: str = ""  # a settings file
    counts: Counts = field(default_factory=Counts)  # of all its runs
    filters: str = ""  # that chose its episodes, as flags
    is_chosen_by_outcome: bool = False  # by those filters
    race: list[RaceEntry] = field(default_factory=list)  # of races that speak for the whole sweep

    @property
    def adaptations(self) -> dict[str, str]:
        """For each model, how its requests were changed so that its endpoint would take them."""
        made = self.facts.get("adaptations", {})
        return {route: without_addresses("; ".join(some)) for route, some in made.items() if some}

    def speech(self, channel: str) -> Json:
        """Return the settings that decide what an agent hears over this channel."""
        voices = {} if channel == TEXT else self.facts.get("speech", {})
        found = dict(self.facts.get("calls", {})) if channel == DUPLEX else {}
        for language, voice in voices.items():
            for name, value in voice.items():
                found[name if name in _OF_THE_LINE else f"{name} in {language}"] = value
        return found

    @property
    def pack_statement(self) -> str:
        released = self.facts.get("pack_is_release")
        if released is None:
            return "Not known to be the released benchmark"
        return "The released benchmark" if released else "Not the released benchmark"


@dataclass(eq=False)
class ComparisonGroup:
    runs: list[Run]
    sources: list[SourceDescription]
    language_names: dict[str, str]
    title: str = ""  # what tells it from the report's other groups
    id: str = ""
    users: Collection[UserProfile] = ()  # of all the report's groups

    @cached_property
    def contestants(self) -> dict[Contestant, list[Run]]:
        return grouped(self.runs, lambda run: run.contestant)

    @cached_property
    def domains(self) -> list[str]:
        return sorted({run.cell.domain for run in self.runs})

    @cached_property
    def languages(self) -> list[str]:
        found = {run.cell.language for run in self.runs if not run.cell.tool_mix}
        return sorted(found, key=variant_order)

    @cached_property
    def seen(self) -> Observations:
        return Observations.joined(run.seen for run in self.runs)

    @cached_property
    def main_scenario(self) -> str:
        """The most localised of the paper's scenarios that has a score, or else any that has."""
        plain = [run for run in self.runs if not run.cell.tool_mix] or self.runs
        present = [run.cell.scenario for run in [r for r in plain if r.is_scored] or plain]
        return next((name for name in reversed(names.SCENARIOS) if name in present), present[0])

    @property
    def main_runs(self) -> list[Run]:
        """The runs by which contestants are ranked first: the main scenario's, without mixes."""
        runs = [run for run in self.runs if run.cell.scenario == self.main_scenario]
        return [run for run in runs if not run.cell.tool_mix] or runs

    @cached_property
    def race(self) -> dict[Contestant, RaceEntry]:
        """Each contestant's entry, if this group is one race: all of it, and nothing else."""
        first, *others = self.contestants
        heat = {
            one.label: one
            for source in self.sources
            for one in source.race
            if (source.name, one.user, one.split or "") == (first.sweep, first.user, first.split)
        }
        planned = {
            who.label: sum(len(trials) for run in runs for trials in run.rewards.values())
            for who, runs in self.contestants.items()
        }
        is_whole = planned == {label: one.planned for label, one in heat.items()}
        if not is_whole or any(who.sweep != first.sweep for who in others):
            return {}
        return {who: heat[who.label] for who in self.contestants}

    @cached_property
    def source_language(self) -> str:
        """The code of the language that its domains are written in."""
        return next((run.cell.language for run in self.runs if run.cell.is_baseline), names.ENGLISH)

    @cached_property
    def baseline_title(self) -> str:
        return names.baseline_title((run.cell for run in self.runs), self.language_names)

    @property
    def simulated(self) -> bool:
        return any(contestant.simulated for contestant in self.contestants)

    @property
    def has_tasks(self) -> bool:
        """False for a cell table, which gives no intervals, tests or transcripts."""
        return any(run.rewards for run in self.runs)

    @property
    def conditions(self) -> list[str]:
        found = [source.pack_statement for source in self.sources]
        for contestant in self.contestants:
            if contestant.edition != OWN_EDITION:
                found.append(f"Edition: {contestant.edition}")
            if contestant.protocol:
                user = (
                    f"User strategy: {contestant.user_strategy}"
                    if contestant.user_strategy
                    else "No user"
                )
                found += [f"Protocol: {contestant.protocol}", user]
            marks = contestant.user.marks(self.users)
            found += [f"{title}: {marks[name]}" for name, title in _MARKS.items() if name in marks]
            if contestant.split not in ("", USUAL_SPLIT):
                found.append(f"Split: {contestant.split}")
            if contestant.retrieval_config:
                found.append(f"Retrieval: {contestant.retrieval_config}")
        for source in self.sources:
            sizes = (len(run.rewards) for run in self.runs if run.contestant.sweep == source.name)
            if choice := task_choice(source.facts.get("settings", {}), sizes):
                found.append(choice.capitalize())
        found += [f"Only {source.filters}" for source in self.sources if source.filters]
        return list(dict.fromkeys(found))

    @cached_property
    def caveats(self) -> list[str]:
        """What has to stand beside any of this group's numbers."""
        found = [*cautions.about_scripts(self.runs), *cautions.about_counts(self.runs)]
        if any(source.is_chosen_by_outcome for source in self.sources):
            found.append("Filters chose these episodes by outcome, so their scores rate no model.")
        return found

    @cached_property
    def warnings(self) -> dict[str, str]:
        return cautions.about_warnings(self.runs, self.variant_title)

    @property
    def notes(self) -> list[str]:
        found = [note for source in self.sources for note in source.notes]
        for source in self.sources:
            adapted = source.adaptations.items()
            found += [f"Adapted in {source.name}, for {route}: {how}." for route, how in adapted]
        judges = {tuple(one.models["judge"]) for one in self.sources if "judge" in one.models}
        if len(judges) > 1:
            found.append("These sweeps differ in their judge model. See the methods.")
        return list(map(without_addresses, found))

    def baseline(self, run: Run) -> Run | None:
        """The English run that this one is paired with, if both users kept to their languages."""
        english = self._baselines.get((run.contestant, run.cell.domain))
        if run.cell.is_baseline or not english or total([run, english]).unusable_user:
            return None
        return english

    def domain_title(self, domain: str) -> str:
        return names.domain_title(domain)

    def variant_title(self, variant: str) -> str:
        return self.language_names.get(variant) or names.mix_title(variant)

    def cell_title(self, cell: CellId) -> str:
        language = [] if cell.is_baseline else [self.variant_title(cell.variant)]
        parts = [names.scenario_title(cell.scenario), names.domain_title(cell.domain), *language]
        return " · ".join(part for part in parts if part != names.ALL)

    @cached_property
    def _baselines(self) -> dict[tuple[Contestant, str], Run]:
        return {(run.contestant, run.cell.domain): run for run in self.runs if run.cell.is_baseline}


class ReportData(NamedTuple):
    runs: list[Run]
    sources: list[SourceDescription]

    @property
    def language_names(self) -> dict[str, str]:
        found = names.LANGUAGES.copy()
        for source in self.sources:
            found |= source.facts.get("languages", {})
        return found

    def groups(self) -> list[ComparisonGroup]:
        retrievals = {run.contestant.retrieval_config for run in self.runs} - {""}

        written = {run.cell.domain: run.cell.language for run in self.runs if run.cell.is_baseline}
        set_ups = self._speech_set_ups()

        def conditions(run: Run) -> tuple[str, ...]:
            contestant = run.contestant
            retrieval = contestant.retrieval_config if len(retrievals) > 1 else ""
            return (
                set_ups.get((contestant.sweep, contestant.channel), ""),
                "simulated" if contestant.simulated else "real",
                f"edition {contestant.edition}",
                contestant.protocol,
                f"user {contestant.user_strategy}" if contestant.user_strategy else "solo",
                *(
                    f"{title.lower()} {value}" if contestant.user_strategy and value else ""
                    for name, title in _MARKS.items()
                    for value in [getattr(contestant, name)]
                ),
                f"pack {run.pack[:8]}" if run.pack else "unknown pack",
                f"split {contestant.split or USUAL_SPLIT}",
                f"retrieval {retrieval}" if retrieval else "no retrieval",
                f"written in {written.get(run.cell.domain, names.ENGLISH)}",
            )

        alike = grouped(sorted(self.runs, key=lambda run: run.contestant.simulated), conditions)
        differ = [len(set(values) - {""}) > 1 for values in zip(*alike, strict=True)]
        groups, users = [], {run.contestant.user for run in self.runs}
        for key, runs in alike.items():
            qualify(runs)
            contestants = {
                contestant: at
                for at, contestant in enumerate(grouped(runs, lambda run: run.contestant))
            }
            runs.sort(key=lambda run: (contestants[run.contestant], cell_order(run.cell)))
            sweeps = {contestant.sweep for contestant in contestants}
            sources = [one for one in self.sources if one.name in sweeps] or self.sources
            title = ", ".join(
                part for part, shown in zip(key, differ, strict=True) if shown and part
            )
            source = {key[-1]} - {f"written in {names.ENGLISH}"}
            unusual = sorted((source | {key[0]}) - {""})
            address = address_of(*key[1:-2], runs[0].contestant.retrieval_config, *unusual)
            groups.append(
                ComparisonGroup(runs, sources, self.language_names, title, address, users)
            )
        return groups

    def _speech_set_ups(self) -> dict[tuple[str, str], str]:
        """Name the speech of each sweep and channel, if sweeps disagree about any setting of it."""
        played = {(run.contestant.sweep, run.contestant.channel) for run in self.runs}
        titles: dict[tuple[str, str], str] = {}
        for channel in {channel for _, channel in played}:
            set_ups: dict[str, Json] = {}  # by the first sweep that has it
            firsts = {}
            for source in (one for one in self.sources if (one.name, channel) in played):
                own = source.speech(channel)
                alike = (name for name, one in set_ups.items() if one | own == own | one)
                firsts[source.name] = first = next(alike, source.name)
                set_ups.setdefault(first, {}).update(own)
            if len(set_ups) > 1:
                titles |= {(name, channel): f"speech as in {one}" for name, one in firsts.items()}
        return titles


def qualify(runs: Sequence[Run]) -> None:
    """Add the sweep to the names of contestants that share a label."""
    uses = Counter(contestant.label for contestant in {run.contestant for run in runs})
    for run in runs:
        if uses[run.contestant.label] > 1:
            run.contestant = run.contestant._replace(qualifier=run.contestant.sweep)
