"""Whether a task's reward tells good play from bad."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import decode
from seatau_harness.domains.tasks import Action, Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.metrics.audit.finding import Finding, excerpt
from seatau_harness.metrics.audit.plays import play_actions, play_nothing

_WORD = re.compile(r"\b[A-Z]?[a-z]{3,}\b")
_LOCALE_DEPENDENT_NUMBER = re.compile(r"\d{4,7}|\d+\.\d+")  # longer ones are identifiers


def failing_actions(cell: Cell, tasks: Sequence[Task], *, reads: bool = True) -> Iterator[Finding]:
    """Yield the expected actions that are refused. Leaving out `reads` loses only notes."""
    reads |= cell.domain.is_sound  # whose databases are synchronised after a read too
    for task in tasks:
        actions = [one for one in task.actions if reads or not _is_a_read(cell, one)]
        try:
            failures = cell.environment(task).perform(actions)
        except InputError:
            continue  # perfect play fails too, and says why
        for action, reason in failures:
            harmless, effect = False, "The expected state lacks its effect"
            if _is_a_read(cell, action):
                harmless, effect = True, "It changes nothing"
            elif _repeats_a_success(action, task, [failed for failed, _ in failures]):
                harmless, effect = True, "It repeats an action that has worked"
            yield Finding(
                "expected_action_error",
                "note" if harmless else "error",
                f"The expected action {action.action_id}, {action.name}, is refused with "
                f"{excerpt(reason, 200)}. {effect}.",
                (task.id,),
            )


def _is_a_read(cell: Cell, action: Action) -> bool:
    tool = cell.domain.tool(action.name)
    return tool is not None and not tool.changes_state


def _repeats_a_success(action: Action, task: Task, failed: list[Action]) -> bool:
    earlier = task.actions[: task.actions.index(action)]
    call = action.requestor, action.name, action.arguments
    return any(
        (one.requestor, one.name, one.arguments) == call for one in earlier if one not in failed
    )


def failing_perfect_play(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    for task in tasks:
        if failure := play_actions(cell, task).failure:
            message = f"Playing the expected actions does not score 1. {failure}."
            yield Finding("perfect_play_fails", "error", message, (task.id,))


def idle_passes(cell: Cell, tasks: Sequence[Task]) -> set[str]:
    """The tasks that an agent passes by doing nothing, if the judge agrees to everything."""
    return {task.id for task in tasks if not play_nothing(cell, task).failure}


def passing_idle_play(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    if passed := idle_passes(cell, tasks):
        message = "An agent that does nothing scores 1, provided that the judge, if any, agrees."
        yield Finding("idle_pass", "note", message, tuple(t.id for t in tasks if t.id in passed))


def fragile_answers(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    if cell.expected_language("assistant") == cell.source.code:
        return
    is_untranslated = cell.source.code == cell.language_of("tasks") != ENGLISH
    originals = cell.pack.task_file(cell.id.domain)
    for task in tasks:
        criteria = task.evaluation_criteria
        if not criteria or "COMMUNICATE" not in criteria.reward_basis:
            continue
        original = originals[task.id].evaluation_criteria if task.id in originals else criteria
        for info in criteria.communicate_info or ():
            is_foreign = is_untranslated and any(c.isalpha() and not c.isascii() for c in info)
            is_original = original is not None and info in (original.communicate_info or ())
            if is_foreign or (is_original and _WORD.search(info) and "@" not in info):
                message = f"The agent has to say {excerpt(info)} in {cell.source.display_name}."
                yield Finding("fragile_answer", "error", message, (task.id,))
            elif _LOCALE_DEPENDENT_NUMBER.fullmatch(info) and not (
                cell.repairs.locale_numbers or cell.domain.is_sound
            ):
                message = f"The agent has to say {info}, and only English separators match."
                yield Finding("fragile_answer", "warning", message, (task.id,))


def fragile_arguments(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    for task in tasks:
        if not task.evaluation_criteria or "ACTION" not in task.evaluation_criteria.reward_basis:
            continue
        compared = (
            f"`{name}` of {action.name}"
            for action in task.actions
            for name, value in action.arguments.items()
            if (action.compare_args is None or name in action.compare_args) and _holds_json(value)
        )
        for place in dict.fromkeys(compared):
            message = (
                f"The reward compares {place} as text, so a right call fails unless its spacing "
                "and the order of its keys are the task's."
            )
            yield Finding("fragile_argument", "error", message, (task.id,))


def _holds_json(value: Any) -> bool:
    try:
        return isinstance(value, str) and value.startswith("{") and bool(decode(value))
    except ValueError:
        return False
