"""Setting the writes that were made beside the expected ones, to name the one that went wrong.

A translated value, such as Thai for `economy`, differs from the expected one even where the tool
took it. So a wrong word is blamed only if it shows in the final state, or nothing else is wrong.
"""

from collections.abc import Iterator, Sequence, Set
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.near_misses import argument_miss
from seatau_harness.metrics.score import Score

_SIDES = ("expected", "actual")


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


def wrong_write(
    task: Task, messages: Sequence[Message], score: Score, writes: Set[str]
) -> FailureCause | None:
    # A file's own checks come first: its task ids may not fit them.
    checks = score.info.get("action_checks") or []
    writes = {
        *writes,
        *(one["action"]["name"] for one in checks if one.get("tool_type") == "write"),
    }
    actions = [one["action"] for one in checks] or [one.model_dump() for one in task.actions]
    if "ACTION" in (score.info.get("reward_basis") or ()):
        writes |= {one["action"]["name"] for one in checks if not one["action_match"]}
    expected = [action for action in actions if action["name"] in writes]
    made = [call for call in _calls(messages) if call.name in writes]
    wanted, actual = ({*_leaves([one[side] for one in score.differences])} for side in _SIDES)
    found = list(_findings(expected, made, wanted - actual))
    return min(found, key=lambda finding: finding[0])[1] if found else None


def _calls(messages: Sequence[Message]) -> Iterator[_Made]:
    for turn, message in enumerate(messages):
        for place, call in enumerate(message.tool_calls, turn + 1):
            is_refused = place >= len(messages) or bool(messages[place].error)
            yield _Made(call.name, call.arguments, is_refused)


def _findings(
    expected: list[Json], made: list[_Made], lacking: Set[str]
) -> Iterator[tuple[int, FailureCause]]:
    """Each with its rank: the lower, the surer it is that this is what cost the reward.

    `lacking` holds the expected values that the final state does not have.
    """
    pairs = sorted(
        (
            call.is_refused,
            sum(map(_weight, map(action["arguments"].get, _unequal(action, call)))),
            a,
            c,
        )
        for a, action in enumerate(expected)
        for c, call in enumerate(made)
        if call.name == action["name"]
    )
    partners: dict[int, int] = {}
    for *_, a, c in pairs:  # the calls that ran and are most alike pair off first
        if a not in partners and c not in partners.values():
            partners[a] = c
    for a, action in enumerate(expected):
        if a not in partners:
            yield 2, FailureCause("missing_write", action["name"])
        elif finding := _compared(action, made[partners[a]], lacking):
            yield finding
    for c, call in enumerate(made):
        if not call.is_refused and c not in partners.values():
            yield 3, FailureCause("extra_write", call.name)


def _compared(action: Json, call: _Made, lacking: Set[str]) -> tuple[int, FailureCause] | None:
    wanted, unequal = action["arguments"], _unequal(action, call)
    unequal.sort(key=lambda key: -_weight(wanted.get(key)))
    telling = [
        key
        for key in unequal
        if _weight(wanted.get(key)) > 1 or not lacking.isdisjoint(_leaves([wanted.get(key)]))
    ]
    argument = next(iter(telling or unequal), None)
    if call.is_refused:  # with the expected arguments, the expected action may be refused too
        return 1 if unequal else 4, FailureCause("refused_write", call.name, argument)
    if not unequal:
        return None
    is_sure = telling and not argument_miss(wanted, call.arguments)
    return 0 if is_sure else 5, FailureCause("wrong_argument", call.name, argument)


def _unequal(action: Json, call: _Made) -> list[str]:
    wanted, keys = action["arguments"], action.get("compare_args")
    keys = wanted | call.arguments if keys is None else keys
    return [key for key in keys if wanted.get(key) != call.arguments.get(key)]


def _weight(value: Any) -> int:
    """Ids and amounts are the same in every language, and say more than words do."""
    return 10 if any(map(str.isdigit, str(value))) else 1


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    else:
        yield str(value)
