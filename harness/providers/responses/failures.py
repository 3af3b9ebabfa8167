"""The one place that decides what a provider's failure means. Both transports ask here."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from seatau_harness.common.jsontext import decode
from seatau_harness.providers.responses import wordings
from seatau_harness.providers.routing.arguments import OPTIONAL
from seatau_harness.store.values import Usage

Kind = Literal[
    "retry",  # may pass: try again, a limited number of times
    "wait",  # the model is busy: its calls wait, and nothing fails
    "stop",  # no call to this endpoint can work until a person acts
    "stop_model",  # the same, for this one model, unless its other requests still work
    "argument",  # an optional argument was refused: send the request without it
    "adapted",  # the request's form has been changed: send it again
    "refused",  # this request can never work
    "context_overflow",  # this and the rest may be the contestant's own faults
    "content_filter",
    "malformed",
    "empty",
    "unusable",  # a whole reply came, with one of the faults above
    "crash",  # an outside agent raised an exception, or made no move
]
OWN_FAULTS = ("context_overflow", "content_filter", "malformed", "empty", "unusable", "crash")
PASSING = (408, 409, 424, 425, 498, 499)  # statuses below 500 that a retry may get past
LONGEST_MESSAGE = 400
LONGEST_READ = 20_000
_RETRY_DELAY = re.compile(r"""retryDelay\\*["']\s*:\s*\\*["']([\d.]+s)|try again in ([\d.hms]+)""")
_UNITS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}


@dataclass(eq=False)
class Failure(Exception):
    kind: Kind
    message: str
    wait: float | None = None  # the seconds that the provider asks for
    argument: str = ""  # the one that was refused
    is_billed: bool = False  # the provider has probably done the work all the same
    usage: Usage | None = None  # if the response reports any
    lacks_tools: bool = False  # the server does no tool calling
    can_move: bool = False  # another replica, which this call has not tried, is up
    status: int = 0
    body: str = ""  # of the response, without what it quotes of the conversation

    @property
    def may_be_crowding(self) -> bool:
        """An overflow that other open requests may have caused, by filling a shared cache."""
        is_vague = self.status >= 500 and not re.search(r"\d{4}", self.message)  # it names no size
        return self.kind == "context_overflow" and bool(
            is_vague or wordings.CROWDED.search(self.body)
        )


def classify(status: int, headers: Mapping[str, str], body: str) -> Failure:
    """What an HTTP error means. Header names are lower case, and keys are already blanked."""
    body = wordings.QUOTED.sub(r'"\1": ""', body[:LONGEST_READ])
    message = f"HTTP {status}: {_summary(body)}"
    asks_to_wait = "retry-after" in headers or "retry-after-ms" in headers
    if status in (402, 429):
        failure = _limit(status, body, message, asks_to_wait)
    elif wordings.MALFORMED.search(body):
        failure = Failure("malformed", f"The server's parser cannot read the reply. {message}")
    elif status in (400, 413, 422, 500) and wordings.OVERFLOW.search(body):
        failure = Failure("context_overflow", message)
    elif status in (503, 529) and asks_to_wait:
        failure = Failure("wait", message)
    elif status >= 500 or status in PASSING or wordings.RETRYABLE.search(body):
        failure = Failure("retry", message)
    else:
        failure = _refusal(status, body, message)
    if failure.kind == "stop" and wordings.UPSTREAM.search(body):
        failure.kind = "stop_model"
    failure.wait, failure.status, failure.body = _wait(headers, body), status, body
    return failure


def _limit(status: int, body: str, message: str, asks_to_wait: bool) -> Failure:
    if status == 402:  # with a delay, only the calls in flight have reserved the money
        if asks_to_wait:
            return Failure("wait", message)
        return Failure("stop", f"Out of credit. {message}")
    if wordings.TOO_LARGE_FOR_LIMIT.search(body):
        return Failure("refused", message)
    if wordings.UPSTREAM.search(body):
        return Failure("wait", message)
    if wordings.OUT_OF_MONEY.search(body) and not wordings.THROTTLE.search(body):
        return Failure("stop", f"The quota is used up. {message}")
    if wordings.DAILY_QUOTA.search(body) and not (asks_to_wait or "try again in" in body):
        return Failure("stop_model", f"The quota is used up. {message}")
    return Failure("wait", message)


def _refusal(status: int, body: str, message: str) -> Failure:
    if status == 401 or wordings.BAD_KEY.search(body):
        return Failure("stop", f"The key was refused. {message}")
    if wordings.OUT_OF_MONEY.search(body):
        return Failure("stop", f"A spending limit was reached. {message}")
    if status != 404 and wordings.GUARDRAIL.search(body):
        return Failure("refused", f"A guardrail of the account blocked the request. {message}")
    if wordings.FILTERED.search(body):
        return Failure("content_filter", message)
    if wordings.NO_TOOLS.search(body):
        message = f"The server does not do tool calling. {message}"
        return Failure("stop_model", message, lacks_tools=True)
    if status == 403:
        return Failure("stop_model", f"The key may not use this model: change either. {message}")
    if status < 400 or status in (404, 405, 407) or wordings.NO_SUCH_MODEL.search(body):
        return Failure("stop_model", f"Check the model's name and the endpoint's URL. {message}")
    named = re.search(rf"\b({'|'.join(OPTIONAL)})\b", message)
    if named and wordings.UNSUPPORTED.search(body):
        return Failure("argument", message, argument=named[1])
    return Failure("refused", message)


def classify_reported(error: Any, headers: Mapping[str, str], body: str) -> Failure:
    """A failure that came inside an HTTP 200. Its own code counts as the status."""
    code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return classify(int(code), headers, body)
    failure = classify(429 if re.search("rate.?limit", body, re.IGNORECASE) else 400, headers, body)
    if failure.kind == "refused":
        failure.kind, failure.message = "retry", f"An error inside HTTP 200: {_summary(body)}"
    return failure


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
