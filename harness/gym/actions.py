"""From what a caller passes to `step` to a message. Nothing is ever evaluated.

A string is a call if it is a JSON object with `name` and `arguments`, or `name(key=value)` on one
line, or holds calls as a chat template writes them. Any other string is text. Thinking is left out.
Structured actions are calls, or chat-completion messages.
"""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel

from seatau_harness.common.answers import without_thinking
from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.conversation import is_empty
from seatau_harness.conversation.wire import checked_arguments, parse_arguments
from seatau_harness.domains.messages import Message, Side, ToolCall
from seatau_harness.gym.written_calls import split_calls, without_end_token

Action = str | Json | ToolCall | BaseModel | list[Any] | tuple[Any, ...] | None

FUNCTION_CALL = re.compile(r"[A-Za-z_]\w*\(.*\)", re.ASCII)
LONGEST_FUNCTION_CALL = 100_000  # Python's parser is slow; longer calls can be given as JSON


class InvalidAction(Exception):
    """An action that takes no turn."""


def message_of(action: Action, side: Side, turn_idx: int, tools: Sequence[Json] = ()) -> Message:
    try:
        message = _message(action, side, turn_idx, tools)
    except (UnusableReply, TypeError, ValueError, RecursionError) as error:
        raise InvalidAction(str(error)) from None
    if is_empty(message):
        raise InvalidAction("Action cannot be empty")
    return message


def _message(action: Any, side: Side, turn_idx: int, tools: Sequence[Json]) -> Message:
    if action is None or isinstance(action, str):
        content, calls = _written(action or "", tools)
    else:  # copied through JSON, so that the transcript shares nothing with the caller
        content, calls = _parts(json.loads(json.dumps(action, default=_plain)))
    made = [_call(call, side, f"call_{turn_idx + number}") for number, call in enumerate(calls)]
    return Message(side, content, tuple(made))


def _written(text: str, tools: Sequence[Json]) -> tuple[str | None, list[Any]]:
    """A string's text and calls. A call's arguments may quote a tag, so it is tried whole first."""
    answer = without_thinking(without_end_token(text))
    if call := _written_call(text.strip()) or _written_call(answer.strip()):
        return None, [call]
    return split_calls(answer, tools)


def _parts(action: Any) -> tuple[str | None, list[Any]]:
    """A structured action's text and calls."""
    if isinstance(action, list):
        return None, action
    if not (isinstance(action, dict) and action.keys() & {"content", "tool_calls"}):
        return None, [action]
    content, calls = action.get("content"), action.get("tool_calls") or []
    if not isinstance(content, str | None) or not isinstance(calls, list):
        raise InvalidAction("A message has text under `content` and a list under `tool_calls`")
    return content, calls


def _plain(value: Any) -> Json:
    if isinstance(value, BaseModel):  # such as the messages of OpenAI's and LiteLLM's clients
        return value.model_dump()
    if isinstance(value, ToolCall):
        return asdict(value)
    raise TypeError(f"A {type(value).__name__} cannot be part of an action")


def _call(given: Any, side: Side, default_id: str) -> ToolCall:
    function = given.get("function", given) if isinstance(given, dict) else None
    if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
        raise InvalidAction("A tool call has a `name` and `arguments`")
    arguments = function.get("arguments", {})
    read = parse_arguments if isinstance(arguments, str) else checked_arguments
    return ToolCall(str(given.get("id") or default_id), function["name"], read(arguments), side)


def _written_call(text: str) -> Json | None:
    try:
        if text.startswith("{"):
            call: Json = json.loads(text)
            return call if call.keys() >= {"name", "arguments"} else None
        if len(text) <= LONGEST_FUNCTION_CALL and FUNCTION_CALL.fullmatch(text):
            return _function_call(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    return None


def _function_call(node: ast.expr) -> Json | None:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        return None
    arguments = {keyword.arg: _literal(keyword.value) for keyword in node.keywords if keyword.arg}
    return {"name": node.func.id, "arguments": json.dumps(arguments)}


def _literal(node: ast.expr | None) -> Any:
    """Bare words are strings."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(word):
            return word
        case ast.List(members) | ast.Tuple(members):
            return [_literal(member) for member in members]
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError("not a literal")
