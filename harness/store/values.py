"""The values that the store keeps inside its rows, such as a sweep's description."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from hashlib import blake2b
from operator import add
from typing import Any, Literal, NamedTuple

import orjson

from seatau_harness.common.jsontext import Json, encode
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.common.wording import counted, dollars

UNKNOWN = "unknown"  # in place of a name that an imported file does not give
FAILED = "failed"  # the owner of attempts that were billed but gave no reply
NO_USAGE = "no_usage"  # under that owner: what the budget counts for a reply of unknown cost
Status = Literal["pending", "unscored", "scored", "failed"]


def digest_of(value: Any) -> str:
    """A short name for any JSON value, whatever the order of its keys."""
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        text = encode(value)
    return blake2b(text, digest_size=8).hexdigest()


class RaceEntry(NamedTuple):
    """How one contestant stands in the race with one user on one split."""

    label: str
    user: UserProfile
    split: str | None
    dropped: bool
    tasks: int  # on which it was dropped, or on which the race has been judged
    ending: str | None  # of the race: winner, margin or tasks
    margin: float
    planned: int  # its episodes in the race, played or not
    passed: int  # these two only grow, unless episodes are redone or scored again
    missed: int
    heat: str  # a digest that those who raced together share
    is_latest: bool = True  # false once a race has been run without it


@dataclass
class Sweep:
    """A sweep's description. It holds no key and no endpoint."""

    name: str
    created_at: str  # ISO, UTC
    origin: str = "sweep"  # or the format that it was imported from
    version: str = ""  # of seatau-harness
    protocol: str = "reference"  # `Repairs.name`
    settings: Json = field(default_factory=dict)  # of the latest run, enough to rerun it
    conditions: Json = field(default_factory=dict)  # settings that may not change under this name
    contestants: dict[str, Json] = field(default_factory=dict)  # label: model, args, strategy, ...
    judge: Json = field(default_factory=dict)  # model, args
    cells: dict[str, str] = field(default_factory=dict)  # cell: digest of its texts and data
    languages: dict[str, str] = field(default_factory=dict)  # code: display name
    pack_location: str | None = None
    pack_fingerprint: str | None = None
    pack_is_release: bool | None = None
    sent_args: dict[str, Json] = field(default_factory=dict)  # "role label": as really sent
    endpoints: list[str] = field(default_factory=list)  # digests
    edition: str = "seatau"
    retrieval: Json = field(default_factory=dict)  # its config and that one's kwargs, for banking
    adaptations: dict[str, list[str]] = field(default_factory=dict)  # "role label": in words
    renamed: dict[str, str] = field(default_factory=dict)  # a contestant's old label: its new one
    plan_digest: str = ""  # of the latest run's plan and the episodes stored then
    code: dict[str, str] = field(default_factory=dict)  # label: digest of an agent function's code
    runs: list[tuple[float, str]] = field(default_factory=list)  # Unix time, and the plan's digest
    shards: dict[str, list[str]] = field(default_factory=dict)  # "digest I/N": "domain task"s
    left_out: dict[str, list[str]] = field(default_factory=dict)  # "role label": hosts found bad
    blended: dict[str, str] = field(default_factory=dict)  # label: why its score is of no one agent
    compared: str = ""  # a digest of the episodes, when they last showed no outlier
    users: dict[str, Json] = field(default_factory=dict)  # the user's models: their arguments
    speech: dict[str, Json] = field(default_factory=dict)  # language: its voice, models and line
    calls: Json = field(default_factory=dict)  # the timing and the line of its duplex calls
    raced: dict[str, list[Json]] = field(default_factory=dict)  # by label; see `race`

    @classmethod
    def from_stored(cls, fields: Json) -> "Sweep":
        """Formats 1 and 2 have one user model, among the conditions, whose route is "user"."""
        sweep = cls(**fields)
        args = sweep.conditions.pop("user_llm_args", {})
        sweep.conditions.pop("user", None)  # the gym's user strategy
        if model := sweep.conditions.pop("user_llm", None):
            sweep.users[model] = args
            records: list[Json] = [sweep.sent_args, sweep.adaptations]
            for by_route in records:
                if "user" in by_route:
                    by_route[f"user {model}"] = by_route.pop("user")
        return sweep

    @property
    def race(self) -> list[RaceEntry]:
        """The latest race, until a run without one has finished the sweep."""
        return [
            RaceEntry(label, **entry)._replace(user=UserProfile(**entry["user"]))
            for label, entries in self.raced.items()
            if label in self.contestants
            for entry in entries
        ]

    def record_race(self, entries: Sequence[RaceEntry]) -> None:
        """Store these entries. Others from an earlier race stay, since their scores are stopped."""
        heats = {one[1:3] for one in entries}
        earlier = (
            one._replace(is_latest=False, ending=None) if one[1:3] in heats else one
            for one in self.race
        )
        merged = {one[:3]: one for one in (*earlier, *entries)}
        self.raced = {}
        for one in merged.values():
            fields: Json = one._asdict() | {"user": one.user._asdict()}
            self.raced.setdefault(fields.pop("label"), []).append(fields)

    @property
    def has_sound_scoring(self) -> bool:
        """False for a sweep that was imported, or begun before there was sound scoring."""
        return bool(self.settings.get("sound_scoring"))

    @property
    def is_imported(self) -> bool:
        return self.origin != "sweep"


