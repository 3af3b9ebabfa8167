"""What the viewer shows of speech: said against heard, a call's lanes, and any kept audio."""

from collections.abc import Iterator
from pathlib import Path

from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import SPEECH
from seatau_harness.metrics.speech.hearing import marked_differences
from seatau_harness.metrics.speech.ticks import BACKCHANNEL, LINE, Tick, Timeline, runs_of
from seatau_harness.reports.page.viewer.files import FOLDER
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.rows import audio_of


def write_speech(episode: StoredEpisode, folder: Path, written: list[str]) -> Json:
    """Return an episode's spoken turns. The names of its audio files are added to `written`."""
    if timeline := episode.timeline:
        return {"call": _call(episode, timeline, folder, written)}
    if episode.channel != SPEECH:
        return {}
    sounds: dict[int | None, bytes] = {}
    for call in episode.calls:
        if call.role == "asr" and not call.rejected:
            sounds[call.turn_idx] = sounds.get(call.turn_idx, b"") + audio_of(call.body)
    turns = {}
    for turn, message in enumerate(episode.messages):
        if message.heard is None:
            continue
        name = None
        if sound := sounds.get(turn):
            written.append(name := f"{FOLDER}/audio/{episode.episode_id}-{turn}.wav")
            _write_wav(folder / name, sound)
        turns[str(turn)] = *marked_differences(message.content or "", message.heard), name
    return {"spoken": turns}


def _call(episode: StoredEpisode, timeline: Timeline, folder: Path, written: list[str]) -> Json:
    """Return a duplex call's spans: each one's side, start and end in seconds, kind and text."""
    ticks, tick_seconds = timeline
    spans = [
        (side, start * tick_seconds, end * tick_seconds, *rest)
        for side, start, end, *rest in _spans(ticks)
    ]
    name = None
    if sounds := [call.body for call in episode.calls if call.role == LINE]:
        written.append(name := f"{FOLDER}/audio/{episode.episode_id}.wav")
        _write_wav(folder / name, audio_of(sounds[-1]))
    late = sum(tick.is_late for tick in ticks)
    return {"seconds": len(ticks) * tick_seconds, "spans": spans, "late": late, "audio": name}


def _spans(ticks: list[Tick]) -> Iterator[tuple[str, int, int, str, str]]:
    """A file that was trimmed for its metrics has speech without utterances."""
    for side, chunks in ("user", [t.user for t in ticks]), ("assistant", [t.agent for t in ticks]):
        for start, end in runs_of([chunk.speaks and (chunk.utterance or -1) for chunk in chunks]):
            murmurs = side == "user" and ticks[start].action == BACKCHANNEL
            text = "".join(chunk.text for chunk in chunks[start:end])
            yield side, start, end, BACKCHANNEL * murmurs, text
    for start, end in runs_of([None if tick.user.speaks else tick.insert for tick in ticks]):
        if insert := ticks[start].insert:
            yield "user", start, end, *insert
    for at, tick in enumerate(ticks):
        for message in (one for one in tick.tools if one.tool_calls):
            yield message.role, at, at + 1, "tool", ", ".join(c.name for c in message.tool_calls)


def _write_wav(path: Path, sound: bytes) -> None:
    from seatau_harness.voice.audio import from_mu_law, to_wav

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_wav(from_mu_law(sound)))  # not every browser plays mu-law
