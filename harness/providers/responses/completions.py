"""Reading a provider's response: a reply, the model's own fault, or a `Failure`.

A fault is the model's only if the response shows it: tokens were generated, or the fault is named.
A response that shows nothing is the provider's failure.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json, decode, well_formed
from seatau_harness.conversation.chat import RawCall, Reply, Tools
from seatau_harness.conversation.wire import parse_arguments
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.providers.responses.failures import Failure, classify, classify_reported
from seatau_harness.providers.responses.messages import merged_reply
from seatau_harness.providers.responses.usage import read_usage, usage_in_error
from seatau_harness.providers.routing.routes import Route
from seatau_harness.store.values import Usage

# Parts of finish reasons
MALFORMED = ("malformed", "unexpected_tool_call", "too_many_tool_calls")
FILTERED = (
    *("content_filter", "safety", "prohibited_content", "refusal", "sensitive", "recitation"),
    *("blocklist", "spii", "toxic", "guardrail"),
)
BROKEN_OFF = ("error", "abort", "insufficient_system_resource", "timeout", "cancel", "signature")


@dataclass(slots=True)
class Answer:
    reply: Reply
    usage: Usage = Usage()  # noqa: RUF009 (a tuple)
    host: str | None = None
    fault: Fault | None = None  # if the model itself is to blame
    seconds: float = 0.0
    has_blank_arguments: bool = False
    is_doubtful: bool = False  # its text may be the server's, and not the model's
    is_usable: bool = True  # the client sets it, by the function of that name


def read_response(route: Route, status: int, headers: Mapping[str, str], body: bytes) -> Json:
    """The JSON object of a successful response, from any provider."""
    if status != 200:
        failure = classify(status, headers, route.scrub(body.decode(errors="replace")))
        failure.usage = usage_in_error(route, body)
        if status == 503 and route.billing.tier == "flex":  # Gemini's way to say "no capacity now"
            failure.kind = "wait"
        raise failure
    try:
        document = decode(body)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        if body.lstrip()[:1] in (b"{", b""):
            raise Failure("retry", "The response is cut off.", is_billed=True)
        start = " ".join(route.scrub(body[:4000].decode(errors="replace")).split())[:120]
        raise Failure("retry", f"The response is not JSON: {start}")
    if error := document.get("error") or (document.get("object") == "error" and document):
        failure = classify_reported(error, headers, route.scrub(body.decode(errors="replace")))
        failure.usage = read_usage(route, document)
        raise failure
    return document


def read_completion(route: Route, completion: Json) -> Answer:
    usage = read_usage(route, completion)
    try:
        reply, fault = _read_choices(route, completion)
        if not fault and is_empty(reply) and not was_generated(reply, usage):
            raise Failure("retry", "The response is empty, and shows no generated token.")
    except Failure as failure:
        failure.usage = usage
        raise
    served_by = completion.get("provider")
    host = well_formed(served_by) if isinstance(served_by, str) else route.host
    return Answer(reply, usage, host, fault)


def is_empty(reply: Reply) -> bool:
    return not reply.tool_calls and (not reply.content or reply.content.isspace())


def was_generated(reply: Reply, usage: Usage) -> bool:
    """Where a server counts no tokens, a finish reason is all that can show that the model ran."""
    if usage.completion_tokens or usage.reasoning_tokens or reply.carried:
        return True
    return usage.completion_tokens is None and bool(reply.finish_reason)


def is_usable(answer: Answer) -> bool:
    """The reply is surely the model's, and no strategy would find fault with its form."""
    if answer.fault or answer.is_doubtful or is_empty(answer.reply):
        return False
    try:
        for call in answer.reply.tool_calls:
            parse_arguments(call.arguments)
    except UnusableReply:
        return False
    return True


def has_blank_arguments(call: RawCall) -> bool:
    return call.arguments.strip() in ("", "null")


def fill_blank_arguments(answer: Answer, tools: Tools | None) -> None:
    """Some servers write no arguments, rather than `{}`, for a tool that needs none."""
    reply = answer.reply
    if not (tools and reply.tool_calls and any(map(has_blank_arguments, reply.tool_calls))):
        return
    functions = (schema["function"] for schema in tools.schemas)
    need_none = {f["name"] for f in functions if not f.get("parameters", {}).get("required")}
    filled = tuple(
        call._replace(arguments="{}")
        if has_blank_arguments(call) and call.name in need_none
        else call
        for call in reply.tool_calls
    )
    answer.has_blank_arguments = filled != reply.tool_calls
    reply.tool_calls = filled


def _read_choices(route: Route, completion: Json) -> tuple[Reply, Fault | None]:
    try:
        if choices := completion.get("choices"):
            # Choices are alternatives only if several were asked for.
            return _merged(route, choices[:1] if route.args.get("n", 1) != 1 else choices)
        if named := _prompt_filter(completion):
            return Reply(), Fault("content_filter", route.role, f"The prompt was blocked: {named}.")
        if "choices" in completion:
            raise Failure("retry", "The response has no choices, and names no filter.")
    except (LookupError, TypeError, AttributeError, ValueError):
        pass
    shown = route.scrub(json.dumps(completion, default=str))[:200]
    raise Failure("retry", f"The response is not a chat completion: {shown}")


def _prompt_filter(completion: Json) -> str:
    """Gemini's reason for blocking a prompt, or those of Azure's filters that it set off."""
    if reason := (completion.get("promptFeedback") or {}).get("blockReason"):
        return str(reason)
    return ", ".join(
        name
        for prompt in completion.get("prompt_filter_results") or ()
        for name, result in prompt["content_filter_results"].items()
        if isinstance(result, dict) and result.get("filtered")
    )


def _merged(route: Route, choices: list[Json]) -> tuple[Reply, Fault | None]:
    messages: list[Json] = []
    finish_reason = fault = None
    for choice in choices:
        named = _named_fault(route, choice)
        fault = fault or named
        if finish_reason in (None, "stop", "tool_calls"):  # any other says more
            finish_reason = choice.get("finish_reason") or finish_reason
        if (choice.get("message") or not named) and choice["message"] not in messages:
            messages.append(choice["message"])
    return merged_reply(messages, finish_reason) if messages else Reply(), fault


def _named_fault(route: Route, choice: Json) -> Fault | None:
    """Return the model's fault that a choice names. Raises `Failure` for the provider's."""
    # LiteLLM turns reasons that it does not know into `stop`, and keeps the original aside.
    aside = choice.get("provider_specific_fields") or choice
    reasons = f"{choice.get('finish_reason')} {aside.get('native_finish_reason')}".lower()
    message = choice.get("message")
    if error := choice.get("error") or aside.get("error") or (message and message.get("error")):
        raise classify_reported(error, {}, route.scrub(json.dumps({"error": error})))
    if reasons in ("stop none", "tool_calls none"):
        return None
    cause = f"The reply ended with the reason {reasons.removesuffix(' none')!r}."
    if any(word in reasons for word in MALFORMED):
        return Fault("malformed", route.role, cause)
    if "context_window" in reasons:
        return Fault("context_overflow", route.role, cause)
    if reasons == "content_filter other":  # Gemini's "unknown reason", as LiteLLM reads it
        raise Failure("retry", cause)
    if any(word in reasons for word in FILTERED):
        return Fault("content_filter", route.role, cause)
    if any(word in reasons for word in BROKEN_OFF):
        raise Failure("retry", cause)
    return None
