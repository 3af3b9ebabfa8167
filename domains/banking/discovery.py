"""The offered tools through which hidden ones are unlocked, given and called.

What was given and called is stored, and so is scored. What was unlocked is not.
"""

import json
from typing import Any

from seatau_harness.domains.banking import docstrings
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import require
from seatau_harness.domains.banking.hidden import AGENT_TOOLS, USER_TOOLS
from seatau_harness.domains.banking.lookups import listing
from seatau_harness.domains.banking.values import hashed
from seatau_harness.domains.tool import Function, Refusal, Tool, ToolError, check_size, read, write

AGENT_TOOLKIT, USER_TOOLKIT = "KnowledgeTools", "KnowledgeUserTools"


def _replayed(function: Function) -> Tool:
    return Tool(function, "generic", is_replayed=True)


@_replayed
def give_discoverable_user_tool(
    db: Bank, discoverable_tool_name: str, arguments: str = "{}"
) -> str:
    name = discoverable_tool_name
    if not isinstance(name, str):
        raise ToolError(f"attribute name must be string, not '{type(name).__name__}'")
    parameters = _user_tool(name).parameters["properties"]
    parsed = _parsed(arguments, int)
    for key in parsed:
        require(key in parameters or key == "self", f"Unexpected parameter: {key}")
    row = {"tool_name": name, "status": "GIVEN"}
    db.insert("user_discoverable_tools", row, hashed(16, f"user_discoverable_tool:{name}"))
    return (
        f"Tool given to user: {name}\n"
        f"Description: {docstrings.description(db.docstrings[name])}\n"
        f"Arguments: {json.dumps(parsed, indent=2) if parsed else '(no arguments)'}\n\n"
        "The user can now execute this action by calling `call_discoverable_user_tool` with "
        f"discoverable_tool_name='{name}' and the same arguments."
    )


@_replayed
def unlock_discoverable_agent_tool(db: Bank, agent_tool_name: str) -> str:
    name = _agent_tool(agent_tool_name).name
    db.unlocked |= {name}
    described = f"{name}\nDescription: {docstrings.description(db.docstrings[name])}\n"
    return (
        f"Tool unlocked: {described}\nTool: {described}"
        f"Parameters:\n{docstrings.parameter_lines(db.docstrings[name])}\n\n"
        "You can now use this tool by calling `call_discoverable_agent_tool` with "
        f"agent_tool_name='{name}' and the required arguments."
    )


@write
def call_discoverable_agent_tool(db: Bank, agent_tool_name: str, arguments: str = "{}") -> str:
    tool = _agent_tool(agent_tool_name)
    require(
        tool.name in db.unlocked,
        f"Tool '{tool.name}' has not been unlocked. You must first use "
        "`unlock_discoverable_agent_tool` to unlock this tool before calling it.",
    )
    parsed = _parsed(arguments, float)
    try:
        reply = _call(db, AGENT_TOOLKIT, tool, parsed)
    except TypeError as error:
        raise Refusal(f"Error: Invalid arguments: {error}") from None
    except Refusal:
        _log_call(db, tool)
        raise
    _log_call(db, tool)
    return reply


@read
def list_discoverable_agent_tools(db: Bank) -> str:
    table = "agent_discoverable_tools"
    return f"Your called agent tools:\n{listing(db, table, db[table])}"


@write
def call_discoverable_user_tool(
    db: Bank, discoverable_tool_name: str, arguments: str = "{}"
) -> str:
    tool = _user_tool(discoverable_tool_name)
    parsed, parameters = _parsed(arguments, float), tool.parameters["properties"]
    for name in parameters:
        require(name in parsed, f"Missing required parameter: {name}")
    for key in parsed:
        require(key in parameters, f"Unexpected parameter: {key}")
    try:
        return _call(db, USER_TOOLKIT, tool, parsed)
    except TypeError as error:
        raise Refusal(f"Error: Invalid arguments for tool '{tool.name}': {error}") from None


@read
def list_discoverable_user_tools(db: Bank) -> str:
    table = "user_discoverable_tools"
    return f"Tools given to you by the agent:\n{listing(db, table, db[table])}"


def _agent_tool(name: str) -> Tool:
    require(name in AGENT_TOOLS, f"Unknown agent tool '{name}'. This tool is not available.")
    return AGENT_TOOLS[name]


def _user_tool(name: str) -> Tool:
    require(name in USER_TOOLS, f"Unknown discoverable tool '{name}'.")
    return USER_TOOLS[name]


def _parsed(arguments: str, whole_numbers: type) -> Any:
    try:
        parsed = json.loads(arguments, parse_int=whole_numbers)
    except json.JSONDecodeError as error:
        raise Refusal(f"Error: Invalid JSON in arguments: {error}") from None
    check_size(parsed)
    return parsed


def _call(db: Bank, toolkit: str, tool: Tool, arguments: Any) -> str:
    """Raises TypeError for arguments that do not fit, in the benchmark's words."""
    if not isinstance(arguments, dict):
        raise TypeError(
            f"tau2.domains.banking_knowledge.tools.{toolkit}.{tool.name}() argument after ** "
            f"must be a mapping, not {type(arguments).__name__}"
        )
    try:
        tool.check_names(toolkit, arguments)
    except ToolError as error:
        raise TypeError(error) from None
    reply: str = tool.run(db, **arguments)
    return reply


def _log_call(db: Bank, tool: Tool) -> None:
    if tool.kind == "write" or tool.name in db.expected_tools:
        key = hashed(16, f"agent_discoverable_tool:{tool.name}")
        db.insert("agent_discoverable_tools", {"tool_name": tool.name, "status": "CALLED"}, key)
