"""The airline's write tools.

They enforce no policy. The order of checks and effects is the benchmark's, down to what a call
that fails halfway leaves behind, and so is storing some arguments exactly as they were given.
"""

from collections.abc import Container
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.airline.lookups import (
    flight_day,
    get_reservation_details,
    get_user_details,
)
from seatau_harness.domains.airline.records import (
    Cabin,
    FlightInfo,
    FlightType,
    Insurance,
    Passenger,
    Payment,
    Reservation,
    StoredValue,
)
from seatau_harness.domains.state import Database
from seatau_harness.domains.tool import ToolError, build, lookup, write

NOW = "2024-05-15T15:00:00"
NEW_RESERVATION_IDS = ("HATHAT", "HATHAU", "HATHAV")
NEW_CERTIFICATE_IDS = ("certificate_3221322", "certificate_3221323", "certificate_3221324")
BAG_FEE = 50
INSURANCE_FEE = 30
MAX_PAYMENTS = 10_000  # each cancellation doubles a history, so a loop would exhaust memory


@write
def book_reservation(
    db: Database,
    user_id: str,
    origin: str,
    destination: str,
    flight_type: FlightType,
    cabin: Cabin,
    flights: list[FlightInfo | Json],
    passengers: list[Passenger | Json],
    payment_methods: list[Payment | Json],
    total_baggages: int,
    nonfree_baggages: int,
    insurance: Insurance,
) -> Json:
    itinerary = _records(FlightInfo, flights)
    travellers = _records(Passenger, passengers)
    payments = _records(Payment, payment_methods)
    user = get_user_details.run(db, user_id)
    reservation_id = _first_free(NEW_RESERVATION_IDS, db["reservations"], "Too many reservations")
    fields = {
        "reservation_id": reservation_id,
        "user_id": user_id,
        "origin": origin,
        "destination": destination,
        "flight_type": flight_type,
        "cabin": cabin,
        "flights": [],
        "passengers": travellers,
        "payment_history": payments,
        "created_at": NOW,
        "total_baggages": total_baggages,
        "nonfree_baggages": nonfree_baggages,
        "insurance": insurance,
    }
    reservation = build(Reservation, fields)
    seats = len(travellers)
    legs = [_new_leg(db, flight, cabin, seats) for flight in _checked(itinerary, flights)]
    price = (_fare(legs) + (INSURANCE_FEE if insurance == "yes" else 0)) * seats
    price += BAG_FEE * nonfree_baggages
    _check_payments(user, payments, price)

    user = db["users"].edit(user_id)
    for payment in payments:
        # A certificate that is listed twice fails here, after the debits before it.
        method = user["payment_methods"][payment["payment_id"]]
        if method["source"] == "gift_card":
            method["amount"] -= payment["amount"]
        elif method["source"] == "certificate":
            del user["payment_methods"][payment["payment_id"]]
    for leg in legs:
        day = db["flights"].edit(leg["flight_number"], "dates", leg["date"])
        day["available_seats"][cabin] -= seats
    reservation["flights"] = legs
    db["reservations"][reservation_id] = reservation
    user["reservations"].append(reservation_id)
    return reservation


@write
def cancel_reservation(db: Database, reservation_id: str) -> Json:
    reservation = _reservation(db, reservation_id)
    history = reservation["payment_history"]
    if 2 * len(history) > MAX_PAYMENTS:
        raise ToolError(f"A reservation cannot hold more than {MAX_PAYMENTS:,} payments")
    history += [{**payment, "amount": -payment["amount"]} for payment in history]
    reservation["status"] = "cancelled"
    return reservation


@write
def send_certificate(db: Database, user_id: str, amount: int) -> str:
    held = get_user_details.run(db, user_id)["payment_methods"]
    new_id = _first_free(NEW_CERTIFICATE_IDS, held, "Too many certificates")
    certificate = build(StoredValue, {"source": "certificate", "id": new_id, "amount": amount})
    db["users"].edit(user_id, "payment_methods")[new_id] = certificate
    return f"Certificate {new_id} added to user {user_id} with amount {amount}."


@write
def update_reservation_baggages(
    db: Database, reservation_id: str, total_baggages: int, nonfree_baggages: int, payment_id: str
) -> Json:
    reservation = _reservation(db, reservation_id)
    extra_bags = max(0, nonfree_baggages - reservation["nonfree_baggages"])
    _settle(db, reservation, payment_id, BAG_FEE * extra_bags)
    reservation.update(total_baggages=total_baggages, nonfree_baggages=nonfree_baggages)
    return reservation


