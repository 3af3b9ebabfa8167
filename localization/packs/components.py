"""Components: the parts of a run that can each be switched to the second language."""

from collections.abc import Iterable

from seatau_harness.common.errors import unknown
from seatau_harness.common.names import normalised

COMPONENTS = (
    "user_system",
    "agent_system",
    "greeting",
    "tools",
    "tool_mix",
    "policy",
    "db",
    "tasks",
)
# Later versions of SEATauBench give this name to the cells of `l2_tools` that have a mix.
MIX_SCENARIO = "l2_tools_mix"
SHORTHANDS = {
    "context": ("policy", "db", "tasks"),
    "all": tuple(name for name in COMPONENTS if name != "tool_mix"),
}


def expand_components(names: Iterable[str]) -> frozenset[str]:
    found: set[str] = set()
    for name in map(normalised, names):
        if name not in COMPONENTS and name not in SHORTHANDS:
            raise unknown("component", name, [*COMPONENTS, *SHORTHANDS])
        found.update(SHORTHANDS.get(name, [name]))
    return frozenset(found)
