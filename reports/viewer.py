"""The files from which the page loads a run's episodes, when they are asked for.

A page opened from disk may load scripts but not fetch files, so each file is one call that hands
over compressed JSON in base64. No stored text is ever part of a script's source.
"""

import base64
import json
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from seatau_harness.domains.jsontext import Json, encode
from seatau_harness.metrics.passk import is_pass
from seatau_harness.reports.observations import Played, severity
from seatau_harness.reports.results import Run
from seatau_harness.reports.tables.conversations import assertion_rows

FOLDER = "episodes"
EPISODES_A_FILE = 60
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{1,15}://[^\s\"'<>]+", re.IGNORECASE)


def without_urls(text: str) -> str:
    """Reports are passed around, and an endpoint's address is private."""
    return _URL.sub("[address]", text)


def add_episodes(run: Run, episodes: Iterable[Played], folder: Path) -> None:
    """Count a run's episodes into it, and write their list and their transcripts."""
    listed: list[Json] = []
    part = _Part()
    for episode in episodes:
        run.seen.add(episode)
        listed.append(_summary(episode))
        part.add(episode)
        if len(part.episodes) == EPISODES_A_FILE or len(listed) == run.counts.planned:
            _write(folder, f"{run.number}-{(len(listed) - 1) // EPISODES_A_FILE}", part.body())
            part = _Part()
    index = {
        "episodes": listed,
        "flagged": list((run.flagged or {}).items()),
        "idle": sorted(run.idle_passes or ()),
        "assertions": list(assertion_rows(run)),
    }
    _write(folder, str(run.number), index)


def _summary(episode: Played) -> Json:
    outcome = episode.status
    if episode.reward is not None:
        outcome = "pass" if is_pass(episode.reward) else "fail"
    errors = episode.errors()
    return {
        "task": episode.task_id,
        "trial": episode.trial,
        "outcome": outcome,
        "causes": episode.causes() or ([episode.fault[0]] if episode.fault else []),
        "critical": [role for role, some in errors.items() if "critical" in map(severity, some)],
    }


class _Part:
    """Some episodes in full. Trials repeat each other's tool results, so each text is kept once."""

    def __init__(self) -> None:
        self.episodes: list[Json] = []
        self.texts: dict[str | None, int] = {}

    def body(self) -> Json:
        return {"texts": list(self.texts), "episodes": self.episodes}

    def add(self, episode: Played) -> None:
        texts, fault = self.texts, episode.fault
        messages = [
            (
                message.role,
                texts.setdefault(message.content, len(texts)),
                [(call.name, _exact(call.arguments)) for call in message.tool_calls],
                message.error,
            )
            for message in episode.messages
        ]
        labelled = zip(episode.turns(), episode.labels, strict=True)
        self.episodes.append(
            {
                "id": episode.episode_id,
                "reward": episode.reward,
                "termination": episode.termination,
                "stop_token": episode.stop_token,
                "early_stop": episode.early_stop,
                "fault": fault and (*fault[:2], without_urls(fault[2] or "")),
                "scenario": texts.setdefault(episode.scenario, len(texts)),
                "greeting": episode.has_greeting,
                "messages": messages,
                "labels": [
                    (turn.turn_idx, turn.language, round(label[2], 2), turn.expected)
                    for turn, label in labelled
                ],
                "checks": [tuple(check) for check in episode.checks],
                "differences": [
                    (one["path"], _exact(one["expected"]), _exact(one["actual"]))
                    for one in episode.differences
                ],
                "errors": episode.errors(),
                "reviews": [
                    (kind, model, {key: one for key, one in body.items() if isinstance(one, str)})
                    for kind, (model, body) in episode.reviews.items()
                ],
            }
        )


_exact = json.JSONEncoder(ensure_ascii=False).encode  # as text: JavaScript would make 1.0 into 1


def _write(folder: Path, name: str, body: Any) -> None:
    (folder / FOLDER).mkdir(exist_ok=True)
    packed = base64.b64encode(zlib.compress(encode(body), 1))
    (folder / FOLDER / f"{name}.js").write_bytes(b'received("%b","%b")\n' % (name.encode(), packed))
