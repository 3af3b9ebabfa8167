"""The methods note: all that it takes to judge the results or get them again, and no address."""

import json
import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from seatau_harness.common.secrets import without_addresses
from seatau_harness.common.text import printable
from seatau_harness.common.user_profile import PLAIN
from seatau_harness.common.wording import counted
from seatau_harness.metrics.stats.resampling import FEW_TASKS, RESAMPLES
from seatau_harness.metrics.stats.statistics import SEED
from seatau_harness.reports.names import RHO, mix_title
from seatau_harness.reports.scores.cautions import about_counts, about_scripts, about_warnings
from seatau_harness.reports.scores.groups import ReportData, SourceDescription
from seatau_harness.reports.scores.runs import Run, total

_STATISTICS = {
    "pass^k": "For a task with n scored trials and c passes, C(c, k) / C(n, k). A cell's score is "
    "the mean over its tasks that have k scored trials. Failed and unscored episodes have no "
    "reward: they are counted beside the score, and make the cell incomplete.",
    "ρ³": "pass^3 / pass^1, both over the tasks that have three scored trials. An agent that "
    "passes few tasks, but always the same ones, has a high ρ³.",
    "Leaderboard": "The mean of the cells, which all weigh the same. ρ³ is the mean of the cells' "
    "own. Scores that are equal to a tenth of a point share a rank. A contestant that lacks a "
    "cell which others have is not ranked.",
    "Intervals": f"95%, from {RESAMPLES:,} resamples of tasks within each domain (seed {SEED}). A "
    "task is drawn with all its trials and translations. The percentiles are widened by Student's "
    f"t for the number of tasks. If all tasks agree, or there are fewer than {FEW_TASKS}, the "
    "interval is at least as wide as the exact binomial bound on the tasks that were not drawn.",
    "Stopped scores": "A race looked at these scores to decide when to stop. So their intervals "
    "and tests are not the usual ones, but come from bets on each task, which hold at any stop.",
    "Gaps": "The same contestant's L2 and baseline pass^1, paired by task. The test is McNemar's, "
    "extended to several trials a task. Holm's correction is over the rows that one contestant has "
    "in a table.",
    "Failure modes": "Each scored episode that did not pass has one, found from its transcript and "
    "the task's expected actions with no model call.",
    "Parts of a gap": "For each mode, the share of a task's trials that fail in that way in "
    "the baseline minus that in the second language, averaged over the paired tasks. The parts add "
    "up to the gap. They are not tested one by one.",
    "Languages": "The share of all the agent's turns that fastText puts in the expected language, "
    "without the scripted greeting. experiments.csv has the reference's score instead: the mean "
    "over episodes, with the greeting.",
    "Audit": "A task is flagged in a cell if the audit finds an error in it there. "
    "The floor is the share of tasks passed by doing nothing, if the judge agrees to everything.",
}
RERUN = (
    "To run it again, save this as rerun.toml, set the keys and endpoints of its models, and run "
    "`seatau-harness sweep rerun.toml`, with `--data` naming a pack of the fingerprint above."
)


def statistics(runs: Sequence[Run]) -> dict[str, str]:
    """The methods that these runs went through, and no others."""
    has_tasks = any(run.rewards for run in runs)
    english = {(run.contestant, run.cell.domain) for run in runs if run.cell.is_baseline}
    has_gaps = any(
        (run.contestant, run.cell.domain) in english and not run.cell.is_baseline for run in runs
    )
    has_failures = any(run.seen.failures for run in runs)
    used = {
        "pass^k": has_tasks,
        "ρ³": any(run.ratios[RHO].defined for run in runs),
        "Leaderboard": True,
        "Intervals": has_tasks,
        "Stopped scores": any(run.counts.stopped for run in runs),
        "Gaps": has_tasks and has_gaps,
        "Failure modes": has_failures,
        "Parts of a gap": has_failures and has_gaps,
        "Languages": any(run.seen.turns for run in runs),
        "Audit": any(run.flagged is not None for run in runs),
    }
    return {name: text for name, text in _STATISTICS.items() if used[name]}


