"""What a run's episodes add up to. Each is counted once as it streams by, and then dropped."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Self

from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import TEXT
from seatau_harness.metrics.diagnosis.failure_modes import USERS_MODES
from seatau_harness.metrics.diagnosis.writes import FailureCause
from seatau_harness.metrics.languages.style import TurnStyle, style_of
from seatau_harness.metrics.languages.turn_kinds import TurnKind, kind_of
from seatau_harness.metrics.speech.hearing import Hearing
from seatau_harness.metrics.speech.interaction import Interaction, interaction_of
from seatau_harness.reports.names import ENGLISH, ROLES
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.values import Review

ASSERTIONS = ("NL_ASSERTION", "ENV_ASSERTION", "COMMUNICATE")
SEVERITIES = ("critical", "minor", "correct")


class LabelledTurn(NamedTuple):
    """A message that is long enough to have a language."""

    role: str  # agent or user
    turn_idx: int
    language: str
    expected: bool  # by the reference's strict rule
    greeting: bool  # the scripted opening
    kind: TurnKind


_shared_turn = lru_cache(4096)(LabelledTurn)  # a million turns are a few hundred different ones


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
    failures: Counter[tuple[str, FailureCause]] = field(default_factory=Counter)  # by task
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

    def to_json(self) -> list[Any]:
        """Lists in place of tuples and mappings, in the order in which things were first seen."""
        return [
            *(list(self.sums.items()), list(self.sizes.items())),
            [(*turn, n) for turn, n in self.turns.items()],
            *(list(self.english_turns.items()), list(self.events.items())),
            [(*assertion, met, n) for (assertion, met), n in self.assertions.items()],
            list(self.tags.items()),
            [(task, *failure, n) for (task, failure), n in self.failures.items()],
            self.in_l2,
        ]

    @classmethod
    def from_json(cls, fields: list[Any]) -> Self:
        sums, sizes, turns, english_turns, events, assertions, tags, failures, in_l2 = fields
        return cls(
            defaultdict(float, sums),
            Counter(dict(sizes)),
            Counter({LabelledTurn(*turn): n for *turn, n in turns}),
            Counter({tuple(key): n for key, n in english_turns}),
            Counter({tuple(key): n for key, n in events}),
            Counter({(JudgedAssertion(*one), met): n for *one, met, n in assertions}),
            Counter({tuple(key): n for key, n in tags}),
            Counter({(task, FailureCause(*failure)): n for task, *failure, n in failures}),
            in_l2,
        )

    def mean(self, measure: str) -> float | None:
        return self.sums[measure] / self.sizes[measure] if self.sizes[measure] else None

    @property
    def interaction(self) -> Interaction:
        """The events of its duplex calls."""
        zeros = Interaction()._asdict().items()
        return Interaction._make(type(zero)(self.sums.get(f"call {key}", 0)) for key, zero in zeros)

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
        """The role's own turns that are in a wrong or a neighbouring language, by their label."""
        found: Counter[str] = Counter()
        for turn, count in self.turns.items():
            if turn.role == role and not turn.greeting and turn.kind in ("wrong", "neighbouring"):
                found[turn.language] += count
        return found

    def kinds(self, role: str) -> Counter[TurnKind]:
        """The role's own turns, by their kind."""
        found: Counter[TurnKind] = Counter()
        for turn, count in self.turns.items():
            if turn.role == role and not turn.greeting:
                found[turn.kind] += count
        return found

    def assertion_rates(self) -> Iterator[Json]:
        for assertion in dict.fromkeys(assertion for assertion, _ in self.assertions):
            met = self.assertions[assertion, True]
            checked = met + self.assertions[assertion, False]
            yield assertion._asdict() | {"met": met, "checked": checked, "rate": met / checked}

    def add(
        self,
        episode: StoredEpisode,
        turns: Sequence[LabelledTurn],
        reviews: Mapping[str, Review],
    ) -> None:
        """Count an episode, with its `labelled_turns` and `latest_reviews`."""
        self.add_outcome(episode.task_id, episode.failure, episode.warnings)
        self._add_ending(episode)
        self._add_checks(episode)
        self._add_languages(episode, turns)
        self._add_hearing(episode)
        if episode.termination_reason and (timeline := episode.timeline):
            for name, value in interaction_of(timeline)._asdict().items():
                self.sums[f"call {name}"] += value
        self._add_reviews(episode, reviews)

    def add_outcome(
        self, task_id: str, failure: FailureCause | None, warnings: Iterable[str]
    ) -> None:
        """The little of an episode that a comparison needs."""
        if failure:
            self.failures[task_id, failure] += 1
        self.events.update(("warning", code) for code in warnings)

    def measure(self, name: str, value: float | None) -> None:
        if value is not None:
            self.sums[name] += value
            self.sizes[name] += 1

    def _add_ending(self, episode: StoredEpisode) -> None:
        if episode.termination_reason:
            self.events["termination", episode.termination_reason] += 1
        if episode.stop_token:
            self.events["stop_token", episode.stop_token] += 1
        if not episode.score.rescored.nl_assertions:
            self.events["scoring", "unjudged"] += 1
        for check in episode.user_checks:
            self.events["user_check", check] += 1
        if has_stopped_early(episode):
            self.events["early_stop", "user"] += 1
        if episode.fault:
            kind, role, _ = episode.fault
            self.events["fault", f"{role}: {kind}" if role else kind] += 1
        for cause in _causes(episode):
            self.events["cause", cause] += 1

    def _add_checks(self, episode: StoredEpisode) -> None:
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

    def _add_languages(self, episode: StoredEpisode, turns: Sequence[LabelledTurn]) -> None:
        own = [turn for turn in turns if turn.role == "agent" and not turn.greeting]
        # The greeting alone gives no score to an agent that never spoke.
        self.turns.update(turns if own else [turn for turn in turns if not turn.greeting])
        self.in_l2 |= bool(turns) and ENGLISH not in episode.context.agent_labels
        self.english_turns.update([(episode.task_id, turn.language == ENGLISH) for turn in own])

    def add_style(self, episode: StoredEpisode) -> None:
        """Measure how its user wrote. That is slow, and shown only for a sweep with a persona."""
        language = _users_language(episode)
        messages = episode.messages[len(episode.task.history) :]
        texts = [one.content for one in messages if one.role == "user" and one.content]
        if not (styles := [style for text in texts if (style := style_of(text, language)).words]):
            return
        self.events["user_turn", language] += len(styles)
        for name, values in zip(TurnStyle._fields, zip(*styles, strict=True), strict=True):
            if values[0] is not None:  # a language has a measure in all turns, or in none
                measure = f"user {name} in {language}"
                self.sums[measure] = sum(values, self.sums[measure])
                self.sizes[measure] += len(values)

    def _add_hearing(self, episode: StoredEpisode) -> None:
        if episode.channel != TEXT:
            self.events["spoken", _users_language(episode)] += 1
            for name in Hearing._fields:
                self.measure(name, getattr(episode, name))

    def _add_reviews(self, episode: StoredEpisode, reviews: Mapping[str, Review]) -> None:
        errors = tagged_errors(episode, reviews)
        if episode.termination_reason:
            self.events["played", outcome_of(episode)] += 1
        if errors:
            self.events["reviewed", outcome_of(episode)] += 1
        for role in ROLES:
            if role in errors:
                worst = min(map(severity, errors[role]), key=SEVERITIES.index, default="correct")
                self.events[f"{role}_review", worst] += 1
            for error in errors.get(role, ()):
                for tag in error.get("error_tags") or ():
                    self.tags[role, tag, severity(error)] += 1
        for kind, review in reviews.items():
            body = review.body
            self.events["reviewer", review.review_llm] += 1
            if kind == "auth":
                self.events["authentication", str(body.get("status"))] += 1
            elif kind == "attribution":
                parts = filter(None, (body.get("owner"), body.get("fault_type")))
                self.events["attribution", ": ".join(parts)] += 1
            for one in body.get("ratings") or ():
                self.measure(f"{one['aspect']}_rating", one["rating"])
        if reviews and (who := _blaming_the_user(episode, reviews, errors)):
            self.events["user_blamed_by", who] += 1


