"""A run's transcripts, a few dozen to a file, and the index by which the page finds them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import Json, encode
from seatau_harness.common.secrets import without_addresses, without_secrets
from seatau_harness.reports.page.viewer.files import write_loadable
from seatau_harness.reports.page.viewer.phrases import bloom_filter
from seatau_harness.reports.scores.observations import Observations, ReportedEpisode, severity

EPISODES_A_FILE = 60


class Written(NamedTuple):
    """What is kept of a run's episodes once their transcripts are in files."""

    seen: Observations
    summaries: list[Json]
    blooms: dict[str, str]  # by file


def write_episodes(run_id: str, episodes: Iterator[ReportedEpisode], folder: Path) -> Written:
    written = Written(Observations(), [], {})
    while some := list(islice(episodes, EPISODES_A_FILE)):
        name = f"{run_id}-{len(written.blooms)}"
        body = _in_full(some)
        write_loadable(folder, name, body)
        written.blooms[name] = bloom_filter(_searched(body))
        for episode in some:
            written.seen.add(episode)
            written.summaries.append(_summary(episode))
    return written


def write_index(runs: Mapping[str, Written], folder: Path) -> None:
    write_loadable(folder, "index", {run_id: one.summaries for run_id, one in runs.items()})
    blooms = {name: bloom for one in runs.values() for name, bloom in one.blooms.items()}
    write_loadable(folder, "phrases", blooms)


def _summary(episode: ReportedEpisode) -> Json:
    """All that an episode can be found by, but its words."""
    errors = episode.errors
    tags = (tag for some in errors.values() for one in some for tag in one.get("error_tags") or ())
    marks = {
        **(episode.failure._asdict() if episode.failure else {}),
        "fault": episode.fault and episode.fault[0],
        "warnings": episode.warnings,
        "drifted": any(t.role == "agent" and not (t.expected or t.greeting) for t in episode.turns),
        "tags": sorted(set(tags)),
        "critical": [role for role, some in errors.items() if "critical" in map(severity, some)],
        "misfit": episode.is_misfit,
    }
    named = {"id": episode.episode_id, "task": episode.task_id, "trial": episode.trial}
    return named | {"outcome": episode.outcome} | {key: one for key, one in marks.items() if one}


def _in_full(episodes: Iterable[ReportedEpisode]) -> Json:
    """Trials repeat each other's tool results, so each text is kept once, under a number."""
    texts: dict[str | None, int] = {}
    whole = [_details(episode) | _transcript(episode, texts) for episode in episodes]
    return {"texts": list(texts), "episodes": whole}


def _searched(body: Json) -> Iterator[str]:
    yield from filter(None, body["texts"])
    for episode in body["episodes"]:
        yield from (name + given for _, _, calls, _ in episode["messages"] for name, given in calls)


def _transcript(episode: ReportedEpisode, texts: dict[str | None, int]) -> Json:
    messages = [
        (
            message.role,
            texts.setdefault(message.content, len(texts)),
            message.tool_calls and [(c.name, _exact(c.arguments)) for c in message.tool_calls],
            message.error,
        )
        for message in episode.messages
    ]
    labels = [
        (turn, language, int(100 * confidence + 0.5), one.expected)
        for one, (turn, language, confidence) in zip(episode.turns, episode.labels, strict=True)
    ]
    scenario = texts.setdefault(episode.scenario, len(texts))
    return {"messages": messages, "labels": labels, "scenario": scenario}


def _details(episode: ReportedEpisode) -> Json:
    fault = episode.fault
    return {
        "reward": episode.reward,
        "termination": episode.termination,
        "stop_token": episode.stop_token,
        "early_stop": episode.early_stop,
        "blame": fault and (fault[1], without_addresses(without_secrets(fault[2] or ""))),
        "raw_reply": episode.raw_reply,
        "redone": episode.redone,
        "greeting": episode.has_greeting,
        "checks": [check[:6] for check in episode.checks],
        "differences": [
            (one["path"], _exact(one["expected"]), _exact(one["actual"]))
            for one in episode.differences
        ],
        "errors": episode.errors,
        "reviews": [
            (kind, model, {key: one for key, one in body.items() if isinstance(one, str)})
            for kind, (model, body) in episode.reviews.items()
        ],
    }


def _exact(value: Any) -> str:
    """JSON as text, because JavaScript would make 1.0 into 1."""
    return encode(value).decode()
