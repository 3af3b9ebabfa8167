"""The files from which the page loads a run's episodes, when they are asked for.

A page opened from disk may load scripts but not fetch files, so each file is one call that hands
over compressed JSON in base64. No stored text is ever part of a script's source.
"""

import base64
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from seatau_harness.common.jsontext import Json, encode
from seatau_harness.metrics.passk import is_pass
from seatau_harness.reports.observations import Observations, ReportedEpisode, severity

FOLDER = "episodes"
EPISODES_A_FILE = 60
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{1,15}://[^\s\"'<>]+", re.IGNORECASE)


def without_urls(text: str) -> str:
    """Reports are passed around, and an endpoint's address is private."""
    return _URL.sub("[address]", text)


def write_episodes(number: int, episodes: Iterator[ReportedEpisode], folder: Path) -> Observations:
    """Write a run's list of episodes and their transcripts. Returns what they add up to."""
    (folder / FOLDER).mkdir(exist_ok=True)
    seen = Observations()
    listed: list[Json] = []
    while some := list(islice(episodes, EPISODES_A_FILE)):
        _write(folder, f"{number}-{len(listed) // EPISODES_A_FILE}", _in_full(some))
        for episode in some:
            seen.add(episode)
            listed.append(_summary(episode))
    _write(folder, str(number), {"episodes": listed, "assertions": list(seen.assertion_rates())})
    return seen


def _summary(episode: ReportedEpisode) -> Json:
    outcome = episode.status
    if episode.reward is not None:
        outcome = "pass" if is_pass(episode.reward) else "fail"
    errors = episode.errors
    return {
        "task": episode.task_id,
        "trial": episode.trial,
        "outcome": outcome,
        "causes": episode.causes or ([episode.fault[0]] if episode.fault else []),
        "critical": [role for role, some in errors.items() if "critical" in map(severity, some)],
    }


def _in_full(episodes: Iterable[ReportedEpisode]) -> Json:
    """Trials repeat each other's tool results, so each text is kept once, under a number."""
    texts: dict[str | None, int] = {}
    whole = [_details(episode) | _transcript(episode, texts) for episode in episodes]
    return {"texts": list(texts), "episodes": whole}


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
        "id": episode.episode_id,
        "reward": episode.reward,
        "termination": episode.termination,
        "stop_token": episode.stop_token,
        "early_stop": episode.early_stop,
        "fault": fault and (*fault[:2], without_urls(fault[2] or "")),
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


def _write(folder: Path, name: str, body: Json) -> None:
    packed = base64.b64encode(zlib.compress(encode(body), 1))
    (folder / FOLDER / f"{name}.js").write_bytes(b'received("%b","%b")\n' % (name.encode(), packed))
