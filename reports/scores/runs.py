"""A run is one contestant in one cell."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.jsontext import encode
from seatau_harness.common.user_profile import PLAIN, TEXT, UserProfile
from seatau_harness.metrics.stats.statistics import Ratio
from seatau_harness.reports import names
from seatau_harness.reports.scores.counts import Counts
from seatau_harness.reports.scores.observations import Observations
from seatau_harness.results.means import CellResults

OWN_EDITION = "seatau"
USUAL_SPLIT = "base"
PROVENANCE = (  # the fields of a contestant that go with it into CSV files
    *("sweep", "protocol", "user_strategy", "simulated"),
    *("edition", "split", "retrieval_config"),
    *("user_llm", "persona", "channel"),
)


class Contestant(NamedTuple):
    """A contestant, as one sweep measured it with one user."""

    label: str
    sweep: str = ""
    protocol: str = ""
    user_strategy: str = ""  # none beside a solo agent
    simulated: bool = False
    qualifier: str = ""  # what tells it from a namesake
    edition: str = OWN_EDITION
    split: str = ""  # none if it was not recorded
    retrieval_config: str = ""  # banking's, with its arguments
    user_llm: str = ""  # none in a cell table that does not say
    persona: str = PLAIN
    channel: str = TEXT

    @property
    def user(self) -> UserProfile:
        return UserProfile(
            self.user_llm or None, self.user_strategy or None, self.persona, self.channel
        )

    @property
    def name(self) -> str:
        return f"{self.label} [{self.qualifier}]" if self.qualifier else self.label

    @property
    def id(self) -> str:
        return address_of(self.sweep, self.label, *self.user, self.split or USUAL_SPLIT)

    def __str__(self) -> str:
        return f"{self.name} (simulated)" if self.simulated else self.name


@dataclass(eq=False)
class Run:
    contestant: Contestant
    cell: CellId
    counts: Counts
    agent_llm: str = ""
    pack: str | None = None  # its fingerprint
    rewards: Mapping[str, Sequence[float | None]] = field(default_factory=dict)  # by task
    given: dict[str, float] = field(default_factory=dict)  # a cell table's numbers, in their place
    seen: Observations = field(default_factory=Observations)
    flagged: dict[str, list[str]] | None = None  # task: the audit's checks; None with no audit
    idle_passes: set[str] | None = None
    english_values: dict[str, str] = field(default_factory=dict)  # of the tools' translated ones
    costs: Mapping[str, Sequence[float | None]] = field(default_factory=dict)  # the agent's
    turn_seconds: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        return address_of(self.contestant.id, *self.cell)

    @cached_property
    def results(self) -> CellResults:
        stopped = bool(self.counts.stopped)
        return CellResults(
            self.cell, self.rewards, self.costs, self.turn_seconds, self.given, stopped
        )

    @property
    def ratios(self) -> dict[str, Ratio]:
        return self.results.ratios

    def to_json(self) -> list[Any]:
        """Return every field as JSON values, from which to tell whether a run has changed."""
        plain = {
            **{name: list(getattr(self, name)) for name in ("contestant", "cell", "counts")},
            "seen": self.seen.to_json(),
            "idle_passes": None if self.idle_passes is None else sorted(self.idle_passes),
        }
        return [plain.get(one.name, getattr(self, one.name)) for one in fields(self)]

    @property
    def is_scored(self) -> bool:
        return self.results.has(names.PASS)

    @property
    def on_target(self) -> float | None:
        """The share of the agent's own turns in the expected language, or a cell table's score."""
        return self.given.get("agent_language_correctness", self.seen.on_target("agent"))

    def mean(self, measure: str) -> float | None:
        """Of anything that `Observations` averages, such as `db_match`."""
        return self.given.get(measure, self.seen.mean(measure))


def address_of(*parts: str | None) -> str:
    """A name in the page's links, which stays the same whatever else the report holds."""
    return blake2b(encode(parts), digest_size=6).hexdigest()


def total(runs: Iterable[Run]) -> Counts:
    return Counts(*map(sum, zip(*(run.counts for run in set(runs)), strict=True)))


def cell_order(cell: CellId) -> tuple[bool, tuple[int, str], tuple[int, str], str]:
    scenario = names.position(cell.scenario, names.SCENARIOS)
    return bool(cell.tool_mix), scenario, variant_order(cell.variant), cell.domain


def variant_order(variant: str) -> tuple[int, str]:
    return names.position(variant, [*names.LANGUAGES, *names.MIXES])