def _users_language(episode: StoredEpisode) -> str:
    return ENGLISH if ENGLISH in episode.context.user_labels else str(episode.language)


def _blaming_the_user(
    episode: StoredEpisode, reviews: Mapping[str, Review], errors: Mapping[str, list[Json]]
) -> str | None:
    """Return `both`, `checks`, `review` or `neither`, for a failure whose user was reviewed."""
    if not episode.failure or not ("attribution" in reviews or "user" in errors):
        return None
    if "attribution" in reviews:
        by_review = reviews["attribution"].body.get("owner") == "user"
    else:
        by_review = any(error.get("severity") == "critical_hindered" for error in errors["user"])
    if episode.failure.mode in USERS_MODES:
        return "both" if by_review else "checks"
    return "review" if by_review else "neither"


def has_stopped_early(episode: StoredEpisode) -> bool:
    """Whether the user said yes and left. In older stores the column counts goodbyes too."""
    return bool(episode.early_stop) and episode.failure_mode == "user_left_early"


def outcome_of(episode: StoredEpisode) -> str:
    """Return `pass` or `fail`, or the status of an episode that has no reward."""
    if episode.reward is None:
        return episode.status
    return "pass" if episode.has_passed else "fail"


def labelled_turns(episode: StoredEpisode) -> list[LabelledTurn]:
    if not (labels := episode.score.labels):
        return []
    messages, context, is_greeted = episode.messages, episode.context, episode.is_greeted
    agent, user = ("agent", context.agent_labels), ("user", context.user_labels)
    found = []
    for turn, language, confidence in labels:
        if turn < len(messages):
            role, expected = agent if messages[turn].role == "assistant" else user
            is_greeting = is_greeted and not turn
            kind = kind_of(messages[turn].content or "", language, confidence, expected)
            is_expected = language in expected
            found.append(_shared_turn(role, turn, language, is_expected, is_greeting, kind))
    return found


def latest_reviews(episode: StoredEpisode) -> dict[str, Review]:
    """Return the latest review of each kind."""
    return {review.kind: review for review in episode.reviews}


def tagged_errors(episode: StoredEpisode, reviews: Mapping[str, Review]) -> dict[str, list[Json]]:
    """Return the errors of each role that was reviewed."""
    found: dict[str, list[Json]] = {}
    if "user" in reviews:
        found["user"] = reviews["user"].body.get("errors") or []
    if "full" in reviews:
        errors = reviews["full"].body.get("errors") or ()
        found["agent"] = [error for error in errors if error.get("source") != "user"]
        if any(message.role == "user" for message in episode.messages):
            found["user"] = [error for error in errors if error.get("source") == "user"]
    return found


def _causes(episode: StoredEpisode) -> list[str]:
    """Why a scored episode did not pass: the counted checks that it missed, else its ending."""
    if outcome_of(episode) != "fail":
        return []
    missed = (check.component for check in episode.checks if check.counted and not check.met)
    return list(dict.fromkeys(missed)) or [episode.termination_reason or "unknown"]


def severity(error: Json) -> str:
    return "critical" if str(error.get("severity")).startswith("critical") else "minor"
