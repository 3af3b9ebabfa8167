"""A fast, resumable harness for SEATauBench.

`__all__` is the public API. Each name is imported when it is first used, which keeps the command
line quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seatau_harness.agents.faults import Unavailable
    from seatau_harness.agents.session import AgentSession
    from seatau_harness.api import SweepResult, sweep, sweep_async
    from seatau_harness.common.asking import NoAnswer, UnusableReply
    from seatau_harness.common.errors import InputError
    from seatau_harness.conversation.agents import Agent
    from seatau_harness.conversation.users import User
    from seatau_harness.domains.domain import Domain, Toolkit
    from seatau_harness.domains.messages import Message, ToolCall
    from seatau_harness.domains.state import Database
    from seatau_harness.domains.tasks import Task
    from seatau_harness.domains.tool import ToolError, generic, read, write
    from seatau_harness.localization.packs.pack import open_pack
    from seatau_harness.results.tables.batches import read_tables
    from seatau_harness.settings.sweep import SweepSettings

_MODULES = {
    "agents.faults": ("Unavailable",),
    "agents.session": ("AgentSession",),
    "api": ("SweepResult", "sweep", "sweep_async"),
    "conversation.agents": ("Agent",),
    "conversation.users": ("User",),
    "domains.domain": ("Domain", "Toolkit"),
    "common.errors": ("InputError",),
    "domains.messages": ("Message", "ToolCall"),
    "domains.tasks": ("Task",),
    "domains.tool": ("ToolError", "generic", "read", "write"),
    "common.asking": ("NoAnswer", "UnusableReply"),
    "localization.packs.pack": ("open_pack",),
    "domains.state": ("Database",),
    "settings.sweep": ("SweepSettings",),
    "results.tables.batches": ("read_tables",),
}
__all__ = [
    "Agent", "AgentSession", "Database", "Domain", "InputError", "Message", "NoAnswer",
    "SweepResult", "SweepSettings", "Task", "ToolCall", "ToolError", "Toolkit", "Unavailable",
    "UnusableReply", "User", "generic", "open_pack", "read", "read_tables", "sweep", "sweep_async",
    "write",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
