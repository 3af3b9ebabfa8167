"""The functions with which a task sets up the fault that the conversation has to mend."""

from seatau_harness.domains.state import Database
from seatau_harness.domains.telecom import controls, network
from seatau_harness.domains.telecom.accounts import (
    TODAY,
    add_bill,
    charge_item,
    first_bill,
    line_of,
    record,
)
from seatau_harness.domains.tool import ToolError


def set_data_usage(db: Database, customer_id: str, line_id: str, data_used_gb: float) -> None:
    line_of(db, customer_id, line_id, edit=True)["data_used_gb"] = data_used_gb


def suspend_line_for_overdue_bill(
    db: Database, customer_id: str, line_id: str, new_bill_id: str, contract_ended: bool
) -> None:
    line = record(db, "line", line_id, edit=True)
    if line["status"] != "Active":
        raise ToolError("Line must be active to suspend for unpaid bill")
    price = record(db, "plan", line["plan_id"])["price_per_month"]
    if price <= 0:
        raise ToolError("Amount must be positive for overdue bill")
    if first_bill(db, record(db, "customer", customer_id), "Overdue"):
        raise ToolError("Customer already has an overdue bill")
    add_bill(
        db,
        bill_id=new_bill_id,
        customer_id=customer_id,
        period_start="2025-01-01",
        period_end="2025-01-31",
        issue_date="2025-01-01",
        total_due=price,
        due_date="2025-01-15",
        line_items=[charge_item(f"Charge for line {line_id}", price)],
        status="Overdue",
    )
    line.update(status="Suspended", suspension_start_date=TODAY)
    if contract_ended:
        line["contract_end_date"] = "2025-01-31"


def set_user_info(db: Database, name: str, phone_number: str) -> None:
    db["surroundings"].update(name=name, phone_number=phone_number)


def set_user_location(db: Database, abroad: bool) -> None:
    db["surroundings"]["is_abroad"] = abroad


def simulate_network_search(db: Database) -> None:
    network.search(db)


def turn_airplane_mode_on(db: Database) -> None:
    _pass_through_airplane_mode(db, True)


def turn_airplane_mode_off(db: Database) -> None:
    _pass_through_airplane_mode(db, False)


def turn_data_on(db: Database) -> None:
    db["device"]["data_enabled"] = True


def turn_data_off(db: Database) -> None:
    _set_and_search(db, "data_enabled", False)


def turn_roaming_on(db: Database) -> None:
    _set_and_search(db, "roaming_enabled", True)


def turn_roaming_off(db: Database) -> None:
    _set_and_search(db, "roaming_enabled", False)


def turn_data_saver_mode_on(db: Database) -> None:
    db["device"]["data_saver_mode"] = True


def turn_data_saver_mode_off(db: Database) -> None:
    db["device"]["data_saver_mode"] = False


def unseat_sim_card(db: Database) -> None:
    _set_and_search(db, "sim_card_missing", True)


def lock_sim_card(db: Database, mode: str) -> None:
    if mode not in ("pin", "puk"):
        raise ToolError(f"A SIM card is locked by 'pin' or 'puk', not by {mode!r}")
    _set_and_search(db, "sim_card_status", f"locked_{mode}")


def break_apn_settings(db: Database) -> None:
    db["device"].edit("active_apn_settings")["apn_name"] = "broken"
    network.search(db)


def break_apn_mms_setting(db: Database) -> None:
    db["device"].edit("active_apn_settings")["mmsc_url"] = None


def set_wifi_calling(db: Database, enabled: bool, mms_over_wifi: bool | None = None) -> None:
    db["device"]["wifi_calling_enabled"] = enabled
    if mms_over_wifi is not None:
        db["device"]["wifi_calling_mms_over_wifi"] = mms_over_wifi


def break_vpn(db: Database) -> None:
    controls.connect_vpn.run(db)
    db["device"].edit("vpn_details")["server_performance"] = "poor"


def remove_app_permission(db: Database, app_name: str, permission: str) -> None:
    controls.set_permission(db, app_name, permission, False)


def _set_and_search(db: Database, field: str, value: object) -> None:
    db["device"][field] = value
    network.search(db)


def _pass_through_airplane_mode(db: Database, on: bool) -> None:
    """If the mode is already as wanted, it is flipped twice, so links drop all the same."""
    if controls.toggle_airplane_mode.run(db)["airplane_mode"] != on:
        controls.toggle_airplane_mode.run(db)


ON_CARRIER = (set_data_usage, suspend_line_for_overdue_bill)
ON_PHONE = (
    set_user_info,
    set_user_location,
    simulate_network_search,
    turn_airplane_mode_on,
    turn_airplane_mode_off,
    turn_data_on,
    turn_data_off,
    turn_roaming_on,
    turn_roaming_off,
    turn_data_saver_mode_on,
    turn_data_saver_mode_off,
    unseat_sim_card,
    lock_sim_card,
    break_apn_settings,
    break_apn_mms_setting,
    set_wifi_calling,
    break_vpn,
    remove_app_permission,
)
