"""The scripted agent on the telephone: it knows what to do, but takes its values as they came."""

from collections.abc import Sequence
from typing import Any

from rapidfuzz.distance import Levenshtein

from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Action


def as_heard(action: Action, messages: Sequence[Message]) -> Action:
    """Return the action with each id that the user has said as it was last heard."""
    spoken = [(one.content or "", one.heard) for one in messages if one.heard is not None]

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: changed(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(changed, value))
        is_id = isinstance(value, str) and any(map(str.isdigit, value))
        turns = [(said, heard) for said, heard in spoken if is_id and value in said]
        return _aligned(value, *turns[-1]) if turns else value

    return action.model_copy(update={"arguments": changed(action.arguments)})


def _aligned(value: str, said: str, heard: str) -> str:
    if value in heard:
        return value
    start = said.index(value)
    return "".join(
        heard[new]
        for one in Levenshtein.opcodes(said, heard)
        for old, new in enumerate(range(one.dest_start, one.dest_end), one.src_start)
        if one.tag != "insert"
        if start <= old < start + len(value)
    )
