"""What the user can do to the phone. A reply with `"success": false` is not an error.

Only some controls make the phone search for a network, and which ones do decides scores.
"""

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.state import Database
from seatau_harness.domains.telecom import network
from seatau_harness.domains.telecom.phone_records import APNSettings, NetworkModePreference
from seatau_harness.domains.tool import build, write


@write
def set_network_mode_preference(db: Database, mode: NetworkModePreference | str) -> Json:
    modes = list(network.TECHNOLOGY_OF_MODE)
    given: object = mode
    if given in modes or not isinstance(given, str):  # any other type is stored unchecked
        db["device"]["network_mode_preference"] = given
        network.search(db)
    if given in modes:
        return _reply(db, network_mode_preference=given)
    if not isinstance(given, str | None):
        raise network.wrong_type(given, "value")
    return _reply(
        db, False, error_code="invalid_network_mode", provided_mode=str(given), valid_modes=modes
    )


@write
def toggle_airplane_mode(db: Database) -> Json:
    on = _flip(db, "airplane_mode")
    if on or db["device"]["wifi_enabled"]:
        _drop_wifi(db)
    if on:
        _drop_vpn(db)
    network.search(db)
    return _reply(db, airplane_mode=on)


@write
def reseat_sim_card(db: Database) -> Json:
    db["device"]["sim_card_missing"] = False
    network.search(db)
    return _reply(db, sim_status=network.sim_status(db))


@write
def toggle_data(db: Database) -> Json:
    on = _flip(db, "data_enabled")
    network.search(db)
    return _reply(db, mobile_data_enabled=on)


@write
def toggle_roaming(db: Database) -> Json:
    on = _flip(db, "roaming_enabled")
    network.search(db)
    return _reply(db, data_roaming_enabled=on)


@write
def toggle_data_saver_mode(db: Database) -> Json:
    return _reply(db, data_saver_mode=_flip(db, "data_saver_mode"))


@write
def set_apn_settings(db: Database, apn_settings: APNSettings | Json) -> Json:
    given: object = apn_settings  # anything but an object is stored unchecked, and then fails
    device = db["device"]
    device["active_apn_settings"] = build(APNSettings, given) if isinstance(given, dict) else given
    settings = network.apn_settings(db, "apn_name")
    network.search(db)
    return _reply(db, apn_name=settings["apn_name"], mmsc_url=settings["mmsc_url"])


@write
def reset_apn_settings(db: Database) -> Json:
    network.apn_settings(db, "reset_at_reboot")
    db["device"].edit("active_apn_settings")["reset_at_reboot"] = True
    network.search(db)
    return _reply(db, reset_at_reboot=True)


@write
def toggle_wifi(db: Database) -> Json:
    device = db["device"]
    if device["airplane_mode"]:
        return _reply(db, False, error_code="airplane_mode_on", wifi_enabled=device["wifi_enabled"])
    if not (on := _flip(db, "wifi_enabled")):
        _drop_wifi(db)
    return _reply(db, wifi_enabled=on)


@write
def toggle_wifi_calling(db: Database) -> Json:
    return _reply(db, wifi_calling_enabled=_flip(db, "wifi_calling_enabled"))


@write
def connect_vpn(db: Database) -> Json:
    if db["device"]["vpn_connected"]:
        return {"success": True, "vpn_connected": True, "already_connected": True}
    details = {
        "server_address": "192.168.1.1",
        "protocol": "OpenVPN",
        "server_performance": "excellent",
    }
    db["device"].update(vpn_connected=True, vpn_details=details)
    return _reply(db, vpn_connected=True)


@write
def disconnect_vpn(db: Database) -> Json:
    connected = db["device"]["vpn_connected"]
    _drop_vpn(db)
    error_code = None if connected else "no_active_vpn"
    return _reply(db, connected, vpn_connected=False, error_code=error_code)


@write
def grant_app_permission(db: Database, app_name: str, permission: str) -> Json:
    error_code = set_permission(db, app_name, permission, True)
    app = db["device"]["app_statuses"].get(app_name)
    return _reply(
        db,
        error_code is None,
        app_name=app_name,
        permission=permission,
        permissions=app and app["permissions"],
        error_code=error_code,
    )


@write
def reboot_device(db: Database) -> Json:
    device = db["device"]
    if reset := network.apn_settings(db, "reset_at_reboot")["reset_at_reboot"]:
        device["active_apn_settings"] = build(APNSettings, {})
    network.search(db)
    status = device["network_connection_status"]
    return {
        **_reply(db, apn_reset=reset, network_restarted=True, network_connection_status=status),
        "apn_name": device["active_apn_settings"]["apn_name"],
        "apn_reset_at_reboot": False,
    }


@write
def make_payment(db: Database) -> Json:
    if db["surroundings"]["payment_request"] is None:
        return {
            "success": False,
            "payment_request_exists": False,
            "error_code": "no_payment_request",
        }
    request = db["surroundings"].edit("payment_request")
    request["paid"] = True
    return {"success": True, "payment_request_exists": True, **request}


def set_permission(db: Database, app_name: str, permission: str, granted: bool) -> str | None:
    """Returns an error code if the app or the permission does not exist."""
    app = db["device"]["app_statuses"].get(app_name)
    name = permission.lower()
    if app is None:
        return "app_not_found"
    if name not in app["permissions"]:
        return "invalid_permission"
    db["device"].edit("app_statuses", app_name, "permissions")[name] = granted
    return None


def _reply(db: Database, success: bool = True, **members: object) -> Json:
    return {"success": success, **members, "status_bar": network.status_bar(db)}


def _flip(db: Database, switch: str) -> bool:
    on = db["device"][switch] = not db["device"][switch]
    return on


def _drop_wifi(db: Database) -> None:
    db["device"].update(wifi_connected=False, wifi_ssid=None, wifi_signal_strength="none")


def _drop_vpn(db: Database) -> None:
    if db["device"]["vpn_connected"]:
        db["device"].update(vpn_connected=False, vpn_details=None)
