"""The one place that decides what a provider's failure means. Both transports ask here."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from seatau_harness.common.jsontext import decode
from seatau_harness.providers.arguments import OPTIONAL

Kind = Literal[
    "retry",  # may pass: try again, a limited number of times
    "wait",  # the endpoint is busy: everyone waits, and nothing fails
    "stop",  # no call to this endpoint can work until a person acts
    "stop_model",  # the same, for this one model
    "argument",  # an optional argument was refused: send the request without it
    "refused",  # this request can never work
    "context_overflow",  # this and the next two are the model's own faults
    "content_filter",
    "malformed",
]
MODEL_FAULTS = ("context_overflow", "content_filter", "malformed")
LONGEST_MESSAGE = 400
LONGEST_READ = 20_000


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context[ _-]?(length|window|size)",
    r"(prompt|input) is too long",
    r"maximum (model|prompt) length",
    r"range of input length|max_tokens must be at least 1, got -",
    r"exceed(s|ed)? (the )?(context limit|maximum number of tokens|max length)",
    r"exceed(s|ed)? (the )?(configured limit|model token limit)",
    r"`inputs` tokens \+ `max_new_tokens`",
)
_FILTERED = _any_of(
    r"content[ _-]?(filter|policy|management)",
    r"ResponsibleAIPolicyViolation|data_inspection_failed|invalid_prompt",
    r"requires moderation|was flagged|considered high risk|content exists risk",
)
_OUT_OF_MONEY = _any_of(
    r"insufficient[ _](quota|credit|balance|funds)|credit balance|exceeded_current_quota",
    r"spend(ing)? cap|credits are depleted",
    r"billing[ _](hard[ _])?limit|billing_not_active",
    r"(spend(ing)?|usage|key|budget|credit)[ _-]limit|budget (has been )?exceeded",
)
_DAILY_QUOTA = _any_of(r"per[ _-]?day")
_BAD_KEY = _any_of(r"api[ _]key (not valid|expired)|api_key_invalid|invalid[ _]api[ _]key")
_NO_SUCH_MODEL = _any_of(r"not a valid model|model_not_found|invalid model name")
_NO_TOOLS = _any_of(
    r"enable-auto-tool-choice|tool-call-parser|--jinja",
    r"not support (tool|function)|support tool use|tool (calling|use) is not (supported|enabled)",
)
_UNSUPPORTED = _any_of(
    r"unsupported|not support|unrecognized|unknown (parameter|name|field)|unexpected",
    r"not (allowed|permitted)|only the default|deprecated|only 1 is allowed|extra_forbidden",
    r"may only be set",
)
_MALFORMED = _any_of(
    r"tool_use_failed|output_parse_failed|error parsing tool call",
    r"invalid sequence as part of ToolUse",
)
# Fields that quote the conversation, where "insufficient balance" is about a gift card.
_QUOTED = re.compile(r'"(failed_generation|flagged_input|input)"\s*:\s*"(\\.|[^"\\])*("|$)')
_TOO_LARGE_FOR_LIMIT = _any_of(r"request too large for")
_RETRY_DELAY = re.compile(r"""retryDelay\\*["']\s*:\s*\\*["']([\d.]+s)|try again in ([\d.hms]+)""")
_UNITS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}


@dataclass(eq=False)
class Failure(Exception):
    kind: Kind
    message: str
    wait: float | None = None  # the seconds that the provider asks for
    argument: str = ""  # the one that was refused
    is_billed: bool = False  # the provider has probably done the work all the same


