"""All commands at once, for shell completion and for the command reference.

`python -m seatau_harness.cli.reference docs/commands.md` writes the reference.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seatau_harness.cli.flags import add_flags
from seatau_harness.cli.main import COMMANDS, PROGRAM, command_module
from seatau_harness.settings.base import FileOnly

REGENERATE = "python -m seatau_harness.cli.reference docs/commands.md"
_INTRODUCTION = f"""# Commands

This page is made from the code. Do not edit it: run `{REGENERATE}`.

A flag shown with `...` takes several values, separated by spaces or by repeating the flag.
A settings file or `.env` may be up to 1 MB, in UTF-8 or UTF-16, with any line ends.
`{PROGRAM} --version` prints the version. For completion, add
`eval "$({PROGRAM} completion bash)"` to `~/.bashrc`, or save the output of
`{PROGRAM} completion zsh` as `_{PROGRAM}` in a folder of your `$fpath`.

| Exit status | Meaning |
|---|---|
| 0 | All the work asked for is done |
| 2 | Bad usage, settings or input; nothing was run |
| 3 | Stopped or incomplete; the same command resumes it |
| 130 | Interrupted |
"""


def completion_script(shell: str) -> str:
    import shtab

    top = argparse.ArgumentParser(PROGRAM)
    top.add_argument("--version", action="store_true", help="Print the version")
    groups: dict[str, Any] = {"": top.add_subparsers()}
    for name, summary in COMMANDS.items():
        group, _, word = name.rpartition(" ")
        if group not in groups:
            words = (other.split()[1] for other in COMMANDS if other.startswith(f"{group} "))
            groups[group] = groups[""].add_parser(group, help=", ".join(words)).add_subparsers()
        for action in _actions(name, groups[group].add_parser(word, help=summary)):
            metavar = str(action.metavar)
            if metavar.startswith("{"):
                action.choices = metavar.strip("{}").split(",")
            elif metavar == "PATH" or not action.option_strings:
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    return str(shtab.complete(top, shell))


def command_reference() -> str:
    contents = (
        f"| [`{name}`](#{name.replace(' ', '-')}) | {summary} |"
        for name, summary in COMMANDS.items()
    )
    lines = [_INTRODUCTION, "| Command | What it does |", "|---|---|", *contents]
    for name in COMMANDS:
        lines += _section(name)
    return "\n".join(lines) + "\n"


def _section(name: str) -> Iterator[str]:
    yield f"\n## {name}\n\n{COMMANDS[name]}.\n\n| Option | Meaning |\n|---|---|"
    for action in _actions(name, argparse.ArgumentParser()):
        value = f"{action.metavar or ''}{'...' * (action.nargs in ('+', '*'))}"
        spelt = f"{', '.join(action.option_strings)} {value}".strip()
        meaning = (action.help or "").replace("%%", "%").replace("|", r"\|")
        yield f"| `{spelt}` | {meaning}{' (required)' * action.required} |"
    for key, field in command_module(name).Options.model_fields.items():
        if FileOnly in field.metadata and "preset" in command_module(name).Options.model_fields:
            yield f"| `{key}`, in a settings file only | {field.description} |"


def _actions(name: str, parser: argparse.ArgumentParser) -> list[argparse.Action]:
    """Give the parser a command's options, and return them, the positional ones first."""
    add_flags(parser, command_module(name).Options)
    own = (action for action in parser._actions if action.dest != "help")
    return sorted(own, key=lambda action: bool(action.option_strings))


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(command_reference(), "utf-8", newline="\n")
