"""The methods note: all that it takes to judge the results or get them again, and no address."""

import json
import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from seatau_harness.common.text import printable
from seatau_harness.common.wording import counted
from seatau_harness.metrics.statistics import RESAMPLES, SEED
from seatau_harness.reports.results import SIMULATED, Results, Source, total
from seatau_harness.reports.viewer import without_urls

STATISTICS = {
    "pass^k": "For a task with n scored trials and c passes, C(c, k) / C(n, k). A cell's score is "
    "the mean over its tasks that have k scored trials. Failed and unscored episodes have no "
    "reward: they are counted beside the score, and make the cell incomplete.",
    "ρ³": "pass^3 / pass^1, both over the tasks that have three scored trials. An agent that "
    "passes few tasks, but always the same ones, has a high ρ³.",
    "Leaderboard": "The mean of the cells, which all weigh the same. ρ³ is the mean of the cells' "
    "own. Scores that are equal to a tenth of a point share a rank.",
    "Intervals": f"95%, from {RESAMPLES:,} resamples of tasks within each domain (seed {SEED}). A "
    "task is drawn with all its trials and translations. The percentiles are widened by Student's "
    "t for the number of tasks. If all tasks agree, the exact binomial bound is used.",
    "Gaps": "The same contestant's L2 and English pass^1, paired by task. The test is McNemar's, "
    "extended to several trials a task. Holm's correction is over the rows that one contestant has "
    "in a table.",
    "Audit": "A task is flagged in a cell if the audit finds an error in it there. "
    "The floor is the share of tasks passed by doing nothing, if the judge agrees to everything.",
}
RERUN = (
    "To run it again, save this as rerun.toml, set the keys and endpoints of its models, and run "
    "`seatau-harness sweep rerun.toml`, with `--data` naming a pack of the fingerprint above. "
    "If the sweep grew over several runs, the matrix is that of the latest."
)


def facts(source: Source, results: Results) -> dict[str, str]:
    return {name: printable(without_urls(text)) for name, text in _facts(source, results) if text}


def rerun(source: Source) -> str:
    return printable(without_urls(source.rerun))


def software() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "matplotlib"))
    python = platform.python_version()
    return f"Made by seatau-harness {version('seatau-harness')} (Python {python}, {libraries})."


def methods_note(results: Results) -> str:
    parts = ["# Methods"]
    for source in results.sources:
        listed = (f"- **{name}:** {_code(text)}" for name, text in facts(source, results).items())
        parts += [f"## {_code(printable(source.name))}", "\n".join(listed)]
        if source.rerun:
            parts += [
                RERUN,
                "\n".join(f"    {line}".rstrip() for line in rerun(source).split("\n")),
            ]
    parts += ["## Statistics", "\n".join(f"- **{k}:** {text}" for k, text in STATISTICS.items())]
    return "\n\n".join([*parts, software()]) + "\n"


def _facts(source: Source, results: Results) -> Iterator[tuple[str, str]]:
    stored = source.facts
    runs = [run for run in results.runs if run.entry.sweep == source.name] or results.runs
    is_own = source.origin == "sweep"
    yield "Scores", SIMULATED if any(run.entry.simulated for run in runs) else ""
    yield "Source", "" if is_own else source.origin
    yield "Run by" if is_own else "Imported by", _prefixed("seatau-harness", stored.get("version"))
    yield "Started" if is_own else "Imported", stored.get("created_at", "")
    fingerprint = _prefixed("; fingerprint", stored.get("pack_fingerprint"))
    yield "Pack", source.pack_statement + fingerprint
    yield "Protocol", stored.get("protocol", "")
    yield "Episodes", f"{total(runs)}, in {counted(len(runs), 'cell')}"
    contestants = stored.get("contestants", {})
    yield "Contestants", "\n".join(f"{label}: {_json(who)}" for label, who in contestants.items())
    for role, models in source.models.items():
        yield role.capitalize(), ", ".join(models)
    yield "Judge's settings", _json(stored.get("judge"))
    reviewers = sorted({model for run in runs for model in run.seen.counted("reviewer")})
    yield "Reviews", _prefixed("Model-labelled, by", ", ".join(reviewers))
    yield "Conditions", _json(stored.get("conditions"))
    yield "Arguments as sent", _json(stored.get("sent_args"))
    yield "Notes", " ".join(source.notes)


def _prefixed(prefix: str, text: str | None) -> str:
    return f"{prefix} {text}" if text else ""


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if value else ""


def _code(text: str) -> str:
    """Markdown that shows stored text as it is."""
    if not any(character in text for character in "<[*`{\n"):
        return text
    return ", ".join(f"`{line.replace('`', chr(39))}`" for line in text.split("\n"))
