"""The values that a parameter's translated description offers in place of English ones.

Only what the English description quotes is ever mapped back, so free text stays as it was written.
"""

import re
from dataclasses import dataclass
from typing import Self

from seatau_harness.localization.cells.vocabulary import Vocabulary

_QUOTED = re.compile(
    r"""(?<![A-Za-z])'([^'\n]+)'(?![A-Za-z])|"([^"\n]+)"|`([^`\n]+)`|[“‘«「]([^”’»」\n]+)[”’»」]"""
)


@dataclass(frozen=True)
class Spellings:
    """New spellings for whole values, and for the openings of ids such as `gift_card_1`."""

    values: dict[str, str]
    openings: dict[str, str]

    def __call__(self, text: str) -> str:
        if text in self.values:
            return self.values[text]
        opening = max(filter(text.startswith, self.openings), key=len, default=None)
        return text if opening is None else self.openings[opening] + text.removeprefix(opening)

    def inverted(self, description: str) -> Self:
        """From English to the spellings that the description really shows."""
        values, openings = (
            {english: shown for shown, english in table.items() if shown in description}
            for table in (self.values, self.openings)
        )
        return type(self)(values, openings)


def documented_spellings(english: str, translated: str, words: Vocabulary) -> Spellings:
    """From the second language to English."""
    quoted, shown = _quoted(english), _quoted(translated)
    openings = {
        f"{localized}_": f"{canonical}_"
        for canonical, localized in words.forward.items()
        if any(value.startswith(f"{canonical}_") and _is_example(value) for value in quoted)
    }
    values = {}
    for spelling, meanings in words.reverse.items():
        if len(offered := meanings.intersection(quoted)) == 1:
            values[spelling] = offered.pop()

    # A translator who ignored the glossary: pair off what is left, in order.
    respell = Spellings(dict(values), openings)
    meant = [respell(value) for value in shown]
    left = [value for value in quoted if value not in meant]
    unexplained = [value for value in shown if respell(value) not in quoted]
    if len(left) == len(unexplained):
        values |= {
            s: value for s, value in zip(unexplained, left, strict=True) if not _is_example(value)
        }
    return Spellings(
        {spelling: value for spelling, value in values.items() if spelling not in quoted},
        {spelling: value for spelling, value in openings.items() if spelling != value},
    )


def _quoted(text: str) -> list[str]:
    return list(dict.fromkeys("".join(groups) for groups in _QUOTED.findall(text)))


def _is_example(value: str) -> bool:
    return any(map(str.isdigit, value))
