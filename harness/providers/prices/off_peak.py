"""When a model's off-peak prices hold, as LiteLLM's table writes it."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from seatau_harness.common.jsontext import Json


def is_off_peak(pricing: Json, moment: datetime) -> bool:
    clock = moment.astimezone(UTC).strftime("%H:%M")
    zone = pricing.get("weekday_timezone")
    weekday = moment.astimezone(ZoneInfo(zone) if zone else UTC).isoweekday()
    for window in pricing, *pricing.get("windows", ()):
        hours = window.get("hours_utc", ())
        for span in [hours] if isinstance(hours, str) else hours:
            start, end = span.split("-")
            is_within = start <= clock < end if start < end else not end <= clock < start
            if is_within and weekday in window.get("weekdays", [weekday]):
                return True
    return False
