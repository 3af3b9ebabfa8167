"""All commands at once, for shell completion and for the command reference.

`python -m seatau_harness.cli.reference docs/reference/commands.md` writes the reference.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seatau_harness.cli.flags import add_flags, sections
from seatau_harness.cli.main import COMMANDS, PROGRAM, command_module

REGENERATE = "python -m seatau_harness.cli.reference docs/reference/commands.md"
_INTRODUCTION = f"""# Commands

This page is made from the code. Do not edit it: run `{REGENERATE}`.

A flag that several commands share is described under the first of them, and named under the others.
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
| 4 | A gate failed: `--fail-under` or `--fail-if-worse` |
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
        parser = groups[group].add_parser(word, help=summary)
        for action in add_flags(parser, command_module(name).Options).values():
            metavar = str(action.metavar)
            if metavar.startswith("{"):
                action.choices = metavar.strip("{}").split(",")
            elif metavar == "PATH" or not action.option_strings:
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    return str(shtab.complete(top, shell))


def command_reference() -> str:
    contents = (f"| {_link(name)} | {summary} |" for name, summary in COMMANDS.items())
    lines = [_INTRODUCTION, "| Command | What it does |", "|---|---|", *contents]
    described: dict[str, str] = {}
    for name in COMMANDS:
        lines += _section(name, described)
    return "\n".join(lines) + "\n"


def _section(name: str, described: dict[str, str]) -> Iterator[str]:
    """Yield a command's lines. `described` maps each row so far to the command that shows it."""
    model = command_module(name).Options
    actions = add_flags(argparse.ArgumentParser(), model)
    yield f"\n## {name}\n\n{COMMANDS[name]}."
    if model.example:
        yield f"\n```sh\n{PROGRAM} {model.example}\n```"
    shared: dict[str, list[str]] = {}
    for heading, keys in sections(model).items():
        rows = []
        for key in keys:
            if key in actions:
                row, flags = _row(actions[key]), actions[key].option_strings
                owner = described.setdefault(row, name)
                if owner != name and flags and key not in model.essentials:
                    shared.setdefault(owner, []).append(f"`{flags[0]}`")
                else:
                    rows.append(row)
            elif "preset" in model.model_fields:  # the command reads a settings file
                meaning = model.model_fields[key].description
                rows.append(f"| `{key}`, in a settings file only | {meaning} |")
        if rows:
            yield from (f"\n| {heading} | Meaning |\n|---|---|", *rows)
    for owner, names in shared.items():
        yield f"\nAs for {_link(owner)}: {', '.join(names)}."


def _link(command: str) -> str:
    return f"[`{command}`](#{command.replace(' ', '-')})"


def _row(action: argparse.Action) -> str:
    value = f"{action.metavar or ''}{'...' * (action.nargs in ('+', '*'))}"
    spelt = f"{', '.join(action.option_strings)} {value}".strip()
    meaning = (action.help or "").replace("%%", "%").replace("|", r"\|")
    if action.required:
        meaning += " (required)"
    return f"| `{spelt}` | {meaning} |"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(command_reference(), "utf-8", newline="\n")
