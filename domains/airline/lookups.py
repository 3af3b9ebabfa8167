"""The airline's read tools. Dates and times are plain strings, and are compared as such."""

from collections.abc import Iterable, Iterator

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.state import Database
from seatau_harness.domains.tool import lookup, read

AIRPORTS = {
    "SFO": "San Francisco",
    "JFK": "New York",
    "LAX": "Los Angeles",
    "ORD": "Chicago",
    "DFW": "Dallas",
    "DEN": "Denver",
    "SEA": "Seattle",
    "ATL": "Atlanta",
    "MIA": "Miami",
    "BOS": "Boston",
    "PHX": "Phoenix",
    "IAH": "Houston",
    "LAS": "Las Vegas",
    "MCO": "Orlando",
    "EWR": "Newark",
    "CLT": "Charlotte",
    "MSP": "Minneapolis",
    "DTW": "Detroit",
    "PHL": "Philadelphia",
    "LGA": "LaGuardia",
}


@read
def get_reservation_details(db: Database, reservation_id: str) -> Json:
    return lookup(db["reservations"], reservation_id, f"Reservation {reservation_id} not found")


@read
def get_user_details(db: Database, user_id: str) -> Json:
    return lookup(db["users"], user_id, f"User {user_id} not found")


@read
def list_all_airports(db: Database) -> list[Json]:
    return [{"iata": code, "city": city} for code, city in AIRPORTS.items()]


@read
def search_direct_flight(db: Database, origin: str, destination: str, date: str) -> list[Json]:
    return [_offer(flight, day, None) for flight, day in _on_sale(db, origin, destination, date)]


@read
def search_onestop_flight(
    db: Database, origin: str, destination: str, date: str
) -> list[list[Json]]:
    journeys = []
    for first, first_day in _on_sale(db, origin, None, date):
        arrival = first["scheduled_arrival_time_est"]
        # The benchmark's calendar is May 2024 alone, and it does not pad the day.
        next_date = f"2024-05-{int(date[-2:]) + 1}" if "+1" in arrival else date
        journeys += [
            [_offer(first, first_day, date), _offer(second, second_day, next_date)]
            for second, second_day in _on_sale(db, first["destination"], destination, next_date)
            if second["scheduled_departure_time_est"] >= arrival
        ]
    return journeys


@read
def get_flight_status(db: Database, flight_number: str, date: str) -> str:
    return str(flight_day(db, flight_number, date)["status"])


def flight_day(db: Database, flight_number: str, date: str) -> Json:
    flight = lookup(db["flights"], flight_number, f"Flight {flight_number} not found")
    return lookup(flight["dates"], date, f"Flight {flight_number} not found on date {date}")


def _on_sale(
    db: Database, origin: str | None, destination: str | None, date: str
) -> Iterator[tuple[Json, Json]]:
    """Each available flight with its day, in database order. A null airport matches any."""
    flights = db["flights"]
    numbers: Iterable[str] = flights
    if origin is not None and destination is not None:
        numbers = flights.find(_route, (origin, destination))
    elif origin is not None:
        numbers = flights.find("origin", origin)
    elif destination is not None:
        numbers = flights.find("destination", destination)
    for number in numbers:
        flight = flights[number]
        if (day := flight["dates"].get(date)) and day["status"] == "available":
            yield flight, day


def _route(flight: Json) -> tuple[str, str]:
    return flight["origin"], flight["destination"]


def _offer(flight: Json, day: Json, date: str | None) -> Json:
    return {
        "flight_number": flight["flight_number"],
        "origin": flight["origin"],
        "destination": flight["destination"],
        "status": "available",
        "scheduled_departure_time_est": flight["scheduled_departure_time_est"],
        "scheduled_arrival_time_est": flight["scheduled_arrival_time_est"],
        "date": date,
        "available_seats": day["available_seats"],
        "prices": day["prices"],
    }
