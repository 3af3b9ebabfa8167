"""What stands between a model and the English tools at run time: arguments, replies and errors.

The transcript keeps arguments as the model wrote them; only the tool sees them mapped.
"""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import ToolCall
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.cells.toolset import LocalTool
from seatau_harness.localization.cells.vocabulary import Vocabulary, map_strings

_REPLIES_KEPT = 1024  # most replies are unchanged records, which every trial reads again
_LONGEST_KEPT = 20_000


class Mapper:
    def __init__(
        self,
        tools: Mapping[str, LocalTool],
        words: Vocabulary,
        repairs: Repairs,
        *,
        localizes_replies: bool,
    ) -> None:
        self._tools = tools
        self._words = words
        self._repairs = repairs
        self._localizes_replies = localizes_replies
        self._remembered_reply = lru_cache(_REPLIES_KEPT)(self._reply)

    def arguments(self, call: ToolCall) -> Json:
        if (tool := self._tools.get(call.name)) is None:
            return call.arguments
        return tool.canonical_arguments(call.arguments, documented=self._repairs.documented_values)

    def reply(self, text: str) -> str:
        if not (self._localizes_replies or (self._repairs.utf8_replies and "\\u" in text)):
            return text
        return self._remembered_reply(text) if len(text) < _LONGEST_KEPT else self._reply(text)

    def shown(self, value: str) -> str:
        """Return a text of the database as a reply has it."""
        return self._words.localize(value) if self._localizes_replies else value

    def error(self, call: ToolCall, mapped_arguments: Json, text: str) -> str:
        if not self._localizes_replies:
            return text
        fields = {
            "error": True,
            "error_code": "not_found" if "not found" in text.lower() else "tool_error",
            "tool_name": call.name,
            "arguments": mapped_arguments,
        }
        if self._repairs.error_reasons:
            fields["reason"] = self._words.localize(text.removeprefix("Error: "))
        return self._serialize(fields)

    def canonical(self, text: str) -> Any:
        try:
            return map_strings(json.loads(text), self._words.canonical)
        except (ValueError, RecursionError):
            return self._words.canonical(text)

    def _reply(self, text: str) -> str:
        convert = self._words.localize if self._localizes_replies else str
        try:
            return self._serialize(map_strings(json.loads(text), convert))
        except (ValueError, RecursionError):
            return convert(text)

    def _serialize(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=not self._repairs.utf8_replies)
