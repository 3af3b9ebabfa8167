"""What `--dry-run` prints: the matrix, the estimate and how it was made."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table

from seatau_harness.common.terminal import (
    SPACED,
    WIDE,
    Cell,
    one_line,
    plain,
    print_whole,
    table,
)
from seatau_harness.common.wording import amount, counted, dollars, duration
from seatau_harness.scheduler.estimate import (
    CALLS,
    REPLY_TOKENS,
    SECONDS_A_CALL,
    TOKENS_ADDED_A_CALL,
    Estimate,
    Load,
)
from seatau_harness.scheduler.plan import Plan


def print_forecast(console: Console, plan: Plan, estimate: Estimate) -> None:
    print_whole(console, _matrix(estimate))
    planned = estimate.planned.total()
    console.print(
        f"\n{counted(planned, 'episode')} in {counted(len(estimate.planned), 'cell')}: "
        f"{planned - estimate.left:,} done, {estimate.left:,} to run"
        + (f", of which {estimate.cached:,} are in the cache." if estimate.cached else "."),
        end="\n\n",
    )
    if estimate.loads:
        print_whole(console, _loads(estimate))
        console.print()
        for line in _notes(plan, estimate):
            console.print(plain(line))


def _matrix(estimate: Estimate) -> Table:
    rows: list[Sequence[Cell]] = []
    for cell, count in sorted(estimate.planned.items(), key=lambda item: str(item[0])):
        names = (cell.scenario, cell.domain, cell.tool_mix or cell.language)
        rows.append((*map(one_line, names), count, estimate.done[cell]))
    return table(("scenario", "domain", "language or mix"), ("episodes", "done"), rows, WIDE)


def _loads(estimate: Estimate) -> Table:
    total, loads, rows = Load(), {}, []
    for route, load in estimate.loads.items():
        loads[route.name if route.role == "agent" else f"{route.role} {route.model}"] = load
        total = total.plus(load, 1)
    for name, load in (loads | {"total": total}).items():
        cost = "unknown" if load.cost is None else dollars(load.cost)
        tokens = amount(load.prompt_tokens), amount(load.completion_tokens)
        rows.append((one_line(name), f"{load.calls:,.0f}", *tokens, cost))
    return table(["estimate"], ("calls", "tokens in", "out", "cost"), rows, SPACED)


def _notes(plan: Plan, estimate: Estimate) -> Iterator[str]:
    settings = plan.settings
    time = duration(estimate.seconds)
    yield f"Time: about {time}, at --max-concurrency {settings.max_concurrency}."
    if estimate.spent or settings.budget is not None:
        budget = "" if settings.budget is None else f" of a budget of {dollars(settings.budget)}"
        yield f"Spent so far: {dollars(estimate.spent)}{budget}."
    if estimate.sampled:
        yield (
            f"Method: the mean calls, tokens, cost and latency of {estimate.sampled:,} finished "
            "episodes, for each contestant and domain."
        )
    if estimate.assumed:
        yield (
            f"Method, for the {estimate.assumed:,} episodes that are like no finished one: "
            f"{CALLS['agent']} agent and {CALLS['user']} user calls, starting from each cell's "
            "real prompt and tools at 4 bytes a token and growing by "
            f"{TOKENS_ADDED_A_CALL['agent']} and "
            f"{TOKENS_ADDED_A_CALL['user']} tokens a call; {REPLY_TOKENS} tokens and "
            f"{SECONDS_A_CALL:g} s a reply; list prices (for OpenRouter, the hosts' median) with "
            "no cache discount. Reasoning models "
            "write far more: run --num-tasks 2 first for a better figure."
        )
    if any(load.cost is None for load in estimate.loads.values()):
        yield "Give --prices for the models whose cost is unknown."
    if settings.review:
        yield "Reviews are not included: `review --dry-run` estimates them later."
    yield from dict.fromkeys(route.lacks for route in estimate.loads if route.lacks)
