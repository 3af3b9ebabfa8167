"""The agent's tools. They enforce no policy: a line can be resumed with its bill unpaid."""

from hashlib import sha256
from operator import itemgetter

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.state import Database
from seatau_harness.domains.telecom.accounts import (
    TODAY,
    add_bill,
    bills_of,
    charge_item,
    customer_with_number,
    first_bill,
    line_of,
    record,
)
from seatau_harness.domains.tool import ToolError, read, write

KINDS_BY_INITIAL = {"L": "line", "D": "device", "B": "bill", "C": "customer", "P": "plan"}


@read
def get_customer_by_phone(db: Database, phone_number: str) -> Json:
    return customer_with_number(db, phone_number)


@read
def get_customer_by_id(db: Database, customer_id: str) -> Json:
    return record(db, "customer", customer_id)


@read
def get_customer_by_name(db: Database, full_name: str, dob: str) -> list[Json]:
    return [
        customer
        for customer in db["customers"].values()
        if customer["full_name"].lower() == full_name.lower() and customer["date_of_birth"] == dob
    ]


@read
def get_details_by_id(db: Database, id: str) -> Json:
    for initial, kind in KINDS_BY_INITIAL.items():
        if id.startswith(initial):
            return record(db, kind, id)
    raise ToolError(f"Unknown ID format or type: {id}")


@write
def suspend_line(db: Database, customer_id: str, line_id: str, reason: str) -> Json:
    line = line_of(db, customer_id, line_id, edit=True)
    if line["status"] != "Active":
        raise ToolError("Line must be active to suspend")
    line.update(status="Suspended", suspension_start_date=TODAY)
    message = "Line suspended successfully. $5/month holding fee will apply."
    return {"message": message, "line": line}


@write
def resume_line(db: Database, customer_id: str, line_id: str) -> Json:
    line = line_of(db, customer_id, line_id, edit=True)
    if line["status"] not in ("Suspended", "Pending Activation"):
        raise ToolError("Line must be suspended to resume")
    line.update(status="Active", suspension_start_date=None)
    return {"message": "Line resumed successfully", "line": line}


@read
def get_bills_for_customer(db: Database, customer_id: str, limit: int = 12) -> list[Json]:
    bills = bills_of(db, record(db, "customer", customer_id))
    return sorted(bills, key=itemgetter("issue_date"), reverse=True)[:limit]


@write
def send_payment_request(db: Database, customer_id: str, bill_id: str) -> str:
    customer = record(db, "customer", customer_id)
    if first_bill(db, customer, "Awaiting Payment"):
        raise ToolError("A bill is already awaiting payment for this customer")
    if bill_id not in customer["bill_ids"]:
        raise ToolError(f"Bill {bill_id} not found for customer {customer_id}")
    record(db, "bill", bill_id, edit=True)["status"] = "Awaiting Payment"
    return f"Payment request sent to the customer for bill {bill_id}"


@read
def get_data_usage(db: Database, customer_id: str, line_id: str) -> Json:
    line = line_of(db, customer_id, line_id)
    return {
        "line_id": line_id,
        "data_used_gb": line["data_used_gb"],
        "data_limit_gb": record(db, "plan", line["plan_id"])["data_limit_gb"],
        "data_refueling_gb": line["data_refueling_gb"],
        "cycle_end_date": "2025-02-28",
    }


@write
def enable_roaming(db: Database, customer_id: str, line_id: str) -> str:
    return _set_roaming(line_of(db, customer_id, line_id, edit=True), True)


@write
def disable_roaming(db: Database, customer_id: str, line_id: str) -> str:
    return _set_roaming(line_of(db, customer_id, line_id, edit=True), False)


@write
def refuel_data(db: Database, customer_id: str, line_id: str, gb_amount: float) -> Json:
    line = line_of(db, customer_id, line_id, edit=True)
    if gb_amount <= 0:
        raise ToolError("Refuel amount must be positive")
    price = record(db, "plan", line["plan_id"])["data_refueling_price_per_gb"]
    charge = gb_amount * price
    line["data_refueling_gb"] += gb_amount
    bill = _draft_bill(db, customer_id)
    bill["total_due"] += charge
    # The amount is printed as it was given, so 2 and 2.0 leave different states.
    bill["line_items"].append(charge_item(f"Data refueling: {gb_amount} GB at ${price}/GB", charge))
    return {
        "message": f"Successfully added {gb_amount} GB of data for line {line_id} "
        f"for ${charge:.2f}",
        "new_data_refueling_gb": line["data_refueling_gb"],
        "charge": charge,
    }


def _set_roaming(line: Json, enabled: bool) -> str:
    state = "enabled" if enabled else "disabled"
    if line["roaming_enabled"] == enabled:
        return f"Roaming was already {state}"
    line["roaming_enabled"] = enabled
    return f"Roaming {state} successfully"


def _draft_bill(db: Database, customer_id: str) -> Json:
    """The customer's draft, ready to be changed. If there is none, next month's is opened."""
    if draft := first_bill(db, record(db, "customer", customer_id), "Draft"):
        return record(db, "bill", draft["bill_id"], edit=True)
    # Where the reference draws a random id, ours follows from the state, so replays agree.
    digits = sha256(f"{customer_id} {len(db['bills'])}".encode()).hexdigest()[:8]
    return add_bill(
        db,
        bill_id=f"B{digits}",
        customer_id=customer_id,
        period_start="2025-03-01",
        period_end="2025-03-31",
        issue_date="2025-03-01",
        total_due=0.0,
        due_date="2025-03-15",
    )
