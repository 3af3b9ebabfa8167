"""Strategies and agent functions by name: an entry point, or `my_module:Thing`."""

from collections.abc import Awaitable, Callable
from functools import cache
from inspect import iscoroutinefunction
from typing import Any, TypeVar

from seatau_harness.common.callables import name_of
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.agents import Agent
from seatau_harness.conversation.agents.outside import UNPLAYED
from seatau_harness.conversation.strategy import Strategy
from seatau_harness.conversation.users import User
from seatau_harness.domains.plugins import load_plugin

S = TypeVar("S", bound=Strategy)

AgentFunction = Callable[[Any], Awaitable[object]]

AGENTS, USERS = "seatau_harness.agents", "seatau_harness.users"
AGENT_ALIASES = {"tool-calling": "llm_agent"}
USER_ALIASES = {"user_simulator": "llm"}


@cache
def agent_strategy(name: str | type[Agent]) -> type[Agent]:
    if isinstance(name, str) and name in UNPLAYED:
        return UNPLAYED[name]
    return _load(AGENTS, AGENT_ALIASES, name, Agent)


@cache
def user_strategy(name: str | type[User]) -> type[User]:
    return _load(USERS, USER_ALIASES, name, User)


def is_function(agent: object) -> bool:
    """True if this, or what it names, is an agent function and not a strategy."""
    if isinstance(agent, str) and agent not in (*AGENT_ALIASES, *UNPLAYED):
        agent = load_plugin(AGENTS, agent)
    return callable(agent) and not isinstance(agent, type)


def agent_function(agent: Any) -> AgentFunction:
    function: AgentFunction = load_plugin(AGENTS, agent) if isinstance(agent, str) else agent
    if not (iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)):
        raise InputError(
            f"The agent {name_of(agent)!r} should be an `async def` function of a session."
        )
    return function


def _load(group: str, aliases: dict[str, str], given: str | type[S], base: type[S]) -> type[S]:
    if isinstance(given, str):
        found = load_plugin(group, name := aliases.get(given, given))
    else:
        found, name = given, vars(given).get("name") or name_of(given)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{name!r} is not a subclass of seatau_harness.{base.__name__}.")
    if found.name == name:
        return found
    # Results are filed under `name`, and workers load it by that: never inherit another's.
    return type(found.__name__, (found,), {"name": name})
