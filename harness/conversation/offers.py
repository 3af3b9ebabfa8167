"""The tools that each side is offered, serialised once per cell."""

from functools import lru_cache

from seatau_harness.conversation.chat import Tools
from seatau_harness.conversation.conversation import DONE
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cell import Cell

CELLS_CACHED = 512
DONE_PROMPT = "solo_agent_done_tool"
DONE_DESCRIPTION = "End the conversation, once nothing is left to do."


@lru_cache(CELLS_CACHED)
def agent_tools(cell: Cell, *, solo: bool = False, done: bool = False) -> Tools:
    """In solo mode the agent also holds the user's tools."""
    schemas = [*cell.agent_schemas, *(cell.user_schemas if solo else ())]
    if done:
        function = {
            "name": DONE,
            "description": cell.pack.prompt(DONE_PROMPT, DONE_DESCRIPTION).strip(),
            "parameters": {"properties": {}, "title": "parameters", "type": "object"},
        }
        schemas.append({"type": "function", "function": function})
    return Tools(schemas)


def user_tools(cell: Cell, task: Task) -> Tools | None:
    return _user_tools(cell, None if task.user_tools is None else frozenset(task.user_tools))


@lru_cache(CELLS_CACHED)
def _user_tools(cell: Cell, names: frozenset[str] | None) -> Tools | None:
    """A task may narrow the user's tools. One unknown name leaves the user with none."""
    schemas = [s for s in cell.user_schemas if names is None or s["function"]["name"] in names]
    return Tools(schemas) if schemas and (names is None or len(names) == len(schemas)) else None
