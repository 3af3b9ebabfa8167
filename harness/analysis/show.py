"""What `show` prints: one episode whole, or a list when several match. It reads only the store."""

import json
import shutil
from collections.abc import Iterator

from rich.console import Group

from seatau_harness.common.jsontext import Json
from seatau_harness.common.terminal import plain, plain_console
from seatau_harness.common.wording import counted, dollars, duration
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.cells.scenario_text import render_scenario
from seatau_harness.metrics.judge import NORMAL_ENDINGS
from seatau_harness.metrics.near_misses import FORMAT_ONLY, ORDER_ONLY
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.metrics.warnings import ADVICE
from seatau_harness.reports.terminal.episode import EpisodeView, render_episode
from seatau_harness.reports.terminal.episode_list import Listed, render_list
from seatau_harness.results.cautions import cautions
from seatau_harness.results.episode import SHORT_ID, StoredEpisode
from seatau_harness.results.reader import Results
from seatau_harness.settings.episodes import ShowSettings
from seatau_harness.store.records import total_cost
from seatau_harness.store.schema import Call

MOST_LISTED = 50
PIPED_WIDTH = 200


def show(settings: ShowSettings) -> None:
    console = plain_console()
    with Results(settings.store, settings) as results:
        sweeps = results.sweeps()
        found = [episode for sweep in sweeps for episode in results.episodes(sweep)]
        is_whole = len(found) == 1 or settings.each or len(found) == len(settings.episodes)
        if settings.json:
            found.sort(key=lambda episode: episode.order)
            print(json.dumps([episode_json(one, whole=is_whole) for one in found], indent=2))
        elif not found:
            console.print("No episode matches.")
        elif is_whole:
            for episode in found:
                if episode is not found[0]:
                    console.print()
                console.print(Group(*render_episode(_view(episode), long=settings.long)))
        else:
            found.sort(key=lambda episode: episode.order)
            shown = found if settings.limit or settings.long else found[:MOST_LISTED]
            rows = [_listed(episode, len(sweeps) > 1) for episode in shown]
            width = shutil.get_terminal_size((PIPED_WIDTH, 0)).columns
            plain_console(width=width).print(Group(*render_list(rows, width), ""))
            for line in cautions(results, *sweeps):
                console.print(plain(line, "yellow"))
            console.print(_footer(len(shown), len(found)))


def episode_json(episode: StoredEpisode, *, whole: bool) -> Json:
    """Return an episode's row of the exported `episodes` table and, if `whole`, its texts."""
    from seatau_harness.results.tables.schemas import SCHEMAS

    fields = {name: getattr(episode.columns, name) for name in SCHEMAS["episodes"].names}
    if whole:
        fields["messages"] = [one.to_json(turn) for turn, one in enumerate(episode.messages)]
        fields["checks"] = [check._asdict() for check in episode.checks]
        fields["differences"] = episode.score.differences
        fields["reviews"] = [review._asdict() for review in episode.reviews]
    return fields


def _footer(shown: int, found: int) -> str:
    advice = "`seatau-harness show EPISODE` prints one, and --each all of them."
    if shown == found:
        return f"{counted(found, 'episode')}. {advice}"
    return f"{shown:,} of {found:,} episodes; --long lists all.\n{advice}"


def _listed(episode: StoredEpisode, with_sweep: bool) -> Listed:
    plan = episode.plan
    group = [plan.sweep] * with_sweep + [_marked(plan.agent_label, plan.agent_llm), plan.cell]
    return Listed(
        "  ".join(map(str, group)),
        plan.episode_id[:SHORT_ID],
        plan.task_id,
        plan.trial,
        episode.status if episode.reward is None else f"{episode.reward:.3g}",
        episode.has_passed,
        "; ".join(filter(None, [*episode.warnings, "" if episode.has_passed else _why(episode)])),
    )


def _why(episode: StoredEpisode) -> str:
    if fault := episode.fault:
        cause = ": ".join(filter(None, [fault.role, fault.kind]))
        return f"{episode.failure}; {cause}" if episode.failure else cause
    if episode.termination_reason not in NORMAL_ENDINGS:
        return "; ".join(map(str, filter(None, [episode.failure, episode.termination_reason])))
    reasons = []
    for check in episode.checks:
        if check.counted and not check.met:
            near = [
                f"({miss})" for miss in (ORDER_ONLY, FORMAT_ONLY) if check.detail.startswith(miss)
            ]
            reasons.append(" ".join([check.component, *near]))
    failure = episode.failure
    checks = ", ".join(dict.fromkeys(reasons))
    return f"{checks}; {failure}" if failure and checks else str(failure or checks)


