"""Two contestants side by side, or one beside the paper.

Two sides are paired by task in the cells that both have. Whatever else differs between them is
named, because it may explain the difference as well as the contestant does.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.grouping import grouped
from seatau_harness.reports import paper
from seatau_harness.reports.names import LANGUAGES, METRICS, PASS, RHO, mix_title
from seatau_harness.reports.results import Entry, Place, Run, Source, total
from seatau_harness.reports.scores import Pair, contrasts, score
from seatau_harness.reports.table import EPISODES, Column, Row, Table, percent, points
from seatau_harness.reports.tables.performance import DOMAIN, SCENARIO, TEST, tested

ALL = "all"
_LANGUAGE = Column("language", "Language", lambda code: LANGUAGES.get(code) or mix_title(code))
_AGAINST = (
    "In percent, with 95% intervals that resample tasks. The difference is here minus the paper, "
    "and inside means that the paper's figure lies in the interval."
)


class Side(NamedTuple):
    entry: Entry
    runs: list[Run]
    source: Source
    tasks: dict[tuple[Place, str], str]  # digests, by cell and id
    store: str = ""  # named only if the two sides' differ

    def __str__(self) -> str:
        store = f" of {self.store}" if self.store else ""
        return f"{self.entry}, in the sweep {self.entry.sweep}{store}"

    @property
    def conditions(self) -> dict[str, Any]:
        facts, models = self.source.facts, self.source.models
        contestant = facts.get("contestants", {}).get(self.entry.label, {})
        return {
            **{f"agent {key}": value for key, value in contestant.items()},
            **facts.get("conditions", {}),
            "protocol": self.entry.protocol,
            "user strategy": self.entry.user_strategy,
            "pack": facts.get("pack_fingerprint"),
            **{role: models.get(role) for role in ("judge", "language detector")},
        }


class Comparison(NamedTuple):
    heading: list[str]
    tables: list[Table]
    differences: list[str]  # in method


def compare(first: Side, second: Side) -> Comparison:
    others = {run.place: run for run in second.runs}
    pairs = {
        run.place: [(run, others[run.place])]
        for run in sorted(first.runs, key=lambda run: run.place.order)
        if run.place in others
    }
    by_cell = contrasts(pairs)
    if not by_cell:
        raise InputError(f"No task is scored in the same cell for both {first} and {second}.")
    pooled: dict[Place, list[Pair]] = {}
    for place in by_cell:
        pooled.setdefault(_pooled(place), []).extend(pairs[place])
    columns = [
        *(Column("a"), Column("b"), SCENARIO, DOMAIN, _LANGUAGE),
        *(Column(f"{side}_{PASS}", side.upper(), percent) for side in "ab"),
        Column("difference", "A − B", points, interval=True),
        *(column if column.key == "p_holm" else Column(column.key) for column in TEST),
        EPISODES,
    ]
    note = (
        "pass^1 in percent, on the tasks that both sides have scored, with 95% intervals that "
        "resample tasks. Holm's correction is over the rows of this table."
    )
    tables = [
        Table(
            name,
            title,
            note,
            columns,
            [
                _where(place)
                | {"a": first.entry, f"a_{PASS}": found.first, "difference": found.difference}
                | {"b": second.entry, f"b_{PASS}": found.second}
                | tested(found)
                for place, found in family.items()
            ],
        )
        for name, title, family in (
            ("compare_cells", "By cell", by_cell),
            (
                "compare_scenarios",
                "By scenario, with equal weight for each cell",
                contrasts(pooled),
            ),
        )
    ]
    differences = list(_unlike(first.conditions, second.conditions))
    if alone := len({run.place for run in [*first.runs, *second.runs]}) - len(by_cell):
        differences.append(f"Cells left out, as only one side has scores there: {alone}.")
    if unlike := sum(second.tasks.get(key, one) != one for key, one in first.tasks.items()):
        differences.append(f"Tasks that are paired by id, though their texts differ: {unlike}.")
    heading = [
        f"{name}: {side}. {side.source.pack_statement}."
        for name, side in zip("AB", (first, second), strict=True)
    ]
    return Comparison(heading, tables, differences)


def against_paper(side: Side, model: str | None = None) -> Comparison:
    """Beside the paper's cells for the same model, or for all its models if it lacks this one."""
    published = grouped(paper.paper_runs(), lambda run: run.entry.label)
    model = model or paper.paper_model(side.runs[0].agent_llm)
    theirs = {
        name: {run.place: run for run in runs}
        for name, runs in published.items()
        if model in (None, name)
    }
    runs = sorted(side.runs, key=lambda run: run.place.order)
    if not (runs := [run for run in runs if any(run.place in cells for cells in theirs.values())]):
        raise InputError(
            f"{side} has none of the cells that the paper gives{f' for {model}' if model else ''}. "
            "Those are l2_domain and, but for kimi-k2.5, its four tool mixes."
        )
    groups = [(run.place, [run]) for run in runs]
    groups += [item for item in grouped(runs, lambda r: _pooled(r.place)).items() if item[1][1:]]
    tables = []
    for metric in PASS, RHO:
        rows = [
            _where(place) | {"model": side.entry} | _beside(some, metric, theirs)
            for place, some in groups
        ]
        columns = [
            *(Column("model"), SCENARIO, DOMAIN, _LANGUAGE),
            Column(metric, "Here", percent, interval=True),
            *(Column(f"paper_{name}", "Paper" if model else name, percent) for name in theirs),
            Column("difference", "Diff.", points),
            Column("paper_in_interval", "Inside", lambda inside: "yes" if inside else "no"),
            EPISODES,
        ]
        note = f"{_AGAINST} Source: {paper.CITATION}."
        if any(row[metric] for row in rows) or metric == PASS:
            tables.append(Table(f"paper_{metric}", METRICS[metric], note, columns, rows))
    heading = [f"Here: {side}. {side.source.pack_statement}.", f"Paper: {', '.join(theirs)}."]
    return Comparison(heading, tables, [*_unlike_the_paper(side, runs), *paper.KNOWN_DIFFERENCES])