@write
def update_reservation_flights(
    db: Database,
    reservation_id: str,
    cabin: Cabin,
    flights: list[FlightInfo | Json],
    payment_id: str,
) -> Json:
    itinerary = _records(FlightInfo, flights)
    reservation = _reservation(db, reservation_id)
    seats = len(reservation["passengers"])
    keepable = reservation["flights"] if cabin == reservation["cabin"] else []
    held = {_key(leg): leg for leg in reversed(keepable)}
    legs = [
        held.get(_key(flight)) or _new_leg(db, flight, cabin, seats)
        for flight in _checked(itinerary, flights)
    ]
    _settle(db, reservation, payment_id, (_fare(legs) - _fare(reservation["flights"])) * seats)
    reservation.update(flights=legs, cabin=cabin)
    return reservation


@write
def update_reservation_passengers(
    db: Database, reservation_id: str, passengers: list[Passenger | Json]
) -> Json:
    travellers = _records(Passenger, passengers)
    reservation = _reservation(db, reservation_id)
    if len(travellers) != len(reservation["passengers"]):
        raise ToolError("Number of passengers does not match")
    reservation["passengers"] = travellers
    return reservation


def _records(record_type: Any, given: Any) -> Any:
    """A list argument as records. If any element is not an object, the very list given."""
    if all(isinstance(element, dict) for element in given):
        return [build(record_type, element) for element in given]
    return given


def _checked(itinerary: list[Json], given: object) -> list[Json]:
    if itinerary is given:
        kind = type(next(iter(itinerary))).__name__
        raise ToolError(f"'{kind}' object has no attribute 'flight_number'")
    return itinerary


def _reservation(db: Database, reservation_id: str) -> Json:
    """The reservation, ready to be changed."""
    get_reservation_details.run(db, reservation_id)
    reservation: Json = db["reservations"].edit(reservation_id)
    return reservation


def _first_free(ids: tuple[str, ...], taken: Container[str], refusal: str) -> str:
    for candidate in ids:
        if candidate not in taken:
            return candidate
    raise ToolError(refusal)


def _key(flight: Json) -> tuple[str, str]:
    return flight["flight_number"], flight["date"]


def _new_leg(db: Database, wanted: Json, cabin: str, seats: int) -> Json:
    number, date = _key(wanted)
    day = flight_day(db, number, date)
    if day["status"] != "available":
        raise ToolError(f"Flight {number} not available on date {date}")
    if day["available_seats"][cabin] < seats:
        raise ToolError(f"Not enough seats on flight {number}")
    flight = db["flights"][number]
    return {
        "flight_number": number,
        "origin": flight["origin"],
        "destination": flight["destination"],
        "date": date,
        "price": day["prices"][cabin],
    }


def _fare(legs: list[Json]) -> int:
    return sum(leg["price"] for leg in legs)


def _check_payments(user: Json, payments: list[Json], price: float) -> None:
    """Balances are checked entry by entry, so a gift card listed twice can be overdrawn."""
    for payment in payments:
        method_id = payment["payment_id"]
        method = lookup(user["payment_methods"], method_id, f"Payment method {method_id} not found")
        if method["source"] != "credit_card" and method["amount"] < payment["amount"]:
            raise ToolError(f"Not enough balance in payment method {method_id}")
    if (paid := sum(payment["amount"] for payment in payments)) != price:
        raise ToolError(f"Payment amount does not add up, total price is {price}, but paid {paid}")


def _settle(db: Database, reservation: Json, payment_id: str, amount: float) -> None:
    """Charge for an update, or refund if the amount is negative."""
    user_id = reservation["user_id"]
    methods = get_user_details.run(db, user_id)["payment_methods"]
    method = lookup(methods, payment_id, "Payment method not found")
    if method["source"] == "certificate":
        raise ToolError("Certificate cannot be used to update reservation")
    if method["source"] == "gift_card":
        if method["amount"] < amount:
            raise ToolError("Gift card balance is not enough")
        db["users"].edit(user_id, "payment_methods", payment_id)["amount"] -= amount
    if amount != 0:
        payment = build(Payment, {"payment_id": payment_id, "amount": amount})
        reservation["payment_history"].append(payment)
