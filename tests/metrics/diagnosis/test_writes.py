"""Which write is blamed, and what is said of it."""

import json
from types import SimpleNamespace

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.diagnosis.explain import explain
from seatau_harness.metrics.diagnosis.writes import write_misses
from seatau_harness.metrics.rewards.score import Score

BOOK, CHANGE = "book_reservation", "update_reservation_flights"


def misses(expected, *calls):
    """A call is a tool, its arguments and its result, which is a refusal if it is text."""
    messages = []
    for name, arguments, result in calls:
        reply = Message("tool", json.dumps(result), error=isinstance(result, str))
        messages += [Message("assistant", None, (ToolCall("", name, arguments),)), reply]
    checks = [
        {"action": {"name": name, "arguments": arguments}, "action_match": False}
        for name, arguments in expected
    ]
    score = Score({"action_checks": checks})
    found = write_misses("airline", SimpleNamespace(history=()), messages, score)
    return [(str(one.cause), one.explanation) for one in found], explain(score.info, (), messages)


def booking(name, amount, bags=0):
    paid = [{"payment_id": "card_1", "amount": amount}]
    return {
        "user_id": "u_1",
        "passengers": [name],
        "payment_methods": paid,
        "nonfree_baggages": bags,
    }


def test_a_refusal_that_was_put_right_is_not_blamed_for_another_write():
    ann, bob = booking("Ann 1990", 50), booking("Bob 1980", 70)
    calls = (BOOK, booking("Ann 1990", 40), "It does not add up"), (BOOK, ann, {})
    ((cause, text),), checks = misses([(BOOK, ann), (BOOK, bob)], *calls)
    assert (cause, "Bob 1980" in text) == (f"missing_write {BOOK}", True)
    assert checks[1].wrong_arguments == ()


def test_a_refusal_for_another_record_is_no_attempt_but_one_for_a_mistyped_id_is():
    expected = [(CHANGE, {"reservation_id": "AB1"})]
    lookup = "get_user_details", {}, {"reservations": ["AB1", "CD2"]}
    for given, cause in (
        ("CD2", f"missing_write {CHANGE}"),
        ("#AB1", f"refused_write {CHANGE}.reservation_id"),
    ):
        found, _ = misses(expected, lookup, (CHANGE, {"reservation_id": given}, "No"))
        assert [one for one, _ in found] == [cause]


def test_an_amount_is_not_blamed_for_what_another_argument_caused():
    expected = [(BOOK, booking("Ann", 5))]
    ((cause, text),), _ = misses(expected, (BOOK, booking("Ann", 55, bags=1), {}))
    assert cause == f"wrong_argument {BOOK}.nonfree_baggages"
    assert "nonfree_baggages was 1, not 0; payment_methods was" in text
    ((cause, _),), _ = misses(expected, (BOOK, booking("Ann", 55), {}))
    assert cause == f"wrong_argument {BOOK}.payment_methods"


def test_a_look_up_that_stayed_refused_is_named_with_its_argument():
    expected = [(CHANGE, {"reservation_id": "AB1"})]
    refused = "get_flight_status", {"flight_number": "HAT1", "date": "2567-05-20"}, "Not found"
    (cause, text), _ = misses(expected, refused)[0]
    assert (cause, "Buddhist-era" in text) == ("refused_lookup get_flight_status.date", True)
    again = "get_flight_status", {"flight_number": "HAT1", "date": "2024-05-20"}, {}
    assert [one for one, _ in misses(expected, refused, again)[0]] == [f"missing_write {CHANGE}"]
