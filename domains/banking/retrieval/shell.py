"""The `shell` tool as the agent sees it: its files, the commands it turns away, and its replies.

Turning commands away protects nothing, and is done because the benchmark does it. `sandbox` is
what confines a command.
"""

import re
from collections.abc import Sequence

from seatau_harness.domains.banking.retrieval.documents import KnowledgeDocument
from seatau_harness.domains.banking.retrieval.sandbox import MAX_COMMAND_BYTES, CommandResult
from seatau_harness.domains.tool import ToolError

_ABSOLUTE = re.compile(r"(?:^|[\s;&|])(/[a-zA-Z][^\s;&|]*)")
_LISTED_FILE = re.compile(
    r"^([-dlpscb][-rwxsStT]{9}[.+@]? +\d+ +)\S+ +\S+ +(\d+) +\w{3} +\d{1,2} +[\d:]{4,5}",
    re.MULTILINE,
)


def shell_files(documents: Sequence[KnowledgeDocument]) -> dict[str, str]:
    named = {re.sub(r"[^\w.-]", "_", one.id) + ".md": one for one in documents}
    index = f"# Knowledge Base Index\n\n**Total documents:** {len(documents)}\n\n## Documents\n\n"
    index += "".join(f"- **{name}** - {one.title}\n" for name, one in named.items())
    files = {name: f"# {one.title}\n\n{one.content}" for name, one in named.items()}
    return files | {"INDEX.md": index}


def blocked(command: str) -> CommandResult | None:
    bare = re.sub(r'"[^"]*"', '""', re.sub(r"'[^']*'", "''", command))
    if "\0" in command or len(command.encode()) > MAX_COMMAND_BYTES:
        raise ToolError(f"A command may have {MAX_COMMAND_BYTES:,} bytes, and none may be null")
    if ".." in bare:
        what = ".."
    elif path := _ABSOLUTE.search(bare):
        what = f"absolute path: {path[1]}"
    elif bare.lstrip().startswith("/"):
        what = "absolute path at start"
    elif "~" in bare:
        what = "~"
    elif "$HOME" in bare or "${HOME}" in bare:
        what = "$HOME"
    else:
        return None
    return CommandResult(
        1, "", f"Error: Command blocked - contains '{what}' which could escape the sandbox"
    )


def reply_to(command: str, outcome: CommandResult) -> str:
    status, output, errors = outcome
    if status == 0:
        return _LISTED_FILE.sub(r"\1kb_user  kb_group  \2 Jan  1 00:00", output) or "(no output)"
    if errors:
        return f"Error (exit code {status}): {errors}"
    if status == 1 and "grep" in command:
        return "No matches found."
    return f"Command failed with exit code {status}"
