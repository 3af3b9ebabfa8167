"""Whether the documents that a task lists are enough to solve it."""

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
