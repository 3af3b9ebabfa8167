"""A model's answer, told apart from its thinking. All who read a model's text go through here.

A server without a reasoning parser leaves the thinking in the text. A chat template may open the
block itself, so that only its end shows, and a token limit may leave it unclosed.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from seatau_harness.common.asking import EmptyReply, UnusableReply
from seatau_harness.common.jsontext import decode

_TAGS = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_OPENS = (
    rf"<{_TAGS}>|\[THINK\]|◁think▷|<\|(?:start_thinking|begin_of_thought)\|>"
    r"|<\|channel\|?>(?:analysis|thought)|\A(?-i:analysis(?=[A-Z]))"
)
_CLOSES = (
    rf"</{_TAGS}>|\[/THINK\]|◁/think▷|<\|(?:end_thinking|end_of_thought)\|>|<channel\|>"
    r"|<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>|assistantfinal"
)
THINKING = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)
_THINKING_OR_JSON = re.compile(rf'(?P<json>\{{\s*"|\[\s*\{{)|{THINKING.pattern}', re.IGNORECASE)
_PLACEHOLDER = re.compile(r"<[^<>]*>|\.\.\.|…|string")
MOST_FALSE_STARTS = 200  # of JSON in one reply; each costs a pass over it


def without_thinking(text: str) -> str:
    """Return the text without its thinking. One that has none is returned as it is."""
    kept, is_inside, start = "", False, 0
    for tag in THINKING.finditer(text):
        if tag["opens"]:
            kept, is_inside = kept if is_inside else kept + text[start : tag.start()], True
        else:
            kept, is_inside, start = kept if is_inside else "", False, tag.end()
    if not (start or is_inside):
        return text
    return (kept if is_inside else kept + text[start:]).strip()


def json_answer(text: str, fits: Callable[[Any], bool], wanted: str) -> Any:
    """Return the one JSON value that `fits`, be it the whole reply, in a fence or amid prose.

    Raises `UnusableReply`, naming what is `wanted`, if there is none or if there are two.
    """
    if not text.strip():
        raise EmptyReply("The reply is empty")
    found = list(filter(fits, _json_outside_thinking(text)))
    if not found:
        raise UnusableReply(f"The reply holds no JSON with {wanted}, apart from any thinking")
    if any(other != found[0] for other in found):
        raise UnusableReply(f"The reply holds {len(found)} answers that differ")
    return found[0]


def finished_answer(cut_off: str) -> str:
    """Return the answer of a reply that met the token limit, or "" unless it is whole JSON.

    Anything else may be thinking that the template opened, with a draft in it.
    """
    try:
        decode(answer := without_thinking(cut_off))
    except ValueError:
        return ""
    return answer


def is_placeholder(text: str, instructions: str = "") -> bool:
    """Tell whether a text of an answer is only copied from the example in the instructions."""
    text = text.strip()
    return bool(_PLACEHOLDER.fullmatch(text)) or (" " in text and f'"{text}"' in instructions)


def _json_outside_thinking(text: str) -> list[Any]:
    """A tag inside a JSON string is only quoted, as when a judge cites the agent."""
    values: list[Any] = []
    is_inside, position, false_starts = False, 0, 0
    while found := _THINKING_OR_JSON.search(text, position):
        position = found.end()
        if found["json"]:
            try:
                value, position = json.JSONDecoder().raw_decode(text, found.start())
            except (ValueError, RecursionError):
                position, false_starts = found.start() + 1, false_starts + 1
                if false_starts > MOST_FALSE_STARTS:
                    return []
            else:
                values += [] if is_inside else [value]
        elif found["opens"]:
            is_inside = True
        else:
            values, is_inside = values if is_inside else [], False
    return values
