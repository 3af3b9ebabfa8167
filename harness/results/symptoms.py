"""What the comparison of hosts, moments and runs needs of one episode. It is kept as a fact."""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import encode
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.stats.outliers import NO_TOOL, ZERO, Symptom
from seatau_harness.results.episode import StoredEpisode

MOST_TEXTS = 24
SHORTEST_TELLING = 20  # characters, of an utterance that may have been cut off
_CALLS = """SELECT role, host, fault IS NOT NULL,
        iif(role = 'agent' OR NOT reused, finished_at - coalesce(seconds, 0), NULL), turn_idx
    FROM calls WHERE owner = ? AND sweep = ? AND role IN ('agent', 'user', 'judge') ORDER BY id"""
_FROM_A_DIGIT, _IN_ASCII = (re.compile(r"\d\w*", flag) for flag in (re.UNICODE, re.ASCII))


def checksum(text: str) -> int:
    """Return a number for a reply that is the same whatever counters or ids it holds."""
    # A word with a digit is cut from that digit on, then backwards: far quicker than trying each.
    from_a_digit = _IN_ASCII if text.isascii() else _FROM_A_DIGIT
    text, found = from_a_digit.subn("0", text[:200])
    if found:
        text = from_a_digit.sub("", text[::-1])[::-1]
    return zlib.crc32(text.encode(errors="replace"))


def observed(episode: StoredEpisode) -> str | None:
    """Return as JSON when the episode first began, its symptoms, `Trail`s and texts."""
    if episode.status == "pending" or episode.sweep.is_imported:
        return None
    calls = episode.store.query(_CALLS, episode.identity, episode.sweep.name)
    texts = texts_of(messages := episode.messages)
    if episode.channel == DUPLEX:  # any two calls may be cut off after the same first word
        texts = [text * (not _is_fragment(one)) for text, one in zip(texts, messages, strict=True)]
    said = dict(enumerate(texts))
    trails = {
        role: (
            [(host, len(list(run))) for host, run in groupby(call[1] or "" for call in own)],
            next((index for index, call in enumerate(own) if call[2]), None),
            [0 if call[2] else said.get(call[4], 0) for call in own],
        )
        for role, own in grouped(calls, lambda call: call[0]).items()
    }
    began = min((call[3] for call in calls if call[3]), default=episode.started_at or 0.0)
    fault = episode.fault.kind if episode.fault and episode.fault.role == "agent" else None
    has_failed = episode.reward is not None and not episode.has_passed
    symptoms = list(symptoms_of(messages, texts, fault, has_failed))
    known = None if episode.status == "failed" else symptoms
    return encode([began, known, trails, [text for text in texts if text]]).decode()


def _is_fragment(message: Message) -> bool:
    text = (message.content or "").strip()
    return len(text) < SHORTEST_TELLING and not text.endswith(tuple(".?!\u3002\uff1f\uff01"))


def texts_of(messages: Sequence[Message]) -> list[int]:
    """Return each message's checksum, or 0 for a tool's, one with no text, and the first."""
    return [
        checksum(one.content) if index and one.content and one.role != "tool" else 0
        for index, one in enumerate(messages)
    ]


def symptoms_of(
    messages: Sequence[Message], texts: Sequence[int], agents_fault: str | None, has_failed: bool
) -> Iterator[Symptom]:
    if not any(message.role == "assistant" and message.tool_calls for message in messages):
        yield NO_TOOL
    if agents_fault:
        yield f"ended in the fault `{agents_fault}`"
    if has_failed:
        yield ZERO
        yield from [text for text in dict.fromkeys(texts) if text][:MOST_TEXTS]
