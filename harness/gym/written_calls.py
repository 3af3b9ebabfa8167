"""The tool calls in a policy's raw text, in the forms that open models' chat templates write."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.metrics.diagnosis.warnings import CALL_AS_TEXT

_END = re.compile(r"(?:<\|(?:im_end|eot_id|eom_id|endoftext|return|call)\|>|</s>|<end_of_turn>)\Z")
_FORMS = re.compile(
    # Qwen3-Coder and GLM write each argument between tags.
    r"(?:<function=|<tool_call>\s*)(?P<tagged>[\w.-]+)>?\s*(?=<(?:parameter=|arg_key>|/))"
    # Mistral, Llama and gpt-oss write the name, and then the arguments as JSON.
    r"|(?:\[TOOL_CALLS\]|<function=|to=functions\.)(?P<named>[\w.-]+)[^{}\n]{0,80}(?=\{)"
    # Hermes, Qwen and most others write one JSON object.
    r'|(?=\{\s{0,40}"(?:name|arguments|type)")'
)
_ARGUMENT = re.compile(
    r"\s*(?:<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>"
    r"|<arg_key>([\w.-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>)",
    re.DOTALL,
)
_CLOSING = re.compile(r"\s*</(?:function|tool_call)>")


def without_end_token(text: str) -> str:
    return text[: found.start()] if (found := _END.search(text.rstrip())) else text


def split_calls(text: str, tools: Sequence[Json]) -> tuple[str | None, list[Json]]:
    """Return the text before the calls, and the calls. Raises ValueError if one is malformed."""
    if not (first := CALL_AS_TEXT.search(text)):
        return text, []
    calls = list(_calls(text, first.start(), tools))
    if len(calls) < max(1, text.count("<tool_call>")):
        raise ValueError("The text holds a tool call that cannot be read")
    said = re.sub(r"(?:<\|.*|```\w*|\[)\s*\Z", "", text[: first.start()]).strip()
    return said or None, calls


def _calls(text: str, position: int, tools: Sequence[Json]) -> Iterator[Json]:
    while form := _FORMS.search(text, position):
        name, position = form["tagged"] or form["named"], form.end()
        arguments = {}
        if form["tagged"]:
            while argument := _ARGUMENT.match(text, position):
                key, value = (group for group in argument.groups() if group is not None)
                arguments[key], position = _typed(value, name, key, tools), argument.end()
            if not _CLOSING.match(text, position):
                raise ValueError(f"The call of {name} is not closed")
        else:
            arguments, position = json.JSONDecoder().raw_decode(text, position)
        if name:
            yield {"name": name, "arguments": arguments}
        else:
            yield {"arguments": arguments.get("parameters", {})} | arguments


def _typed(value: str, name: str, key: str, tools: Sequence[Json]) -> Any:
    """Between tags, only the tool's schema tells the number 7 from the text "7"."""
    function: Json = next((t["function"] for t in tools if t["function"]["name"] == name), {})
    schema = function.get("parameters", {}).get("properties", {}).get(key, {})
    if all(one.get("type") != "string" for one in (schema, *schema.get("anyOf", ()))):
        with suppress(ValueError):
            return json.loads(value)
    return value
