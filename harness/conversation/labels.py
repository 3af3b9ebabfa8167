"""Finding `Thought:` and its like in text, as models really write them."""

import re


def label(name: str) -> re.Pattern[str]:
    """Also in bold, with the full-width colon of Chinese, and in any case at a line's start."""
    word = rf"(?:\*{{0,2}}(?<![A-Za-z]){name}|(?im:^[*# ]{{0,6}}{name}))"
    return re.compile(rf"{word}\*{{0,2}} ?[:：]\*{{0,2}}")


THOUGHT = label("Thought")


def after_thinking(text: str) -> str:
    """Drop the reasoning that a server without a reasoning parser leaves in the text."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()
