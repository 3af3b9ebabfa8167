"""The phone's state and its surroundings. Every field has a default."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

Signal = Literal["none", "poor", "fair", "good", "excellent"]
Technology = Literal["none", "2G", "3G", "4G", "5G"]
Off = Annotated[bool, Field(default=False)]
On = Annotated[bool, Field(default=True)]
OptionalText = Annotated[str | None, Field(default=None)]
Defaults: Any = Field(default={})

_STRICT = ConfigDict(extra="forbid", use_enum_values=True, validate_default=True)
_APPS = {
    "messaging": {
        "app_name": "messaging",
        "permissions": {"sms": True, "storage": True, "phone": True},
    },
    "browser": {"app_name": "browser", "permissions": {"storage": True, "network": True}},
}


# These two are classes because tool schemas refer to them by name.
class NetworkModePreference(StrEnum):
    PREFER_5G = "4g_5g_preferred"
    ONLY_4G = "4g_only"
    ONLY_3G = "3g_only"
    ONLY_2G = "2g_only"


class APNNames(StrEnum):
    INTERNET = "internet"
    BROKEN = "broken"


@with_config(_STRICT)
class APNSettings(TypedDict):
    apn_name: Annotated[APNNames, Field(default="internet")]
    reset_at_reboot: Off
    mms_apn: Annotated[str | None, Field(default="mms")]
    mmsc_url: Annotated[str | None, Field(default="http://mms.carrier.com/mms/wapenc")]
    mms_proxy: OptionalText
    mms_port: Annotated[int | None, Field(default=None)]


class VpnDetails(TypedDict):
    server_address: OptionalText
    protocol: OptionalText
    server_performance: Annotated[
        Literal["unknown", "poor", "fair", "good", "excellent"], Field(default="unknown")
    ]


class AppPermissions(TypedDict):
    sms: Off
    storage: Off
    phone: Off
    network: Off


class App(TypedDict):
    app_name: str
    permissions: Annotated[AppPermissions, Defaults]


class Handset(TypedDict):
    sim_card_status: Annotated[
        Literal["active", "missing", "locked_pin", "locked_puk"], Field(default="active")
    ]
    sim_card_missing: Off
    airplane_mode: Off
    network_signal_strength: Annotated[Signal, Field(default="good")]
    network_technology_connected: Annotated[Technology, Field(default="5G")]
    network_connection_status: Annotated[
        Literal["connected", "searching", "no_service", "emergency_only"],
        Field(default="connected"),
    ]
    battery_level: Annotated[int, Field(default=80)]
    data_enabled: On
    roaming_enabled: Off
    network_mode_preference: Annotated[NetworkModePreference, Field(default="4g_5g_preferred")]
    active_apn_settings: Annotated[APNSettings, Defaults]
    wifi_enabled: Off
    wifi_connected: Off
    wifi_ssid: OptionalText
    wifi_signal_strength: Annotated[Signal, Field(default="none")]
    wifi_calling_enabled: Off
    wifi_calling_mms_over_wifi: Off
    data_saver_mode: Off
    vpn_enabled_setting: Off
    vpn_connected: Off
    vpn_details: Annotated[VpnDetails | None, Field(default=None)]
    app_statuses: Annotated[dict[str, App], Field(default=_APPS)]


class PaymentRequest(TypedDict):
    bill_id: str
    amount_due: float
    paid: Off


class Surroundings(TypedDict):
    name: OptionalText
    phone_number: OptionalText
    is_abroad: Off
    roaming_allowed: Off
    signal_strength: Annotated[
        dict[Technology, Signal],
        Field(default={"2G": "poor", "3G": "fair", "4G": "good", "5G": "excellent"}),
    ]
    mobile_data_usage_exceeded: Off
    line_active: On
    payment_request: Annotated[PaymentRequest | None, Field(default=None)]


@with_config(_STRICT)  # here and in every record below it
class Phone(TypedDict):
    device: Annotated[Handset, Defaults]
    surroundings: Annotated[Surroundings, Defaults]
