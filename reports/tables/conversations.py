"""Tables of what happened in the conversations: languages, endings, reviews and cost."""

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.languages.turn_kinds import TURN_KINDS
from seatau_harness.metrics.review.manner import ASPECTS
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.reports.names import ROLES
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.observations import ASSERTIONS, SEVERITIES, Observations
from seatau_harness.reports.scores.reviewed import coverage, labelled_by, review_note
from seatau_harness.reports.scores.runs import total
from seatau_harness.reports.tables.performance import DOMAIN, SCENARIO, language_column, where
from seatau_harness.reports.tables.table import (
    EPISODES,
    MODEL,
    Column,
    ReportTable,
    Row,
    dollars,
    percent,
    whole,
)

TOKENS = {
    "agent_prompt_tokens": "Agent, in",
    "agent_completion_tokens": "Agent, out",
    "user_prompt_tokens": "User, in",
    "user_completion_tokens": "User, out",
}
_ROLE = Column("role", "Role")
_COVERAGE = Column("coverage", "Reviewed")
MARKS = [Column("labelled_by"), Column("review_llm"), Column("review_simulated")]


class Conversations:
    """Each table has rows for a contestant, a scenario and a language, with the domains pooled."""

    def __init__(self, group: ComparisonGroup) -> None:
        self.group = group
        self.key = [MODEL, SCENARIO, language_column(group)]
        runs_by = grouped(
            group.runs, lambda run: (run.contestant, run.cell.scenario, run.cell.variant)
        )
        self.pooled = [
            (where(runs[0]) | {"episodes": total(runs)}, Observations.joined(r.seen for r in runs))
            for runs in runs_by.values()
        ]

    def language_correctness(self) -> ReportTable:
        rows = [
            row
            | {
                "agent_without_greeting": seen.on_target("agent"),
                "agent_with_greeting": seen.on_target("agent", greeting=True),
                "user_language_correctness": seen.on_target("user"),
            }
            for row, seen in self.pooled
            if seen.turns
        ]
        shares = [
            Column("agent_with_greeting", "Agent, with greeting", percent),
            Column("agent_without_greeting", "Agent", percent),
            Column("user_language_correctness", "User", percent),
        ]
        note = (
            "The percentage of all turns that fastText puts in the expected language. The greeting "
            "is scripted, and gives no score to an agent that never spoke."
        )
        columns = [*self.key, *shares, EPISODES]
        return ReportTable("language_correctness", "Language correctness", note, columns, rows)

    def language_kinds(self) -> ReportTable:
        rows = [
            row
            | {"role": role, "turns": found.total()}
            | {kind: found[kind] / found.total() for kind in TURN_KINDS}
            for row, seen in self.pooled
            for role in ROLES
            if (found := seen.kinds(role))
        ]
        shares = [Column(kind, kind.title(), percent) for kind in TURN_KINDS]
        columns = [*self.key, _ROLE, *shares, Column("turns", "Turns", whole)]
        note = (
            "The percentage of turns, without the greeting, once ids, numbers and tool names are "
            "left out. A mixed turn has English too, and an undetermined one is too short to tell."
        )
        return ReportTable("language_kinds", "Turns by kind", note, columns, rows)

    def language_ratings(self) -> ReportTable:
        rows = [
            row
            | {aspect: seen.mean(f"{aspect}_rating") for aspect in ASPECTS}
            | {"rated": rated}
            | reviewers(seen)
            for row, seen in self.pooled
            if (rated := seen.sizes[f"{ASPECTS[0]}_rating"])
        ]
        means = [Column(aspect, aspect.title(), "{:.2f}".format) for aspect in ASPECTS]
        columns = [*self.key, *means, Column("rated", "Rated", whole), EPISODES, *MARKS]
        note = f"Mean ratings from 1 to 5, which change no reward. {labelled_by(self.group.seen)}"
        return ReportTable("language_ratings", "How the agent speaks", note, columns, rows)

    def language_confusions(self) -> ReportTable:
        rows = []
        for row, seen in self.pooled:
            for role in ROLES:
                turns = sum(count for _, count in drift(seen, role).values())
                rows += [
                    row | {"role": role, "detected": language, "turns": n, "share": n / turns}
                    for language, n in seen.strays(role).most_common()
                ]
        columns = [*self.key, _ROLE, Column("detected", "Detected as")]
        columns += [Column("turns", "Turns", whole), Column("share", "% of turns", percent)]
        note = "The greeting is left out. fastText often takes Indonesian for Malay (ms)."
        return ReportTable("language_confusions", "Turns in other languages", note, columns, rows)

    def language_drift(self) -> ReportTable:
        rows = [
            row | {"role": role, "turn_idx": at, "turns": n, "off_target": off, "share": off / n}
            for row, seen in self.pooled
            for role in ROLES
            for at, (off, n) in drift(seen, role).items()
        ]
        keys = ("role", "turn_idx", "turns", "off_target", "share")
        columns = [*self.key, *map(Column, keys)]
        note = "Turns in the wrong language at each position, without the greeting."
        return ReportTable("language_drift", "Drift by turn", note, columns, rows, printed=False)

    def endings(self) -> ReportTable:
        kinds = {
            "termination": "",
            "stop_token": "",
            "early_stop": "Early stops",
            "fault": "Fault, ",
        }
        note = (
            "Episodes by how they ended, by the user's stop token and by fault. In an early stop "
            "the user said yes and left at once, with a write of the agent's still to come."
        )
        return self._events("endings", "Endings, stop tokens and faults", note, kinds)

    def causes(self) -> ReportTable:
        note = (
            "Scored episodes that did not pass, by the counted checks that they missed, or by "
            "their ending if no check ran. An episode can miss several."
        )
        return self._events("causes", "Why episodes did not pass", note, {"cause": ""})

    def assertion_rates(self) -> ReportTable:
        rates = [Column(kind.lower(), kind, percent) for kind in ASSERTIONS]
        rows = [
            row | {kind.lower(): seen.mean(kind) for kind in ASSERTIONS}
            for row, seen in self.pooled
            if any(seen.sizes[kind] for kind in ASSERTIONS)
        ]
        note = "The percentage of assertions met, whether or not they count towards the reward."
        columns = [*self.key, *rates, EPISODES]
        return ReportTable("assertion_rates", "Assertions met", note, columns, rows)

    def assertions(self) -> ReportTable:
        keys = ("task_id", "component", "position", "text", "counted", "met", "checked", "rate")
        rows = [where(run) | row for run in self.group.runs for row in run.seen.assertion_rates()]
        note = "How often each assertion of each task was met, in each cell."
        columns = [*self.key, DOMAIN, *map(Column, keys)]
        return ReportTable("assertions", "Every assertion", note, columns, rows, printed=False)

    def error_breakdown(self) -> ReportTable:
        rows = []
        for row, seen in self.pooled:
            shares: Row = {}
            for role in ROLES:
                if reviewed := (found := seen.counted(f"{role}_review")).total():
                    shares |= {f"{role}_{one}": found[one] / reviewed for one in SEVERITIES}
                    shares["reviewed"] = max(reviewed, shares.get("reviewed", 0))
            if shares:
                rows.append(row | shares | {"coverage": coverage(seen)} | reviewers(seen))
        columns = [
            Column(f"{role}_{severity}", f"{role.title()}, {severity}", percent)
            for role in ROLES
            for severity in SEVERITIES
        ]
        columns = [*self.key, *columns, Column("reviewed"), _COVERAGE, *MARKS]
        note = "The percentage of reviewed episodes, by their worst error. "
        note += review_note(self.group.seen)
        return ReportTable("error_breakdown", "Errors by severity", note, columns, rows)

    def error_tags(self) -> ReportTable:
        rows = []
        for contestant, runs in self.group.contestants.items():
            seen = Observations.joined(run.seen for run in runs)
            for role, tag in sorted({key[:2] for key in seen.tags}):
                counts = {one: seen.tags[role, tag, one] for one in SEVERITIES[:2]}
                row = {"model": contestant, "role": role, "tag": tag, "episodes": total(runs)}
                rows.append(row | counts | {"coverage": coverage(seen)} | reviewers(seen))
        counts_columns = [Column(one, one.title(), whole) for one in SEVERITIES[:2]]
        columns = [MODEL, _ROLE, Column("tag", "Tag"), *counts_columns, _COVERAGE, *MARKS]
        note = f"Tagged errors in all cells. {review_note(self.group.seen)}"
        return ReportTable("error_tags", "Errors by tag", note, columns, rows)

    def attribution(self) -> ReportTable:
        kinds = {"attribution": "", "authentication": "Authentication "}
        note = (
            "Failures by whose fault they were, and episodes by whether the user was "
            f"authenticated. {labelled_by(self.group.seen)}"
        )
        return self._events("attribution", "Fault attribution", note, kinds, reviewed=True)

    def cost(self) -> ReportTable:
        rows = []
        for row, seen in self.pooled:
            if (played := seen.sizes["calls"]) and (seen.sums["calls"] or seen.sums["cost"]):
                priced = seen.sizes["cost"] == played
                known = {"priced": f"{seen.sizes['cost']:,} of {played:,}"}
                costs = {"cost_per_episode": seen.mean("cost"), "cost": seen.sums["cost"]}
                rows.append(
                    row
                    | known
                    | {key: seen.mean(key) for key in TOKENS}
                    | (costs if priced else {})
                )
        columns = [Column(key, heading, whole) for key, heading in TOKENS.items()]
        columns += [
            Column("cost_per_episode", "Per episode", dollars),
            Column("cost", "Cost", dollars),
            Column("priced", "Priced"),
        ]
        note = (
            "Tokens are means per episode. Cost is that of agent, user and judge, with reused "
            "replies at their price, and is left out where a price is unknown."
        )
        return ReportTable("cost", "Tokens and cost", note, [*self.key, *columns, EPISODES], rows)

    def _events(
        self, name: str, title: str, note: str, kinds: dict[str, str], *, reviewed: bool = False
    ) -> ReportTable:
        """A column for each event of these kinds that happened at all. Kinds map to a prefix."""
        found = {event for _, seen in self.pooled for event in seen.events if event[0] in kinds}
        columns = {
            (kind, which): Column(f"{kind}:{which}", prefix + which.replace("_", " "), whole)
            for kind, prefix in kinds.items()
            for which in sorted(which for of, which in found if of == kind)
        }
        if "early_stop" in kinds:  # shown even if there is none
            columns["early_stop", "user"] = Column("early_stops", kinds["early_stop"], whole)
        rows = [
            row
            | {column.key: seen.events[event] for event, column in columns.items()}
            | (reviewers(seen) if reviewed else {})
            for row, seen in self.pooled
            if found
        ]
        last = MARKS if reviewed else [EPISODES]
        return ReportTable(name, title, note, [*self.key, *columns.values(), *last], rows)


def drift(seen: Observations, role: str) -> dict[int, tuple[int, int]]:
    """For each position, the role's turns in the wrong language, and all its turns."""
    found: dict[int, tuple[int, int]] = {}
    for turn, count in seen.turns.items():
        if turn.role == role and not turn.greeting:
            off, turns = found.get(turn.turn_idx, (0, 0))
            found[turn.turn_idx] = (off + count * (turn.kind == "wrong"), turns + count)
    return dict(sorted(found.items()))


def reviewers(seen: Observations) -> Row:
    models = sorted(seen.counted("reviewer"))
    simulated = any(map(is_scripted, models))
    return {"labelled_by": "model", "review_llm": " ".join(models), "review_simulated": simulated}
