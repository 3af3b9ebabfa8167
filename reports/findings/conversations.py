"""Findings on what happened in the conversations: languages, reviews, faults and cost."""

from collections import Counter
from collections.abc import Iterator

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.turn_kinds import TURN_KINDS
from seatau_harness.metrics.user_checks import CHECKS
from seatau_harness.reports import names
from seatau_harness.reports.findings.finding import KeyFinding, Link, address
from seatau_harness.reports.names import scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.observations import Observations
from seatau_harness.reports.scores.reviewed import coverage, labelled_by
from seatau_harness.reports.tables.table import dollars, percent


def languages(group: ComparisonGroup) -> Iterator[KeyFinding]:
    spoken = grouped((run for run in group.runs if run.seen.in_l2), lambda run: run.cell.language)
    pooled = {code: Observations.joined(run.seen for run in runs) for code, runs in spoken.items()}
    shares = {
        code: one for code, seen in pooled.items() if (one := seen.on_target("agent")) is not None
    }
    if (own := Observations.joined(pooled.values()).on_target("agent")) is None:
        return
    text = "Every turn counts once, and the scripted greeting is left out."
    kinds = Observations.joined(pooled.values()).kinds("agent")
    if others := [f"{percent(kinds[k] / kinds.total())}% {k}" for k in TURN_KINDS[1:] if kinds[k]]:
        text += f" That is the strict score. Without ids and numbers, {', '.join(others)}."
    worst, link = min(shares, key=shares.__getitem__), None
    if strays := pooled[worst].strays("agent").most_common(1):
        language = group.variant_title(strays[0][0])
        if len(set(shares.values())) > 1:
            text += f" It is lowest in {group.variant_title(worst)} ({percent(shares[worst])}%)."
        text += f" In place of {group.variant_title(worst)}, fastText most often finds {language}."
        link = Link("Episodes that drifted", address(find=group.id, drifted="yes"))
    headline = "of agents' own turns are in the user's second language"
    yield KeyFinding(f"{percent(own)}%", headline, text, link)


def users(group: ComparisonGroup) -> Iterator[KeyFinding]:
    found = Counter[str]()
    for run in group.runs:
        for (_, failure), count in run.seen.failures.items():
            if failure.mode == "user_fault":
                found[CHECKS[failure.tool or ""]] += count
    if found:
        text = "; ".join(f"in {count:,} it {what}" for what, count in found.most_common())
        text = f"They still score 0, as in the benchmark: {text}."
        link = Link("See the episodes", address(find=group.id, mode="user_fault"))
        yield KeyFinding(f"{found.total():,}", "failures are the simulated user's", text, link)


def reviews(group: ComparisonGroup) -> Iterator[KeyFinding]:
    scenario = group.main_scenario
    seen, english = _seen_in(group, scenario), _seen_in(group, names.BASELINE)
    user, agent = _critical(seen, "user"), _critical(seen, "agent")
    if not (figure := agent or user):
        return
    role = "agent" if agent else "user"
    text = f"{coverage(seen)}. "
    if scenario != names.BASELINE and (share := _critical(english, role)):
        text += f"In English it is {share} ({coverage(english)}). "
    if agent and user:
        text += f"The simulated user makes one in {user}. "
    headline = f"of reviewed {scenario_title(scenario)} episodes have a critical {role} error"
    yield KeyFinding(figure, headline, text + labelled_by(group.seen))


def faults(group: ComparisonGroup) -> Iterator[KeyFinding]:
    seen = group.seen
    found = seen.counted("fault") + seen.counted("early_stop")
    if not found:
        return
    kinds = [f"{n:,} × {kind.replace('_', ' ')}" for kind, n in seen.counted("fault").most_common()]
    if early := seen.counted("early_stop").total():
        kinds.append(f"{early:,} × the user left before the agent could make the change")
    text = f"{'; '.join(kinds)}. The table of endings has them by language."
    counts = {"faults": found.total() - early, "early stops": early}
    yield KeyFinding(
        f"{found.total():,}", " and ".join(name for name, n in counts.items() if n), text
    )


def cost(group: ComparisonGroup) -> Iterator[KeyFinding]:
    seen = group.seen
    if not seen.sums["cost"] or seen.sizes["cost"] != seen.sizes["calls"]:
        return
    text = f"That is {dollars(seen.mean('cost') or 0)} an episode, for agent, user and judge."
    scenario = group.main_scenario
    english, second = (_seen_in(group, name).mean("cost") for name in (names.BASELINE, scenario))
    if english and second and scenario != names.BASELINE:
        text += f" One in {scenario_title(scenario)} costs {second / english:.2f} × an English one."
    yield KeyFinding(dollars(seen.sums["cost"]), "of model calls", text)


def _seen_in(group: ComparisonGroup, scenario: str) -> Observations:
    return Observations.joined(run.seen for run in group.runs if run.cell.scenario == scenario)


def _critical(seen: Observations, role: str) -> str | None:
    found = seen.counted(f"{role}_review")
    return f"{percent(found['critical'] / found.total())}%" if found else None
