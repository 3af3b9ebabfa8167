"""The last words of a command that calls models: why it stopped, and how to go on."""

import re
import shlex
import signal
import sys
from collections.abc import Sequence

from seatau_harness.cli.main import PROGRAM
from seatau_harness.cli.status import DONE, INCOMPLETE, INTERRUPTED
from seatau_harness.common.secrets import safe_error, secrets_in
from seatau_harness.common.text import printable

_MAY_HOLD_A_KEY = re.compile(
    r"key|token\b|secret|passw|credential|auth|cookie|headers|query|://[^/]*@|://.*\?",
    re.IGNORECASE,
)


def conclude(
    reasons: Sequence[str],
    received: signal.Signals | None,
    complete: bool,
    added: Sequence[str] = (),
) -> int:
    """Returns the exit status. `added` are words that the command needs in order to resume."""
    if complete:
        return DONE
    lines = [*reasons, "Not all the work is done. Nothing stored is lost; to go on, run:"]
    print(printable(safe_error("\n".join(lines))), file=sys.stderr)
    print(f"  {printable(resume_command([*sys.argv[1:], *added]))}", file=sys.stderr)
    return INTERRUPTED if received == signal.SIGINT else INCOMPLETE


def resume_command(words: Sequence[str]) -> str:
    def shown(word: str) -> str:
        is_secret = ("{" in word or "://" in word) and (
            _MAY_HOLD_A_KEY.search(word) or secrets_in(word)
        )
        flag = word.partition("=")[0] + "=" if word.startswith("--") else ""
        return f"{flag}<as before>" if is_secret else shlex.quote(word)

    return " ".join([PROGRAM, *map(shown, words)])
