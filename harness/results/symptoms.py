"""What the comparison of hosts, moments and runs needs of one episode. It is kept as a fact."""

import re
import zlib
from collections.abc import Iterator
from itertools import groupby

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import encode
from seatau_harness.metrics.outliers import NO_TOOL, ZERO, Symptom
from seatau_harness.results.episode import StoredEpisode

MOST_TEXTS = 24
_CALLS = """SELECT role, host, fault IS NOT NULL,
        iif(role = 'agent' OR NOT reused, finished_at - coalesce(seconds, 0), NULL)
    FROM calls WHERE owner = ? AND sweep = ? AND role IN ('agent', 'user', 'judge') ORDER BY id"""
_WITH_A_DIGIT = re.compile(r"\b(?=[^\W\d]*\d)\w+")


def checksum(text: str) -> int:
    """Return a number for a reply that is the same whatever counters or ids it holds."""
    return zlib.crc32(_WITH_A_DIGIT.sub("", text[:200]).encode(errors="replace"))


def observed(episode: StoredEpisode) -> str | None:
    """Return as JSON when the episode first began, its symptoms, and each role's `Trail`."""
    if episode.status == "pending" or episode.sweep.is_imported:
        return None
    calls = episode.store.query(_CALLS, episode.identity, episode.sweep.name)
    trails = {
        role: (
            [(host, len(list(run))) for host, run in groupby(call[1] or "" for call in own)],
            next((index for index, call in enumerate(own) if call[2]), None),
        )
        for role, own in grouped(calls, lambda call: call[0]).items()
    }
    began = min((call[3] for call in calls if call[3]), default=episode.started_at or 0.0)
    symptoms = None if episode.status == "failed" else list(dict.fromkeys(_symptoms(episode)))
    return encode([began, symptoms, trails]).decode()


def _symptoms(episode: StoredEpisode) -> Iterator[Symptom]:
    messages = episode.messages
    if not any(message.role == "assistant" and message.tool_calls for message in messages):
        yield NO_TOOL
    if (fault := episode.fault) and fault.role == "agent":
        yield f"ended in the fault `{fault.kind}`"
    if episode.reward is not None and not episode.has_passed:
        yield ZERO
        texts = dict.fromkeys(m.content for m in messages[1:] if m.role != "tool")
        yield from [checksum(text) for text in texts if text][:MOST_TEXTS]
