"""What passes between the carrier and the phone. It never makes the phone search."""

from seatau_harness.domains.state import Database
from seatau_harness.domains.telecom.accounts import customer_with_number, first_bill, record
from seatau_harness.domains.tool import ToolError


def synchronize(carrier: Database, phone: Database) -> None:
    around = phone["surroundings"]
    number = around["phone_number"]
    if number is None:
        return
    positions = carrier["lines"].find("phone_number", number)
    if not positions:
        raise ToolError(f"Line with phone number {number} not found")
    line = carrier["lines"][positions[0]]
    allowance = record(carrier, "plan", line["plan_id"])["data_limit_gb"]
    allowance += line["data_refueling_gb"]
    around["line_active"] = line["status"] == "Active"
    around["roaming_allowed"] = line["roaming_enabled"]
    around["mobile_data_usage_exceeded"] = line["data_used_gb"] >= allowance

    request = around["payment_request"]
    if request and request["paid"]:
        record(carrier, "bill", request["bill_id"], edit=True)["status"] = "Paid"
        request = around["payment_request"] = None
    if request is None:  # one that is waiting is never refreshed
        customer = customer_with_number(carrier, number)
        if bill := first_bill(carrier, customer, "Awaiting Payment"):
            around["payment_request"] = {
                "bill_id": bill["bill_id"],
                "amount_due": bill["total_due"],
                "paid": False,
            }
