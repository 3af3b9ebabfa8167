"""What the user can look at on the phone. A negative answer is not an error."""

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.state import Database
from seatau_harness.domains.telecom import network
from seatau_harness.domains.tool import read


@read
def check_status_bar(db: Database) -> Json:
    return {"status_bar": network.status_bar(db)}


@read
def check_network_status(db: Database) -> Json:
    device = db["device"]
    return {
        "airplane_mode": device["airplane_mode"],
        "sim_status": network.sim_status(db),
        "cellular_connection": device["network_connection_status"],
        "cellular_signal": device["network_signal_strength"],
        "cellular_network_type": device["network_technology_connected"],
        "mobile_data_enabled": device["data_enabled"],
        "data_roaming_enabled": device["roaming_enabled"],
        **_fields(db, "wifi_enabled", "wifi_connected", "wifi_ssid"),
    }


@read
def check_network_mode_preference(db: Database) -> Json:
    mode = db["device"]["network_mode_preference"]
    if not isinstance(mode, str):
        raise network.wrong_type(mode, "value")
    return {"network_mode_preference": mode}


@read
def run_speed_test(db: Database) -> Json:
    if not network.data_works(db):
        return {
            "success": False,
            "error_code": "no_connection",
            "speed_mbps": None,
            "performance": "unknown",
        }
    megabits, grade = network.speed(db)
    return {"success": True, "speed_mbps": megabits, "performance": grade}


@read
def check_sim_status(db: Database) -> Json:
    return {"sim_status": network.sim_status(db)}


@read
def check_data_restriction_status(db: Database) -> Json:
    return _fields(db, "data_saver_mode")


@read
def check_apn_settings(db: Database) -> Json:
    settings = network.apn_settings(db, "model_copy")
    return {name: settings[name] for name in ("apn_name", "mmsc_url", "reset_at_reboot")}


@read
def check_wifi_status(db: Database) -> Json:
    return _fields(db, "wifi_enabled", "wifi_connected", "wifi_ssid", "wifi_signal_strength")


@read
def check_wifi_calling_status(db: Database) -> Json:
    return {
        "enabled": db["device"]["wifi_calling_enabled"],
        "mms_enabled": db["device"]["wifi_calling_mms_over_wifi"],
    }


@read
def check_vpn_status(db: Database) -> Json:
    device = db["device"]
    return {
        "enabled_setting": device["vpn_enabled_setting"],
        "connected": device["vpn_connected"],
        "details": device["vpn_details"] if device["vpn_connected"] else None,
    }


@read
def check_installed_apps(db: Database) -> Json:
    return {"installed_apps": list(db["device"]["app_statuses"])}


@read
def check_app_status(db: Database, app_name: str) -> Json:
    app = db["device"]["app_statuses"].get(app_name)
    if app is None:
        return {"found": False, "app_name": app_name, "error_code": "app_not_found"}
    return {
        "found": True,
        "app_name": app_name,
        "permissions": app["permissions"],
        "allowed_permissions": [name for name, granted in app["permissions"].items() if granted],
    }


@read
def check_app_permissions(db: Database, app_name: str) -> Json:
    status: Json = check_app_status.run(db, app_name)
    return status


@read
def can_send_mms(db: Database) -> Json:
    return {"can_send_mms": network.mms_works(db)}


@read
def check_payment_request(db: Database) -> Json:
    request = db["surroundings"]["payment_request"]
    return {"payment_request_exists": request is not None, **(request or {})}


def _fields(db: Database, *names: str) -> Json:
    return {name: db["device"][name] for name in names}
