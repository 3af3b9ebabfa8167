"""One episode for a terminal: its task, its transcript, its reward and its reviews, in that order.

The reward comes after the transcript because a terminal shows the end of what it is given.
"""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.languages.turn_kinds import kind_of
from seatau_harness.metrics.review.errors import is_critical, source_of
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.reports.terminal.episode_notes import ending_notes, heading_lines
from seatau_harness.reports.terminal.episode_text import Cutter, Hanging, facts, heading, text
from seatau_harness.results.episode import StoredEpisode

SIDES = {"assistant": ("agent", "cyan"), "user": ("user", "green")}
LONGEST_TURN, LONGEST_RESULT, LONGEST_VALUE, MOST_DIFFERENCES = 4000, 240, 400, 12
GUTTER = 11


def render_episode(
    episode: StoredEpisode, scenario: str, notes: Sequence[str], *, long: bool = False
) -> Iterator[RenderableType]:
    """`scenario` is what the user was told. `notes` are added to those on how it ended."""
    cut, reward = Cutter(long), episode.reward
    verdict = f"No reward: {episode.status}"
    if reward is not None:
        verdict = f"Reward {reward:.3g}{' (simulated)' if episode.simulated else ''}"
    yield heading(f"Episode {episode.episode_id}")
    yield from facts({name: value for name, value in heading_lines(episode) if value})
    yield from ("", heading("Task"))
    for line in cut(scenario, LONGEST_TURN).splitlines():
        yield Hanging("  " * (len(line) - len(line.lstrip("\t"))), text(line.lstrip("\t")))
    if episode.messages:
        yield from ("", heading("Transcript"))
        yield from _transcript(episode, cut)
    yield from ("", heading(verdict, "bold green" if episode.has_passed else "bold red"))
    yield from (Hanging("", text(note)) for note in (*ending_notes(episode), *notes))
    if (raw_reply := episode.raw_reply) is not None:
        yield Hanging("Raw reply: ", text(cut(raw_reply, LONGEST_TURN)))
    yield from _checks(episode, cut)
    for _, kind, model, body in episode.reviews:
        reviewer = f"{'simulated' if is_scripted(model) else 'model-labelled'} by {model}"
        yield from _review(kind, reviewer, body)
    if cut.has_cut:
        yield from ("", text("Long texts are cut at …; --long prints them whole.", "dim"))


def _transcript(episode: StoredEpisode, cut: Cutter) -> Iterator[RenderableType]:
    tagged: dict[int, dict[str, Json]] = {}
    latest = {review.kind: review.body for review in episode.reviews}
    labels = {label.turn_idx: label for label in episode.score.labels}
    for error in (error for body in latest.values() for error in body.get("errors") or ()):
        tagged.setdefault(error.get("turn_idx"), {})[_tagged(error)] = error
    for turn, message in enumerate(episode.messages):
        name, style = SIDES.get(message.role, ("tool", "dim"))
        parts = list(_parts(message, cut))
        if label := labels.get(turn):
            _, language, confidence = label
            accepted = episode.context.labels_of(message.role)
            kind = kind_of(message.content or "", language, confidence, accepted)
            remark = {"right": "", "wrong": ", not as expected"}.get(kind, f", {kind}")
            note = f"[{language}:{confidence:.2f}{remark}]"
            parts[0] = parts[0] + " " + text(note, "yellow" if kind == "wrong" else "dim")
        for error in tagged.get(turn, {}).values():
            parts.append(text(f"! {_tagged(error)}", "red" if is_critical(error) else "yellow"))
        gutter = Text.assemble((f"{turn:>3} ", "dim"), (f"{name:<{GUTTER - 4}}", style))
        yield Hanging(gutter, Text("\n").join(parts))


