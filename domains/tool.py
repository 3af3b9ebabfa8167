"""A tool is a function of one side's database and of the arguments that a model wrote.

Its annotations give the schema that models see. In the benchmark's domains arguments are never
checked against it or converted: their scores depend on that.
"""

import inspect
import traceback
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json, encode

MAX_ARGUMENT_BYTES = 256 * 1024
MAX_ARGUMENT_DEPTH = 64

Kind = Literal["read", "write", "think", "generic"]
Function = Callable[..., Any]


class ToolError(Exception):
    """A call that is refused. The model reads `Error: ` and this message."""


class Refusal(Exception):
    """A call that is refused with an ordinary reply, this message. It counts as no error."""


class ToolBug(InputError):
    """An exception in the code of a domain of one's own, which is no fault of the agent."""

    @classmethod
    def of(cls, name: str, error: Exception) -> "ToolBug":
        frames = error.__traceback__ and error.__traceback__.tb_next  # from the domain's code on
        trace = "".join(traceback.format_exception(type(error), error, frames, -5, chain=False))
        return cls(f"{name} has a bug. To refuse a call, raise ToolError.\n{trace.rstrip()}")


@dataclass(frozen=True)
class Tool:
    """`run` returns the reply. If it needs a service, it is a generator: see `services`."""

    run: Function
    kind: Kind
    # Scoring runs its calls again although it is not a write.
    is_replayed: bool = False
    # The class that the benchmark's errors name, if that is not its toolkit.
    owner: str | None = None

    def __post_init__(self) -> None:
        if inspect.iscoroutinefunction(self.run) or inspect.isasyncgenfunction(self.run):
            raise InputError(f"The tool {self.name} is async. Write it as a plain `def`.")

    @property
    def changes_state(self) -> bool:
        return self.kind == "write" or self.is_replayed

    @property
    def name(self) -> str:
        return self.run.__name__

    @cached_property
    def parameters(self) -> Json:
        """The JSON schema of the arguments, without descriptions. Shared: do not change it."""
        return dict(self._model.model_json_schema())

    def checked(self, arguments: Json) -> Json:
        """Return the arguments as the annotations type them: 500.0 and "500" are the int 500."""
        if not isinstance(arguments, dict):
            raise ToolError("The arguments should be an object")
        schemas = self.parameters["properties"]
        given = {
            name: _as_offered(_as_number(value, schemas.get(name, {})), self._offered)
            for name, value in arguments.items()
        }
        try:
            typed = self._model.model_validate(given, extra="forbid")
        except ValidationError as error:
            raise ToolError(f"Invalid arguments for {self.name}. {_problems(error)}") from None
        return typed.model_dump(mode="json", exclude_unset=True)

    @cached_property
    def _offered(self) -> dict[str, str]:
        """The values of its enums, by their normal form."""
        return {unicodedata.normalize("NFKC", one): one for one in _enum_texts(self.parameters)}

    @cached_property
    def _model(self) -> type[BaseModel]:
        hints = get_type_hints(self.run, include_extras=True)
        fields: Json = {
            name: (hints.get(name, Any), default) for name, default in self._defaults.items()
        }
        config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
        return create_model("parameters", __config__=config, **fields)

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


def _as_number(value: Any, schema: Json) -> Any:
    """Spell a whole number as an int, and a number's digits in ASCII."""
    kinds = {one.get("type") for one in schema.get("anyOf", [schema])}
    if isinstance(value, str) and kinds & {"integer", "number"} and "string" not in kinds:
        return "".join(str(unicodedata.decimal(character, character)) for character in value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _enum_texts(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        listed = schema.get("enum") if isinstance(schema.get("enum"), list) else None
        yield from (one for one in listed or [schema.get("const")] if isinstance(one, str))
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from _enum_texts(part)


def _as_offered(value: Any, offered: Mapping[str, str]) -> Any:
    """Spell an enum's value in the schema's Unicode form, as accents may be composed or not."""
    if isinstance(value, list):
        return [_as_offered(item, offered) for item in value]
    if isinstance(value, dict):
        return {key: _as_offered(item, offered) for key, item in value.items()}
    if isinstance(value, str) and value not in offered.values():
        return offered.get(unicodedata.normalize("NFKC", value), value)
    return value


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
        raise ToolError(f"Invalid {record_type.__name__}. {_problems(error)}") from None
    return record


def _problems(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'value'}: {problem['msg']}"
        for problem in error.errors(include_url=False, include_input=False)[:5]
    )


@cache
def _adapter(record_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(record_type)
