"""Tool calls as text, for remote agents that do not speak MCP, in the forms of tau2's A2A agents.

    <json>{"name": "get_order_details", "arguments": {"order_id": "#W1"}}</json>
    {"tool_call": {"name": "get_order_details", "arguments": {"order_id": "#W1"}}}

The action `respond` writes to the user, and so does a reply that holds no action.
"""

import json
import re
from itertools import islice
from typing import Any

from seatau_harness.agents.faults import Forfeit
from seatau_harness.agents.session import Arguments
from seatau_harness.common.answers import without_thinking
from seatau_harness.conversation.agents.textual import RESPOND
from seatau_harness.conversation.wire import MAX_ARGUMENT_CHARACTERS

OPENING = re.compile(
    r"<json>\s*(?:```(?:json)?\s*)?"
    r'|(?=(?:\[\s{0,40})?\{\s{0,40}(?:"tool_calls?"|"(?:arguments|kwargs)"\s{0,40}:\s{0,40}\{'
    r'|"name"\s{0,40}:\s{0,40}"[^"]{0,200}"\s{0,40}(?:,\s{0,40}"(?:arguments|kwargs)"|\}\s*\Z)))'
)
# An action may also have other members, such as a thought, in any order.
OBJECT = re.compile(r'\{\s{0,40}"')
NAME_AND_ARGUMENTS = re.compile(
    r'"name"\s{0,40}:\s{0,40}"\w{1,200}"\s{0,40},\s{0,40}"(?:arguments|kwargs)"'
)
MOST_OTHER_OBJECTS = 100  # that are tried in one reply

_decode = json.JSONDecoder(strict=False).raw_decode

Calls = list[tuple[str, Arguments]]


def holds_action(text: str) -> bool:
    return _next_action(text, 0) is not None


def read_reply(text: str) -> str | Calls:
    """The text for the user, or the calls to run. Raises `Forfeit` for a malformed action."""
    if len(text) > MAX_ARGUMENT_CHARACTERS:
        raise Forfeit(f"The reply is longer than {MAX_ARGUMENT_CHARACTERS:,} characters")
    actions: Calls = []
    text, position = without_thinking(text), 0  # an action that was only thought of is not taken
    while (start := _next_action(text, position)) is not None:
        try:
            written, position = _decode(text, start)
        except (ValueError, RecursionError) as error:
            raise Forfeit(f"The action is not valid JSON: {error}") from None
        actions += _actions(written)
    if not actions:
        return text
    # As with a model, text that comes with calls does not reach the user.
    if calls := [action for action in actions if action[0] != RESPOND]:
        return calls
    return "\n".join(_content(arguments) for _, arguments in actions)


def _next_action(text: str, position: int) -> int | None:
    """Where the next action starts, be it well formed or broken."""
    opening = OPENING.search(text, position)
    before = OBJECT.finditer(text, position, opening.start() if opening else len(text))
    for start in (found.start() for found in islice(before, MOST_OTHER_OBJECTS)):
        try:
            written, _ = _decode(text, start)
        except (ValueError, RecursionError):
            if not opening and NAME_AND_ARGUMENTS.search(text, start):
                return start
        else:
            if "name" in written and written.keys() & {"arguments", "kwargs"}:
                return start
    return opening.end() if opening else None


def _actions(written: Any) -> Calls:
    if isinstance(written, dict):
        written = written.get("tool_calls", written)
    actions: Calls = []
    for action in written if isinstance(written, list) and written else [written]:
        if isinstance(action, dict):
            action = action.get("tool_call", action.get("function", action))
        if not (isinstance(action, dict) and isinstance(action.get("name"), str)):
            raise Forfeit('The action has no "name"')
        arguments = action.get("arguments", action.get("kwargs"))
        if not isinstance(arguments, dict | str | None):
            raise Forfeit("A tool call's arguments are not a JSON object")
        actions.append((action["name"], arguments))
    return actions


def _content(arguments: Arguments) -> str:
    content = arguments.get("content") if isinstance(arguments, dict) else None
    if not (isinstance(content, str) and content.strip()):
        raise Forfeit(f'The action "{RESPOND}" has no text under "content"')
    return content
