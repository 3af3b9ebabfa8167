"""What the audit looks for, and what it says when it finds it.

An `error` makes a task unfair or a cell unusable. A `warning` may do so. A `note` is often meant.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from seatau_harness.common.jsontext import Json, json_bytes

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

CHECKS = {
    "unusable_cell": "A file is missing or cannot be read",
    "perfect_play_fails": "Playing the expected actions does not score 1",
    "expected_action_error": "An expected action is refused by its tool",
    "rejected_value": "The translated docs or schemas offer a value that the tool rejects",
    "lost_value": "The expected state needs a text that the translated scenario has lost",
    "lost_identifier": "An identifier or a login name is lost in translation",
    "changed_meaning": "A translation changes or loses a number, or is cut short",
    "fragile_answer": "What the agent must say matches in English spelling only",
    "fragile_argument": "An argument that holds JSON is compared as text",
    "unnamed_tool": "A task's documents do not name a hidden tool that it expects",
    "unexpected_call": "The user is handed a tool, and the task fails if the user runs it",
    "sound_alike": "A value that the task needs cannot be told from another by ear",
    "changed_data": "A translation changes something that is not text",
    "ambiguous_enum": "Several enum values share one translation",
    "bad_encoding": "Text is damaged, or not in Unicode's normal form",
    "inconsistent_name": "One name has several translations",
    "untranslated": "Text is left untranslated",
    "stale_file": "The original file has changed since it was translated",
    "mislabelled_text": "fastText often takes the pack's own text for another language",
    "idle_pass": "An agent that does nothing scores 1",
}


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    severity: Severity
    message: str
    task_ids: tuple[str, ...] = ()
    # Where the text is, if the finding is about one: a pack's file, and a place in that file.
    file: str = ""
    address: str = ""
    source: str = ""  # the English text
    # A check need not set these: the audit fills them in from what it gave the check.
    domain: str = ""
    language: str = ""
    cells: tuple[str, ...] = ()

    def to_json(self) -> Json:
        fields = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        first = ("check", "severity", "domain", "language", "task_ids", "message")
        return dict.fromkeys(first) | fields


def write_findings(findings: Iterable[Finding], path: Path) -> None:
    path.write_bytes(json_bytes([finding.to_json() for finding in findings]))


def excerpt(text: str, length: int = 60) -> str:
    """A text as a message quotes it."""
    line = " ".join(text.split())
    return f"“{line if len(line) <= length else line[: length - 1] + '…'}”"
