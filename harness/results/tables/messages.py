"""The `messages` table."""

import json
from collections.abc import Sequence
from itertools import chain, zip_longest
from json.encoder import encode_basestring as quoted
from typing import Any

from seatau_harness.results.tables.arrays import Columns
from seatau_harness.results.tables.pages import Unpacked
from seatau_harness.store.store import Store

_JSON = json.JSONEncoder(ensure_ascii=False)  # which keeps every number as the model wrote it


def message_columns(store: Store, page: Sequence[Unpacked]) -> Columns:
    # A tool result has five fields. A turn has three, of which the last is its tool calls.
    # One that was spoken has a fourth: what was heard.
    fields = zip_longest(*chain.from_iterable(one.messages for one in page), [None] * 5)
    roles, contents, thirds, requestors, errors = (values[:-1] for values in fields)
    heard: Sequence[Any] = [None] * len(roles)
    if requestors.count(None) != errors.count(None):
        pairs = list(zip(requestors, errors, strict=True))
        heard = [fourth if error is None else None for fourth, error in pairs]
        requestors = tuple(None if error is None else fourth for fourth, error in pairs)
    episode_ids: list[str] = []
    turns: list[int] = []
    greetings = [False] * len(roles)
    languages, confidences, matches = (list[Any]([None]) * len(roles) for _ in range(3))
    for one in page:
        first, count = len(turns), len(one.messages)
        if count:
            greetings[first] = one.greeted
        for turn, language, confidence in one.labels:
            if turn < count:
                at = first + turn
                languages[at], confidences[at] = language, confidence
                matches[at] = language in store.context(one.context_digest).labels_of(
                    str(roles[at])
                )
        episode_ids += [one.episode_id] * count
        turns += range(count)
    return {
        "episode_id": episode_ids,
        "turn_idx": turns,
        "role": roles,
        "content": contents,
        "tool_calls": [_tool_calls(one) if one and type(one) is list else None for one in thirds],
        "tool_call_id": [None if type(one) is list else one for one in thirds],
        "requestor": requestors,
        "heard": heard,
        "error": errors,
        "is_greeting": greetings,
        "detected_language": languages,
        "confidence": confidences,
        "expected_language_match": matches,
    }


def _tool_calls(calls: list[list[str]]) -> str:
    """Returns them as JSON. Arguments are stored as JSON, and are parsed only to undo escapes."""
    texts = [
        f'{{"id": {_JSON.encode(call_id)}, "name": {quoted(name)}, '
        f'"arguments": {_unescaped(arguments)}, "requestor": {quoted(requestor)}}}'
        for call_id, name, arguments, requestor in calls
    ]
    return f"[{', '.join(texts)}]"


def _unescaped(arguments: str) -> str:
    return _JSON.encode(json.loads(arguments)) if "\\u" in arguments else arguments
