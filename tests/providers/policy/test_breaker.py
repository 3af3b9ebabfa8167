"""The breaker's states, and the bursts that it cannot see, with no server and no clock."""

import random

import pytest

from seatau_harness.providers.policy.breaker import LONGEST_INTERVAL, Breaker, BreakerState
from seatau_harness.providers.policy.bursts import find_burst

CLOSED, OPEN, HALF_OPEN, STOPPED = BreakerState
EVENTS = {
    "trip": lambda breaker: breaker.trip(100),
    "begin_check": Breaker.begin_check,
    "end_check": lambda breaker: breaker.end_check(100),
    "failed": Breaker.failed,
    "worked": Breaker.worked,
    "reset": Breaker.reset,
    "stop": lambda breaker: breaker.stop("It is gone."),
}
WAY_TO = {CLOSED: [], OPEN: ["trip"], HALF_OPEN: ["trip", "begin_check"], STOPPED: ["stop"]}
TABLE = {  # in the order of the events
    CLOSED: [OPEN, CLOSED, CLOSED, CLOSED, CLOSED, CLOSED, STOPPED],
    OPEN: [OPEN, HALF_OPEN, OPEN, OPEN, CLOSED, CLOSED, STOPPED],
    HALF_OPEN: [HALF_OPEN, HALF_OPEN, OPEN, HALF_OPEN, CLOSED, CLOSED, STOPPED],
    STOPPED: [STOPPED] * 7,
}


def after(*events):
    breaker = Breaker(first_interval=2)
    for event in events:
        EVENTS[event](breaker)
    return breaker


@pytest.mark.parametrize("state", BreakerState)
def test_each_event_leads_to_its_state(state):
    assert after(*WAY_TO[state]).state is state
    assert [after(*WAY_TO[state], event).state for event in EVENTS] == TABLE[state]


@pytest.mark.parametrize(("failed", "interval"), [(0, 2), (1, 3), (2, 4.5), (99, LONGEST_INTERVAL)])
def test_health_checks_fall_due_at_growing_intervals(failed, interval):
    breaker = after("trip", *["begin_check", "end_check"] * failed)
    assert not breaker.is_check_due(100 + interval - 0.01)
    assert breaker.is_check_due(100 + interval)
    breaker.begin_check()
    assert not breaker.is_check_due(1000)  # only one is in flight


def test_a_new_outage_starts_afresh():
    breaker = after("failed", "trip", "begin_check", "end_check", "worked", "trip")
    assert (breaker.streak, breaker.next_check) == (0, 102)


def burst_in(pattern, own_rate):
    """`x` is a fault, and `X` the one that is held."""
    responses = [(ticket, mark == ".") for ticket, mark in enumerate(pattern)]
    random.Random(0).shuffle(responses)
    return find_burst(responses, pattern.index("X"), own_rate, len(pattern))


CALM = "." * 50


@pytest.mark.parametrize(
    ("middle", "own_rate", "length", "repeats"),
    [
        ("X", 0.005, None, None),
        ("xX", 0.005, None, None),
        ("xXx", 0.005, 3, 9),
        ("xXx", 0.2, None, None),
        ("X" + "x" * 27, 0.005, 28, 2),
        ("X" + "x" * 27, 0.3, 28, 2),
        ("X" + "x" * 27, 0.8, None, None),
        ("x.Xxxxxx.xxxx", 0.005, 13, 5),
        ("X...x...x", 0.005, None, None),
    ],
)
def test_a_burst_is_more_faults_together_than_chance_gives(middle, own_rate, length, repeats):
    expected = length and (range(50, 50 + length), repeats)
    assert burst_in(CALM + middle + CALM, own_rate) == expected


def test_a_fault_far_from_a_burst_is_not_in_it():
    assert burst_in(CALM + "X" + CALM + "x" * 20 + CALM, 0.005) is None


@pytest.mark.parametrize("rate", [0.02, 0.2, 0.5])
def test_faults_at_a_models_own_rate_seldom_make_a_burst(rate):
    def has_one(chance):
        responses = [(ticket, chance.random() > rate) for ticket in range(200)]
        return any(find_burst(responses, t, rate, 200) for t, usable in responses if not usable)

    assert sum(has_one(random.Random(seed)) for seed in range(30)) <= 1