def facts(source: SourceDescription, results: ReportData) -> dict[str, str]:
    return {
        name: printable(without_addresses(text)) for name, text in _facts(source, results) if text
    }


def rerun(source: SourceDescription) -> str:
    return printable(without_addresses(source.rerun))


def software() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "matplotlib"))
    python = platform.python_version()
    return f"Made by seatau-harness {version('seatau-harness')} (Python {python}, {libraries})."


def methods_note(results: ReportData) -> str:
    parts = ["# Methods"]
    for source in results.sources:
        listed = (f"- **{name}:** {_code(text)}" for name, text in facts(source, results).items())
        parts += [f"## {_code(printable(source.name))}", "\n".join(listed)]
        if source.rerun:
            parts += [
                RERUN,
                "\n".join(f"    {line}".rstrip() for line in rerun(source).split("\n")),
            ]
    used = (f"- **{name}:** {text}" for name, text in statistics(results.runs).items())
    parts += ["## Statistics", "\n".join(used)]
    return "\n\n".join([*parts, software()]) + "\n"


def _facts(source: SourceDescription, results: ReportData) -> Iterator[tuple[str, str]]:
    stored = source.facts
    runs = [run for run in results.runs if run.contestant.sweep == source.name] or results.runs
    is_own = source.origin == "sweep"
    yield "Scores", " ".join(about_scripts(runs))
    yield "Source", "" if is_own else source.origin
    yield "Run by" if is_own else "Imported by", _prefixed("seatau-harness", stored.get("version"))
    yield "Started" if is_own else "Imported", stored.get("created_at", "")
    fingerprint = _prefixed("; fingerprint", stored.get("pack_fingerprint"))
    yield "Pack", source.pack_statement + fingerprint
    yield "Edition", stored.get("edition", "")
    yield "Protocol", stored.get("protocol", "")
    yield "Splits", ", ".join(sorted({run.contestant.split for run in runs} - {""}))
    yield "Retrieval", runs[0].contestant.retrieval_config
    yield "Filters", source.filters
    yield "Episodes", f"{total(runs)}, in {counted(len(runs), 'cell')}"
    contestants = stored.get("contestants", {})
    yield "Contestants", "\n".join(f"{label}: {_json(who)}" for label, who in contestants.items())
    for role, models in source.models.items():
        yield role.capitalize(), ", ".join(models)
    yield "Users' arguments", _json(stored.get("users"))
    personas = ", ".join(sorted({run.contestant.persona for run in runs}))
    if personas not in ("", PLAIN):
        yield "Personas", f"{personas}. The built-in personas are model-written."
    yield "Speech", _json(stored.get("speech"))
    yield "Judge's settings", _json(stored.get("judge"))
    reviewers = sorted({model for run in runs for model in run.seen.counted("reviewer")})
    yield "Reviews", _prefixed("Model-labelled, by", ", ".join(reviewers))
    yield "Conditions", _json(stored.get("conditions"))
    yield "Arguments as sent", _json(stored.get("sent_args"))
    yield "Adaptations", "\n".join(f"{route}: {how}" for route, how in source.adaptations.items())
    warnings = about_warnings(
        runs, lambda code: results.language_names.get(code) or mix_title(code)
    )
    yield "Warnings", "\n".join(warnings.values())
    yield "Notes", " ".join([*about_counts(runs), *source.notes])


def _prefixed(prefix: str, text: str | None) -> str:
    return f"{prefix} {text}" if text else ""


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if value else ""


def _code(text: str) -> str:
    """Markdown that shows stored text as it is."""
    if not any(character in text for character in "<[*`{\n"):
        return text
    return ", ".join(f"`{line.replace('`', chr(39))}`" for line in text.split("\n"))
