"""What `--dry-run` prints: the matrix, what it will cost, what it can tell, and the methods."""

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
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.common.wording import amount, counted, dollars, duration
from seatau_harness.conversation.chat import SPEECH_ROLES
from seatau_harness.forecast.estimate import Forecast
from seatau_harness.forecast.loads import (
    CALLS,
    CHARACTERS_A_TURN,
    REPLY_TOKENS,
    SEARCHES,
    SECONDS_A_CALL,
    SECONDS_A_TURN,
    STEPS,
    TOKENS_A_SEARCH,
    TOKENS_ADDED_A_CALL,
    Load,
)
from seatau_harness.forecast.sensitivity import Sensitivity
from seatau_harness.metrics.stats.power import POWER
from seatau_harness.providers.spending.reply_limit import reply_cap
from seatau_harness.scheduler.planning.plan import Plan


def print_forecast(console: Console, plan: Plan, estimate: Forecast) -> None:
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
    sources = {cell.source.display_name for cell in plan.cells.values()}
    baseline = " or ".join(sorted(sources))
    for found in estimate.sensitivities:
        whose = f" for {', '.join(found.contestants)}" if len(estimate.sensitivities) > 1 else ""
        console.print(
            plain(
                f"\nThe smallest gap to {baseline} that "
                f"{counted(plan.settings.num_trials, 'trial')} "
                f"would detect{whose}, in points of pass^1, with {POWER:.0%} power at the 5% level:"
            )
        )
        print_whole(console, _gaps(found))
        console.print(plain(_assumption(found, baseline)))


def _matrix(estimate: Forecast) -> Table:
    rows: list[Sequence[Cell]] = []
    for cell, count in sorted(estimate.planned.items(), key=lambda item: str(item[0])):
        names = (cell.scenario, cell.domain, cell.tool_mix or cell.language)
        rows.append((*map(one_line, names), count, estimate.done[cell]))
    return table(("scenario", "domain", "language or mix"), ("episodes", "done"), rows, WIDE)


def _loads(estimate: Forecast) -> Table:
    total, loads = Load(), {}
    rows: list[Sequence[Cell]] = []
    for route, load in estimate.loads.items():
        loads[route.name if route.role == "agent" else f"{route.role} {route.model}"] = load
        total = total.plus(load)
    for name, load in (loads | {"total": total}).items():
        costs = ("unknown" if c is None else dollars(c) for c in (load.cost, load.uncached_cost))
        tokens = amount(load.prompt_tokens), amount(load.completion_tokens)
        rows.append((one_line(name), f"{load.calls:,.0f}", *tokens, *costs))
    columns = ("calls", "tokens in", "out", "cost", "without caching")
    return table(["estimate"], columns, rows, SPACED)


def _notes(plan: Plan, estimate: Forecast) -> Iterator[str]:
    settings = plan.settings
    time = duration(estimate.seconds)
    yield f"Time: about {time}, at --max-concurrency {settings.max_concurrency}."
    if any(estimate.spent) or settings.budget is not None:
        budget = "" if settings.budget is None else f" of a budget of {dollars(settings.budget)}"
        yield f"Spent so far: {estimate.spent}{budget}."
    if estimate.sampled:
        yield (
            f"Method: the mean calls, tokens, cost and latency of {estimate.sampled:,} finished "
            "episodes, for each contestant and cell (else its domain), at the present terms."
        )
    if estimate.assumed:
        yield (
            f"Method, for the {estimate.assumed:,} episodes that are like no finished one: "
            f"{CALLS['agent']} agent and {CALLS['user']} user calls, starting from each cell's "
            "real prompt and tools at 4 bytes a token and growing by "
            f"{TOKENS_ADDED_A_CALL['agent']} and "
            f"{TOKENS_ADDED_A_CALL['user']} tokens a call; {REPLY_TOKENS} tokens (or max_tokens, "
            f"if less) and {SECONDS_A_CALL:g} s a reply; list prices (for OpenRouter, the hosts' "
            "median), with each call reading the one before from the cache. Reasoning models "
            "write far more: run --num-tasks 2 first for a better figure."
        )
        if any(cell.domain.knowledge for cell in plan.cells.values()):
            yield (
                f"An agent that can search documents does so {SEARCHES} times, and each adds "
                f"{TOKENS_A_SEARCH:,} tokens to its prompt."
            )
        if plan.roles.speech:
            yield f"A spoken turn has {CHARACTERS_A_TURN} characters and lasts {SECONDS_A_TURN} s."
        if any(one.user.channel == DUPLEX for one in plan.conditions):
            yield "So does an agent's on a duplex call, whose audio is added at its own prices."
        if settings.max_steps < STEPS:
            yield f"--max-steps {settings.max_steps} cuts that conversation of {STEPS} steps short."
        yield from _ceilings(estimate)
    unknown = (route.role for route, load in estimate.loads.items() if load.cost is None)
    if flags := sorted(
        {f"--{role}-price" if role in SPEECH_ROLES else "--prices" for role in unknown}
    ):
        yield f"Give {' and '.join(flags)} for the models whose cost is unknown."
    if settings.review:
        yield "Reviews are not included: `review --dry-run` estimates them later."
    yield from dict.fromkeys(
        route.configuration_error for route in estimate.loads if route.configuration_error
    )


def _ceilings(estimate: Forecast) -> Iterator[str]:
    for route, load in estimate.loads.items():
        cap, tariff = reply_cap(route), route.billing.likely_tariff
        if cap and tariff and load.cost:
            output = tariff.rates(route.billing.tier or route.args.get("service_tier")).output
            if (unused := load.calls * cap - load.completion_tokens) >= 1:
                cost = dollars(load.cost + unused * output)
                yield f"With all {cap:,} max_tokens in every reply, the {route.name} costs {cost}."


def _gaps(found: Sensitivity) -> Table:
    def points(gap: float | None) -> str:
        return "none" if gap is None else f"{gap * 100:.1f}"

    rows: list[Sequence[Cell]] = [
        (one_line(gap.domain), gap.tasks, points(gap.alone), gap.comparisons, points(gap.corrected))
        for gap in found.gaps
    ]
    return table(["one language in"], ("tasks", "gap", "comparisons", "corrected"), rows, SPACED)


def _assumption(found: Sensitivity, baseline: str) -> str:
    rate, agreement, redrawn = found.tasks
    source = f"From a pilot of {found.pilot_tasks:,} tasks" if found.pilot_tasks else "Assumed"
    text = (
        f"{source}: {baseline} passes {rate:.0%}, "
        f"two trials of a task correlate at {agreement:.2f}, "
        f"and {redrawn:.0%} of tasks have another difficulty in the other language. `corrected` "
        "allows for the comparisons that the report reads together."
    )
    if any(None in gap for gap in found.gaps):
        text += " `none`: with so few tasks, not even a fall to 0 would be detected."
    return text
