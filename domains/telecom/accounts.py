"""Finding the carrier's records, and adding bills. Of records with one id, the first counts."""

from collections.abc import Iterable, Iterator

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.state import Database
from seatau_harness.domains.telecom.carrier_records import Bill
from seatau_harness.domains.tool import ToolError, build

TODAY = "2025-02-25"


def record(db: Database, kind: str, record_id: str, *, edit: bool = False) -> Json:
    """A `customer`, `line`, `plan`, `bill` or `device`."""
    table = db[f"{kind}s"]
    positions = table.find(f"{kind}_id", record_id)
    if not positions:
        raise ToolError(f"{kind.capitalize()} with ID {record_id} not found")
    found: Json = table.edit(positions[0]) if edit else table[positions[0]]
    return found


def line_of(db: Database, customer_id: str, line_id: str, *, edit: bool = False) -> Json:
    if line_id not in record(db, "customer", customer_id)["line_ids"]:
        raise ToolError(f"Line {line_id} not found for customer {customer_id}")
    return record(db, "line", line_id, edit=edit)


def customer_with_number(db: Database, phone_number: str) -> Json:
    customers: Iterable[Json] = db["customers"].values()
    for customer in customers:
        if customer["phone_number"] == phone_number or any(
            record(db, "line", line_id)["phone_number"] == phone_number
            for line_id in customer["line_ids"]
        ):
            return customer
    raise ToolError(f"Customer with phone number {phone_number} not found")


def bills_of(db: Database, customer: Json) -> Iterator[Json]:
    return (record(db, "bill", bill_id) for bill_id in customer["bill_ids"])


def first_bill(db: Database, customer: Json, status: str) -> Json | None:
    return next((bill for bill in bills_of(db, customer) if bill["status"] == status), None)


def add_bill(db: Database, **fields: object) -> Json:
    bill = build(Bill, fields)
    db["bills"].append(bill)
    record(db, "customer", bill["customer_id"], edit=True)["bill_ids"].append(bill["bill_id"])
    return bill


def charge_item(description: str, amount: float) -> Json:
    return {"description": description, "amount": amount, "date": TODAY, "item_type": "Charge"}
