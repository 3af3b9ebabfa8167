"""Synchronisation, the functions that tasks call, and the oddities that scores depend on."""

import re

import pytest

from seatau_harness.domains.tasks import FunctionCall
from seatau_harness.domains.tool import ToolError
from support.worlds import use, world_of

LINE = {"customer_id": "C7110", "line_id": "L7211"}


def call(world, name, side="user", /, **arguments):
    return world.call(FunctionCall(env_type=side, func_name=name, arguments=arguments))


@pytest.fixture
def world(starter):
    world = world_of(starter, "telecom")
    number = use(world, "get_details_by_id", id=LINE["line_id"])["phone_number"]
    call(world, "set_user_info", name="A Customer", phone_number=number)
    return world


def test_a_bill_is_paid_across_both_sides_and_service_waits_for_a_search(world):
    overdue = {"customer_id": "C7110", "overdue_bill_id": "B1"}
    call(
        world,
        "suspend_line_for_overdue_bill",
        "assistant",
        **LINE,
        new_bill_id="B1",
        contract_ended=False,
    )
    assert call(world, "assert_overdue_bill_exists", "assistant", **overdue)
    assert call(world, "assert_line_status", "assistant", **LINE, expected_status="Suspended")
    assert call(world, "assert_service_status", expected_status="connected")
    call(world, "simulate_network_search")

    use(world, "send_payment_request", customer_id="C7110", bill_id="B1")
    assert use(world, "check_payment_request", "user")["bill_id"] == "B1"
    assert use(world, "make_payment", "user")["paid"] is True
    assert use(world, "check_payment_request", "user") == {"payment_request_exists": False}
    assert call(world, "assert_no_overdue_bill", "assistant", overdue_bill_id="B1")
    with pytest.raises(ToolError, match="not overdue"):
        call(world, "assert_overdue_bill_exists", "assistant", **overdue)

    use(world, "resume_line", **LINE)
    assert call(world, "assert_service_status", expected_status="no_service")
    assert use(world, "reboot_device", "user")["network_connection_status"] == "connected"


def test_a_new_bills_id_follows_from_the_episode(world):
    twin = world.fork()
    for one in world, twin:
        use(one, "send_payment_request", customer_id="C7110", bill_id="B7412")  # the only draft
        use(one, "refuel_data", **LINE, gb_amount=2)
    new_id = use(world, "get_customer_by_id", customer_id="C7110")["bill_ids"][-1]
    assert re.fullmatch("B[0-9a-f]{8}", new_id)
    assert use(world, "get_details_by_id", id=new_id)["due_date"] == "2025-03-15"
    assert not world.differences(twin)


def test_two_and_two_point_zero_gigabytes_leave_different_states(world):
    twin = world.fork()
    use(world, "refuel_data", **LINE, gb_amount=2)
    use(twin, "refuel_data", **LINE, gb_amount=2.0)
    assert [change["path"].split("/")[-1] for change in world.differences(twin)] == ["description"]


@pytest.mark.parametrize(
    ("mode", "speeds"),
    [
        ("4g_5g_preferred", [275.0, 55.0, 5.5, 27.5]),
        ("4g_only", [44.0, 8.8, 0.88, 4.4]),
        ("3g_only", [1.5, 0.3, 0.03, 0.15]),
        ("2g_only", [0.05, 0.01, 0.0, 0.01]),
    ],
)
def test_the_speed_test_follows_the_phones_state(world, mode, speeds):
    use(world, "set_network_mode_preference", "user", mode=mode)
    seen = []
    for step in "turn_data_on", "turn_data_saver_mode_on", "break_vpn", "turn_data_saver_mode_off":
        call(world, step)
        seen.append(use(world, "run_speed_test", "user")["speed_mbps"])
    assert seen == speeds
    assert call(world, "assert_internet_not_excellent")


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ("turn_airplane_mode_on", "assert_airplane_mode_status"),
        ("turn_roaming_on", "assert_mobile_roaming_status"),
        ("turn_data_saver_mode_on", "assert_mobile_data_saver_mode_status"),
    ],
)
def test_each_switch_is_seen_by_its_assertion(world, change, check):
    for function, expected in (change, True), (change, True), (change[:-1] + "ff", False):
        call(world, function)
        assert call(world, check, expected_status=expected)
        assert not call(world, check, expected_status=not expected)


def test_spent_data_reaches_the_phone(world):
    call(world, "set_data_usage", "assistant", **LINE, data_used_gb=10_000)
    assert call(world, "assert_mobile_data_usage_exceeded", expected_status=True)
    assert use(world, "run_speed_test", "user")["error_code"] == "no_connection"


def test_a_mode_that_is_no_text_is_stored_and_counts_as_4g(world):
    assert use(world, "set_network_mode_preference", "user", mode=None)["provided_mode"] == "None"
    assert use(world, "check_network_mode_preference", "user").startswith("Error")
    assert use(world, "check_network_status", "user")["cellular_network_type"] == "4G"


def test_apn_settings_that_are_no_object_let_a_suspended_line_connect(world):
    use(world, "suspend_line", **LINE, reason="lost")
    call(world, "break_apn_settings")
    assert use(world, "set_apn_settings", "user", apn_settings="internet").startswith("Error")
    assert call(world, "assert_service_status", expected_status="no_service")
    assert use(world, "reboot_device", "user").startswith("Error")
    assert use(world, "toggle_roaming", "user").startswith("Error")
    assert call(world, "assert_service_status", expected_status="connected")
    assert use(world, "set_apn_settings", "user", apn_settings={})["apn_name"] == "internet"
    assert call(world, "assert_service_status", expected_status="no_service")
