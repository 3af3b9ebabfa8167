"""One moment of a running sweep. It is stored too, so that `status` can show it from elsewhere."""

import re
from dataclasses import asdict, dataclass, field
from typing import Self

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.jsontext import Json
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import Spent


@dataclass
class Square:
    """One scenario in one language or mix, over all domains and contestants, for one user."""

    scenario: str
    column: str
    passed: int = 0
    scored: int = 0
    user: str = ""  # named only if the sweep has several


@dataclass
class Endpoint:
    name: str
    rate: float
    in_flight: int
    window: int
    latency: float | None
    refusals: int
    retries: int
    state: str


@dataclass
class Snapshot:
    sweep: str
    simulated: bool
    planned: int
    scored: int
    failed: int
    unscored: int
    live: int
    elapsed: float
    seconds_left: float | None
    squares: list[Square]
    endpoints: list[Endpoint]
    spent: Spent
    budget: float | None
    projected: float | None
    reused: int
    errors: list[str]
    stopping: str | None
    warnings: dict[str, dict[str, int]] = field(default_factory=dict)  # this run's, by column
    racing: list[str] = field(default_factory=list)  # the contestants that are left in a race
    dropped: list[str] = field(default_factory=list)

    def to_json(self) -> Json:
        return asdict(self) | {"spent": list(self.spent)}

    @classmethod
    def from_json(cls, fields: Json) -> Self:
        parts: Json = {
            "squares": [Square(**square) for square in fields["squares"]],
            "endpoints": [Endpoint(**endpoint) for endpoint in fields["endpoints"]],
            "spent": Spent(*fields["spent"]),
        }
        return cls(**fields | parts)


def column_of(episode: Planned | CellId) -> str:
    """Its language, or a short name for its mix: `mix3` for the benchmark's of three languages."""
    if episode.tool_mix is None:
        return episode.language
    uniform = re.match(r"(\d+)lang_uniform_", episode.tool_mix)
    return f"mix{uniform[1]}" if uniform else episode.tool_mix