def _parts(message: Message, cut: Cutter) -> Iterator[Text]:
    content = message.content or ""
    if message.role == "tool":
        yield text(f"← {cut(content, LONGEST_RESULT)}", "red" if message.error else "dim")
        return
    if content.strip() or not message.tool_calls:
        yield text(cut(content.strip(), LONGEST_TURN)) or text("(empty)", "dim")
    if message.heard is not None:
        yield text(f"heard: {cut(message.heard, LONGEST_TURN)}", "yellow")
    for call in message.tool_calls:
        arguments = ", ".join(
            f"{key}={cut.value(value, LONGEST_VALUE)}" for key, value in call.arguments.items()
        )
        yield text(cut(f"→ {call.name}({arguments})", LONGEST_TURN), "magenta")


def _checks(episode: StoredEpisode, cut: Cutter) -> Iterator[RenderableType]:
    for counted, title in (True, "Counted"), (False, "Not counted: outside the task's basis"):
        checks = [check for check in episode.checks if check.counted == counted]
        if checks:
            yield text(title, "bold")
        for check in checks:
            mark = Text("  met    " if check.met else "  missed ")
            mark.stylize(("green" if check.met else "red") if counted else "dim")
            kind = f" ({check.tool_type})" if check.tool_type else ""
            yield Hanging(
                mark,
                text(f"{check.component} ", "bold" if counted else "") + text(check.name + kind),
            )
            detail = check.detail
            has_fields = check.component == "DB" and (counted or cut.is_off)
            if has_fields:  # the paths follow, with their values
                detail = detail.partition(": /")[0]
            if detail:
                yield Hanging(" " * GUTTER, text(cut(detail, LONGEST_TURN), "dim"))
            if has_fields:
                yield from _differences(episode.score.differences, cut)


def _differences(differences: Sequence[Json], cut: Cutter) -> Iterator[RenderableType]:
    shown = cut.items(differences, MOST_DIFFERENCES)
    for one in shown:
        yield Hanging(" " * GUTTER, text(one["path"]))
        for side, style in ("expected", "green"), ("actual", "red"):
            value = text(cut.value(one[side], LONGEST_VALUE), style)
            yield Hanging(f"{' ' * GUTTER}  {side:<9}", value)
    if len(shown) < len(differences):
        yield Hanging(" " * GUTTER, text(f"… and {len(differences) - len(shown):,} more"))


def _review(kind: str, reviewer: str, body: Json) -> Iterator[RenderableType]:
    title = {"auth": "Authentication", "attribution": "Whose fault", "user": "Review of the user"}
    title["language"] = "The agent's language"
    yield from ("", heading(f"{title.get(kind, 'Review')}, {reviewer}"))
    if kind == "auth":
        yield Hanging("", text(f"{body['status']}: ", "bold") + text(body.get("reasoning") or ""))
    elif kind == "attribution":
        owner = ", ".join(filter(None, [body["owner"], body["fault_type"]]))
        yield Hanging("", text(f"{owner}: ", "bold") + text(body["description"]))
    else:
        yield Hanging("", text(body.get("summary") or "No summary."))
    for one in body.get("ratings") or ():
        rated = text(f"{one['aspect']} {one['rating']} of 5: ", "bold")
        place = f"  turn {one['turn_idx']}"
        reason = text(f"“{one['quote']}” {one['reasoning']}")
        yield Hanging(text(f"{place:<{GUTTER}}"), rated + reason)
    for error in body.get("errors") or ():
        turn = error.get("turn_idx")
        place = f"  turn {'?' if turn is None else turn}"
        yield Hanging(text(f"{place:<{GUTTER}}"), text(_tagged(error), "bold"))
        details = [error.get("reasoning")]
        if error.get("correct_behavior"):
            details.append(f"Instead: {error['correct_behavior']}")
        if (raw := error.get("raw_tags")) and raw != error.get("error_tags"):
            details.append(f"Tagged as: {', '.join(raw)}")
        yield from (Hanging(" " * GUTTER, text(detail)) for detail in details if detail)


def _tagged(error: Json) -> str:
    tags = ", ".join(error.get("error_tags") or ()) or "no tag"
    return f"{source_of(error)}, {error.get('severity') or 'unrated'}: {tags}"
