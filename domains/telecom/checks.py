"""The functions with which a task tests the final state. None makes the phone search first."""

from seatau_harness.domains.state import Database
from seatau_harness.domains.telecom import network
from seatau_harness.domains.telecom.accounts import line_of, record
from seatau_harness.domains.tool import ToolError


def assert_data_refueling_amount(
    db: Database, customer_id: str, line_id: str, expected_amount: float
) -> bool:
    refuelled: float = line_of(db, customer_id, line_id)["data_refueling_gb"]
    return abs(refuelled - expected_amount) < 1e-6


def assert_no_overdue_bill(db: Database, overdue_bill_id: str) -> bool:
    positions = db["bills"].find("bill_id", overdue_bill_id)
    return not positions or db["bills"][positions[0]]["status"] == "Paid"


def assert_line_status(db: Database, customer_id: str, line_id: str, expected_status: str) -> bool:
    return bool(line_of(db, customer_id, line_id)["status"] == expected_status)


def assert_overdue_bill_exists(db: Database, customer_id: str, overdue_bill_id: str) -> bool:
    if overdue_bill_id not in record(db, "customer", customer_id)["bill_ids"]:
        raise ToolError(f"Overdue bill {overdue_bill_id} not found")
    if record(db, "bill", overdue_bill_id)["status"] != "Overdue":
        raise ToolError(f"Overdue bill {overdue_bill_id} is not overdue")
    return True


def assert_service_status(db: Database, expected_status: str) -> bool:
    return bool(db["device"]["network_connection_status"] == expected_status)


def assert_mobile_data_status(db: Database, expected_status: bool) -> bool:
    return network.data_works(db) == expected_status


def assert_internet_speed(
    db: Database, expected_speed: float, expected_desc: str | None = None
) -> bool:
    megabits, grade = network.speed(db)
    return megabits >= expected_speed and (expected_desc is None or grade == expected_desc.lower())


def assert_internet_not_excellent(db: Database) -> bool:
    return network.speed(db)[1] != "excellent"


def assert_can_send_mms(db: Database, expected_status: bool) -> bool:
    return network.mms_works(db) == expected_status


def assert_airplane_mode_status(db: Database, expected_status: bool) -> bool:
    return bool(db["device"]["airplane_mode"] == expected_status)


def assert_mobile_roaming_status(db: Database, expected_status: bool) -> bool:
    return bool(db["device"]["roaming_enabled"] == expected_status)


def assert_mobile_data_saver_mode_status(db: Database, expected_status: bool) -> bool:
    return bool(db["device"]["data_saver_mode"] == expected_status)


def assert_mobile_data_usage_exceeded(db: Database, expected_status: bool) -> bool:
    return bool(db["surroundings"]["mobile_data_usage_exceeded"] == expected_status)


ON_CARRIER = (
    assert_data_refueling_amount,
    assert_no_overdue_bill,
    assert_line_status,
    assert_overdue_bill_exists,
)
ON_PHONE = (
    assert_service_status,
    assert_mobile_data_status,
    assert_internet_speed,
    assert_internet_not_excellent,
    assert_can_send_mms,
    assert_airplane_mode_status,
    assert_mobile_roaming_status,
    assert_mobile_data_saver_mode_status,
    assert_mobile_data_usage_exceeded,
)
