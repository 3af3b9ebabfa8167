"""Finding a number however a locale writes it: 1,628 or 1.628 or 1 628, in any script's digits."""

import re
import unicodedata
from functools import lru_cache

from seatau_harness.metrics.rewards.dates import BUDDHIST_ERA, date_spellings

_EXPECTED = re.compile(r"([0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.([0-9]+))?")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_YEAR = re.compile(r"(?<!\d)(?:19|2\d)\d\d(?!\d)")
_MARK = "[.,，．٫]"
_GROUPING = "[.,，．٬'’ \u00a0\u2009\u202f]"


def ascii_digits(text: str) -> str:
    """The text with Thai, full-width and all other decimal digits as 0 to 9."""
    if text.isascii():
        return text
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)


def find_number(expected: str, text: str) -> str | None:
    """How the text spells the expected number, if it holds it. None also for what is no number.

    The number has to stand whole: 1628 is not found in 16.28, 21.628 or 1.628,50.
    """
    pattern = _spellings(expected)
    found = pattern and pattern.search(ascii_digits(text))
    return text[found.start() : found.end()] if found else None


def mentions(text: str, value: str) -> bool:
    """Tell whether a text holds a value: a whole number, a date in any form, words in any case."""
    text, value = (
        ascii_digits(unicodedata.normalize("NFKC", one)) for one in (text, value.strip())
    )
    if _spellings(value):
        return find_number(value, text) is not None
    if dates := date_spellings(value):
        return bool(dates.search(text.casefold()))
    opening = rf"(?<!\d)(?<!\d{_MARK})" if value[:1].isdigit() else ""
    ending = rf"(?!{_MARK}?\d)" if value[-1:].isdigit() else ""
    wanted = re.escape(_THOUSANDS.sub("", value).casefold())
    return bool(re.search(opening + wanted + ending, _THOUSANDS.sub("", text).casefold()))


def is_buddhist_era(given: object, expected: object) -> bool:
    """Tell whether a value has the expected one's year as Thai calendars count it."""
    written = _YEAR.findall(ascii_digits(str(given)))
    return any(str(int(year) + BUDDHIST_ERA) in written for year in _YEAR.findall(str(expected)))


@lru_cache(1024)
def _spellings(expected: str) -> re.Pattern[str] | None:
    if not (number := _EXPECTED.fullmatch(expected.strip())):
        return None
    whole, fraction = number[1].replace(",", ""), (number[2] or "").rstrip("0")
    head = len(whole) % 3 or 3
    groups = [whole[:head], *re.findall("...", whole[head:])]
    # Three zeros after a mark would be another group of thousands.
    ending = f"{_MARK}{fraction}0*" if fraction else f"(?:{_MARK}00?)?"
    spelling = f"{_GROUPING}?".join(groups) + ending
    # Opening with the first digit, and looking back from there, lets the search skip ahead to it.
    start = rf"{whole[0]}(?<!\d.)(?<!\d{_MARK}.)"
    return re.compile(rf"{start}{spelling[1:]}(?!{_MARK}?\d)")
