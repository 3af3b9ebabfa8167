"""An episode's facts: what is worked out from its transcript, score, reviews and calls.

Each has one definition, here, and is a column of the store's table `facts`. To add one, write a
function under `@fact`. Every store gains the column by itself, and `StoredEpisode` the attribute.
A function may use the episode's texts and the columns of its plan and stages, but no other fact.
"""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import SPEECH
from seatau_harness.metrics.diagnosis.failure_modes import failure_of
from seatau_harness.metrics.diagnosis.user_checks import (
    TOO_LONG,
    UserEvidence,
    UserSlip,
    check_user,
)
from seatau_harness.metrics.diagnosis.warnings import ReplyFacts, find_warnings
from seatau_harness.metrics.languages.language import is_greeted
from seatau_harness.metrics.languages.turn_kinds import drifted_turns
from seatau_harness.metrics.speech.hearing import Hearing, hearing_of
from seatau_harness.metrics.speech.interaction import METRICS, interaction_of
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.symptoms import observed
from seatau_harness.store.rows import unpack_reply
from seatau_harness.store.values import total_cost

# Raise this when a rule changes, here or in what it calls. Stored facts are then worked out again.
RULES = 5
ROLES = ("agent", "user", "judge", "tts", "asr")
LEFT_OUT = "false"  # as `judge_args`: the task's NL assertions do not count

Rule = Callable[[StoredEpisode], tuple[Any, ...]]


class Fact(NamedTuple):
    columns: dict[str, type]
    rule: Rule  # gives a value, or None, for each column


FACTS: list[Fact] = []


def fact(**columns: type) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        FACTS.append(Fact(columns, rule))
        return rule

    return register


@fact(failure_mode=str, failure_tool=str, failure_argument=str, user_checks=list)
def _failure(episode: StoredEpisode) -> tuple[Any, ...]:
    ending, slips = episode.termination_reason, _user_slips(episode)
    checks = [slip.check for slip in slips]
    fault = episode.fault
    if fault and fault.message.startswith(TOO_LONG):  # it has no score, and no transcript to check
        return "user_fault", "runaway", None, ["runaway"]
    if episode.reward is None or episode.has_passed or not ending:
        return None, None, None, checks
    played = episode.task, episode.messages, ending, episode.score
    return *failure_of(episode.domain, *played, has_fault=bool(fault), slips=slips), checks


def _user_slips(episode: StoredEpisode) -> list[UserSlip]:
    if episode.user_strategy is None or not episode.messages:
        return []
    context = episode.context
    evidence = UserEvidence(
        *(episode.task, episode.messages, episode.termination_reason),
        *(episode.score.labels, context.user_labels),
        reads_its_language=("tasks" in context.components) == ("user_system" in context.components),
        is_imported=episode.sweep.is_imported,
    )
    return check_user(evidence)


@fact(warnings=list)
def _warnings(episode: StoredEpisode) -> tuple[list[str]]:
    if episode.noted_warnings is not None or episode.status == "pending":
        codes = (episode.noted_warnings or "").split()
    else:  # it was imported, or played in store format 1
        played = episode.task, episode.messages, episode.termination_reason
        codes = find_warnings(*played, _reply_facts(episode), episode.agent_strategy)
    return (codes,)


def _reply_facts(episode: StoredEpisode) -> list[ReplyFacts]:
    """An imported file has no stored replies, but may hold each one's raw response."""
    raw = [turn.get("raw_data") for turn in episode.original.get("messages", ())]
    facts = [ReplyFacts("", None, _finish_reason(response), None) for response in raw]
    for call in episode.calls:
        if call.role in ("agent", "user") and not call.rejected:
            reason = unpack_reply(call.body)[3] if call.body else None
            facts.append(ReplyFacts(call.role, call.turn_idx, reason, call.prompt_tokens))
    return facts


def _finish_reason(raw: Any) -> str | None:
    """tau2 has kept the whole response, and earlier only its first choice."""
    match raw:
        case {"choices": [{"finish_reason": str(reason)}, *_]} | {"finish_reason": str(reason)}:
            return reason
    return None


@fact(greeted=bool, drifted=bool, own_language_correctness=float)
def _agent_language(episode: StoredEpisode) -> tuple[bool, bool, float | None]:
    """The agent's drift and its strict score, both without the scripted greeting."""
    if not (messages := episode.messages):
        return False, False, None
    greeted = episode.user_strategy is not None and is_greeted(episode.task, messages)
    labels, accepted = episode.score.labels, episode.context.agent_labels
    if not labels:  # an imported file gives only the score
        has_spoken = any(m.role == "assistant" and m.content for m in messages[greeted:])
        return greeted, False, episode.agent_language_correctness if has_spoken else None
    own = [
        label in accepted
        for turn, label, _ in labels
        if greeted <= turn < len(messages) and messages[turn].role == "assistant"
    ]
    drifted = any(turn >= greeted for turn in drifted_turns(messages, labels, accepted))
    return greeted, drifted, sum(own) / len(own) if own else None


@fact(**dict.fromkeys(Hearing._fields, int))
def _hearing(episode: StoredEpisode) -> tuple[int | None, ...]:
    if episode.channel != SPEECH:
        return (None,) * len(Hearing._fields)
    return hearing_of(episode.task, episode.messages)


@fact(ticks=int, late_ticks=int, **dict.fromkeys(METRICS, float))
def _interaction(episode: StoredEpisode) -> tuple[float | None, ...]:
    if not (timeline := episode.timeline):
        return (None,) * (2 + len(METRICS))
    events = interaction_of(timeline)
    return events.ticks, events.late_ticks, *events.metrics.values()


