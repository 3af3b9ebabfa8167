"""Turns a conversation into a task to edit, with its writes as the expected actions."""

from collections.abc import Iterator, Sequence

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, stop_token
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.packs.task_saving import free_id

_KEPT = ("user_scenario", "ticket", "initial_state", "required_documents", "user_tools")


def draft_task(
    cell: Cell, task: Task, messages: Sequence[Message], *, is_own_story: bool = False
) -> Json:
    """Return the task's fields, under an id that the pack does not have.

    A person who plays the user may ask for anything, so with `is_own_story` the scenario is what
    they said, and the old task's checks are dropped.
    """
    file = cell.pack.task_file(cell.id.domain)
    source = file.fields(task.id) if task.id in file else task.model_dump(exclude_none=True)
    own = messages[len(task.history) :]
    fields = {key: source[key] for key in _KEPT if source.get(key) is not None}
    criteria = {k: v for k, v in (source.get("evaluation_criteria") or {}).items() if v}
    if is_own_story:
        said = (_spoken(message) for message in own if message.role == "user")
        lines = "\n".join(f"- {text}" for text in said if text)
        fields["user_scenario"] = {"instructions": f"In your own words, say in turn:\n{lines}"}
        fields.pop("ticket", None)
        criteria = {}
    criteria["actions"] = list(_actions(cell, task, own))
    return {"id": free_id(task.id, file.ids), **fields, "evaluation_criteria": criteria}


def _spoken(message: Message) -> str:
    return " ".join((message.content or "").replace(stop_token(message) or "", "").split())


def _actions(cell: Cell, task: Task, messages: Sequence[Message]) -> Iterator[Json]:
    """Yield the writes that succeeded, and the calls that a rule wants to come first."""
    needed = {name for rule in task.rules for name in (rule.first, rule.until)}
    calls = (
        call
        for turn, message in enumerate(messages)
        for call, reply in zip(message.tool_calls, messages[turn + 1 :], strict=False)
        if (tool := cell.domain.tool(call.name)) and not reply.error
        if tool.changes_state or call.name in needed
    )
    for number, call in enumerate(calls, 1):
        side = {} if call.requestor == "assistant" else {"requestor": call.requestor}
        arguments = cell.canonical_arguments(call)
        yield {"action_id": str(number), **side, "name": call.name, "arguments": arguments}
