"""Finding `Thought:` and its like in text, as models really write them."""

import re

from seatau_harness.common.answers import without_thinking


def label(name: str) -> re.Pattern[str]:
    """Also in bold, with the full-width colon of Chinese, and in any case at a line's start."""
    word = rf"(?:\*{{0,2}}(?<![A-Za-z]){name}|(?im:^[*# ]{{0,6}}{name}))"
    return re.compile(rf"{word}\*{{0,2}} ?[:：]\*{{0,2}}")


THOUGHT = label("Thought")


def after_thinking(text: str) -> str:
    """Return the answer in a text, without its thinking or the space around it."""
    return without_thinking(text).strip()
