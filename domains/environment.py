"""One episode's world: it runs tool calls on its own view of the shared databases.

A failed call is a reply, and nothing is rolled back. Only under sound scoring does a tool's bug
rise. Tools are deterministic, so the same calls always lead to the same state.
"""

import json
import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from types import GeneratorType
from typing import Any, Protocol

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.comparison import table_differences
from seatau_harness.domains.domain import Databases, Domain
from seatau_harness.domains.messages import Message, Side, ToolCall
from seatau_harness.domains.mismatch import mismatch
from seatau_harness.domains.records import SharedDict, private
from seatau_harness.domains.services import Serving, served_here
from seatau_harness.domains.state import Database, JointDatabase, TableView, forked, merged
from seatau_harness.domains.tasks import Action, FunctionCall, Task
from seatau_harness.domains.tool import Refusal, ToolBug, ToolError, check_size

DATABASE_NAMES: dict[Side, str] = {"assistant": "db", "user": "user_db"}


class ToolMapping(Protocol):
    """What stands between a model that works in another language and the tools."""

    def arguments(self, call: ToolCall) -> Json:
        """The arguments as the tool takes them."""

    def reply(self, text: str) -> str:
        """A tool's reply as the model reads it."""

    def error(self, call: ToolCall, mapped_arguments: Json, text: str) -> str:
        """A failure as the model reads it. `text` starts with `Error: `."""

    def canonical(self, text: str) -> Any:
        """A value that is equal for two replies if they mean the same."""


class ReplayError(Exception):
    """A transcript that these tools could not have produced from this state."""


