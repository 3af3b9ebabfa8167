import hashlib
import io
import shutil
import struct
import subprocess
import wave

import numpy as np
import pytest

from seatau_harness.voice import audio
from seatau_harness.voice.script import LONGEST_PIECE, pieces_of

EVERY_SAMPLE = np.arange(-32768, 32768).astype(np.int16)
EVERY_CODE = bytes(range(256))


def tone(hertz, rate, seconds=1):
    return 10_000 * np.sin(2 * np.pi * hertz * np.arange(rate * seconds) / rate)


def wav(data, kind=1, channels=1, rate=8000, bits=16, size=None, before=b""):
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, kind, channels, rate, 0, 0, bits)
    size = struct.pack("<I", len(data) if size is None else size)
    return b"RIFF\xff\xff\xff\xffWAVE" + form + before + b"data" + size + data


def test_mu_law_gives_what_sox_gave():
    """The digest is of the output of sox 14.4.2, as in the next test."""
    both = audio.to_mu_law(EVERY_SAMPLE) + audio.from_mu_law(EVERY_CODE).tobytes()
    assert hashlib.sha256(both).hexdigest()[:16] == "c837b3cedbcb6fa0"


@pytest.mark.heavy
def test_mu_law_equals_that_of_sox():
    def sox(data, source, target):
        command = [shutil.which("sox"), "-D", "-r8000", "-c1", "-t", source, "-", "-t", target, "-"]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    assert audio.to_mu_law(EVERY_SAMPLE) == sox(EVERY_SAMPLE.tobytes(), "s16", "ul")
    assert audio.from_mu_law(EVERY_CODE).tobytes() == sox(EVERY_CODE, "ul", "s16")


@pytest.mark.parametrize("rate", [16_000, 22_050, 24_000, 44_100, 48_000])
def test_resampling_keeps_speech_and_lets_nothing_higher_fold_into_it(rate):
    kept = audio.resample(tone(1000, rate), rate)
    assert np.abs(kept - tone(1000, 8000))[200:-200].max() < 10
    assert audio.rms(audio.resample(tone(5000, rate), rate)[200:-200]) < 10


def test_a_wav_file_is_read_as_servers_write_it():
    samples = audio.from_mu_law(audio.to_mu_law(audio.clipped(tone(440, 8000))))
    data = samples.tobytes()
    with wave.open(io.BytesIO(audio.to_wav(samples))) as ours:
        assert (ours.getframerate(), ours.readframes(8000)) == (8000, data)
    for file in (
        wav(data, size=0xFFFFFFFF),
        wav(data, size=0),
        wav(data, before=b"LIST\x03\0\0\0abc\0") + b"id3 \2\0\0\0xy",
        wav(samples.repeat(2).tobytes(), channels=2),
        wav((samples / 32767).astype("<f4").tobytes(), kind=3, bits=32),
        wav(audio.to_mu_law(samples), kind=7, bits=8),
    ):
        assert audio.from_wav(file).tobytes() == data


BAD_FILES = {
    "it is empty": wav(b""),
    "not a WAV file": b"ID3\x04 an MP3 file",
    "cut off": wav(b"\1\2" * 100)[:-10],
    "24-bit": wav(b"\1\2\3", bits=24),
    "at 0 Hz": wav(b"\1\2", rate=0),
    "not numbers": wav(struct.pack("<f", float("nan")), kind=3, bits=32),
    "limit is 300 s": wav(bytes(301 * 4000), kind=7, bits=8, rate=4000),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_unusable_audio_names_its_cause(cause):
    with pytest.raises(audio.UnusableAudio, match=cause):
        audio.from_wav(BAD_FILES[cause])


@pytest.mark.parametrize("text", ["One more sentence. " * 99, "请帮我取消订单。" * 200, "ก" * 2000])
def test_a_long_message_is_spoken_whole_in_pieces(text):
    pieces = pieces_of(text)
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")
    assert all(len(piece) <= LONGEST_PIECE and piece[-1] == text.strip()[-1] for piece in pieces)
