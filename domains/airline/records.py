"""The airline's records. Fields are in the order in which replies print them."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

Cabin = Literal["business", "economy", "basic_economy"]
FlightType = Literal["round_trip", "one_way"]
Insurance = Literal["yes", "no"]


class AvailableDay(TypedDict):
    status: Literal["available"]
    available_seats: dict[Cabin, int]
    prices: dict[Cabin, int]


class LandedDay(TypedDict):
    status: Literal["landed"]
    actual_departure_time_est: str
    actual_arrival_time_est: str


class FlyingDay(TypedDict):
    status: Literal["flying"]
    actual_departure_time_est: str
    estimated_arrival_time_est: str


class ExpectedDay(TypedDict):
    status: Literal["delayed", "on time"]
    estimated_departure_time_est: str
    estimated_arrival_time_est: str


class CancelledDay(TypedDict):
    status: Literal["cancelled"]


Day = Annotated[
    AvailableDay | LandedDay | FlyingDay | ExpectedDay | CancelledDay, Field(discriminator="status")
]


class Flight(TypedDict):
    flight_number: str
    origin: str
    destination: str
    scheduled_departure_time_est: str
    scheduled_arrival_time_est: str
    dates: dict[str, Day]


class Name(TypedDict):
    first_name: str
    last_name: str


class AirlineAddress(TypedDict):
    address1: str
    address2: Annotated[str | None, Field(default=None)]
    city: str
    country: str
    state: str
    zip: str


class AirlineCreditCard(TypedDict):
    source: Literal["credit_card"]
    id: str
    brand: str
    last_four: str


class StoredValue(TypedDict):
    source: Literal["gift_card", "certificate"]
    id: str
    amount: float


class Passenger(TypedDict):
    first_name: str
    last_name: str
    dob: str


class AirlineUser(TypedDict):
    user_id: str
    name: Name
    address: AirlineAddress
    email: str
    dob: str
    payment_methods: dict[
        str, Annotated[AirlineCreditCard | StoredValue, Field(discriminator="source")]
    ]
    saved_passengers: list[Passenger]
    membership: Literal["gold", "silver", "regular"]
    reservations: list[str]


class FlightInfo(TypedDict):
    flight_number: str
    date: str


class Leg(TypedDict):
    flight_number: str
    origin: str
    destination: str
    date: str
    price: int


class Payment(TypedDict):
    payment_id: str
    amount: int


class Reservation(TypedDict):
    reservation_id: str
    user_id: str
    origin: str
    destination: str
    flight_type: FlightType
    cabin: Cabin
    flights: list[Leg]
    passengers: list[Passenger]
    payment_history: list[Payment]
    created_at: str
    total_baggages: int
    nonfree_baggages: int
    insurance: Insurance
    status: Annotated[Literal["cancelled"] | None, Field(default=None)]


@with_config(ConfigDict(extra="forbid"))
class Airline(TypedDict):
    flights: dict[str, Flight]
    users: dict[str, AirlineUser]
    reservations: dict[str, Reservation]