def classify(status: int, headers: Mapping[str, str], body: str) -> Failure:
    """What an HTTP error means. Header names are lower case, and keys are already blanked."""
    body = _QUOTED.sub(r'"\1": ""', body[:LONGEST_READ])
    message = f"HTTP {status}: {_summary(body)}"
    wait = _wait(headers, body)
    asks_to_wait = "retry-after" in headers or "retry-after-ms" in headers

    if status == 402:  # with a delay, only the calls in flight have reserved the money
        if asks_to_wait:
            return Failure("wait", message, wait=wait)
        return Failure("stop", f"Out of credit. {message}")
    if status == 429:
        is_for_today = _DAILY_QUOTA.search(body) and not (asks_to_wait or "try again in" in body)
        if _OUT_OF_MONEY.search(body) or is_for_today:
            return Failure("stop", f"The quota is used up. {message}")
        if _TOO_LARGE_FOR_LIMIT.search(body):
            return Failure("refused", message)
        return Failure("wait", message, wait=wait)
    if _MALFORMED.search(body):
        return Failure("malformed", message)
    if status in (400, 413, 422, 500) and _OVERFLOW.search(body):
        return Failure("context_overflow", message)
    if status >= 500 or status in (408, 409, 424, 425, 498, 499):
        return Failure(
            "wait" if asks_to_wait and status in (503, 529) else "retry", message, wait=wait
        )
    if status == 401 or _BAD_KEY.search(body):
        return Failure("stop", f"The key was refused. {message}")
    if _OUT_OF_MONEY.search(body):
        return Failure("stop", f"A spending limit was reached. {message}")
    if _FILTERED.search(body):
        return Failure("content_filter", message)
    if _NO_TOOLS.search(body):
        advice = (
            "The server does not do tool calling. Start vLLM with --enable-auto-tool-choice "
            "--tool-call-parser PARSER, or use --agent react, which needs none."
        )
        return Failure("stop_model", f"{advice} {message}")
    if status == 403:
        return Failure("stop_model", f"The key may not use this model: change either. {message}")
    if status < 400 or status in (404, 405, 407) or _NO_SUCH_MODEL.search(body):
        return Failure("stop_model", f"Check the model's name and the endpoint's URL. {message}")
    if _UNSUPPORTED.search(body) and (named := re.search(rf"\b({'|'.join(OPTIONAL)})\b", message)):
        return Failure("argument", message, argument=named[1])
    return Failure("refused", message)


def classify_reported(error: Any, headers: Mapping[str, str], body: str) -> Failure:
    """A failure that came inside an HTTP 200. Its own code counts as the status."""
    code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return classify(int(code), headers, body)
    failure = classify(429 if re.search("rate.?limit", body, re.IGNORECASE) else 400, headers, body)
    message = f"An error inside HTTP 200: {_summary(body)}"
    return Failure("retry", message) if failure.kind == "refused" else failure


def _summary(body: str) -> str:
    try:
        error = decode(body)
        error = error[0] if isinstance(error, list) else error
        error = error.get("error") or error
        if isinstance(error, dict):
            code = next(
                (c for c in (error.get("code"), error.get("type")) if isinstance(c, str)), ""
            )
            upstream = (error.get("metadata") or {}).get("raw", "")
            error = f"{error['message']} {upstream} {f'({code})' if code else ''}"
        body = str(error)
    except (ValueError, LookupError, AttributeError, TypeError):
        pass
    return " ".join(body.split())[:LONGEST_MESSAGE] or "no message"


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    """The seconds that the provider asks for, if it names any that make sense."""
    hints = [f"{headers.get('retry-after-ms')}ms", headers.get("retry-after", "")]
    if in_body := _RETRY_DELAY.search(body):
        hints.append((in_body[1] or in_body[2]).rstrip("."))
    for hint in hints:
        if (seconds := parse_wait(hint)) is not None:
            return seconds
    # A reset says when a bucket is full again, so only an empty bucket's is worth waiting for.
    resets = [
        parse_wait(headers.get(f"x-ratelimit-reset{bucket}", ""))
        for bucket in ("", "-requests", "-tokens")
        if headers.get(f"x-ratelimit-remaining{bucket}", "0") == "0"
    ]
    return min((seconds for seconds in resets if seconds is not None), default=None)


def parse_wait(text: str) -> float | None:
    """Seconds from `2`, `6m0s`, `12ms`, an HTTP date or a Unix time; None from anything else."""
    text = text.strip()[:64]
    if re.fullmatch(r"([0-9]+(\.[0-9]+)?(ms|[hms]))+", text):
        return sum(float(n) * _UNITS[unit] for n, unit in re.findall(r"([\d.]+)(ms|[hms])", text))
    try:
        seconds = float(text)
        if seconds > 1e9:
            seconds = max(0.0, seconds / (1000 if seconds > 1e12 else 1) - time.time())
    except ValueError:
        try:
            seconds = max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
        except (ValueError, OverflowError, TypeError):
            return None
    return seconds if 0 <= seconds < math.inf else None
