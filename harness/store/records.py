"""What the store holds, as the rest of the harness sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

import orjson

from seatau_harness.common.jsontext import Json, encode
from seatau_harness.common.wording import dollars
from seatau_harness.domains.messages import Termination
from seatau_harness.metrics.simulated import is_scripted

Status = Literal["pending", "unscored", "scored", "failed"]


def digest_of(value: Any) -> str:
    """A short name for any JSON value, whatever the order of its keys."""
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        text = encode(value)
    return blake2b(text, digest_size=8).hexdigest()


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


class Context(NamedTuple):
    """What an episode was played under, so that reviews and exports need no pack."""

    policy: str
    user_guidelines: str
    components: list[str]
    agent_labels: list[str]  # the fastText labels that count as the expected language
    user_labels: list[str]


class Planned(NamedTuple):
    episode_id: str  # unique in the store
    sweep: str
    identity: str  # the same in every sweep that has this episode; owns its calls
    scenario: str
    domain: str
    language: str
    tool_mix: str | None
    agent_label: str
    agent_llm: str
    agent_strategy: str
    user_llm: str | None  # None beside a solo agent
    user_strategy: str | None
    task_id: str
    trial: int
    seed: int | None
    task_digest: str  # documents: the task as it was played, and its `Context`
    context_digest: str


class Fault(NamedTuple):
    """What went wrong, and whose doing it was."""

    kind: str  # empty, malformed, context_overflow, content_filter, provider, plugin, scoring, ...
    role: str | None
    message: str


class Episode(NamedTuple):
    """A planned episode, with what became of it."""

    plan: Planned
    status: Status
    termination_reason: Termination | None
    stop_token: str | None
    started_at: float | None  # Unix time
    duration: float | None
    published_reward: float | None  # imported episodes only
    reward: float | None
    agent_language_correctness: float | None
    user_language_correctness: float | None
    early_stop: bool  # the user said something and stopped, with an expected write untried
    judge_llm: str | None
    lid_model: str | None
    fault: Fault | None


def simulated_contestants(episodes: Iterable[Episode]) -> set[tuple[str, str | None]]:
    """Their labels and user strategies. One scripted verdict is enough to taint a mean."""
    return {
        (one.plan.agent_label, one.plan.user_strategy)
        for one in episodes
        if any(map(is_scripted, (one.plan.agent_llm, one.plan.user_llm, one.judge_llm)))
    }


class Assessment(NamedTuple):
    """The detail behind a score."""

    reward_info: Json | None  # in the reference's form; None while unscored
    differences: list[Json]
    labels: list[tuple[int, str, float]]  # turn_idx, language, confidence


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


class Call(NamedTuple):
    """One model reply in the journal. The defaults suit a call known only from an imported file."""

    sweep: str
    owner: str  # an episode's identity, or whatever else the call belongs to
    role: str
    model: str
    number: int = 0
    draw: int = 0
    turn_idx: int | None = None  # of the message that it went into
    digest: bytes = b""  # of the request, the model and its arguments
    endpoint: bytes = b""  # a digest too
    host: str | None = None
    rejected: bool = False  # never served again
    reused: bool = False  # another sweep paid for it
    fault: str | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    finished_at: float | None = None
    body: bytes = b""  # the reply, as JSON


class Totals(NamedTuple):
    """The sum of some calls."""

    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = 0.0  # None if any call's is unknown
    spent: float | None = 0.0  # the same without reused calls


class Spent(NamedTuple):
    """What a sweep has paid for in one role."""

    calls: int
    unpriced_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float

    def __str__(self) -> str:
        """An unknown cost is never shown as nothing."""
        if not self.unpriced_calls:
            return dollars(self.cost)
        if self.unpriced_calls == self.calls:
            return "cost unknown"
        return f"{dollars(self.cost)} + {self.unpriced_calls:,} unpriced calls"

    @classmethod
    def sum(cls, parts: Iterable["Spent"]) -> "Spent":
        return cls._make(map(sum, zip(cls(0, 0, 0, 0, 0.0), *parts, strict=True)))
