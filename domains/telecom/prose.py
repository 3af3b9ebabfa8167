"""The phone's replies as upstream words them, each made from SEATauBench's JSON reply."""

from collections.abc import Callable

from seatau_harness.common.jsontext import Json

Wording = Callable[[Json], str]

SIGNALS = {
    "none": "📵 No Signal",
    "poor": "📶¹ Poor",
    "fair": "📶² Fair",
    "good": "📶³ Good",
    "excellent": "📶⁴ Excellent",
}
ADVICE = {
    "very_poor": "Connection is very slow. Basic web browsing might be difficult.",
    "poor": "Connection is slow. Web browsing may be sluggish, streaming difficult.",
    "fair": "Connection is okay for web browsing and some standard definition streaming.",
    "good": "Connection is good for most activities, including HD streaming.",
    "excellent": "Connection is very fast.",
}
SIM_STATES = {
    "active": "Your SIM card is active and working.",
    "missing": "No SIM card detected in the phone.",
    "locked_pin": "The SIM card is locked with a PIN code.",
    "locked_puk": "The SIM card is locked with a PUK code.",
}


def worded(tool: str, reply: Json) -> str:
    """The tool's sentence, and below it the status bar if the reply has one."""
    lines = [_WORDINGS[tool](reply)]
    if bar := reply.get("status_bar"):
        lines.append(f"Status Bar: {' | '.join(_icons(bar))}")
    return "\n".join(filter(None, lines))


def grade_title(grade: str) -> str:
    return grade.replace("_", " ").title()


def _icons(bar: Json) -> list[str]:
    icons = ["✈️ Airplane Mode"] if bar["airplane_mode"] else _cellular_icons(bar)
    if bar["wifi_enabled"] and bar["wifi_connected"]:
        icons.append(f"📡 Connected to {bar['wifi_ssid']}" if bar["wifi_ssid"] else "📡 Enabled")
    if bar["vpn_connected"]:
        icons.append("🔒 VPN Connected")
    return [*icons, f"🔋 {bar['battery_level']}%"]


def _cellular_icons(bar: Json) -> list[str]:
    icons, has_network = [SIGNALS[bar["signal_strength"]]], bar["network_technology"] != "none"
    if has_network:
        icons.append(bar["network_technology"])
    if not (has_network and bar["mobile_data_enabled"]):
        return [*icons, "📵 Data Disabled"]
    icons.append("📱 Data Enabled")
    return [*icons, "🔽 Data Saver"] if bar["data_saver_mode"] else icons


def _on(value: bool) -> str:
    return "ON" if value else "OFF"


def _yes(value: bool) -> str:
    return "Yes" if value else "No"


def _switched(name: str, member: str) -> Wording:
    return lambda reply: f"{name} is now {_on(reply[member])}."


def _network_status(reply: Json) -> str:
    lines = [
        f"Airplane Mode: {_on(reply['airplane_mode'])}",
        f"SIM Card Status: {reply['sim_status']}",
        f"Cellular Connection: {reply['cellular_connection']}",
        f"Cellular Signal: {reply['cellular_signal']}",
        f"Cellular Network Type: {reply['cellular_network_type']}",
        f"Mobile Data Enabled: {_yes(reply['mobile_data_enabled'])}",
        f"Data Roaming Enabled: {_yes(reply['data_roaming_enabled'])}",
        f"Wi-Fi Radio: {_on(reply['wifi_enabled'])}",
        f"Wi-Fi Connected: {_yes(reply['wifi_connected'])}",
    ]
    if reply["wifi_connected"]:
        lines.append(f"Connected Wi-Fi Network: {reply['wifi_ssid']}")
    return "\n".join(lines)


def _mode_set(reply: Json) -> str:
    if reply["success"]:
        return f"Preferred Network Mode set to: {reply['network_mode_preference']}"
    return (
        f"Failed to set network mode: '{reply['provided_mode']}' is not a valid option. "
        f"Please use one of: {', '.join(reply['valid_modes'])}"
    )


def _speed(reply: Json) -> str:
    if not reply["success"]:
        return "Speed test failed: No Connection."
    speed, grade = reply["speed_mbps"], reply["performance"]
    return f"Speed Test Result: {speed:.2f} Mbps ({grade_title(grade)}). {ADVICE[grade]}"


def _data_saver(reply: Json) -> str:
    return f"Data Saver mode is {'ON (limits data usage)' if reply['data_saver_mode'] else 'OFF'}."


def _apn(reply: Json) -> str:
    return (
        f"Current APN Name: {reply['apn_name']}\n"
        f"MMSC URL (for picture messages): {reply['mmsc_url'] or 'Not Set'}\n"
        "(These are technical settings, usually best left unchanged.)"
    )


def _wifi(reply: Json) -> str:
    if not reply["wifi_enabled"]:
        return "Wi-Fi is turned OFF."
    if not reply["wifi_connected"]:
        return "Wi-Fi is ON but not connected to any network."
    name, signal = reply["wifi_ssid"], reply["wifi_signal_strength"]
    return f"Wi-Fi is ON and connected to '{name}'. Signal strength: {signal}."


