"""What LiteLLM made of a request, read from the body that it was about to send.

Its tables of what each model takes are incomplete, and it drops the rest without a word.
"""

import re
from collections.abc import Iterator
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Tools

_LOGIN_PATH = re.compile(r"(/oauth2?|token|/authori[sz]e|/login)/?$", re.IGNORECASE)
_CONVERSATION = ("messages", "input", "inputs", "contents", "prompt", "instructions", "system")
_NOT_ARGUMENTS = (*_CONVERSATION, "tools", "toolConfig", "system_instruction")
_LENGTH = "maxtokens maxcompletiontokens maxoutputtokens maxnewtokens maxgenlen numpredict"
_THINKING = "reasoning thinking thinkingconfig think effort reasoningconfig enablethinking"
# Other protocols' names for an argument, in lower case and without underscores.
_OTHER_NAMES = {
    "max_tokens": _LENGTH,
    "max_completion_tokens": _LENGTH,
    "reasoning_effort": _THINKING,
    "thinking": _THINKING,
    "stop": "stopsequences",
    "seed": "randomseed",
    "top_p": "p",
    "top_k": "k",
    "frequency_penalty": "repeatpenalty repetitionpenalty",
    "response_format": "format outputformat responsemimetype responseschema",
    "parallel_tool_calls": "disableparalleltooluse",
    "logprobs": "responselogprobs",
    "user": "userid",
    "n": "candidatecount",
}


def is_model_request(path: str, body: Any) -> bool:
    """LiteLLM also posts to log in."""
    return isinstance(body, dict) and "grant_type" not in body and not _LOGIN_PATH.search(path)


def offers(body: bytes, tools: Tools) -> bool:
    return all(schema["function"]["name"].encode() in body for schema in tools.schemas)


def on_the_wire(args: Json, body: Json) -> Json:
    """Those of the arguments that the body holds. A number has the value that it has there."""
    fields = dict(_fields({key: body[key] for key in body if key not in _NOT_ARGUMENTS}))
    sent = {}
    for name, value in args.items():
        names = map(_plain, value) if name == "extra_body" else [_plain(name)]
        if isinstance(number := fields.get(_plain(name)), int | float):
            sent[name] = number
        elif fields.keys() & {*names, *_OTHER_NAMES.get(name, "").split()}:
            sent[name] = value
    return sent


def _fields(node: Json) -> Iterator[tuple[str, Any]]:
    """The outermost last, so that they win."""
    for value in node.values():
        if isinstance(value, dict):
            yield from _fields(value)
    yield from ((_plain(name), value) for name, value in node.items() if value is not None)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
