"""The entry point. Only the chosen command's module is imported, so that `--help` is quick."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from seatau_harness.cli.from_tau2 import refuse_their_command, with_store_of_run
from seatau_harness.cli.status import BAD_INPUT, INCOMPLETE, INTERRUPTED
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.process import exit_despite_threads, importing
from seatau_harness.common.streams import open_closed_streams, outliving_readers

PROGRAM = "seatau-harness"
COMMANDS = {
    "sweep": "Run a sweep, or resume it",
    "status": "List a store's sweeps, or watch one that is running",
    "show": "Print an episode, and why it got its reward",
    "score": "Score stored transcripts again",
    "review": "Have a model tag the errors in stored transcripts",
    "report": "Write the report: page, figures and tables",
    "compare": "Compare two contestants or sweeps, or one with the paper",
    "export": "Write results as parquet, CSV, JSON Lines, tau2 files or a submission",
    "import": "Read tau2 or tau-bench result files into a store",
    "merge": "Join stores, such as those of a sweep's shards",
    "redo": "Set episodes aside, so that their sweep plays them afresh",
    "rename": "Rename a sweep or a contestant",
    "delete": "Delete a sweep or a contestant",
    "data fetch": "Download SEATauBench or tau2-bench, and the fastText model",
    "data import": "Build a pack from a checkout of SEATauBench or tau2-bench",
    "data check": "Show what a pack holds and which cells can run",
    "domain new": "Write a small domain of your own to edit",
    "audit": "Find faults in a pack's tasks and translations",
    "translate": "Add a language to a pack",
    "annotate export": "Write a workbook for reviewing a translation",
    "annotate import": "Build a reviewed pack from workbooks",
    "run": "Run one cell with the flags of `tau2 run`",
    "play": "Play the user or the agent yourself, in the terminal",
    "completion": "Print a shell completion script",
}
ONLY_PRINTING = ("show", "status")  # these may end when their reader does


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def command_module(name: str) -> ModuleType:
    module = "import_results" if name == "import" else name.replace(" ", "_")
    return import_module(f"seatau_harness.cli.commands.{module}")


def overview() -> str:
    commands = "\n".join(f"  {name:<17}{summary}" for name, summary in COMMANDS.items())
    return (
        f"usage: {PROGRAM} COMMAND [options]\n\n"
        f"Runs SEATauBench: customer-service agents in English and five Asian languages.\n"
        f"Start with `{PROGRAM} sweep demo`, which needs no key and no network.\n\n"
        f"commands:\n{commands}\n\n"
        f"`{PROGRAM} COMMAND --help` lists a command's options; `--version` prints the version."
    )


def dispatch(words: Sequence[str]) -> int:
    if words and words[0] == "--version":
        from importlib.metadata import version

        print(PROGRAM, version(PROGRAM))
        return 0
    is_group = any(words and name.startswith(f"{words[0]} ") for name in COMMANDS)
    length = 2 if is_group else 1
    if len(words) < length or words[length - 1] in ("-h", "--help"):
        print(overview())
        return 0 if len(words) >= length else BAD_INPUT
    name = " ".join(words[:length])
    if name not in COMMANDS:
        refuse_their_command(name)
        raise unknown("command", name, COMMANDS)

    with importing():
        from seatau_harness.cli.flags import parse_options

        module = command_module(name)
    description = f"{COMMANDS[name]}."
    if module.Options.example:
        description += f" For example:\n\n  {PROGRAM} {module.Options.example}"
    parser = Parser(
        f"{PROGRAM} {name}",
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    options = with_store_of_run(name, parse_options(parser, module, words[length:]))
    with nullcontext() if name in ONLY_PRINTING else outliving_readers():
        status: int = module.run(options)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    status = _run(arguments)
    if arguments is None:  # this is the program, and no caller's
        exit_despite_threads(status)
    return status


def _run(arguments: Sequence[str] | None) -> int:
    open_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Files get UTF-8 under any locale; a console shows what its code page can.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        return dispatch(sys.argv[1:] if arguments is None else arguments)
    except InputError as error:
        return _complain(error, BAD_INPUT)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        return _complain(error, INCOMPLETE)


def _complain(error: Exception, status: int) -> int:
    from seatau_harness.common.secrets import safe_error
    from seatau_harness.common.text import printable

    print(f"error: {printable(safe_error(str(error)))}", file=sys.stderr)
    return status