class Context(NamedTuple):
    """What an episode was played under, so that reviews and exports need no pack."""

    policy: str
    user_guidelines: str
    components: list[str]
    agent_labels: list[str]  # the fastText labels that count as the expected language
    user_labels: list[str]

    def labels_of(self, side: str) -> list[str]:
        return self.user_labels if side == "user" else self.agent_labels


class Review(NamedTuple):
    episode_id: str
    kind: str
    review_llm: str
    body: Json


class Usage(NamedTuple):
    prompt_tokens: int | None = None
    cached_tokens: int | None = None  # of the prompt's
    completion_tokens: int | None = None
    reasoning_tokens: int | None = None  # of the completion's
    cost: float | None = None  # dollars; None if unknown
    cache_write_tokens: int | None = None  # of the prompt's
    service_tier: str | None = None  # as the response names it
    cache_saving: float | None = None  # dollars; below 0 for a call that mostly writes


def total_cost(costs: Iterable[float | None]) -> float | None:
    """None if any of them is unknown."""
    listed = list(costs)
    return None if None in listed else sum(filter(None, listed), 0.0)


class Spent(NamedTuple):
    """What a sweep has paid for in one role."""

    calls: int = 0  # that gave a reply; the tokens are theirs
    unpriced_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0.0
    cached_tokens: int = 0
    cache_saving: float = 0.0
    failed_calls: int = 0  # that were billed all the same
    reserved: float = 0.0  # the most that calls of unknown cost may add

    def __str__(self) -> str:
        """An unknown cost is never shown as nothing."""
        text = dollars(self.cost)
        if self.unpriced_calls and self.unpriced_calls == self.calls:
            text = "cost unknown"
        elif self.unpriced_calls:
            text += " + " + counted(self.unpriced_calls, "unpriced call")
        return f"{text} (+ at most {dollars(self.reserved)})" if self.reserved else text

    @property
    def caching(self) -> str:
        """What the providers' prompt caches did, in words. Empty if they reported nothing."""
        if not (self.cached_tokens and self.prompt_tokens):
            return ""
        saved = f", saving {dollars(self.cache_saving)}" if self.cache_saving > 0 else ""
        return f"{self.cached_tokens / self.prompt_tokens:.0%} of prompt tokens cached{saved}"

    def with_reply(self, usage: Usage) -> "Spent":
        calls, unpriced, prompt, completion, cost, cached, saving, failed, reserved = self
        return Spent(
            calls + 1,
            unpriced + (usage.cost is None),
            prompt + (usage.prompt_tokens or 0),
            completion + (usage.completion_tokens or 0),
            cost + (usage.cost or 0.0),
            cached + (usage.cached_tokens or 0),
            saving + (usage.cache_saving or 0.0),
            failed,
            reserved,
        )

    @classmethod
    def sum(cls, parts: Iterable["Spent"]) -> "Spent":
        return reduce(cls.plus, parts, cls())

    def plus(self, other: "Spent") -> "Spent":
        return Spent._make(map(add, self, other))
