"""The carrier's records. Fields are in the order in which replies print them."""

import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

# Checked as dates, and kept as the text that replies show.
Date = Annotated[datetime.date, AfterValidator(str)]
Moment = Annotated[datetime.datetime, AfterValidator(str)]
OptionalDate = Annotated[Date | None, Field(default=None)]
OptionalMoment = Annotated[Moment | None, Field(default=None)]
OptionalText = Annotated[str | None, Field(default=None)]
Amount = Annotated[float, Field(default=0.0)]
Off = Annotated[bool, Field(default=False)]
Ids = Annotated[list[str], Field(default_factory=list)]


class PhonePlan(TypedDict):
    plan_id: str
    name: str
    data_limit_gb: float
    price_per_month: float
    data_refueling_price_per_gb: float


class CustomerAddress(TypedDict):
    street: str
    city: str
    state: str
    zip_code: str


class PaymentMethod(TypedDict):
    method_type: Literal["Credit Card", "Debit Card", "PayPal"]
    account_number_last_4: str
    expiration_date: str


class Customer(TypedDict):
    customer_id: str
    full_name: str
    date_of_birth: str
    email: str
    phone_number: str
    address: CustomerAddress
    account_status: Annotated[
        Literal["Active", "Suspended", "Pending Verification", "Closed"],
        Field(default="Pending Verification"),
    ]
    payment_methods: Annotated[list[PaymentMethod], Field(default_factory=list)]
    line_ids: Ids
    bill_ids: Ids
    created_at: Annotated[Moment, Field(default="2025-01-01")]
    last_extension_date: OptionalDate
    goodwill_credit_used_this_year: Amount


class PhoneLine(TypedDict):
    line_id: str
    phone_number: str
    status: Annotated[
        Literal["Active", "Suspended", "Pending Activation", "Closed"],
        Field(default="Pending Activation"),
    ]
    plan_id: str
    device_id: OptionalText
    data_used_gb: Amount
    data_refueling_gb: Amount
    roaming_enabled: Off
    contract_end_date: OptionalDate
    last_plan_change_date: OptionalDate
    last_sim_replacement_date: OptionalDate
    suspension_start_date: OptionalDate


class LineItem(TypedDict):
    description: str
    amount: float
    date: Date
    item_type: str


class Bill(TypedDict):
    bill_id: str
    customer_id: str
    period_start: Date
    period_end: Date
    issue_date: Date
    total_due: float
    due_date: Date
    line_items: Annotated[list[LineItem], Field(default_factory=list)]
    status: Annotated[
        Literal["Draft", "Issued", "Awaiting Payment", "Paid", "Overdue", "Disputed"],
        Field(default="Draft"),
    ]


class Device(TypedDict):
    device_id: str
    device_type: Literal["phone", "router", "tablet", "watch", "other"]
    model: str
    imei: OptionalText
    is_esim_capable: bool
    activated: Off
    activation_date: OptionalMoment
    last_esim_transfer_date: OptionalMoment


@with_config(ConfigDict(extra="forbid"))  # here and in every record below it
class Carrier(TypedDict):
    plans: Annotated[list[PhonePlan], Field(default_factory=list)]
    customers: Annotated[list[Customer], Field(default_factory=list)]
    lines: Annotated[list[PhoneLine], Field(default_factory=list)]
    bills: Annotated[list[Bill], Field(default_factory=list)]
    devices: Annotated[list[Device], Field(default_factory=list)]
