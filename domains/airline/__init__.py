"""An airline: reservations to book, change, cancel or compensate."""

from seatau_harness.domains.airline import lookups, reservations
from seatau_harness.domains.airline.records import Airline
from seatau_harness.domains.common import calculate, transfer_to_human_agents
from seatau_harness.domains.domain import Domain, Toolkit

AIRLINE = Domain(
    "airline",
    Toolkit(
        "AirlineTools",
        schema=Airline,
        tools=(
            reservations.book_reservation,
            calculate,
            reservations.cancel_reservation,
            lookups.get_reservation_details,
            lookups.get_user_details,
            lookups.list_all_airports,
            lookups.search_direct_flight,
            lookups.search_onestop_flight,
            reservations.send_certificate,
            transfer_to_human_agents,
            reservations.update_reservation_baggages,
            reservations.update_reservation_flights,
            reservations.update_reservation_passengers,
            lookups.get_flight_status,
        ),
    ),
)
