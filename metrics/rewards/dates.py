"""Finding a date however it is written: in figures or with its month's name, in either era."""

import re
from datetime import date
from functools import lru_cache

BUDDHIST_ERA = 543
_MONTHS = (  # a Vietnamese or Chinese month is its number
    "january february march april may june july august september october november december",
    "jan feb mar apr may jun jul aug sep oct nov dec",
    "januari februari maret april mei juni juli agustus september oktober november desember",
    "enero pebrero marso abril mayo hunyo hulyo agosto setyembre oktubre nobyembre disyembre",
    "มกราคม กุมภาพันธ์ มีนาคม เมษายน พฤษภาคม มิถุนายน กรกฎาคม สิงหาคม กันยายน ตุลาคม พฤศจิกายน ธันวาคม",
    "ม.ค. ก.พ. มี.ค. เม.ย. พ.ค. มิ.ย. ก.ค. ส.ค. ก.ย. ต.ค. พ.ย. ธ.ค.",
)
_GAP = r"(?:[\s,./*-]|st|nd|rd|th|of|ng|tháng|năm|เดือน|ปี|[พค]\.ศ\.|年|月){1,6}"


@lru_cache(1024)
def date_spellings(value: str) -> re.Pattern[str] | None:
    """Return the pattern of an ISO date in lower-case text with ASCII digits, if it is one."""
    try:
        when = date.fromisoformat(value)
    except ValueError:
        return None
    if when.isoformat() != value:
        return None
    names = "|".join(re.escape(row.split()[when.month - 1]) for row in _MONTHS)
    day, month = f"0?{when.day}", f"(?:0?{when.month}|{names})"
    year = f"(?:{when.year}|{when.year + BUDDHIST_ERA})"
    # In figures, the month comes first only where it cannot be taken for the day.
    leading = month if when.day > 12 else f"(?:{names})"
    orders = (day, month, year), (leading, day, year), (year, month, day)
    return re.compile(rf"(?<!\d)(?:{'|'.join(map(_GAP.join, orders))})(?!\d)")