class Environment:
    def __init__(
        self,
        domain: Domain,
        databases: Databases,
        *,
        solo: bool = False,
        mapping: ToolMapping | None = None,
    ) -> None:
        self.domain = domain
        self.solo = solo
        self.mapping = mapping
        self.state: dict[Side, Database] = {
            side: (domain.joint or dict)(
                {name: TableView(loaded) for name, loaded in tables.items()}
            )
            for side, tables in databases.items()
        }

    def initialize(self, task: Task) -> None:
        """Apply the task's data, its functions and the calls of its history, in that order."""
        start = task.initial_state
        try:
            if isinstance(database := self.state["assistant"], JointDatabase):
                database.begin(task)
            elif start and (data := start.initialization_data):
                self._merge("assistant", data.agent_data)
                self._merge("user", data.user_data)
            for function in (start and start.initialization_actions) or ():
                self.call(function)
            self.replay(task.history)
        except Exception as error:
            raise InputError(
                f"The initial state of {self.domain.name} task {task.id!r} fails: {error}"
            ) from error

    def execute(self, call: ToolCall) -> Message:
        return served_here(self.executing(call))

    def executing(self, call: ToolCall) -> Serving[Message]:
        """`execute`, for a caller who answers the tool's requests to services."""
        mapping, arguments, failed = self.mapping, {}, False
        try:
            check_size(call.arguments)
            arguments = mapping.arguments(call) if mapping else call.arguments
            reply = self._run(call.requestor, call.name, arguments)
            text = reply if isinstance(reply, str) else _text((yield from reply))
            self.synchronize()
        except ToolBug:
            raise
        except Refusal as refusal:
            text = str(refusal)
        except Exception as error:  # arguments of the wrong type fail wherever they are first used
            text, failed = f"Error: {error}", True
        if mapping:
            text = mapping.error(call, arguments, text) if failed else mapping.reply(text)
        return Message("tool", text, call_id=call.id, requestor=call.requestor, error=failed)

    def perform(self, actions: Iterable[Action]) -> list[tuple[Action, str]]:
        """Reach a task's expected state. Returns the actions that failed, each with the reason.

        As in the reference, nothing is mapped, a failure stops nothing, and only sound scoring
        synchronises.
        """
        failures = []
        for action in actions:
            try:
                self._run(action.requestor, action.name, action.arguments)
                if self.domain.is_sound:
                    self.synchronize()
            except ToolBug:
                raise
            except Exception as error:
                failures.append((action, str(error)))
        return failures

    def call(self, function: FunctionCall) -> Any:
        """Run one of a task's initialisation or assertion functions. Failures are raised."""
        side, name = function.env_type, function.func_name
        toolkit = self.domain.toolkits.get(side)
        if toolkit is None or name not in toolkit.callables:
            raise ToolError(f"The {side} side has no function {name!r}")
        result = toolkit.callables[name](self._database(side), **private(function.arguments))
        self.synchronize()
        return result

    def replay(self, messages: Sequence[Message]) -> None:
        """Run a transcript's write calls again, and check that each gives its recorded result."""
        for call, recorded in _answered_calls(messages):
            tool = self.domain.tool(call.name)
            if tool and tool.changes_state:
                result = self.execute(call)
                if not self._agree(result, recorded):
                    raise ReplayError(mismatch(call.name, result, recorded))
        self.synchronize()

    def synchronize(self) -> None:
        if self.domain.synchronize:
            try:
                self.domain.synchronize(self.state["assistant"], self.state["user"])
            except Exception as error:
                self._raise_if_bug("synchronize", error)
                raise

    def fork(self) -> "Environment":
        """An independent copy. Its `solo` and `mapping` may be set anew."""
        other = Environment(self.domain, {}, solo=self.solo, mapping=self.mapping)
        other.state = {side: forked(database) for side, database in self.state.items()}
        return other

    def differences(self, other: "Environment") -> list[Json]:
        """Each `path` at which this state (`actual`) departs from the other (`expected`).

        A path is a JSON Pointer that starts with `/db` or `/user_db`.
        """
        return [
            difference
            for side, database in self.state.items()
            for name, table in database.items()
            for difference in table_differences(
                f"/{DATABASE_NAMES[side]}/{name}", other.state[side][name], table
            )
            if not (self.domain.is_sound and _is_only_spelling(difference))
        ]

    def dump(self, side: Side = "assistant") -> Json:
        """One side's whole database as plain JSON."""
        return {name: table.dump() for name, table in self._database(side).items()}

    def _database(self, side: Side) -> Database:
        return self.state["assistant" if self.domain.joint else side]

    def _run(self, side: Side, name: str, arguments: Json) -> str | Serving[Any]:
        domain = self.domain
        if side == "user" and self.solo:
            raise ToolError("User tool calls are not allowed in solo mode")
        if side == "user" and not domain.user:
            raise ToolError("User tools not available")
        if self.solo and name in domain.user_tools:
            side = "user"
        tool = domain.toolkits[side].by_name.get(name)
        if tool is None:
            raise ToolError(f"Tool '{name}' not found.")
        tool.check_names(domain.toolkits[side].name, arguments)
        # A write may keep an argument, which the transcript also holds.
        given = private(arguments) if tool.changes_state else arguments
        if domain.is_sound:
            given = tool.checked(given)
        before = self.fork() if domain.is_sound and not tool.changes_state else None
        try:
            result = tool.run(self._database(side), **given)
            return result if isinstance(result, GeneratorType) else _text(result)
        except Exception as error:
            self._raise_if_bug(f"The tool {name}", error)
            raise
        finally:
            # Scoring replays only writes, so it would never see this change.
            if before and (changes := self.differences(before)):
                raise ToolBug(f"The tool {name} changes {changes[0]['path']}. Mark it @write.")

    def _raise_if_bug(self, name: str, error: Exception) -> None:
        if self.domain.is_sound and not isinstance(error, ToolError | Refusal):
            raise ToolBug.of(name, error) from None

    def _agree(self, result: Message, recorded: Message) -> bool:
        if result.error or recorded.error:
            return result.error == recorded.error
        if result.content == recorded.content:
            return True
        meaning = self.mapping.canonical if self.mapping else _parsed
        return bool(meaning(result.content or "") == meaning(recorded.content or ""))

    def _merge(self, side: Side, data: Json | None) -> None:
        if data is None:
            return
        if side not in self.state:
            raise ToolError(f"The domain has no {side} database")
        tables = self.domain.toolkits[side].load(merged(self.dump(side), data))
        self.state[side] = {name: TableView(loaded) for name, loaded in tables.items()}


def _is_only_spelling(difference: Json) -> bool:
    """Tell whether it is one of Unicode forms, of 500 and 500.0, or of a float's rounding."""
    pair = difference["expected"], difference["actual"]
    kinds = set(map(type, pair))
    if kinds == {str}:
        return len({unicodedata.normalize("NFKC", text) for text in pair}) == 1
    return float in kinds and kinds <= {int, float} and math.isclose(*pair, rel_tol=1e-14)


def _text(result: Any) -> str:
    if isinstance(result, str):
        return result
    return result.text if isinstance(result, SharedDict) else json.dumps(result)


def _answered_calls(messages: Sequence[Message]) -> Iterator[tuple[ToolCall, Message]]:
    remaining = iter(messages)
    for message in remaining:
        if message.role == "tool":
            raise ReplayError(f"The tool result {message.call_id!r} answers no call")
        for call in message.tool_calls:
            result = next(remaining, None)
            if result is None or result.role != "tool" or result.call_id != call.id:
                raise ReplayError(f"The call to {call.name} is not followed by its result")
            yield call, result


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
