"""The shapes of a pack's small files. Unknown keys are ignored, as the reference ignores them."""

import re
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from seatau_harness.common.errors import InputError, Problems

T = TypeVar("T")


def validate(shape: type[T], value: Any, name: str) -> T:
    """The value in that shape, or an error that names the file and the place in it."""
    result = validate_foreign(shape, value, name)
    if slip := misspelling(result, value):
        raise InputError(
            f"{name}, at {slip.place}: unknown key {slip.key!r}. Did you mean {slip.meant!r}?"
        )
    return result


def validate_foreign(shape: type[T], value: Any, name: str) -> T:
    """For a file that another program wrote, which may have any keys that we don't know."""
    try:
        result: T = _adapter(cast(Any, shape)).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = "/".join(map(str, first["loc"])) or "the top level"
        message = first["msg"].removeprefix("Value error, ")
        more = f" (and {error.error_count() - 1} more)" if error.error_count() > 1 else ""
        raise InputError(f"{name}, at {place}: {message}{more}.") from None
    return result


def validate_strictly(shape: type[T], value: Any, name: str) -> T:
    """For a file of a domain of one's own: no key is ignored, and every problem is named."""
    try:
        result: T = _adapter(cast(Any, shape)).validate_python(value, extra="forbid")
        return result
    except ValidationError as error:
        problems: dict[str, str] = {}
        for one in error.errors():
            place = "/".join(map(str, one["loc"])) or "the top level"
            message = one["msg"].removeprefix("Value error, ")
            if one["type"] == "extra_forbidden":
                if one["input"] is None:  # a null sets nothing
                    continue
                message = "this key is not known, and would be ignored"
            problems[place] = f"{name}, at {place}: {message}."
    if problems:
        raise Problems(problems.values())
    return validate_foreign(shape, value, name)


class Slip(NamedTuple):
    key: str
    meant: str
    steps: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        return "/".join(self.steps) or "the top level"


def misspelling(result: Any, value: Any) -> Slip | None:
    """The first ignored key that looks like an absent one, which would silently be unset."""
    children: Any
    if type(value) is list:
        children = zip(range(len(value)), result, value, strict=False)
    elif type(value) is dict and type(result) is not str:  # a prompt's entry becomes its text
        kept = result if type(result) is dict else vars(result)
        # A null sets nothing, however its key is spelt. Upstream's banking tasks have such a key.
        ignored = value.keys() - kept.keys()
        for key in ignored and sorted(str(key) for key in ignored if value[key] is not None):
            absent = kept.keys() - value.keys()
            if meant := get_close_matches(key.strip().lower(), absent, n=1, cutoff=0.85):
                return Slip(key, meant[0])
        children = zip(kept, kept.values(), map(value.get, kept), strict=True)
    else:
        return None
    for key, item, given in children:
        if item is not given and type(given) in (dict, list) and (slip := misspelling(item, given)):
            return slip._replace(steps=(str(key), *slip.steps))
    return None


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Language(Shape):
    code: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")
    display_name: str = Field(min_length=1)
    instruction_label: str
    greeting: str = Field(min_length=1)
    labels: tuple[str, ...] = Field(min_length=1)  # fastText's labels that count as this language
    user_instruction: str | None = None
    agent_instruction: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        label = re.split("[-_]", str(entry.get("code")))[0].lower()
        return {"labels": [label], "instruction_label": entry.get("display_name")} | entry


class Scenario(Shape):
    lang_components: tuple[str, ...] | None = None


class ScenarioFile(Shape):
    scenarios: dict[str, Scenario] = Field(min_length=1)


Prompt = Annotated[str, BeforeValidator(lambda e: e.get("text") if isinstance(e, dict) else e)]


class Described(Shape):
    description: str | None = None


class RecordDescription(Described):
    fields: dict[str, Described] = {}


class Value(Shape):
    canonical: str | int | float | bool | None
    localized: str | int | float | bool | None
    aliases: tuple[str, ...] = ()


class ValueSet(Described):
    values: tuple[Value, ...]


class SchemaFile(Shape):
    models: dict[str, RecordDescription] = {}
    value_sets: dict[str, ValueSet] = {}


class ExactMessage(Shape):
    source: str
    localized: str


class Template(Shape):
    pattern: re.Pattern[str]
    localized: str


class ToolReturns(Shape):
    exact: dict[str, ExactMessage] = {}
    templates: dict[str, Template] = {}


class MixLanguages(Shape):
    codes: tuple[str, ...] = Field(min_length=1)
    weights: tuple[Annotated[float, Field(ge=0)], ...]

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if len(self.weights) != len(self.codes) or abs(sum(self.weights) - 1) > 0.01:
            raise ValueError("there must be one weight for each code, and they must sum to 1")
        return self


class Partitioning(Shape):
    seed: int = 42
    group_mode: bool = True
    partition_strategy: Literal["weighted_random", "nested_progressive"] = "weighted_random"
    tools_per_added_language: int | None = Field(default=None, gt=0)


class Mix(Shape):
    languages: MixLanguages
    partitioning: Partitioning = Field(default_factory=Partitioning)

    @model_validator(mode="after")
    def _check_first_code(self) -> Self:
        nested = self.partitioning.partition_strategy == "nested_progressive"
        if nested and self.languages.codes[0] != "en":
            raise ValueError("nested_progressive needs `en` as its first code")
        return self