def _view(episode: StoredEpisode) -> EpisodeView:
    plan, messages, calls, reward = episode.plan, episode.messages, episode.calls, episode.reward
    return EpisodeView(
        episode_id=plan.episode_id,
        facts={name: value for name, value in _facts(episode, calls) if value},
        scenario=render_scenario(episode.task),
        messages=messages,
        labels={
            turn: (label, confidence, label in episode.context.labels_of(messages[turn].role))
            for turn, label, confidence in episode.score.labels
        },
        verdict=f"No reward: {episode.status}"
        if reward is None
        else _marked(f"Reward {reward:.3g}", plan.agent_llm, plan.user_llm, episode.judge_llm),
        has_passed=episode.has_passed,
        notes=[*_notes(episode)],
        raw_reply=episode.raw_reply,
        checks=episode.checks,
        differences=episode.score.differences,
        reviews=[
            (kind, f"{'simulated' if is_scripted(model) else 'model-labelled'} by {model}", body)
            for _, kind, model, body in episode.reviews
        ],
    )


def _facts(episode: StoredEpisode, calls: list[Call]) -> Iterator[tuple[str, str | None]]:
    plan, sweep = episode.plan, episode.sweep
    origin = f"imported from {sweep.origin}" if sweep.is_imported else sweep.protocol + " protocol"
    if sweep.origin == "arena":
        origin = "recorded by an environment"
    yield "sweep", f"{sweep.name} ({origin})"
    yield "cell", str(plan.cell)
    yield "task", f"{plan.task_id}, trial {plan.trial}"
    names = dict.fromkeys([plan.agent_label, plan.agent_llm, plan.agent_strategy])
    yield "agent", _marked(", ".join(names), plan.agent_llm)
    yield "user", plan.user_llm and _marked(f"{plan.user_llm}, {plan.user_strategy}", plan.user_llm)
    yield "judge", episode.judge_llm and _marked(episode.judge_llm, episode.judge_llm)
    shares = {
        "agent": episode.own_language_correctness,
        "user": episode.user_language_correctness,
    }
    scored = ", ".join(f"{side} {share:.0%}" for side, share in shares.items() if share is not None)
    yield (
        "language",
        scored
        and f"{scored} as expected" + (f", by {episode.lid_model}" if episode.lid_model else ""),
    )
    if costs := [call.cost for call in calls if call.role != "review"]:
        cost = "cost unknown" if (total := total_cost(costs)) is None else dollars(total)
        yield "calls", f"{len(costs):,}, {cost}, {duration(episode.duration or 0)}"


def _notes(episode: StoredEpisode) -> Iterator[str]:
    if ending := episode.termination_reason:
        token = f" ({episode.stop_token})" if episode.stop_token else ""
        outcome = "" if ending in NORMAL_ENDINGS else " That scores 0, and no check is made."
        yield f"Ended by {ending}{token}.{outcome}"
    if failure := episode.failure:
        yield f"Failure mode: {failure}."
    for code in episode.warnings:
        yield f"Warning {code}. {ADVICE.get(code, '')}"
    if episode.early_stop and not episode.warnings:
        yield "Perhaps an early stop: the user spoke and left, with an expected write untried."
    if fault := episode.fault:
        whose = f" of the {fault.role}" if fault.role else ""
        yield f"Fault{whose} ({fault.kind}): {fault.message}"
    if episode.published_reward is not None:
        yield f"Its file's published reward is {episode.published_reward:.3g}."
    if episode.redone:
        how = ", chosen by outcome" if episode.redone_by_outcome else ""
        first = (
            "had no score" if episode.first_reward is None else f"scored {episode.first_reward:.3g}"
        )
        yield f"Redone {counted(episode.redone, 'time')}{how}. Its first attempt {first}."
    made = episode.score.rescored
    if made.task_digest:
        yield "Scored against the pack's task of this id, which is not the one that was played."
    if not made.nl_assertions:
        yield "Scored with NL assertions left out."
    is_translated = not {"tools", "tool_mix"}.isdisjoint(episode.context.components)
    has_miss = any(
        check.component == "ACTION" and check.wrong_arguments for check in episode.checks
    )
    if is_translated and has_miss and not Repairs.of(episode.sweep.protocol).canonical_actions:
        yield "ACTION checks read arguments as written: a translated value misses, even if it ran."


def _marked(name: str, *models: str | None) -> str:
    return f"{name} (simulated)" if any(map(is_scripted, models)) else name
