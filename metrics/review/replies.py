"""Reading what every reviewer's reply has: one JSON object, with texts and choices in it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json, decode, well_formed
from seatau_harness.common.names import normalised


def read_object(text: str, key: str) -> Json:
    """The object with this key that the reply is, holds in a code fence, or has amid prose."""
    for candidate in _candidates(text):
        try:
            found = decode(candidate)
        except ValueError:
            continue
        if isinstance(found, dict) and key in found:
            return found
    raise UnusableReply(f"The reply holds no JSON object with {key!r}")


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


def _candidates(text: str) -> Iterator[str]:
    yield text
    answer = text.rpartition("</think>")[2]  # a draft in the reasoning is not the answer
    # The span goes before the fences, since the texts in an object may quote a fence.
    for part in (answer, *answer.split("```")[1::2]):
        yield part[part.find("{") : part.rfind("}") + 1]
