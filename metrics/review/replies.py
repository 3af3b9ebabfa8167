"""Reading what every reviewer's reply has: one JSON object, with texts and choices in it."""

import json
from collections.abc import Sequence
from typing import Any

from seatau_harness.common.answers import json_answer
from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json, well_formed
from seatau_harness.common.names import normalised


def read_object(text: str, key: str) -> Json:
    """Return the one object with this key that the reply gives as its answer."""
    found: Json = json_answer(text, lambda one: isinstance(one, dict) and key in one, repr(key))
    return found


def read_text(value: Any) -> str | None:
    if value is None:
        return None
    return well_formed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def read_choice(value: Any, choices: Sequence[str]) -> str | None:
    """The choice that the value is, whatever its letter case, spaces and hyphens."""
    spelt = normalised(str(value))
    return spelt if spelt in choices else None


def require_choice(reply: Json, key: str, choices: Sequence[str]) -> str:
    if choice := read_choice(reply.get(key), choices):
        return choice
    raise UnusableReply(f"In the reply, {key} is none of {', '.join(choices)}")
