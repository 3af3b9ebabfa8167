"""What a run's episodes add up to. Each is counted once as it streams by, and then dropped."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.explain import Check
from seatau_harness.metrics.passk import is_pass
from seatau_harness.metrics.writes import Failure
from seatau_harness.reports.names import ENGLISH, ROLES

ASSERTIONS = ("NL_ASSERTION", "ENV_ASSERTION", "COMMUNICATE")
SEVERITIES = ("critical", "minor", "correct")


class LabelledTurn(NamedTuple):
    """A message that is long enough to have a language."""

    role: str  # agent or user
    turn_idx: int
    language: str
    expected: bool
    greeting: bool  # the scripted opening


@dataclass
class ReportedEpisode:
    """One planned episode, with all that is stored about it."""

    episode_id: str
    task_id: str
    trial: int
    status: str
    reward: float | None = None
    unjudged: bool = False  # scored without its NL assertions
    termination: str | None = None
    stop_token: str | None = None
    early_stop: bool = False
    fault: tuple[str, str | None, str] | None = None  # kind, role, message
    raw_reply: str | None = None  # that is to blame for the fault
    failure: Failure | None = None
    warnings: Sequence[str] = ()
    redone: str = ""  # in words, if this is not the first attempt
    scenario: str = ""  # what the user was told
    is_misfit: bool = False  # imported under the id of another task
    has_greeting: bool = False
    messages: Sequence[Message] = ()
    labels: Sequence[tuple[int, str, float]] = ()
    expected_labels: Mapping[str, Collection[str]] = field(default_factory=dict)  # by role
    checks: Sequence[Check] = ()
    differences: Sequence[Json] = ()
    reviews: Mapping[str, tuple[str, Json]] = field(default_factory=dict)  # kind: model, body

    @property
    def outcome(self) -> str:
        """`pass` or `fail`, else the status."""
        if self.reward is None:
            return self.status
        return "pass" if is_pass(self.reward) else "fail"

    @cached_property
    def turns(self) -> list[LabelledTurn]:
        found = []
        for turn, language, _ in self.labels:
            role = "agent" if self.messages[turn].role == "assistant" else "user"
            expected = language in self.expected_labels[role]
            found.append(
                LabelledTurn(role, turn, language, expected, self.has_greeting and not turn)
            )
        return found

    @cached_property
    def errors(self) -> dict[str, list[Json]]:
        """The tagged errors of each role that was reviewed."""
        found: dict[str, list[Json]] = {}
        if "user" in self.reviews:
            found["user"] = self.reviews["user"][1].get("errors") or []
        if "full" in self.reviews:
            errors = self.reviews["full"][1].get("errors") or ()
            found["agent"] = [error for error in errors if error.get("source") != "user"]
            if any(message.role == "user" for message in self.messages):
                found["user"] = [error for error in errors if error.get("source") == "user"]
        return found

    @cached_property
    def causes(self) -> list[str]:
        """Why a scored episode did not pass: the counted checks that it missed, else its ending."""
        if self.reward is None or is_pass(self.reward):
            return []
        missed = (check.component for check in self.checks if check.counted and not check.met)
        return list(dict.fromkeys(missed)) or [self.termination or "unknown"]


class JudgedAssertion(NamedTuple):
    task_id: str
    component: str
    position: int  # among the task's of this component; the same in every language
    text: str
    counted: bool


@dataclass
class Observations:
    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    sizes: Counter[str] = field(default_factory=Counter)
    turns: Counter[LabelledTurn] = field(default_factory=Counter)
    english_turns: Counter[tuple[str, bool]] = field(default_factory=Counter)  # task, in English
    events: Counter[tuple[str, str]] = field(default_factory=Counter)  # kind, which
    assertions: Counter[tuple[JudgedAssertion, bool]] = field(default_factory=Counter)  # and if met
    tags: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # role, tag, severity
    failures: Counter[tuple[str, Failure]] = field(default_factory=Counter)  # by task
    in_l2: bool = False  # whether the agent was to speak a second language

    @classmethod
    def joined(cls, parts: Iterable["Observations"]) -> Self:
        """The sum, without what is counted by task: other domains use the same ids."""
        whole = cls()
        for part in parts:
            for name, value in part.sums.items():
                whole.sums[name] += value
            whole.sizes.update(part.sizes)
            whole.turns.update(part.turns)
            whole.events.update(part.events)
            whole.tags.update(part.tags)
        return whole

    def mean(self, measure: str) -> float | None:
        return self.sums[measure] / self.sizes[measure] if self.sizes[measure] else None

    def counted(self, kind: str) -> Counter[str]:
        return Counter({which: n for (of, which), n in self.events.items() if of == kind})

    def on_target(self, role: str, *, greeting: bool = False) -> float | None:
        """The share of all the role's turns that are in the expected language."""
        counts: Counter[bool] = Counter()
        for turn, count in self.turns.items():
            if turn.role == role and (greeting or not turn.greeting):
                counts[turn.expected] += count
        return counts[True] / counts.total() if counts else None

    def strays(self, role: str) -> Counter[str]:
        """The role's own turns that are in an unexpected language, by that language."""
        found: Counter[str] = Counter()
        for turn, count in self.turns.items():
            if turn.role == role and not turn.greeting and not turn.expected:
                found[turn.language] += count
        return found

    def assertion_rates(self) -> Iterator[Json]:
        for assertion in dict.fromkeys(assertion for assertion, _ in self.assertions):
            met = self.assertions[assertion, True]
            checked = met + self.assertions[assertion, False]
            yield assertion._asdict() | {"met": met, "checked": checked, "rate": met / checked}

    def add(self, episode: ReportedEpisode) -> None:
        self.add_outcome(episode.task_id, episode.failure, episode.warnings)
        self._add_ending(episode)
        self._add_checks(episode)
        self._add_languages(episode)
        self._add_reviews(episode)

    def add_outcome(self, task_id: str, failure: Failure | None, warnings: Iterable[str]) -> None:
        """The little of an episode that a comparison needs."""
        if failure:
            self.failures[task_id, failure] += 1
        self.events.update(("warning", code) for code in warnings)

    def measure(self, name: str, value: float | None) -> None:
        if value is not None:
            self.sums[name] += value
            self.sizes[name] += 1

    def _add_ending(self, episode: ReportedEpisode) -> None:
        if episode.termination:
            self.events["termination", episode.termination] += 1
        if episode.stop_token:
            self.events["stop_token", episode.stop_token] += 1
        if episode.unjudged:
            self.events["scoring", "unjudged"] += 1
        if episode.early_stop:
            self.events["early_stop", "user"] += 1
        if episode.fault:
            kind, role, _ = episode.fault
            self.events["fault", f"{role}: {kind}" if role else kind] += 1
        for cause in episode.causes:
            self.events["cause", cause] += 1

    def _add_checks(self, episode: ReportedEpisode) -> None:
        positions: dict[str, int] = {}
        for component, text, met, counted, tool_type, *_ in episode.checks:
            if component == "DB":
                self.measure("db_match", met)
            elif component == "ACTION":
                self.measure(f"{tool_type}_action", met)
            elif component in ASSERTIONS:
                position = positions[component] = positions.get(component, -1) + 1
                assertion = JudgedAssertion(episode.task_id, component, position, text, counted)
                self.assertions[assertion, met] += 1
                self.measure(component, met)

    def _add_languages(self, episode: ReportedEpisode) -> None:
        turns = episode.turns
        own = [turn for turn in turns if turn.role == "agent" and not turn.greeting]
        # The greeting alone gives no score to an agent that never spoke.
        self.turns.update(turn for turn in turns if own or not turn.greeting)
        self.in_l2 |= bool(turns) and ENGLISH not in episode.expected_labels["agent"]
        self.english_turns.update([(episode.task_id, turn.language == ENGLISH) for turn in own])

    def _add_reviews(self, episode: ReportedEpisode) -> None:
        errors = episode.errors
        if episode.termination:
            self.events["played", episode.outcome] += 1
        if errors:
            self.events["reviewed", episode.outcome] += 1
        for role in ROLES:
            if role in errors:
                worst = min(map(severity, errors[role]), key=SEVERITIES.index, default="correct")
                self.events[f"{role}_review", worst] += 1
            for error in errors.get(role, ()):
                for tag in error.get("error_tags") or ():
                    self.tags[role, tag, severity(error)] += 1
        for kind, (model, body) in episode.reviews.items():
            self.events["reviewer", model] += 1
            if kind == "auth":
                self.events["authentication", str(body.get("status"))] += 1
            elif kind == "attribution":
                parts = filter(None, (body.get("owner"), body.get("fault_type")))
                self.events["attribution", ": ".join(parts)] += 1


def severity(error: Json) -> str:
    return "critical" if str(error.get("severity")).startswith("critical") else "minor"
