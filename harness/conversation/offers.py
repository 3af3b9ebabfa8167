"""The tools that each side is offered, serialised once per cell and kept as long as its pack."""

from seatau_harness.conversation.chat import Tools
from seatau_harness.conversation.conversation import DONE
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell

DONE_PROMPT = "solo_agent_done_tool"
DONE_DESCRIPTION = "End the conversation, once nothing is left to do."


def agent_tools(cell: Cell, *, solo: bool = False, done: bool = False) -> Tools:
    """In solo mode the agent also holds the user's tools."""

    def offered() -> Tools:
        schemas = [*cell.agent_schemas, *(cell.user_schemas if solo else ())]
        if done:
            function = {
                "name": DONE,
                "description": cell.pack.prompt(DONE_PROMPT, DONE_DESCRIPTION).strip(),
                "parameters": {"properties": {}, "title": "parameters", "type": "object"},
            }
            schemas.append({"type": "function", "function": function})
        return Tools(schemas)

    return cell.pack.share(("agent tools", cell, solo, done), offered)


def user_tools(cell: Cell, task: Task) -> Tools | None:
    """A task may narrow the user's tools. One unknown name leaves the user with none."""
    names = frozenset(cell.domain.user_tools if task.user_tools is None else task.user_tools)

    def offered() -> Tools | None:
        schemas = [schema for schema in cell.user_schemas if schema["function"]["name"] in names]
        return Tools(schemas) if schemas and len(schemas) == len(names) else None

    return cell.pack.share(("user tools", cell, names), offered)
