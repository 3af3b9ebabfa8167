"""Setting the writes that were made beside the expected ones, to name the one that went wrong.

A translated value, such as Thai for `economy`, differs from the expected one even where the tool
took it. So a wrong word is blamed only if it shows in the final state, or nothing else is wrong.
"""

import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from typing import Any, NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.domain import get_domain
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.explain import brief
from seatau_harness.metrics.rewards.near_misses import argument_miss
from seatau_harness.metrics.rewards.numbers import is_buddhist_era
from seatau_harness.metrics.rewards.score import Score

_SIDES = ("expected", "actual")
WRITE_MODES = ("missing_write", "extra_write", "refused_write", "refused_lookup", "wrong_argument")
_HANDOVER = "transfer_to_human_agents"
_BUDDHIST_DATE = re.compile(r"\b2[45]\d\d[-/]\d|\d[-/]2[45]\d\d\b")
LONGEST_VALUE = 400


class FailureCause(NamedTuple):
    mode: str
    tool: str | None = None
    argument: str | None = None

    @property
    def place(self) -> str:
        """`cancel_pending_order.reason`, or as much of that as there is."""
        return ".".join(filter(None, (self.tool, self.argument)))

    def __str__(self) -> str:
        return f"{self.mode} {self.place}".rstrip()


class _Made(NamedTuple):
    name: str
    arguments: Json
    is_refused: bool
    turn: int
    result: str


class WriteMiss(NamedTuple):
    """One way in which the calls depart from the expected writes."""

    rank: int  # the lower, the surer it is that this is what cost the reward
    cause: FailureCause
    explanation: str

    @property
    def is_sure(self) -> bool:
        """Whether it is a miss even if the final state was never checked."""
        return self.rank < 4


def write_misses(
    domain: str, task: Task, messages: Sequence[Message], score: Score
) -> list[WriteMiss]:
    """Return them with the likeliest cause of the failure first."""
    # A file's own checks come first: its task ids may not fit them.
    checks = score.info.get("action_checks") or []
    writes = {
        *_writes_of(domain),
        *(one["action"]["name"] for one in checks if one.get("tool_type") == "write"),
    }
    actions = [one["action"] for one in checks] or [one.model_dump() for one in task.actions]
    if "ACTION" in (score.info.get("reward_basis") or ()):
        writes |= {one["action"]["name"] for one in checks if not one["action_match"]}
    expected = [action for action in actions if action["name"] in writes]
    calls = list(_calls(messages, len(task.history)))
    made = [call for call in calls if call.name in writes]
    wanted, actual = ({*_leaves([one[side] for one in score.differences])} for side in _SIDES)
    partners = _paired(expected, made, calls)
    found = list(_misses(expected, made, partners, wanted - actual, calls))
    if any(miss.cause.mode == "missing_write" for miss in found):
        found += _refused_lookup(calls, writes, actions)
    return sorted(found, key=lambda miss: miss.rank)


def _writes_of(domain: str) -> set[str]:
    """Empty for a domain that is not installed. The score's own checks then tell."""
    with suppress(InputError):
        toolkits = get_domain(domain).toolkits.values()
        return {tool.name for kit in toolkits for tool in kit.tools if tool.kind == "write"}
    return set()


def _calls(messages: Sequence[Message], first: int) -> Iterator[_Made]:
    for turn, message in enumerate(messages[first:], first):
        for place, call in enumerate(message.tool_calls, turn + 1):
            result = messages[place] if place < len(messages) else None
            is_refused = not result or bool(result.error)
            yield _Made(
                call.name, call.arguments, is_refused, turn, (result and result.content) or ""
            )


def _paired(expected: list[Json], made: list[_Made], calls: list[_Made]) -> dict[int, int]:
    """Give each expected write its call. Those that ran and are most alike pair off first."""
    distances = {
        (a, c): sum(map(_weight, map(action["arguments"].get, _unequal(action, call))))
        for a, action in enumerate(expected)
        for c, call in enumerate(made)
        if call.name == action["name"]
    }

    def is_an_attempt(a: int, c: int) -> bool:
        """A refused call tried the write that it is most like, unless for another record."""
        nearest = min(distance for (_, other), distance in distances.items() if other == c)
        return distances[a, c] == nearest and not _is_for_another_record(
            expected[a], made[c], calls
        )

    partners: dict[int, int] = {}
    for a, c in sorted(distances, key=lambda pair: (made[pair[1]].is_refused, distances[pair])):
        is_free = a not in partners and c not in partners.values()
        if is_free and (not made[c].is_refused or is_an_attempt(a, c)):
            partners[a] = c
    return partners


def _is_for_another_record(action: Json, call: _Made, calls: list[_Made]) -> bool:
    """Whether its first id is a real one, and not the expected one. A mistyped id is not real."""
    key = next((key for key in action["arguments"] if key.endswith("_id")), None)
    if key not in _unequal(action, call):
        return False
    quoted = f'"{call.arguments.get(key)}"'
    return any(quoted in one.result for one in calls if not one.is_refused)


