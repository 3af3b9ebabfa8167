"""Model arguments: which shape a reply, which only reach the provider, and which it will refuse."""

import re

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.common.secrets import snake_case, without_secrets
from seatau_harness.providers.prices.catalog import facts_about

DEFAULTS = {"temperature": 0.0}
# These say where and how to connect. They may hold keys, so they are never stored.
_CONNECTION = re.compile(
    r"api_.*|base_url|(.*_)?headers|(extra|default)_query|organization|(request_)?timeout"
    r"|(num|max)_retries|(aws|azure|vertex|watsonx|oci)_.*|drop_params|tenant_id|client_id"
    r"|(.*_)?((api)?key|token|secret|password|credentials|auth|authorization)"
)
_NOT_SECRET = ("prompt_cache_key",)
# Other clients' names for the same thing.
_SYNONYMS = {
    "apikey": "api_key",
    "headers": "extra_headers",
    "default_headers": "extra_headers",
    "default_query": "extra_query",
}
_OBJECTS = ("extra_body", "extra_headers", "extra_query")
_OURS = ("model", "messages", "tools", "tool_choice")
_SAMPLING = ("temperature", "top_p", "logprobs", "top_logprobs")
_PENALTIES = ("presence_penalty", "frequency_penalty")
# Nothing else may be dropped when refused: without it, another thing would be measured.
OPTIONAL = (*_SAMPLING, *_PENALTIES, "seed", "stop", "top_k", "parallel_tool_calls", "max_tokens")


def split(args: Json) -> tuple[Json, Json]:
    """The arguments that shape replies, over the defaults, and those of the connection.

    The first part is stored, so any secret inside it is left out.
    """
    for name in _OURS:
        if name in args:
            raise InputError(f"{name!r} cannot be a model argument: the harness sets it.")
    shaping, connection = dict[str, object](), Json()
    for name, value in (DEFAULTS | args).items():
        if not _is_connection(name, args):
            _check(name, value)
            shaping |= {} if value is None else {name: without_secrets(value)}
            continue
        known = _SYNONYMS.get(snake_case(name), snake_case(name))
        _check(known, value)
        is_second = isinstance(connection.get(known), dict) and isinstance(value, dict)
        connection[known] = connection[known] | value if is_second else value
    return shaping, connection


def public(args: Json) -> Json:
    """The arguments as they were given, without any that may not be stored or shown."""
    return {k: without_secrets(v) for k, v in args.items() if not _is_connection(k, args)}


def _check(name: str, value: object) -> None:
    if value is None:
        return
    if name in _OBJECTS and not isinstance(value, dict):
        raise InputError(f"The model argument {name!r} should be a JSON object.")
    if re.fullmatch(r"api_.*|base_url|organization", name) and not isinstance(value, str):
        raise InputError(f"The model argument {name!r} should be text.")
    for key, text in value.items() if isinstance(value, dict) else ():
        if name == "extra_headers" and not f"{key}{text}".isprintable():
            raise InputError(f"The header {key!r} holds a line break or a control character.")


def _is_connection(name: str, args: Json) -> bool:
    if name in ("stream", "stream_options"):  # how a reply travels changes nothing in it
        return bool(args.get("stream"))
    return bool(_CONNECTION.fullmatch(snake_case(name))) and name not in _NOT_SECRET


def refused(provider: str, name: str, args: Json) -> list[str]:
    """Those that OpenAI is known to refuse. Other refusals are learnt from the server."""
    if provider not in ("openai", "azure"):
        return []
    facts = facts_about(provider, name)
    is_gpt5 = "gpt-5" in name and "gpt-5-chat" not in name
    found: list[str] = []
    if is_gpt5 or (facts and re.match(r"o\d", name)):
        found += ["max_tokens", *_PENALTIES, *(["stop"] if is_gpt5 else [])]
        may_sample = facts.get("supports_none_reasoning_effort")
        if not (may_sample and args.get("reasoning_effort", "none") == "none"):
            found += [key for key in _SAMPLING if (key, args.get(key)) != ("temperature", 1)]
    elif facts and (not facts.get("supports_reasoning") or "gpt-5-chat" in name):
        found.append("reasoning_effort")
    return [key for key in found if key in args]
