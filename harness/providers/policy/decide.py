"""Decides what follows a failure. It is a pure function, and the same for every contestant.

A contestant's own fault counts at its first occurrence, since drawing again would raise the score.
So it is held first, until a health check has shown that the fault is not the server's.
"""

from dataclasses import dataclass
from typing import NamedTuple

from seatau_harness.providers.responses.failures import OWN_FAULTS, Failure

REFUSALS_TO_STOP = 3  # in a row, of a kind that says that the model cannot be called at all


class History(NamedTuple):
    """What a call is allowed, and what has happened to it so far."""

    max_retries: int
    retries: int = 0
    is_confirmed: bool = False  # the present failure has been held, and is not an outage
    has_overflowed: bool = False
    is_alone: bool = False  # it is sent with no other call open
    is_contestant: bool = True
    redraws_left: int = 0  # of a reply that cannot be used


@dataclass(frozen=True)
class Retry:
    """Make another attempt, which has this history."""

    history: History
    backs_off: bool = False


@dataclass(frozen=True)
class Adapt:
    """Make another attempt at once, in the shape that the endpoint has asked for."""


@dataclass(frozen=True)
class Hold:
    """Find out first whether the server is down. If it is not, decide again."""

    is_final: bool  # the call ends on this failure, if it is confirmed


@dataclass(frozen=True)
class Blame:
    """End the call. A contestant's own fault scores 0, and any other leaves no score."""

    is_own: bool


@dataclass(frozen=True)
class Stop:
    """No call to this endpoint can work until a person acts."""


Decision = Retry | Adapt | Hold | Blame | Stop


def decide(fault: Failure, history: History) -> Decision:
    """Return what to do about this failure of an attempt."""
    kind, afresh = fault.kind, history._replace(is_confirmed=False)
    if kind == "adapted":
        return Adapt()
    if kind == "wait" or fault.can_move:  # the rate limiter does any waiting
        return Retry(afresh)
    if kind == "stop":
        return Stop()
    is_overflow = kind == "context_overflow"
    if is_overflow and history.has_overflowed and (history.is_alone or not fault.may_be_crowding):
        return Blame(is_own=True)
    has_retries = history.retries < _most_retries(fault, history)
    if not history.is_confirmed:
        return Hold(is_final=not has_retries or kind == "stop_model")
    if is_overflow:  # it has to repeat, where no other request can have caused it
        is_alone = history.is_alone or fault.may_be_crowding
        return Retry(afresh._replace(has_overflowed=True, is_alone=is_alone))
    if history.redraws_left > 0 and _may_be_redrawn(fault, history):
        return Retry(afresh._replace(redraws_left=history.redraws_left - 1))
    if has_retries:
        return Retry(afresh._replace(retries=history.retries + 1), backs_off=True)
    return Blame(is_own=kind in OWN_FAULTS)


def _most_retries(fault: Failure, history: History) -> int:
    if fault.kind == "stop_model":
        return min(history.max_retries, REFUSALS_TO_STOP - 1)
    return history.max_retries if fault.kind == "retry" else 0


def _may_be_redrawn(fault: Failure, history: History) -> bool:
    return fault.kind == "malformed" or (fault.kind == "empty" and not history.is_contestant)
