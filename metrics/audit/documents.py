"""Faults in a task's use of hidden tools: those that it does not name, or does not expect."""

from collections.abc import Iterator, Sequence

from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.audit.finding import Finding
from seatau_harness.metrics.audit.texts import leaves


def unnamed_tools(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    if not (knowledge := cell.domain.knowledge):
        return
    hidden = {tool.name for toolkit in cell.domain.toolkits.values() for tool in toolkit.hidden}
    for task in tasks:
        values = {value for action in task.actions for _, value in leaves(action.arguments)}
        text = knowledge.required_text(task)
        if unnamed := sorted(name for name in values & hidden if name not in text):
            # Where the policy holds just those documents, the agent has no other source.
            is_all_it_gets = knowledge.policy(task) != knowledge.policy(None)
            yield Finding(
                "unnamed_tool",
                "error" if is_all_it_gets else "warning",
                f"Its required documents do not name {' or '.join(unnamed)}. An agent that is "
                "given only those, as under golden_retrieval, cannot know of them.",
                (task.id,),
            )


def unexpected_calls(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    """Every call of a user's hidden tool is stored, so the expected state has to hold it."""
    hidden = {tool.name for tool in cell.domain.user.hidden} if cell.domain.user else set()
    for task in tasks if hidden else ():
        if not task.evaluation_criteria or "DB" not in task.evaluation_criteria.reward_basis:
            continue
        named: dict[str, set[str]] = {"assistant": set(), "user": set()}
        for action in task.actions:
            named[action.requestor] |= {action.name, *(v for _, v in leaves(action.arguments))}
        scenario = task.user_scenario.model_dump_json()
        for name in sorted(hidden & named["assistant"] - named["user"]):
            is_told = name in scenario
            yield Finding(
                "unexpected_call",
                "error" if is_told else "warning",
                f"The agent has to give the user {name}"
                f"{', and the scenario tells the user to run it' if is_told else ''}. The expected "
                "actions leave that call out, so the task fails if the user makes it.",
                (task.id,),
            )
