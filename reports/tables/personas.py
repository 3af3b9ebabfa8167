"""Whether each user kept to its persona, in each language that it spoke."""

from collections.abc import Iterator, Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.common.user_profile import PLAIN, UserProfile
from seatau_harness.metrics.languages.style import SIGNS, TurnStyle, has_kept_to
from seatau_harness.reports.names import LANGUAGES
from seatau_harness.reports.scores.observations import Observations
from seatau_harness.reports.scores.runs import Run, variant_order
from seatau_harness.reports.tables.table import Column, ReportTable, Row, percent, whole


def _language(code: str) -> str:
    return LANGUAGES.get(code, code)


_COLUMNS = [
    *map(Column, ("sweep", "simulated", *UserProfile._fields)),
    Column("user", "User"),
    Column("language", "Language", _language),
    Column("turns", "Turns", whole),
    Column("words", "Words a turn", whole),
    Column("short", "Short turns", percent),
    Column("english", "English words", percent),
    Column("marked", "Vietnamese marks", percent),
    Column("chatty", "Chatty turns", percent),
    Column("urging", "Urging turns", percent),
    Column("kept", "Kept to it", {True: "yes", False: "NO"}.__getitem__),
]
_NOTE = (
    "Shares are in percent, without ids and numbers. In languages with Latin letters, English "
    "words are known from a short list, so their share is too low. Thai and Chinese words are "
    "estimated from letters. A turn is chatty or urging by a short list of words, and chatty "
    "also if it opens in lower case. A user has kept to {}. Other personas have no such test."
).format("; to ".join(f"{sign.persona} if {sign.meaning}" for sign in SIGNS))


def persona_table(runs: Sequence[Run]) -> ReportTable:
    """Return a row for each user and language of the sweeps that have a persona."""
    sweeps = {run.contestant.sweep for run in runs if run.contestant.persona != PLAIN}
    chosen = [run for run in runs if run.contestant.sweep in sweeps]
    users = {run.contestant.user for run in chosen}
    by_user = grouped(chosen, lambda run: (run.contestant.sweep, run.contestant.user))
    rows = [
        {"sweep": sweep, "simulated": own[0].contestant.simulated, **user._asdict()}
        | {"user": ", ".join(user.marks(users).values())}
        | row
        for (sweep, user), own in by_user.items()
        for row in _by_language(Observations.joined(run.seen for run in own), user.persona)
    ]
    return ReportTable("user_personas", "Did the user keep to its persona?", _NOTE, _COLUMNS, rows)


def lapses(table: ReportTable) -> Iterator[str]:
    """Yield a warning for each user that did not keep to its persona."""
    missed = (row for row in table.rows if row["kept"] is False)
    for (model, persona), rows in grouped(missed, lambda r: (r["user_llm"], r["persona"])).items():
        languages = ", ".join(dict.fromkeys(_language(row["language"]) for row in rows))
        yield (
            f"The user {model} did not keep to the persona {persona} in {languages}, so those "
            "scores say little about such customers."
        )


def _by_language(seen: Observations, persona: str) -> Iterator[Row]:
    for language in sorted(seen.counted("user_turn"), key=variant_order):
        words, short, english, marked, chatty, urging = (
            seen.mean(f"user {name} in {language}") for name in TurnStyle._fields
        )
        shares = {"short": short, "chatty": chatty, "urging": urging} | {
            name: count / words if count is not None and words else None
            for name, count in (("english", english), ("marked", marked))
        }
        turns = seen.events["user_turn", language]
        kept = has_kept_to(persona, shares)
        yield {"language": language, "turns": turns, "words": words, **shares, "kept": kept}
