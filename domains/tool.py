"""A tool is a function of one side's database and of the arguments that a model wrote.

Its annotations give the schema that models see, but arguments are never checked against it or
converted: the benchmark's scores depend on that. Descriptions come from the pack.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, get_type_hints

from pydantic import TypeAdapter, ValidationError, create_model

from seatau_harness.common.jsontext import Json, encode

MAX_ARGUMENT_BYTES = 256 * 1024
MAX_ARGUMENT_DEPTH = 64

Kind = Literal["read", "write", "think", "generic"]
Function = Callable[..., Any]


class ToolError(Exception):
    """A call that is refused. The model reads `Error: ` and this message."""


class Refusal(Exception):
    """A call that is refused with an ordinary reply, this message. It counts as no error."""


@dataclass(frozen=True)
class Tool:
    """`run` returns the reply. If it needs a service, it is a generator: see `services`."""

    run: Function
    kind: Kind
    # Scoring runs its calls again although it is not a write.
    is_replayed: bool = False
    # The class that the benchmark's errors name, if that is not its toolkit.
    owner: str | None = None

    @property
    def changes_state(self) -> bool:
        return self.kind == "write" or self.is_replayed

    @property
    def name(self) -> str:
        return self.run.__name__

    @cached_property
    def parameters(self) -> Json:
        """The JSON schema of the arguments, without descriptions. Shared: do not change it."""
        hints = get_type_hints(self.run, include_extras=True)
        fields: Json = {
            name: (hints.get(name, Any), default) for name, default in self._defaults.items()
        }
        return dict(create_model("parameters", **fields).model_json_schema())

    def check_names(self, toolkit: str, arguments: Json) -> None:
        """Refuse unknown and missing arguments, in the benchmark's words."""
        if arguments.keys() == self._defaults.keys():
            return
        function = f"{self.owner or toolkit}.{self.name}()"
        for name in arguments:
            if name not in self._defaults:
                raise ToolError(f"{function} got an unexpected keyword argument '{name}'")
        missing = [f"'{n}'" for n, d in self._defaults.items() if d is ... and n not in arguments]
        if missing:
            *others, last = missing
            joint = ("", " and ", ", and ")[min(len(others), 2)]
            raise ToolError(
                f"{function} missing {len(missing)} required positional "
                f"argument{'s' if others else ''}: {', '.join(others)}{joint}{last}"
            )

    @cached_property
    def _defaults(self) -> Json:
        """Each parameter after the database, with `...` where it is required."""
        _, *parameters = inspect.signature(self.run).parameters.values()
        return {p.name: ... if p.default is p.empty else p.default for p in parameters}


def read(function: Function) -> Tool:
    """A tool that looks at the database."""
    return Tool(function, "read")


def write(function: Function) -> Tool:
    """A tool that may change the database. Scoring runs these calls again, and no others."""
    return Tool(function, "write")


def generic(function: Function) -> Tool:
    """A tool that has no use for the database."""
    return Tool(function, "generic")


def check_size(arguments: Any) -> None:
    try:
        size = len(encode(arguments))
    except RecursionError:
        size = MAX_ARGUMENT_BYTES
    if size > MAX_ARGUMENT_BYTES:
        raise ToolError(f"The arguments are longer than {MAX_ARGUMENT_BYTES:,} bytes")
    if size > 2 * MAX_ARGUMENT_DEPTH and _deeper_than(MAX_ARGUMENT_DEPTH, arguments):
        raise ToolError(f"The arguments are nested more than {MAX_ARGUMENT_DEPTH} levels deep")


def _deeper_than(levels: int, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(levels - 1, member) for member in members)


def lookup(records: Mapping[Any, Any], key: Any, refusal: str) -> Json:
    """The record with this key. If there is none, the call is refused with this message."""
    try:
        record: Json = records[key]
    except KeyError:
        raise ToolError(refusal) from None
    return record


def build(record_type: Any, values: Any) -> Json:
    """A new record of a `TypedDict` type: checked, converted, and with its defaults filled in."""
    try:
        record: Json = _adapter(record_type).validate_python(values)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'value'}: {problem['msg']}"
            for problem in error.errors(include_url=False, include_input=False)[:5]
        ]
        raise ToolError(f"Invalid {record_type.__name__}. {'; '.join(problems)}") from None
    return record


@cache
def _adapter(record_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(record_type)
