"""The oddities that scores depend on. Recordings of the reference cover the ordinary cases."""

import pytest

from support.worlds import use, world_of

RESERVATION, GIFT = "PH2N6C", "gift_card_73502"


@pytest.fixture
def airline(starter):
    return world_of(starter, "airline")


@pytest.fixture
def booking(starter):
    return next(a.arguments for a in starter.tasks("airline")[7].actions if "book" in a.name)


def changes(after, before):
    return {change["path"]: change["actual"] for change in after.differences(before)}


def test_booking_takes_seats_and_ids_in_turn(airline, booking):
    start = airline.fork()
    by_card = booking | {"payment_methods": [{"payment_id": "credit_card_74601", "amount": "726"}]}
    assert use(airline, "book_reservation", **booking)["reservation_id"] == "HATHAT"
    assert use(airline, "book_reservation", **by_card)["reservation_id"] == "HATHAU"
    seats = [c for c in airline.differences(start) if "available_seats" in c["path"]]
    assert [c["expected"] - c["actual"] for c in seats] == [4, 4]


def test_a_certificate_listed_twice_is_lost_without_a_booking(airline, booking):
    start = airline.fork()
    half = {"payment_id": "certificate_74602", "amount": 100}
    payments = [half, half, booking["payment_methods"][1]]
    reply = use(airline, "book_reservation", **booking | {"payment_methods": payments})
    assert reply == "Error: 'certificate_74602'"
    path = "/db/users/amihan_salonga_467/payment_methods/certificate_74602"
    assert changes(airline, start) == {path: None}


def test_a_fraction_of_a_bag_debits_the_gift_card_and_then_fails(airline):
    start = airline.fork()
    bags = {"total_baggages": 1, "nonfree_baggages": 0.25, "payment_id": GIFT}
    reply = use(airline, "update_reservation_baggages", reservation_id=RESERVATION, **bags)
    assert reply.startswith("Error: Invalid Payment")
    assert list(changes(airline, start).values()) == [137.5]


def test_counts_and_raw_passengers_are_stored_as_given(airline):
    start = airline.fork()
    bags = {"total_baggages": 1.0, "nonfree_baggages": 0, "payment_id": GIFT}
    use(airline, "update_reservation_baggages", reservation_id=RESERVATION, **bags)
    use(airline, "update_reservation_passengers", reservation_id=RESERVATION, passengers=["bob"])
    assert repr(list(changes(airline, start).values())) == "['bob', 1.0]"


def test_an_empty_itinerary_refunds_the_fare_and_stores_any_cabin(airline):
    update = {"reservation_id": RESERVATION, "cabin": "cargo", "payment_id": GIFT}
    assert "Error" in use(airline, "update_reservation_flights", flights=["HB325"], **update)
    reservation = use(airline, "update_reservation_flights", flights=[], **update)
    assert (reservation["cabin"], reservation["payment_history"][-1]["amount"]) == ("cargo", -168)


def test_cancelling_in_a_loop_doubles_the_history_only_up_to_a_limit(airline):
    replies = [use(airline, "cancel_reservation", reservation_id=RESERVATION) for _ in range(15)]
    assert [len(reply["payment_history"]) for reply in replies[:3]] == [2, 4, 8]
    assert replies[-1] == "Error: A reservation cannot hold more than 10,000 payments"


def test_a_null_airport_matches_any_and_a_list_none(airline):
    def numbers(origin, destination):
        query = {"origin": origin, "destination": destination, "date": "2024-05-20"}
        return {offer["flight_number"] for offer in use(airline, "search_direct_flight", **query)}

    assert numbers("SEA", "SFO") == numbers("SEA", None) & numbers(None, "SFO") != set()
    assert numbers("SEA", None) < numbers(None, None)
    assert numbers(["SEA"], "SFO") == set()
