"""What follows each failure, with no server and no clock."""

import random
from typing import get_args

import anyio
import pytest

from seatau_harness.providers.policy.decide import Adapt, Blame, History, Hold, Retry, Stop, decide
from seatau_harness.providers.policy.loop import LONGEST_BACKOFF, backoff, obey
from seatau_harness.providers.responses.failures import OWN_FAULTS, Failure, Kind

FRESH = History(max_retries=5)
CROWDED = {"status": 500}  # and it names no size


def had(**changes):
    return FRESH._replace(**changes)


def confirmed(**changes):
    return had(is_confirmed=True, **changes)


TABLE = [
    ("adapted", {}, FRESH, Adapt()),
    ("wait", {}, had(retries=5), Retry(had(retries=5))),
    ("stop", {}, FRESH, Stop()),
    ("retry", {"can_move": True}, had(retries=5), Retry(had(retries=5))),
    ("retry", {}, FRESH, Hold(is_final=False)),
    ("retry", {}, confirmed(), Retry(had(retries=1), backs_off=True)),
    ("retry", {}, had(retries=5), Hold(is_final=True)),
    ("retry", {}, confirmed(retries=5), Blame(is_own=False)),
    ("stop_model", {}, FRESH, Hold(is_final=True)),
    ("stop_model", {}, confirmed(retries=1), Retry(had(retries=2), backs_off=True)),
    ("stop_model", {}, confirmed(retries=2), Blame(is_own=False)),
    ("refused", {}, FRESH, Hold(is_final=True)),
    ("refused", {}, confirmed(), Blame(is_own=False)),
    ("argument", {}, confirmed(), Blame(is_own=False)),
    *((kind, {}, FRESH, Hold(is_final=True)) for kind in OWN_FAULTS),
    *(
        (kind, {}, confirmed(), Blame(is_own=True))
        for kind in ("content_filter", "malformed", "empty", "unusable", "crash")
    ),
    ("context_overflow", {}, confirmed(), Retry(had(has_overflowed=True))),
    ("context_overflow", {}, had(has_overflowed=True), Blame(is_own=True)),
    ("context_overflow", CROWDED, confirmed(), Retry(had(has_overflowed=True, is_alone=True))),
    ("context_overflow", CROWDED, had(has_overflowed=True), Hold(is_final=True)),
    ("context_overflow", CROWDED, had(has_overflowed=True, is_alone=True), Blame(is_own=True)),
    ("malformed", {}, confirmed(redraws_left=2), Retry(had(redraws_left=1))),
    ("empty", {}, confirmed(redraws_left=2), Blame(is_own=True)),
    ("crash", {}, confirmed(redraws_left=2), Blame(is_own=True)),
    (
        "empty",
        {},
        confirmed(redraws_left=2, is_contestant=False),
        Retry(had(redraws_left=1, is_contestant=False)),
    ),
    ("content_filter", {}, confirmed(redraws_left=2, is_contestant=False), Blame(is_own=True)),
]


@pytest.mark.parametrize(("kind", "details", "history", "decision"), TABLE)
def test_each_failure_gets_its_decision(kind, details, history, decision):
    assert decide(Failure(kind, "It went wrong.", **details), history) == decision


def test_the_table_has_every_kind():
    assert {kind for kind, *_ in TABLE} == set(get_args(Kind))


class Scripted:
    """Work whose attempts fail as a list says. Each failure is, or is not, in an outage."""

    def __init__(self, script):
        self.script, self.attempts = script, 0

    async def attempt(self, history):
        self.attempts += 1
        if self.attempts > len(self.script):
            return "usable"
        raise Failure(self.script[self.attempts - 1][0], "It went wrong.")

    async def hold(self, failure, is_final):
        return self.script[self.attempts - 1][1]

    def end(self, failure, decision):
        return decision


def test_an_own_fault_counts_at_its_first_occurrence_whatever_came_before():
    own = [kind for kind in OWN_FAULTS if kind != "context_overflow"]

    async def check(chance):
        noise = [*((kind, True) for kind in (*own, "retry", "refused")), ("wait", False)]
        script = chance.choices([*noise, ("adapted", False), ("retry", False)], k=5)
        faults = [(chance.choice(own), False)] * chance.randrange(3)
        work = Scripted(script + faults)
        assert await obey(work, FRESH, 0) == (Blame(is_own=True) if faults else "usable")
        assert work.attempts == len(script) + 1

    async def check_all():
        for seed in range(300):
            await check(random.Random(seed))

    anyio.run(check_all)


@pytest.mark.parametrize(("retries", "longest"), [(0, 2), (3, 16), (5000, LONGEST_BACKOFF)])
def test_a_back_off_doubles_up_to_a_limit(retries, longest):
    waits = [backoff(2, retries) for _ in range(200)]
    assert min(waits) >= 1 and longest * 0.8 < max(waits) <= longest
