"""Strategies by name: an entry point, as the built-in ones are, or `my_module:MyClass`."""

from functools import cache
from typing import TypeVar

from seatau_harness.common.errors import InputError
from seatau_harness.conversation.agents import Agent
from seatau_harness.conversation.strategy import Strategy
from seatau_harness.conversation.users import User
from seatau_harness.domains.plugins import load_plugin

S = TypeVar("S", bound=Strategy)

AGENT_ALIASES = {"tool-calling": "llm_agent"}
USER_ALIASES = {"user_simulator": "llm"}


@cache
def agent_strategy(name: str) -> type[Agent]:
    return _load("seatau_harness.agents", AGENT_ALIASES.get(name, name), Agent)


@cache
def user_strategy(name: str) -> type[User]:
    return _load("seatau_harness.users", USER_ALIASES.get(name, name), User)


def _load(group: str, name: str, base: type[S]) -> type[S]:
    found = load_plugin(group, name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{name!r} is not a subclass of seatau_harness.{base.__name__}.")
    if found.name == name:
        return found
    # Results are filed under `name`, and workers load it by that: never inherit another's.
    return type(found.__name__, (found,), {"name": name})