def _wifi_switched(reply: Json) -> str:
    if reply["success"]:
        return f"Wi-Fi is now {_on(reply['wifi_enabled'])}."
    return "Cannot change Wi-Fi settings while Airplane Mode is ON."


def _vpn(reply: Json) -> str:
    if not reply["connected"]:
        return "VPN is turned OFF."
    if not (details := reply["details"]):
        return "VPN is ON and connected."
    level = details["server_performance"]  # upstream prints its record as Python does
    return (
        f"VPN is ON and connected. Details: {{'server_address': {details['server_address']!r}, "
        f"'protocol': {details['protocol']!r}, "
        f"'server_performance': <PerformanceLevel.{level.upper()}: {level!r}>}}"
    )


def _vpn_connected(reply: Json) -> str:
    was_on = "already_connected" in reply
    return "VPN already connected." if was_on else "VPN connected successfully."


def _vpn_disconnected(reply: Json) -> str:
    was_on = reply["success"]
    return "VPN disconnected successfully." if was_on else "No active VPN connection to disconnect."


def _app_status(reply: Json) -> str:
    if not reply["found"]:
        return f"App '{reply['app_name']}' not found on this phone."
    granted = "".join(f"\n   - {name}" for name in reply["allowed_permissions"])
    permissions = f"Permissions Granted:{granted}" if granted else "Permissions: None granted."
    return f"Status for App: {reply['app_name']}\n - {permissions}"


def _app_permissions(reply: Json) -> str:
    if not reply["found"]:
        return _app_status(reply)
    if granted := ", ".join(reply["allowed_permissions"]):
        return f"App '{reply['app_name']}' has permission for: {granted}."
    return f"App '{reply['app_name']}' currently has no permissions granted."


def _granted(reply: Json) -> str:
    app, permission = reply["app_name"], reply["permission"].lower()
    if reply["success"]:
        return f"Success. Permission '{permission}' granted to app '{app}'."
    if reply["error_code"] == "app_not_found":
        return f"Error. App '{app}' not found. Cannot grant permission."
    return (
        f"Error. Permission '{permission}' not tracked for app '{app}', "
        f"available permissions: {list(reply['permissions'])}"
    )


def _rebooted(reply: Json) -> str:
    reset = "Resetting APN settings...\n" if reply["apn_reset"] else ""
    return f"{reset}Restarting network services..."


def _payment_request(reply: Json) -> str:
    if not reply["payment_request_exists"]:
        return "No payment request has been made."
    return f"You have a payment request for bill {reply['bill_id']} of {reply['amount_due']} USD."


def _paid(reply: Json) -> str:
    if not reply["success"]:
        return "You do not have a payment request."
    return f"Payment of {reply['amount_due']} USD has been made for bill {reply['bill_id']}."


_WORDINGS: dict[str, Wording] = {
    "check_status_bar": lambda reply: "",
    "check_network_status": _network_status,
    "check_network_mode_preference": lambda reply: (
        f"Network Mode Preference: {reply['network_mode_preference']}"
    ),
    "set_network_mode_preference": _mode_set,
    "run_speed_test": _speed,
    "toggle_airplane_mode": _switched("Airplane Mode", "airplane_mode"),
    "check_sim_status": lambda reply: SIM_STATES[reply["sim_status"]],
    "reseat_sim_card": lambda reply: "SIM card re-seated successfully.",
    "toggle_data": _switched("Mobile Data", "mobile_data_enabled"),
    "toggle_roaming": _switched("Data Roaming", "data_roaming_enabled"),
    "check_data_restriction_status": _data_saver,
    "toggle_data_saver_mode": _switched("Data Saver Mode", "data_saver_mode"),
    "check_apn_settings": _apn,
    "set_apn_settings": lambda reply: f"APN settings set to: {reply['apn_name']}",
    "reset_apn_settings": lambda reply: "APN settings will reset at reboot.",
    "check_wifi_status": _wifi,
    "toggle_wifi": _wifi_switched,
    "check_wifi_calling_status": lambda reply: (
        f"Wi-Fi Calling is currently turned {_on(reply['enabled'])}."
    ),
    "toggle_wifi_calling": _switched("Wi-Fi Calling", "wifi_calling_enabled"),
    "check_vpn_status": _vpn,
    "connect_vpn": _vpn_connected,
    "disconnect_vpn": _vpn_disconnected,
    "check_installed_apps": lambda reply: (
        f"The following apps are installed on the phone: {', '.join(reply['installed_apps'])}"
    ),
    "check_app_status": _app_status,
    "check_app_permissions": _app_permissions,
    "grant_app_permission": _granted,
    "can_send_mms": lambda reply: (
        f"Your messaging app {'can' if reply['can_send_mms'] else 'cannot'} send MMS messages."
    ),
    "reboot_device": _rebooted,
    "check_payment_request": _payment_request,
    "make_payment": _paid,
}
