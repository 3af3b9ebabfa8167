"""What the viewer shows of a spoken message: said against heard, and the audio if it was kept."""

from pathlib import Path

from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import SPEECH
from seatau_harness.metrics.hearing import marked_differences
from seatau_harness.reports.page.viewer.files import FOLDER
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.rows import audio_of


def write_speech(episode: StoredEpisode, folder: Path, written: list[str]) -> Json:
    """Return an episode's spoken turns. The names of its audio files are added to `written`."""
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


def _write_wav(path: Path, sound: bytes) -> None:
    from seatau_harness.voice.audio import from_mu_law, to_wav

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_wav(from_mu_law(sound)))  # not every browser plays mu-law
