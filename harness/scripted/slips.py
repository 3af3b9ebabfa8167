"""The mistakes of the fallible agent. Some cost the reward and some do not, as with real models."""

import re
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from seatau_harness.domains.tasks import Action, Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.scripted.acting import dice

LAST_DIGIT = re.compile(r"[0-9](?=[^0-9]*$)")


class Script(NamedTuple):
    actions: list[Action]
    facts: list[str]
    gives_up: bool = False


def slipped(
    plan: Script, cell: Cell, task: Task, seed: int, *, ease: float = 0, strain: float = 0
) -> Script:
    """A task is easy or hard in all trials, so that pass^k falls with k as it really does.

    `ease` is the share of its slips that are avoided, and `strain` that of its successes lost.
    """
    difficulty = dice(cell, task).betavariate(1.1, 1.1) * (1 - ease)
    difficulty += (1 - difficulty) * strain
    luck = dice(cell, task, "agent", seed)
    if luck.random() >= difficulty:
        return plan
    tools = [cell.domain.tool(action.name) for action in plan.actions]
    writes = [index for index, tool in enumerate(tools) if tool and tool.kind == "write"]
    slips: list[Callable[[Script, int, Random], Script]] = [_give_up]
    if plan.actions:
        slips += [_forget_a_step, _mistype, _mistype, _mistype_and_recover, _repeat]
    if plan.facts:
        slips += [_keep_quiet]
    return luck.choice(slips)(plan, luck.choice(writes or range(len(tools) or 1)), luck)


def _give_up(plan: Script, at: int, luck: Random) -> Script:
    return Script(plan.actions[:at], [], gives_up=True)


def _keep_quiet(plan: Script, at: int, luck: Random) -> Script:
    return plan._replace(facts=plan.facts[:-1])


def _forget_a_step(plan: Script, at: int, luck: Random) -> Script:
    return _replaced(plan, at)


def _repeat(plan: Script, at: int, luck: Random) -> Script:
    return _replaced(plan, at, plan.actions[at], plan.actions[at])


def _mistype(plan: Script, at: int, luck: Random) -> Script:
    return _replaced(plan, at, *_mistyped(plan.actions[at], luck))


def _mistype_and_recover(plan: Script, at: int, luck: Random) -> Script:
    return _replaced(plan, at, *_mistyped(plan.actions[at], luck), plan.actions[at])


def _replaced(plan: Script, at: int, *actions: Action) -> Script:
    return plan._replace(actions=[*plan.actions[:at], *actions, *plan.actions[at + 1 :]])


def _mistyped(action: Action, luck: Random) -> list[Action]:
    """The action with one argument a little off, or nothing if it has none that could be."""
    changes = [{name: _nearly(value)} for name, value in action.arguments.items()]
    changes = [change for change in changes if action.arguments | change != action.arguments]
    if not changes or action.requestor == "user":
        return []
    return [action.model_copy(update={"arguments": action.arguments | luck.choice(changes)})]


def _nearly(value: Any) -> Any:
    if isinstance(value, str):
        return LAST_DIGIT.sub(lambda digit: str((int(digit[0]) + 1) % 10), value)
    if isinstance(value, list):
        return value[:-1] if len(value) > 1 else [_nearly(member) for member in value]
    return value + 1 if type(value) in (int, float) else value
