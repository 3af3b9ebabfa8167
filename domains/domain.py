"""A domain: the tools of each side, and the names of the files that a pack must hold for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Side
from seatau_harness.domains.plugins import load_plugin, plugin_names
from seatau_harness.domains.retrieval import DomainFiles, Retrieval
from seatau_harness.domains.services import Needs
from seatau_harness.domains.state import Database, JointDatabase, SharedTable
from seatau_harness.domains.tasks import Task
from seatau_harness.domains.tool import Function, Tool, ToolError, build

GROUP = "seatau_harness.domains"

Databases = Mapping[Side, Mapping[str, SharedTable]]


@dataclass(frozen=True, eq=False)
class Toolkit:
    """One side's tools, in the order offered, and the database that they work on."""

    name: str
    tools: Sequence[Tool]
    file: str = "db.json"
    # A `TypedDict` for the whole file. Without one, the file is taken as it is.
    schema: Any = None
    # Hidden from models: tasks call them to set the state up and to check it.
    functions: Sequence[Function] = ()
    # Never offered, but a model that has learnt the name of one can call it.
    hidden: Sequence[Tool] = ()

    def __post_init__(self) -> None:
        for tool in self.tools:
            if not isinstance(tool, Tool):
                name = getattr(tool, "__name__", tool)
                raise InputError(f"{name} is no tool. Mark it with @read, @write or @generic.")

    @cached_property
    def by_name(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in (*self.tools, *self.hidden)}

    @cached_property
    def callables(self) -> dict[str, Function]:
        return {f.__name__: f for f in (*(tool.run for tool in self.tools), *self.functions)}

    def load(self, parsed: Any) -> dict[str, SharedTable]:
        try:
            tables = build(self.schema, parsed) if self.schema else parsed
            if not isinstance(tables, dict):
                raise ValueError("It should be an object")
            for name, table in tables.items():
                if not isinstance(table, dict | list):
                    raise ValueError(f"{name!r} should be an object or a list")
            return {name: SharedTable(table) for name, table in tables.items()}
        except (ToolError, ValueError) as error:
            raise InputError(f"{self.file} is not a database for this domain. {error}") from None


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What a domain with documents is like under one retrieval variant."""

    retrieval: Retrieval  # with the variant spelt as it is listed
    # For a task or, where the policy is the same for all, for None.
    policy: Callable[[Task | None], str]
    # Of the variant, its options and every text that a reply or a policy may hold.
    digest: str
    needs: Needs
    # The text of the documents that a task says are enough to solve it.
    required_text: Callable[[Task], str]


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    agent: Toolkit
    user: Toolkit | None = None
    # The folder of a pack that holds its data, if that is not named after the domain.
    data_of: str | None = None
    policies: Sequence[str] = ("policy.md",)
    # The policy files of an agent that works alone, if it may.
    solo_policies: Sequence[str] = ()
    # How the policy files are put together, with `{}` for each. By default they follow each other.
    policy_frame: str | None = None
    # Carries the effects of one side's actions over to the other's database.
    synchronize: Callable[[Database, Database], None] | None = None
    # The domain as another edition of the benchmark has it, where that differs.
    editions: Mapping[str, "Domain"] = field(default_factory=dict)
    # If both sides work on one database, this makes it from the tables of the agent's file.
    joint: Callable[[Database], JointDatabase] | None = None
    # For a domain with documents: gives the domain to play, which has `knowledge`.
    configure: Callable[[DomainFiles, Retrieval], "Domain"] | None = None
    knowledge: Knowledge | None = None
    # Set by a cell under sound scoring: arguments are checked, and a tool's bug is no reply.
    is_sound: bool = False

    @property
    def folder(self) -> str:
        return self.data_of or self.name

    @property
    def is_built_in(self) -> bool:
        """Whether all its tools are the benchmark's, whose quirks of scoring are kept."""
        tools = (tool for toolkit in self.toolkits.values() for tool in toolkit.tools)
        return all(tool.run.__module__.startswith(f"{__package__}.") for tool in tools)

    @property
    def supports_solo(self) -> bool:
        return bool(self.solo_policies)

    @cached_property
    def toolkits(self) -> dict[Side, Toolkit]:
        sides: dict[Side, Toolkit | None] = {"assistant": self.agent, "user": self.user}
        return {side: toolkit for side, toolkit in sides.items() if toolkit}

    @cached_property
    def agent_tools(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in self.agent.tools}

    @cached_property
    def user_tools(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in self.user.tools} if self.user else {}

    @property
    def database_files(self) -> tuple[str, ...]:
        return tuple(toolkit.file for toolkit in self._with_databases.values())

    @property
    def _with_databases(self) -> dict[Side, Toolkit]:
        return {"assistant": self.agent} if self.joint else self.toolkits

    def tool(self, name: str) -> Tool | None:
        """The tool of this name, offered or hidden, on whichever side has it."""
        return self.agent.by_name.get(name) or (self.user.by_name.get(name) if self.user else None)

    def policy_files(self, solo: bool = False) -> tuple[str, ...]:
        if solo and not self.supports_solo:
            raise InputError(f"{self.name.capitalize()} domain does not support solo mode")
        return tuple(self.solo_policies if solo else self.policies)

    def policy(self, texts: Sequence[str]) -> str:
        """The whole policy, from the texts of `policy_files` in their order."""
        return self.policy_frame.format(*texts) if self.policy_frame else "\n".join(texts)

    def load(self, files: Mapping[str, Json]) -> Databases:
        """Check the parsed `database_files`. Any number of environments can share the result."""
        return {side: kit.load(files[kit.file]) for side, kit in self._with_databases.items()}


def domain_names() -> list[str]:
    return plugin_names(GROUP)


def is_built_in(name: str) -> bool:
    """Tell whether a domain's tools are ours. One that cannot be loaded is not."""
    try:
        return get_domain(name).is_built_in
    except InputError:
        return False


def get_domain(name: str) -> Domain:
    domain = load_plugin(GROUP, name)
    if not isinstance(domain, Domain):
        raise InputError(f"{name!r} should be a Domain, but is a {type(domain).__name__}.")
    return domain
