"""One side beside the paper's published cells."""

from collections.abc import Iterator, Sequence

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.common.grouping import grouped
from seatau_harness.common.user_profile import PLAIN
from seatau_harness.reports.comparisons.sides import CELL, Comparison, Side, pooled, where
from seatau_harness.reports.names import METRICS, PASS, RHO
from seatau_harness.reports.published import paper
from seatau_harness.reports.scores.means import score
from seatau_harness.reports.scores.runs import OWN_EDITION, USUAL_SPLIT, Run, cell_order, total
from seatau_harness.reports.tables.table import EPISODES, Column, ReportTable, Row, percent, points

_AGAINST = (
    "In percent, with 95% intervals over tasks. The difference is here minus the paper, "
    "and inside means that the paper's figure lies in the interval."
)


def against_paper(side: Side, model: str | None = None) -> Comparison:
    """Beside the paper's cells for the same model, or for all its models if it lacks this one."""
    published = grouped(paper.paper_runs(), lambda run: run.contestant.label)
    model = model or paper.paper_model(side.runs[0].agent_llm)
    theirs = {
        name: {run.cell: run for run in runs}
        for name, runs in published.items()
        if model in (None, name)
    }
    runs = sorted(side.runs, key=lambda run: cell_order(run.cell))
    if not (runs := [run for run in runs if any(run.cell in cells for cells in theirs.values())]):
        raise InputError(
            f"{side} has none of the cells that the paper gives{f' for {model}' if model else ''}. "
            "Those are airline, retail and telecom in its four scenarios and six languages and, "
            "but for kimi-k2.5, its four tool mixes."
        )
    groups = [(run.cell, [run]) for run in runs]
    groups += [item for item in grouped(runs, lambda r: pooled(r.cell)).items() if item[1][1:]]
    tables = []
    for metric in PASS, RHO:
        rows = [
            where(cell) | {"model": side.contestant} | _beside(some, metric, theirs)
            for cell, some in groups
        ]
        columns = [
            *(Column("model"), *CELL),
            Column(metric, "Here", percent, interval=True),
            *(Column(f"paper_{name}", "Paper" if model else name, percent) for name in theirs),
            Column("difference", "Diff.", points),
            Column("paper_in_interval", "Inside", lambda inside: "yes" if inside else "no"),
            Column("paper_note", "Note"),
            EPISODES,
        ]
        note = f"{_AGAINST} Source: {paper.CITATION}."
        if any(row[metric] for row in rows) or metric == PASS:
            tables.append(ReportTable(f"paper_{metric}", METRICS[metric], note, columns, rows))
    heading = [side.introduction("Here"), f"Paper: {', '.join(theirs)}."]
    played = {run.cell for run in runs}
    slips = [text for (name, at), text in paper.SLIPS.items() if name in theirs and at in played]
    differences = [*_unlike_the_paper(side, runs), *slips, *paper.KNOWN_DIFFERENCES]
    return Comparison(heading, side.caveats(), tables, differences)


def _beside(runs: Sequence[Run], metric: str, theirs: dict[str, dict[CellId, Run]]) -> Row:
    ours = score(runs, metric)
    scored = [run for run in runs if run.ratios[metric].defined] or runs
    row: Row = {metric: ours, "episodes": total(runs)}
    scored_cells = [run.cell for run in scored]
    if doubted := [name for name, cell in paper.SLIPS if name in theirs and cell in scored_cells]:
        row["paper_note"] = f"a slip? ({', '.join(doubted)})"
    for name, cells in theirs.items():
        published = [cells[cell] for cell in scored_cells if cell in cells]
        if len(published) == len(scored_cells) and (found := score(published, metric)):
            row[f"paper_{name}"] = found.value
            if ours and ours.low is not None and ours.high is not None and len(theirs) == 1:
                row["difference"] = ours.value - found.value
                row["paper_in_interval"] = ours.low <= found.value <= ours.high
    return row


def _unlike_the_paper(side: Side, runs: Sequence[Run]) -> Iterator[str]:
    contestant, conditions = side.contestant, side.conditions
    if not side.source.facts.get("pack_is_release"):
        yield f"{side.source.pack_statement}: the tasks or their translations may differ."
    if contestant.edition != OWN_EDITION:
        yield f"The edition is {contestant.edition}, which is not the paper's benchmark."
    if contestant.split not in ("", USUAL_SPLIT):
        yield f"The split is {contestant.split}; the paper's is {USUAL_SPLIT}."
    if contestant.protocol != "reference":
        yield f"The protocol is {contestant.protocol}; the paper's is reference."
    strategies = (
        conditions.get("agent strategy") or "llm_agent",
        contestant.user_strategy or "none",
    )
    if strategies != ("llm_agent", "llm"):
        yield "Agent and user strategies are {} and {}; the paper's are llm_agent and llm.".format(
            *strategies
        )
    if contestant.persona != PLAIN:
        yield f"The user has the persona {contestant.persona}; the paper's has none."
    if contestant.user_llm and paper.paper_model(contestant.user_llm) != paper.USER:
        yield f"The user is {contestant.user_llm}; the paper's is Qwen3-235B-A22B-Instruct-2507."
    if judges := conditions["judge"]:
        yield f"The judge is {', '.join(judges)}."
    sizes = {(r.cell.domain, len(r.rewards), max(map(len, r.rewards.values()))) for r in runs}
    for domain, tasks, trials in sorted(sizes):
        if (tasks, trials) != (paper.TASKS[domain], paper.TRIALS):
            theirs = f"{paper.TASKS[domain]} × {paper.TRIALS}"
            yield f"Tasks × trials in {domain} are {tasks} × {trials}; the paper's are {theirs}."