@fact(judge_args=str)
def _judge_args(episode: StoredEpisode) -> tuple[str | None]:
    """The judge's arguments as JSON, unless they are those of the sweep's judge."""
    if not episode.score.rescored.nl_assertions:
        return (LEFT_OUT,)
    args = episode.score.rescored.judge_llm_args if episode.judge_llm else None
    return (None if args is None else json.dumps(args, sort_keys=True),)


@fact(tags=list)
def _tags(episode: StoredEpisode) -> tuple[list[str]]:
    reviews = episode.reviews if episode.is_reviewed else ()
    errors = (error for review in reviews for error in review.body.get("errors") or ())
    return (list(dict.fromkeys(tag for error in errors for tag in error.get("error_tags") or ())),)


class Totals(NamedTuple):
    """The sum of some calls."""

    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = 0.0  # None if any call's is unknown
    spent: float | None = 0.0  # the same without reused calls

    @classmethod
    def sum(cls, parts: Iterable["Totals"]) -> "Totals":
        *counts, costs, spent = zip(cls(), *parts, strict=True)
        return cls._make([*map(sum, counts), total_cost(costs), total_cost(spent)])


class _RoleUsage(NamedTuple):
    """What one role's calls in an episode come to."""

    totals: Totals = Totals()
    hosts: tuple[str, ...] = ()
    has_reused: bool = False


_USAGE = """SELECT role, count(*), coalesce(sum(prompt_tokens), 0), coalesce(sum(cached_tokens), 0),
        coalesce(sum(completion_tokens), 0), coalesce(sum(reasoning_tokens), 0),
        CASE WHEN count(cost) = count(*) THEN total(cost) END,
        CASE WHEN min(reused OR cost IS NOT NULL) THEN total(cost) FILTER (WHERE NOT reused) END,
        group_concat(host, char(10)) FILTER (WHERE NOT rejected), max(reused)
    FROM calls WHERE owner = ? AND sweep = ? GROUP BY role"""
_UNUSED = _RoleUsage()


@lru_cache(1)
def _usage(episode: StoredEpisode) -> list[_RoleUsage]:
    """Return the usage of each of `ROLES`."""
    rows = episode.store.query(_USAGE, episode.identity, episode.sweep.name)
    found = {
        role: _RoleUsage(
            Totals(*sums), tuple(sorted({*hosts.split("\n")})) if hosts else (), reused
        )
        for role, *sums, hosts, reused in rows
    }
    return [found.get(role, _UNUSED) for role in ROLES]


_TOKENS = [name for name in Totals._fields if name.endswith("tokens")]


@fact(
    calls=int,
    **dict.fromkeys(_TOKENS, int),
    **dict.fromkeys(
        ["cost", "spent", "agent_cost", "user_cost", "judge_cost", "speech_cost"], float
    ),
)
def _totals(episode: StoredEpisode) -> tuple[Any, ...]:
    """An imported file may give an episode's costs without its calls, or neither."""
    by_role = [usage.totals for usage in _usage(episode)]
    whole, costs = Totals.sum(by_role), [totals.cost for totals in by_role]
    costs[3:] = [total_cost(costs[3:])]
    if not episode.sweep.is_imported:
        return *whole, *costs
    costs[:2] = episode.original.get("agent_cost"), episode.original.get("user_cost")
    tokens: Json = {name: getattr(whole, name) or None for name in _TOKENS}
    return *whole._replace(**tokens, cost=total_cost(costs)), *costs


@fact(agent_calls=int, agent_prompt_tokens=int, agent_completion_tokens=int, agent_hosts=list)
def _agent_usage(episode: StoredEpisode) -> tuple[Any, ...]:
    totals, hosts, _ = _usage(episode)[0]
    return totals.calls, totals.prompt_tokens, totals.completion_tokens, hosts


@fact(user_calls=int, user_prompt_tokens=int, user_completion_tokens=int, user_hosts=list)
def _user_usage(episode: StoredEpisode) -> tuple[Any, ...]:
    totals, hosts, _ = _usage(episode)[1]
    return totals.calls, totals.prompt_tokens, totals.completion_tokens, hosts


_SECONDS = """SELECT turn_idx, total(seconds) FROM calls WHERE owner = ? AND sweep = ?
    AND role = 'agent' AND NOT rejected AND seconds IS NOT NULL GROUP BY turn_idx"""


@fact(agent_turn_seconds=list)
def _turn_seconds(episode: StoredEpisode) -> tuple[list[float]]:
    """A turn is all the agent's calls between two messages of the user, each timed once admitted.

    An outside agent's time belongs to no message, so it is spread evenly over its turns.
    """
    seconds = dict(episode.store.query(_SECONDS, episode.identity, episode.sweep.name))
    first = len(episode.task.history) or episode.user_strategy is not None  # past the greeting
    turns: dict[int, float] = {}
    heard = 0
    for at, message in enumerate(episode.messages if seconds else ()):
        heard += message.role == "user"
        if message.role == "assistant" and (at in seconds or (None in seconds and at >= first)):
            turns[heard] = turns.get(heard, 0.0) + seconds.get(at, 0.0)
    return ([round(own + seconds.get(None, 0.0) / len(turns), 3) for own in turns.values()],)


@fact(called=list)
def _called(episode: StoredEpisode) -> tuple[list[str]]:
    """The tools that either side called, whatever came of it."""
    return (sorted({call.name for message in episode.messages for call in message.tool_calls}),)


@fact(observed=str)
def _observed(episode: StoredEpisode) -> tuple[str | None]:
    return (observed(episode),)


@fact(reused=bool)
def _reused(episode: StoredEpisode) -> tuple[bool]:
    """Whether another sweep paid for a reply of the agent. None paid for an imported one."""
    return (bool(_usage(episode)[0].has_reused) and not episode.sweep.is_imported,)
