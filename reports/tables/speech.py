"""The cost of speech: the same contestant and tasks in text and by voice, in each language."""

from collections.abc import Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.common.user_profile import TEXT
from seatau_harness.metrics.speech.hearing import KINDS
from seatau_harness.reports.names import LANGUAGES, PASS
from seatau_harness.reports.scores.means import contrasts
from seatau_harness.reports.scores.observations import Observations
from seatau_harness.reports.scores.runs import Run, total, variant_order
from seatau_harness.reports.tables.performance import TEST, tested
from seatau_harness.reports.tables.table import (
    EPISODES,
    MODEL,
    Column,
    ReportTable,
    Row,
    percent,
    points,
    whole,
)

_COLUMNS = [
    MODEL,
    Column("user", "User"),
    Column("language", "Spoken in", lambda code: LANGUAGES.get(code, code)),
    Column(f"text_{PASS}", "Text", percent),
    Column(PASS, "By voice", percent),
    Column("difference", "Cost", points, interval=True),
    Column("character_error_rate", "Character errors", percent),
    *(Column(f"{kind}_survived", f"{kind.title()} kept", percent) for kind in KINDS),
    *(Column(f"{kind}_said") for kind in KINDS),
    Column("misheard", "Misheard", whole),
    *(one if one.key != "p" else Column("p") for one in TEST),
    EPISODES,
]
_NOTE = (
    "pass^1 in percent, on the tasks that are scored over both channels, with 95% intervals that "
    "resample tasks. A row pools the cells in which the user speaks that language, and Holm's "
    "correction is over one contestant's rows. Character errors, and the task's values that were "
    "kept, are in percent of what the user said. Misheard counts the failures of that mode. A "
    "difference between languages is also one between their voices and recognisers."
)


def speech_table(runs: Sequence[Run]) -> ReportTable:
    """Return a row for each contestant and language in which its user spoke."""
    known = {_place(run, run.contestant.channel): run for run in runs}
    users = {run.contestant.user for run in runs}
    spoken = [run for run in runs if run.is_scored and run.seen.counted("spoken")]
    rows = []
    for who, own in grouped(spoken, lambda run: run.contestant).items():
        by_language = grouped(own, lambda run: run.seen.counted("spoken").most_common()[0][0])
        pairs = {
            language: [(run, known[at]) for run in some if (at := _place(run, TEXT)) in known]
            for language, some in by_language.items()
        }
        costs = contrasts({language: some for language, some in pairs.items() if some})
        for language in sorted(by_language, key=variant_order):
            some = by_language[language]
            row: Row = {"model": who, "user": ", ".join(who.user.marks(users).values())}
            row |= {"language": language, "episodes": total(some)} | _hearing(some)
            if cost := costs.get(language):
                row |= {f"text_{PASS}": cost.second, PASS: cost.first} | tested(cost)
                row["difference"] = cost.difference
            rows.append(row)
    return ReportTable("speech_cost", "The cost of speech, by language", _NOTE, _COLUMNS, rows)


def _place(run: Run, channel: str) -> object:
    return run.contestant._replace(channel=channel, qualifier="", simulated=False), run.cell


def _hearing(runs: Sequence[Run]) -> Row:
    sums = Observations.joined(run.seen for run in runs).sums

    def share(part: str, of: str) -> float | None:
        return sums[part] / sums[of] if sums[of] else None

    failures = (one for run in runs for one in run.seen.failures.items())
    return {
        "character_error_rate": share("character_errors", "characters_said"),
        **{f"{kind}_survived": share(f"{kind}_heard", f"{kind}_said") for kind in KINDS},
        **{f"{kind}_said": round(sums[f"{kind}_said"]) for kind in KINDS},
        "misheard": sum(count for (_, cause), count in failures if cause.mode == "misheard"),
    }
