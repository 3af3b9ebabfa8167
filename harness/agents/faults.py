"""The ways in which an outside agent fails, and the signs by which each is known."""

import asyncio
import re
import traceback
from collections.abc import Sequence
from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.common.secrets import safe_error
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.providers.responses.gateway_notices import reads_as_out_of_order

# Kinds of fault. The first three are the agent's own, if its other episodes get on.
CRASH, SILENCE, APOLOGY = OWN = "crash", "timeout", "apology"
UNAVAILABLE = "unavailable"  # it, or its provider, is down for now
REFUSED = "refused"  # waiting will not help
_PLUMBING = Path(__file__).parent, Path(asyncio.__file__).parent
MOST_FRAMES = 6
LONGEST_HEADLINE = 600
# As the providers' SDKs and gateways word it, and as no agent would speak of an order.
_PROVIDER_ERROR = re.compile(
    r"\b(RateLimit|APIConnection|APITimeout|InternalServer|ServiceUnavailable|Overloaded)Error\b"
    r"|\b(Throttling|ModelThrottled|ServiceUnavailable)Exception\b"
    r"|\b(rate_limit_(exceeded|error)|overloaded_error|RESOURCE_EXHAUSTED)\b"
    r"|\b(Error code|status_code|HTTP):? (429|50[0234]|529)\b"
    r"|\b(429 Too Many Requests|502 Bad Gateway|503 Service Unavailable)\b"
)
# The classes by which Python, httpx, aiohttp and the SDKs say that a server was out of reach.
_OUT_OF_REACH = {
    *("ConnectionError", "gaierror", "NetworkError", "TimeoutException", "RemoteProtocolError"),
    *("ClientConnectionError", "APIConnectionError", "EndpointConnectionError", "ReadTimeout"),
}
_BUSY = (408, 429, 500, 502, 503, 504, 529)
MOST_CAUSES = 8
_APOLOGY = re.compile(
    r"\b(error|exception|went wrong|try again|technical (issue|problem|difficult)\w*"
    r"|(are|is|am) (\w+ )?(down|unavailable))\b",
    re.IGNORECASE,
)


class Unavailable(Exception):
    """Raise this in an agent function when its own provider is down or limits it.

    Nothing then counts against the agent. The episode starts over, and waits out an outage.
    """


class Refused(Exception):
    """A remote agent lets nobody in, or is not at the address that was given."""


class Forfeit(Exception):
    """The agent has written a malformed action."""


class AgentError(Exception):
    """The agent has failed in a way that has no traceback on this side."""


def fault_from(error: BaseException) -> Fault:
    """The fault for the exception with which an agent's episode ended."""
    causes = _leaves(error)
    if forfeit := next((one for one in causes if isinstance(one, Forfeit)), None):
        return Fault("malformed", "agent", safe_error(str(forfeit)))
    for cause in causes:
        if isinstance(cause, Refused | InputError):
            return Fault(REFUSED, "agent", safe_error(str(cause)))
        if _is_unavailable(cause) or names_provider_error(_headline(cause)):
            return Fault(UNAVAILABLE, "agent", _headline(cause))
    first = causes[0]
    if isinstance(first, AgentError):
        return Fault(CRASH, "agent", _headline(first))
    return Fault(CRASH, "agent", f"{_headline(first)}{where(first)}")


def is_held(fault: Fault | None) -> bool:
    """True for a fault of one of these kinds, whose episode is not stored until it is judged."""
    return bool(fault and fault.role == "agent" and fault.kind in (*OWN, UNAVAILABLE, REFUSED))


def where(error: BaseException) -> str:
    """The last frames of the agent's own code that an exception passed through, as a traceback."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).parent not in _PLUMBING
    ]
    # The outermost frames are the agent's, and the innermost often a library's.
    kept = frames[: MOST_FRAMES // 2] + frames[MOST_FRAMES // 2 :][-MOST_FRAMES // 2 :]
    lines = "".join(traceback.format_list(kept)).rstrip()
    return safe_error(f"\nTraceback (most recent call last):\n{lines}") if lines else ""


def names_provider_error(text: str) -> bool:
    """True if the agent passes on its provider's 429 or 5xx, as frameworks do in an apology."""
    return bool(_PROVIDER_ERROR.search(text))


def apology_in(messages: Sequence[Message]) -> Fault | None:
    """The fault of an agent that did nothing but apologise for an error, or ended up doing so."""
    moves = [one for one in messages if one.role == "assistant"]
    texts = ["" if one.tool_calls else one.content or "" for one in moves]
    is_stock = len(texts) > 1 and texts[-1] == texts[-2]
    if texts and all(map(_is_apology, texts[-1:] if is_stock else texts)):
        return Fault(APOLOGY, "agent", f"It could only apologise: {texts[-1]:.300}")
    return None


def _is_apology(text: str) -> bool:
    return bool(_APOLOGY.search(text)) or reads_as_out_of_order(text)


def _is_unavailable(error: BaseException | None) -> bool:
    """True if the error, or one that it was raised from, is of a server that is down or busy."""
    for _ in range(MOST_CAUSES):
        if error is None:
            break
        names = {kind.__name__ for kind in type(error).__mro__}
        status = getattr(getattr(error, "response", error), "status_code", None)
        if isinstance(error, Unavailable) or names & _OUT_OF_REACH or status in _BUSY:
            return True
        reason = getattr(error, "reason", None)  # where urllib keeps the cause
        error = error.__cause__ or (reason if isinstance(reason, OSError) else None)
    return False


def _headline(error: BaseException) -> str:
    is_ours = isinstance(error, AgentError | Unavailable) and str(error)
    text = str(error) if is_ours else traceback.format_exception_only(error)[0].strip()
    return safe_error(text)[:LONGEST_HEADLINE]


def _leaves(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]