def _misses(
    expected: list[Json],
    made: list[_Made],
    partners: dict[int, int],
    lacking: Set[str],
    calls: list[_Made],
) -> Iterator[WriteMiss]:
    """`lacking` holds the expected values that the final state does not have."""
    for a, action in enumerate(expected):
        if a not in partners:
            text = f"Never made: {_spelt(action['name'], action['arguments'])}."
            yield WriteMiss(2, FailureCause("missing_write", action["name"]), text)
        elif miss := _compared(action, made[partners[a]], lacking):
            # Such as bags on a new booking, where the old one was to be changed.
            is_astray = _is_for_another_record(action, made[partners[a]], calls)
            yield miss._replace(rank=max(miss.rank, 3)) if is_astray else miss
    for c, call in enumerate(made):
        if not call.is_refused and c not in partners.values():
            text = f"Not expected, in turn {call.turn}: {_spelt(call.name, call.arguments)}."
            yield WriteMiss(3, FailureCause("extra_write", call.name), text)


def _compared(action: Json, call: _Made, lacking: Set[str]) -> WriteMiss | None:
    wanted, unequal = action["arguments"], _unequal(action, call)
    # What is paid follows from what is bought, so an amount is blamed only if nothing else differs.
    causes = [k for k in unequal if _unpriced(wanted.get(k)) != _unpriced(call.arguments.get(k))]
    causes = sorted(causes or unequal, key=lambda key: -_weight(wanted.get(key)))
    telling = [
        key
        for key in causes
        if _weight(wanted.get(key)) > 1 or not lacking.isdisjoint(_leaves([wanted.get(key)]))
    ]
    if not telling:  # a word may be only a translation, and then the amount is what is wrong
        telling = [key for key in unequal if key not in causes]
    argument = next(iter(telling or causes), None)
    differences = "; ".join(
        f"{key} was {_value(call.arguments.get(key))}, not {_value(wanted.get(key))}"
        for key in sorted(unequal, key=lambda key: key != argument)
    )
    where = f"{call.name} in turn {call.turn}"
    if call.is_refused:  # with the expected arguments, the expected action may be refused too
        text = f"{where} was refused ({_value(call.result)}): {differences or 'as expected'}."
        return WriteMiss(
            1 if unequal else 4, FailureCause("refused_write", call.name, argument), text
        )
    if not unequal:
        return None
    is_sure = telling and not argument_miss(wanted, call.arguments)
    cause = FailureCause("wrong_argument", call.name, argument)
    return WriteMiss(0 if is_sure else 5, cause, f"{where}: {differences}.")


def _refused_lookup(calls: list[_Made], writes: Set[str], actions: list[Json]) -> list[WriteMiss]:
    """Return the last look-up that stayed refused. It is the cause if nothing ran after it."""
    for at, call in reversed(list(enumerate(calls))):
        later = {one.name for one in calls[at + 1 :] if not one.is_refused} - {_HANDOVER}
        if call.is_refused and call.result and call.name not in writes | later:
            argument, remark = _refused_argument(call, actions)
            text = f"{_spelt(call.name, call.arguments)} in turn {call.turn} was refused"
            text += f" ({_value(call.result)}), and never ran{remark}."
            is_cause = remark or not later
            cause = FailureCause("refused_lookup", call.name, argument)
            return [WriteMiss(1 if is_cause else 6, cause, text)]
    return []


def _refused_argument(call: _Made, actions: list[Json]) -> tuple[str | None, str]:
    """Return the argument that a look-up was refused for, if that can be told, and a remark."""
    known = [action["arguments"] for action in actions]
    for key, value in call.arguments.items():
        is_era = any(is_buddhist_era(value, one.get(key)) for one in known)
        if is_era or _BUDDHIST_DATE.search(str(value)):
            return key, f": {key} has a Buddhist-era year"
    named = [key for key, value in call.arguments.items() if value and str(value) in call.result]
    alike = [_unequal(action, call) for action in actions if action["name"] == call.name]
    suspects = (*alike, named, [*call.arguments])
    return next((keys[0] for keys in suspects if len(keys) == 1), None), ""


def _spelt(name: str, arguments: Json) -> str:
    return f"{name}({', '.join(f'{key}={_value(one)}' for key, one in arguments.items())})"


def _value(value: Any) -> str:
    return brief(value, LONGEST_VALUE)


def _unpriced(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unpriced(member) for key, member in value.items() if key != "amount"}
    return list(map(_unpriced, value)) if isinstance(value, list) else value


def _unequal(action: Json, call: _Made) -> list[str]:
    wanted, keys = action["arguments"], action.get("compare_args")
    keys = wanted | call.arguments if keys is None else keys
    return [key for key in keys if wanted.get(key) != call.arguments.get(key)]


def _weight(value: Any) -> int:
    """Ids and amounts are the same in every language, and say more than words do."""
    return 10 if any(map(str.isdigit, str(value))) else 1


def _leaves(values: list[Any]) -> Iterator[str]:
    left = values.copy()
    while left:
        if isinstance(value := left.pop(), dict):
            left += value.values()
        elif isinstance(value, list):
            left += value
        else:
            yield str(value)
