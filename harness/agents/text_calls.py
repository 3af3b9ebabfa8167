"""Tool calls as text, for remote agents that do not speak MCP, in the forms of tau2's A2A agents.

    <json>{"name": "get_order_details", "arguments": {"order_id": "#W1"}}</json>
    {"tool_call": {"name": "get_order_details", "arguments": {"order_id": "#W1"}}}

The action `respond` writes to the user, and so does a reply that holds no action.
"""

import json
import re
from typing import Any

from seatau_harness.agents.bridge import Forfeit
from seatau_harness.agents.session import AgentSession, Arguments
from seatau_harness.conversation.agents.textual import RESPOND
from seatau_harness.conversation.wire import MAX_ARGUMENT_CHARACTERS

RESULT = "Tool call result:\n"
OPENING = re.compile(
    r"<json>\s*(?:```(?:json)?\s*)?"
    r'|(?=(?:\[\s{0,40})?\{\s{0,40}(?:"tool_calls?"|"(?:arguments|kwargs)"\s{0,40}:\s{0,40}\{'
    r'|"name"\s{0,40}:\s{0,40}"[^"]{0,200}"\s{0,40}(?:,\s{0,40}"(?:arguments|kwargs)"|\}\s*\Z)))'
)
BRIEFING = """\
{system_prompt}

These are your tools:
{tools}

If you can use MCP, call them at the address below, and reply in plain text to write to the user. \
If not, reply with one JSON object between <json> and </json>. To call a tool:
<json>{{"name": "the tool's name", "arguments": {{"its argument": "a value"}}}}</json>
The next message will then hold its result. To write to the user:
<json>{{"name": "respond", "arguments": {{"content": "your message"}}}}</json>

MCP address: {url}

The conversation before the user's message:
{history}

User message:"""

Calls = list[tuple[str, Arguments]]


def briefing(session: AgentSession, url: str) -> str:
    """All that a model would be told, for an agent that reads only text."""
    return BRIEFING.format(
        system_prompt=session.system_prompt,
        tools=json.dumps(session.tools, ensure_ascii=False),
        url=url,
        history=json.dumps(session.messages[:-1], ensure_ascii=False),
    )


def read_reply(text: str) -> str | Calls:
    """The text for the user, or the calls to run. Raises `Forfeit` for a malformed action."""
    if len(text) > MAX_ARGUMENT_CHARACTERS:
        raise Forfeit(f"The reply is longer than {MAX_ARGUMENT_CHARACTERS:,} characters")
    actions: Calls = []
    position = text.find("</think>") + 1  # an action that was only thought of is not taken
    while opening := OPENING.search(text, position):
        try:
            written, position = json.JSONDecoder(strict=False).raw_decode(text, opening.end())
        except (ValueError, RecursionError) as error:
            raise Forfeit(f"The action is not valid JSON: {error}") from None
        actions += _actions(written)
    if not actions:
        return text
    # As with a model, text that comes with calls does not reach the user.
    if calls := [action for action in actions if action[0] != RESPOND]:
        return calls
    return "\n".join(_content(arguments) for _, arguments in actions)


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
