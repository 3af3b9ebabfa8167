"""A run's transcripts, a few dozen to a file, and the index by which the page finds them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from seatau_harness.common.jsontext import Json, encode
from seatau_harness.common.secrets import without_addresses, without_secrets
from seatau_harness.metrics.diagnosis.user_checks import CHECKS
from seatau_harness.reports.page.viewer.files import loadable, write_loadable
from seatau_harness.reports.page.viewer.phrases import bloom_filter
from seatau_harness.reports.page.viewer.speech import write_speech
from seatau_harness.reports.scores.observations import (
    LabelledTurn,
    Observations,
    has_stopped_early,
    labelled_turns,
    latest_reviews,
    outcome_of,
    severity,
    tagged_errors,
)
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.values import Review

EPISODES_A_FILE = 60

Texts = dict[str | None, int]  # trials repeat each other's texts, so each has one number in a file


class WrittenRun(NamedTuple):
    """What remains of a run's episodes once their transcripts are in files."""

    seen: Observations
    summaries: list[Json]
    blooms: dict[str, str]  # by file
    sounds: list[str]  # the audio files

    def to_json(self) -> list[Any]:
        return [self.seen.to_json(), self.summaries, self.blooms, self.sounds]

    @classmethod
    def from_json(cls, fields: list[Any]) -> Self:
        seen, *others = fields
        return cls(Observations.from_json(seen), *others)

    def files(self, folder: Path) -> list[Path]:
        return [*(loadable(folder, one) for one in self.blooms), *map(folder.joinpath, self.sounds)]


def write_episodes(
    run_id: str,
    episodes: Sequence[StoredEpisode],
    scenario_of: Callable[[StoredEpisode], str],
    folder: Path,
    *,
    is_misfit: bool,
    with_style: bool,
) -> WrittenRun:
    """Write a run's transcripts. A misfit was imported under other tasks' ids."""
    written = WrittenRun(Observations(), [], {}, [])
    for start in range(0, len(episodes), EPISODES_A_FILE):
        texts: Texts = {}
        shown = []
        for episode in episodes[start : start + EPISODES_A_FILE]:
            is_played = episode.status != "pending"
            turns, reviews = labelled_turns(episode), latest_reviews(episode)
            errors = tagged_errors(episode, reviews)
            written.seen.add(episode, turns, reviews)
            if with_style:
                written.seen.add_style(episode)
            written.summaries.append(_summary(episode, errors, is_misfit and is_played))
            scenario = scenario_of(episode) if is_played and not is_misfit else ""
            shown.append(
                _details(episode, reviews, errors) | _transcript(episode, turns, scenario, texts)
            )
            shown[-1] |= write_speech(episode, folder, written.sounds)
        name, body = f"{run_id}-{len(written.blooms)}", {"texts": list(texts), "episodes": shown}
        write_loadable(folder, name, body)
        written.blooms[name] = bloom_filter(_searched(body))
    return written


def write_index(runs: Mapping[str, WrittenRun], folder: Path) -> None:
    write_loadable(folder, "index", {run_id: one.summaries for run_id, one in runs.items()})
    blooms = {name: bloom for one in runs.values() for name, bloom in one.blooms.items()}
    write_loadable(folder, "phrases", blooms)


def _summary(episode: StoredEpisode, errors: Mapping[str, list[Json]], is_misfit: bool) -> Json:
    """All that an episode can be found by, but its words."""
    marks = {
        **(episode.failure._asdict() if episode.failure else {}),
        "fault": episode.fault and episode.fault.kind,
        "warnings": episode.warnings,
        "drifted": episode.drifted,
        "called": episode.called,
        "tags": episode.tags and sorted(episode.tags),
        "critical": [role for role, some in errors.items() if "critical" in map(severity, some)],
        "misfit": is_misfit,
    }
    named = {"id": episode.episode_id, "task": episode.task_id, "trial": episode.trial}
    return named | {"outcome": outcome_of(episode)} | {k: one for k, one in marks.items() if one}


def _searched(body: Json) -> Iterator[str]:
    yield from filter(None, body["texts"])
    yield "\n".join(
        f"{name} {given}"
        for episode in body["episodes"]
        for _, _, calls, _ in episode["messages"]
        for name, given in calls
    )


def _transcript(
    episode: StoredEpisode, turns: Sequence[LabelledTurn], scenario: str, texts: Texts
) -> Json:
    messages = [
        (
            message.role,
            texts.setdefault(message.content, len(texts)),
            message.tool_calls and [(c.name, _exact(c.arguments)) for c in message.tool_calls],
            message.error,
        )
        for message in episode.messages
    ]
    confidences = {turn: confidence for turn, _, confidence in episode.score.labels}
    labels = [
        (turn, language, int(100 * confidences[turn] + 0.5), kind)
        for _, turn, language, _, _, kind in turns
    ]
    number = texts.setdefault(scenario, len(texts))
    return {"messages": messages, "labels": labels, "scenario": number}


def _details(
    episode: StoredEpisode, reviews: Mapping[str, Review], errors: Mapping[str, list[Json]]
) -> Json:
    fault = episode.fault
    return {
        "reward": episode.reward,
        "termination": episode.termination_reason,
        "stop_token": episode.stop_token,
        "writes": episode.write_notes,
        "early_stop": has_stopped_early(episode),
        "user_slips": "; ".join(CHECKS[check] for check in episode.user_checks),
        "blame": fault and (fault.role, without_addresses(without_secrets(fault.message or ""))),
        "raw_reply": episode.raw_reply,
        "redone": _redone(episode),
        "greeting": episode.is_greeted,
        "checks": [check[:6] for check in episode.checks],
        "differences": [
            (one["path"], _exact(one["expected"]), _exact(one["actual"]))
            for one in episode.score.differences
        ],
        "errors": errors,
        "reviews": [
            (
                kind,
                one.review_llm,
                {
                    k: text
                    for k, text in one.body.items()
                    if isinstance(text, str) or k == "ratings"
                },
            )
            for kind, one in reviews.items()
        ],
    }


def _redone(episode: StoredEpisode) -> str:
    if not episode.redone or episode.status == "pending":
        return ""
    first = (
        "had no reward" if episode.first_reward is None else f"scored {episode.first_reward:.3g}"
    )
    why = ", because of its outcome" if episode.redone_by_outcome else ""
    return f"This episode was redone{why}. Its first attempt {first}."


def _exact(value: Any) -> str:
    """JSON as text, because JavaScript would make 1.0 into 1."""
    return encode(value).decode()
