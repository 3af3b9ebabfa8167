"""Model arguments: which shape a reply, which only reach the provider, and which it will refuse.

Both transports take their arguments from here, so both put the same ones on the wire.
"""

import re

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.providers.catalog import facts_about

DEFAULTS = {"temperature": 0.0}
# These say where and how to connect. They may hold keys, so they are never stored.
_CONNECTION = re.compile(
    r"api_.*|base_url|(extra_)?headers|organization|(request_)?timeout|(num|max)_retries"
    r"|(aws|azure|vertex|watsonx|oci)_.*|drop_params|tenant_id|client_id"
    r"|(.*_)?(key|token|secret|password|credentials|authorization)",
    re.IGNORECASE,
)
_NOT_SECRET = ("prompt_cache_key",)
_OURS = ("model", "messages", "tools", "tool_choice")
_SAMPLING = ("temperature", "top_p", "logprobs", "top_logprobs")
_PENALTIES = ("presence_penalty", "frequency_penalty")
# Nothing else may be dropped when refused: without it, another thing would be measured.
OPTIONAL = (*_SAMPLING, *_PENALTIES, "seed", "stop", "top_k", "parallel_tool_calls", "max_tokens")


def split(args: Json) -> tuple[Json, Json]:
    """The arguments that shape replies, over the defaults, and those of the connection."""
    for name in _OURS:
        if name in args:
            raise InputError(f"{name!r} cannot be a model argument: the harness sets it.")
    if args.get("stream"):
        raise InputError("'stream' cannot be a model argument: replies are read whole.")
    for name, value in args.items():
        _check(name, value)
    connection = {k: v for k, v in args.items() if _is_connection(k)}
    shaping = {k: v for k, v in (DEFAULTS | args).items() if k not in connection and v is not None}
    return shaping, connection


def _check(name: str, value: object) -> None:
    if value is None:
        return
    if name in ("extra_body", "extra_headers", "headers") and not isinstance(value, dict):
        raise InputError(f"The model argument {name!r} should be a JSON object.")
    if re.fullmatch(r"api_.*|base_url|organization", name) and not isinstance(value, str):
        raise InputError(f"The model argument {name!r} should be text.")
    for key, text in value.items() if isinstance(value, dict) else ():
        if name == "extra_body" and _is_connection(key):
            raise InputError(f"extra_body is stored, so it cannot hold {key!r}. Use a header.")
        if name.endswith("headers") and not f"{key}{text}".isprintable():
            raise InputError(f"The header {key!r} holds a line break or a control character.")


def _is_connection(name: str) -> bool:
    return bool(_CONNECTION.fullmatch(name)) and name not in _NOT_SECRET


def without(args: Json, refused: str) -> Json:
    """`max_tokens` is not dropped: the models that refuse it know it by another name."""
    kept = {name: value for name, value in args.items() if name != refused}
    if refused == "max_tokens" and refused in args:
        kept["max_completion_tokens"] = args[refused]
    return kept


def acceptable(provider: str, name: str, args: Json) -> Json:
    """Leave out what OpenAI is known to refuse. Other refusals are learnt from the server."""
    if provider not in ("openai", "azure"):
        return args
    facts = facts_about(provider, name)
    is_gpt5 = "gpt-5" in name and "gpt-5-chat" not in name
    refused: list[str] = []
    if is_gpt5 or (facts and re.match(r"o\d", name)):
        refused += ["max_tokens", *_PENALTIES, *(["stop"] if is_gpt5 else [])]
        may_sample = facts.get("supports_none_reasoning_effort")
        if not (may_sample and args.get("reasoning_effort", "none") == "none"):
            refused += [key for key in _SAMPLING if (key, args.get(key)) != ("temperature", 1)]
    elif facts and (not facts.get("supports_reasoning") or "gpt-5-chat" in name):
        refused.append("reasoning_effort")
    for key in refused:
        args = without(args, key)
    return args
