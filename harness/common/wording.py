"""Numbers and lists as people read them."""

from collections.abc import Sequence


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def amount(count: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:.1f}{letter}"
    return f"{count:.0f}"


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.995 or not cost else f"${cost:.4f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_words(items: Sequence[str]) -> str:
    """Return "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def first_few(lines: Sequence[str], most: int | None, more: str = "and {:,} more") -> list[str]:
    """At most `most` of the lines, and then one that counts the rest."""
    if most is None or len(lines) <= most:
        return list(lines)
    return [*lines[:most], more.format(len(lines) - most)]


def listed(title: str, lines: Sequence[str], most: int | None = 20) -> str:
    """The title, with the first few lines indented under it."""
    return "\n  ".join([title, *(line.replace("\n", "\n  ") for line in first_few(lines, most))])
