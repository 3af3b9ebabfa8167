"""What all settings models share. A field is a flag, a TOML key and a Python argument at once."""

import json
import os
import warnings
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar, NoReturn, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.files import NESTING_LIMIT
from seatau_harness.common.jsontext import nests_deeper
from seatau_harness.common.names import normalised


class Positional:
    """In `Annotated`: the field is given without a flag."""


class FileOnly:
    """In `Annotated`: the field has no flag."""


class BothWays:
    """In `Annotated`: a switch that is off by default has a `--no-` flag too, to beat a file."""


class LastWins:
    """In `Annotated`: a list's flag, given again, replaces the list and does not add to it."""


class Section(Enum):
    """The headings of a command's help, in order.

    A field goes under the `section` of the class that first declares it, unless it names another
    in `Annotated`.
    """

    ESSENTIALS = "Start with these"
    MATRIX = "What to run"
    FILTERS = "Which episodes"
    TRANSLATION = "What to translate"
    SCORING = "How to score"
    MODELS = "Models"
    SPEECH = "Speech"
    DUPLEX = "Timing of a duplex call"
    OWN_AGENT = "Your own agent"
    RULES = "Rules of a conversation"
    LIMITS = "Limits and money"
    RETRIES = "Retries and waiting"
    REVIEW = "Review"
    CLUSTERS = "Clusters"
    FILES = "Data and results"
    SUBMISSION = "For a submission"
    LOG = "Log"
    OTHER = "Other options"


def listed(value: Any) -> Any:
    """Take `th`, `th,vi` and `["th", "vi"]` alike, and numbers as names."""
    if isinstance(value, str | int):
        value = [value]
    if not isinstance(value, list | tuple):
        return value
    return tuple(
        dict.fromkeys(n.strip() for item in value for n in str(item).split(",") if n.strip())
    )


def _no_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is no number")


def json_object(value: Any) -> Any:
    too_deep = ValueError(f"is nested more deeply than the limit of {NESTING_LIMIT} levels")
    try:
        value = json.loads(value, parse_constant=_no_number) if isinstance(value, str) else value
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise ValueError(f"should be a JSON object ({error})") from None
    if nests_deeper(value, NESTING_LIMIT):
        raise too_deep
    return value


def _expanded(value: Any) -> Any:
    return os.path.expanduser(value) if isinstance(value, str) else value  # noqa: PTH111


Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(json_object)]
UserPath = Annotated[Path, BeforeValidator(_expanded)]


def from_environment(*variables: str, default: str | None = None) -> Callable[[], Any]:
    """A default factory for a path that an environment variable may set."""
    return lambda: next(filter(None, map(os.environ.get, variables)), default)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        validate_default=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,  # a value may be a key
    )

    section: ClassVar[Section] = Section.OTHER
    essentials: ClassVar[tuple[str, ...]] = ()  # the fields that a first run needs
    example: ClassVar[str] = ""  # a command line for the help, without the program's name

    @classmethod
    def section_of(cls, name: str) -> Section:
        if name in cls.essentials:
            return Section.ESSENTIALS
        models = (base for base in reversed(cls.__mro__) if issubclass(base, Settings))
        owner = next(model for model in models if name in model.model_fields)
        marks = (mark for mark in owner.model_fields[name].metadata if isinstance(mark, Section))
        return next(marks, vars(owner).get("section", Section.OTHER))

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, values: Any) -> Any:
        return cls.spelt_as_fields(values) if isinstance(values, dict) else values

    @staticmethod
    def spelt_as_fields(values: dict[str, Any]) -> dict[str, Any]:
        """Take `num-trials` for `num_trials`, and `no_cache = true` for `cache = false`."""
        fields: dict[str, Any] = {}
        for key, value in values.items():
            name = normalised(str(key))
            if name.startswith("no_") and isinstance(value, bool):
                name, value = name[3:], not value
            if name.endswith("api_base") and isinstance(value, list | tuple):  # replicas
                value = ",".join(map(str, value)) or None
            if name in fields:
                raise InputError(f"The setting {name} is given twice.")
            fields[name] = value
        return fields

    @classmethod
    def parse(cls, values: dict[str, Any], source: str = "") -> Self:
        """Validate, with errors in the user's words."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = "\n".join(dict.fromkeys(cls._problems(error)))
            raise InputError(f"{source}: {problems}" if source else problems) from None

    @classmethod
    def _problems(cls, error: ValidationError) -> Iterator[str]:
        for problem in error.errors():
            place = problem["loc"]
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                owner = (
                    next(_models(cls.model_fields[str(place[0])].annotation), cls)
                    if place[1:]
                    else cls
                )
                yield str(unknown("setting", str(place[-1]), owner.model_fields))
            else:
                yield f"{'.'.join(map(str, place))}: {message}" if place else message


def _models(annotation: Any) -> Iterator[type[Settings]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)


with warnings.catch_warnings():
    warnings.filterwarnings("ignore", 'Field name "json"')  # pydantic's retired method of that name

    class JsonSettings(Settings):
        json: bool = Field(False, description="Print JSON, for programs to read")  # type: ignore[assignment]


class StoreSettings(Settings):
    section = Section.FILES

    store: UserPath = Field(
        default_factory=from_environment("SEATAU_STORE", default="seatau.db"),
        description="The SQLite store (default: $SEATAU_STORE, else seatau.db)",
    )


class ReadSettings(StoreSettings):
    """For commands that read sweeps."""

    section = Section.FILTERS

    name: Names = Field((), description="The sweeps to use (default: all in the store)")


class DataSettings(Settings):
    section = Section.FILES

    data: UserPath | None = Field(
        default_factory=from_environment("SEATAU_DATA"),
        description="The pack: a folder, an archive, a SEATauBench checkout, or `starter` "
        "(default: $SEATAU_DATA)",
    )
    lid_model: UserPath | None = Field(
        default_factory=from_environment("SEATAU_LID_MODEL", "TAU2_FASTTEXT_LID_MODEL_PATH"),
        description="fastText's lid.176.bin or lid.176.ftz (default: $SEATAU_LID_MODEL, else the "
        "fetched one)",
    )
