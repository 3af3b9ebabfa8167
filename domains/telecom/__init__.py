"""A mobile carrier. The agent works on the carrier's records, and the user on the phone."""

from dataclasses import replace

from seatau_harness.domains.common import transfer_to_human_agents
from seatau_harness.domains.domain import Domain, Toolkit
from seatau_harness.domains.telecom import carrier, checks, controls, readings, setup
from seatau_harness.domains.telecom.carrier_records import Carrier
from seatau_harness.domains.telecom.phone_records import Phone
from seatau_harness.domains.telecom.synchronization import synchronize
from seatau_harness.domains.telecom.upstream import as_upstream

CARRIER = Toolkit(
    "TelecomTools",
    file="db.toml",
    schema=Carrier,
    tools=(
        carrier.get_customer_by_phone,
        carrier.get_customer_by_id,
        carrier.get_customer_by_name,
        carrier.get_details_by_id,
        carrier.suspend_line,
        carrier.resume_line,
        carrier.get_bills_for_customer,
        carrier.send_payment_request,
        carrier.get_data_usage,
        carrier.enable_roaming,
        carrier.disable_roaming,
        transfer_to_human_agents,
        carrier.refuel_data,
    ),
    functions=(*setup.ON_CARRIER, *checks.ON_CARRIER),
)

PHONE = Toolkit(
    "TelecomUserTools",
    file="user_db.toml",
    schema=Phone,
    tools=(
        readings.check_status_bar,
        readings.check_network_status,
        readings.check_network_mode_preference,
        controls.set_network_mode_preference,
        readings.run_speed_test,
        controls.toggle_airplane_mode,
        readings.check_sim_status,
        controls.reseat_sim_card,
        controls.toggle_data,
        controls.toggle_roaming,
        readings.check_data_restriction_status,
        controls.toggle_data_saver_mode,
        readings.check_apn_settings,
        controls.set_apn_settings,
        controls.reset_apn_settings,
        readings.check_wifi_status,
        controls.toggle_wifi,
        readings.check_wifi_calling_status,
        controls.toggle_wifi_calling,
        readings.check_vpn_status,
        controls.connect_vpn,
        controls.disconnect_vpn,
        readings.check_installed_apps,
        readings.check_app_status,
        readings.check_app_permissions,
        controls.grant_app_permission,
        readings.can_send_mms,
        controls.reboot_device,
        readings.check_payment_request,
        controls.make_payment,
    ),
    functions=(*setup.ON_PHONE, *checks.ON_PHONE),
)

_MANUAL = Domain(
    "telecom",
    CARRIER,
    PHONE,
    policies=("main_policy.md", "tech_support_manual.md"),
    solo_policies=("main_policy_solo.md", "tech_support_manual.md"),
    policy_frame="<main_policy>\n{}\n</main_policy>\n"
    "<tech_support_policy>\n{}\n</tech_support_policy>",
    synchronize=synchronize,
)

_WORKFLOW = replace(
    _MANUAL,
    name="telecom-workflow",
    data_of="telecom",
    policies=("main_policy.md", "tech_support_workflow.md"),
    solo_policies=("main_policy_solo.md", "tech_support_workflow_solo.md"),
)

TELECOM = replace(_MANUAL, editions={"tau2": as_upstream(_MANUAL)})
TELECOM_WORKFLOW = replace(_WORKFLOW, editions={"tau2": as_upstream(_WORKFLOW)})
