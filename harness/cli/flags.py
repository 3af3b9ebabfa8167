"""Flags from a settings model: `num_trials` is `--num-trials`, and a list takes several values."""

import argparse
from collections.abc import Iterable, Sequence
from types import ModuleType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.settings.base import BothWays, FileOnly, LastWins, Positional, Section, Settings
from seatau_harness.settings.files import load_dotenv

MOST_IN_ONE_LIST = 12


def sections(model: type[Settings]) -> dict[str, list[str]]:
    """A model's fields under their headings. A few fields make one list."""
    fields = model.model_fields
    positional = [name for name, field in fields.items() if Positional in field.metadata]
    names = list(dict.fromkeys([*positional, *model.essentials, *fields]))
    if len(names) <= MOST_IN_ONE_LIST:
        return {"Options": names}
    grouped: dict[Section, list[str]] = {section: [] for section in Section}
    for name in names:
        grouped[Section.ESSENTIALS if name in positional else model.section_of(name)].append(name)
    return {section.value: members for section, members in grouped.items() if members}


def add_flags(parser: argparse.ArgumentParser, model: type[Settings]) -> dict[str, argparse.Action]:
    """Give the parser a flag for each field that has one, and return them by the field's name."""
    actions = {}
    for heading, names in sections(model).items():
        group = parser.add_argument_group(heading)
        for name in names:
            if FileOnly not in model.model_fields[name].metadata:
                actions[name] = _add_flag(group, name, model.model_fields[name])
    return actions


def _add_flag(group: argparse._ArgumentGroup, name: str, field: FieldInfo) -> argparse.Action:
    kind = _plain(field.annotation)
    many = get_origin(kind) in (tuple, list)
    options: dict[str, Any] = {"default": argparse.SUPPRESS, "help": _help(field)}
    if Positional in field.metadata:
        needed = field.is_required()
        nargs = ("+" if needed else "*") if many else (None if needed else "?")
        return group.add_argument(name, nargs=nargs, metavar=name.upper(), **options)
    if kind is bool:
        both_ways = field.default is not False or BothWays in field.metadata
        options["action"] = argparse.BooleanOptionalAction if both_ways else "store_true"
    else:
        options["metavar"] = _metavar(name, _plain(get_args(kind)[0]) if many else kind)
        options["required"] = field.is_required()
        if many:
            options |= {"nargs": "+", "action": "store" if LastWins in field.metadata else "extend"}
    return group.add_argument(f"--{name.replace('_', '-')}", dest=name, **options)


def _usage(actions: Iterable[argparse.Action]) -> str:
    """Only the positional and the required arguments, since all are listed below it."""
    formatter = argparse.HelpFormatter("", width=1000)
    needed = [action for action in actions if action.required or not action.option_strings]
    formatter.add_usage(None, needed, [], prefix="")
    return " ".join(["%(prog)s", *formatter.format_help().split(), "[options]"])


def parse_options(
    parser: argparse.ArgumentParser, command: ModuleType, words: Sequence[str]
) -> Any:
    """A command's options. Its `load(flags)`, if it has one, may merge them over a file."""
    parser.usage = _usage(add_flags(parser, command.Options).values())
    parser.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)
    short = getattr(command, "SHORT", {})
    parts = (word.partition("=") for word in words)
    spelt = [short.get(flag, flag) + sign + value for flag, sign, value in parts]
    parsed, extra = parser.parse_known_args(spelt)
    if extra:
        flag = extra[0].partition("=")[0]
        if reason := getattr(command, "REFUSED", {}).get(flag):
            raise InputError(f"{flag} is not supported: {reason}")
        if flag.startswith("-"):
            raise unknown("flag", flag, parser._option_string_actions)
        parser.error(f"unexpected argument {flag!r}")
    load_dotenv()
    flags = {name: value for name, value in vars(parsed).items() if value != argparse.SUPPRESS}
    return getattr(command, "load", command.Options.parse)(flags)


def _plain(annotation: Any) -> Any:
    """The type without `Annotated` and `| None`."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _plain(get_args(annotation)[0])
    return annotation


def _metavar(name: str, kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "{" + ",".join(map(str, get_args(kind))) + "}"
    if get_origin(kind) is dict:
        return "NAME=N,..." if name == "provider_limit" else "JSON"
    if name.endswith("llm"):
        return "MODEL"
    if name.endswith("api_base"):
        return "URL"
    return {"int": "N", "float": "NUMBER", "Path": "PATH"}.get(
        getattr(kind, "__name__", ""), "TEXT"
    )


def _help(field: FieldInfo) -> str:
    text, default = field.description or "", field.default
    if isinstance(default, tuple):
        default = " ".join(map(str, default))
    if type(default) in (str, int, float) and default != "" and "default" not in text:
        text += f" (default: {default})"
    return text.replace("%", "%%")