def _pooled(place: Place) -> Place:
    return Place(place.scenario, ALL, ALL, place.tool_mix)


def _where(place: Place) -> Row:
    return {"scenario": place.scenario, "domain": place.domain, "language": place.variant}


def _beside(runs: Sequence[Run], metric: str, theirs: dict[str, dict[Place, Run]]) -> Row:
    ours = score(runs, metric)
    scored = [run for run in runs if run.ratios[metric].defined] or runs
    row: Row = {metric: ours, "episodes": total(runs)}
    for name, cells in theirs.items():
        if found := score([cells[run.place] for run in scored if run.place in cells], metric):
            row[f"paper_{name}"] = found.value
            if ours and ours.low is not None and ours.high is not None and len(theirs) == 1:
                row["difference"] = ours.value - found.value
                row["paper_in_interval"] = ours.low <= found.value <= ours.high
    return row


def _unlike(first: dict[str, Any], second: dict[str, Any]) -> Iterator[str]:
    for name in first | second:
        a, b = (json.dumps(side.get(name), ensure_ascii=False) for side in (first, second))
        if a != b:
            yield f"{name}: A has {a}, B has {b}."


def _unlike_the_paper(side: Side, runs: Sequence[Run]) -> Iterator[str]:
    entry, conditions = side.entry, side.conditions
    if not side.source.facts.get("pack_is_release"):
        yield f"{side.source.pack_statement}: the tasks or their translations may differ."
    if entry.protocol != "reference":
        yield f"The protocol is {entry.protocol}; the paper's is reference."
    strategies = (conditions.get("agent strategy") or "llm_agent", entry.user_strategy or "none")
    if strategies != ("llm_agent", "llm"):
        yield "Agent and user strategies are {} and {}; the paper's are llm_agent and llm.".format(
            *strategies
        )
    users = side.source.models.get("user", [])
    if any(paper.paper_model(user) != paper.USER for user in users):
        yield f"The user is {', '.join(users)}; the paper's is Qwen3-235B-A22B-Instruct-2507."
    if judges := conditions["judge"]:
        yield f"The judge is {', '.join(judges)}."
    sizes = {(r.place.domain, len(r.rewards), max(map(len, r.rewards.values()))) for r in runs}
    for domain, tasks, trials in sorted(sizes):
        if (tasks, trials) != (paper.TASKS[domain], paper.TRIALS):
            theirs = f"{paper.TASKS[domain]} × {paper.TRIALS}"
            yield f"Tasks × trials in {domain} are {tasks} × {trials}; the paper's are {theirs}."
