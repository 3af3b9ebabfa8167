"""How the phone's settings and surroundings decide what works.

Connection, technology and signal are stored, and change only when the phone searches.
"""

from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.state import Database
from seatau_harness.domains.tool import ToolError

TECHNOLOGY_OF_MODE = {"4g_5g_preferred": "5G", "4g_only": "4G", "3g_only": "3G", "2g_only": "2G"}
BASE_SPEED = {"2G": 0.25, "3G": 3.0, "4G": 55.0, "5G": 275.0}
SIGNAL_FACTOR = {"poor": 0.2, "fair": 0.5, "good": 0.8, "excellent": 1.0}
GRADES_BELOW = ((1, "very_poor"), (5, "poor"), (25, "fair"), (100, "good"))


def sim_status(db: Database) -> str:
    return "missing" if db["device"]["sim_card_missing"] else str(db["device"]["sim_card_status"])


def apn_settings(db: Database, needed: str) -> Json:
    """The APN settings. A model can store any value in their place, and then using them fails."""
    settings = db["device"]["active_apn_settings"]
    if not isinstance(settings, dict):
        raise wrong_type(settings, needed)
    return settings


def wrong_type(value: Any, needed: str) -> ToolError:
    return ToolError(f"'{type(value).__name__}' object has no attribute '{needed}'")


def search(db: Database) -> None:
    device, signals = db["device"], db["surroundings"]["signal_strength"]
    if sim_status(db) != "active" or device["airplane_mode"]:
        _lose_service(db)
    else:
        technology = TECHNOLOGY_OF_MODE.get(str(device["network_mode_preference"]), "4G")
        if technology == "5G" and signals.get("5G", "none") == "none":
            technology = "4G"
        _set_connection(db, "connected", technology, signals.get(technology, "none"))
    # Last, because unusable settings fail here and leave the connection as found above.
    if apn_settings(db, "apn_name")["apn_name"] == "broken":
        _lose_service(db)
    if not db["surroundings"]["line_active"]:
        _lose_service(db)


def data_works(db: Database) -> bool:
    device, around = db["device"], db["surroundings"]
    may_roam = device["roaming_enabled"] and around["roaming_allowed"]
    return bool(
        not device["airplane_mode"]
        and device["network_signal_strength"] != "none"
        and device["network_connection_status"] != "no_service"
        and device["data_enabled"]
        and not around["mobile_data_usage_exceeded"]
        and (may_roam or not around["is_abroad"])
    )


def mms_works(db: Database) -> bool:
    device = db["device"]
    app = device["app_statuses"].get("messaging")
    return bool(
        data_works(db)
        and device["network_technology_connected"] != "2G"
        and not (device["wifi_calling_enabled"] and device["wifi_calling_mms_over_wifi"])
        and apn_settings(db, "mmsc_url")["mmsc_url"] is not None
        and app
        and app["permissions"]["sms"]
        and app["permissions"]["storage"]
    )


def speed(db: Database) -> tuple[float, str]:
    """Megabits a second, and their grade."""
    if not data_works(db):
        return 0.0, "no_connection"
    device = db["device"]
    vpn = device["vpn_connected"] and device["vpn_details"]
    penalty = 0.1 if vpn and vpn["server_performance"] == "poor" else 1.0
    if device["data_saver_mode"]:
        penalty *= 0.2
    base = BASE_SPEED.get(device["network_technology_connected"], 0.0)
    megabits = round(base * SIGNAL_FACTOR[device["network_signal_strength"]] * penalty, 2)
    return megabits, next((name for limit, name in GRADES_BELOW if megabits < limit), "excellent")


def status_bar(db: Database) -> Json:
    device = db["device"]
    return {
        "airplane_mode": device["airplane_mode"],
        "signal_strength": device["network_signal_strength"],
        "network_technology": device["network_technology_connected"],
        "mobile_data_enabled": device["data_enabled"],
        "data_saver_mode": device["data_saver_mode"],
        "wifi_enabled": device["wifi_enabled"],
        "wifi_connected": device["wifi_connected"],
        "wifi_ssid": device["wifi_ssid"],
        "vpn_connected": device["vpn_connected"],
        "battery_level": device["battery_level"],
    }


def _lose_service(db: Database) -> None:
    _set_connection(db, "no_service", "none", "none")


def _set_connection(db: Database, status: str, technology: str, signal: str) -> None:
    device = db["device"]
    device["network_connection_status"] = status
    device["network_technology_connected"] = technology
    device["network_signal_strength"] = signal
