"""The scripted speech models: a voice that sends each character as a chord, and its listener.

The sound really crosses the line, so muffling and dropped frames lose characters. A character
takes as long in every language.
"""

import numpy as np

from seatau_harness.voice.audio import RATE, Samples, clipped

FRAME = RATE // 25  # samples a character
# A UTF-16 unit is four digits in base 16. Each picks one of 16 tones, 50 Hz apart, in its own band.
_BINS = 12 + 2 * np.arange(64).reshape(4, 16)
_SHIFTS = np.array([12, 8, 4, 0])
_TONES = (2000 * np.sin(2 * np.pi * _BINS[..., None] * np.arange(FRAME) / FRAME)).astype(np.float32)
FAINTEST, CLEAR = 300, 1.5  # a tone's amplitude, and its ratio to the next in its band


def speak(text: str) -> Samples:
    units = np.frombuffer(text.encode("utf-16-le", "replace"), "<u2")
    return clipped(_TONES[np.arange(4), units[:, None] >> _SHIFTS & 15].sum(axis=1).ravel())


def transcribe(samples: Samples) -> str:
    """Return the characters whose chords are clear. The sound must start on a frame."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    amplitudes = np.abs(np.fft.rfft(frames))[:, _BINS] * 2 / FRAME
    second, first = np.sort(amplitudes).T[-2:]
    is_clear = ((first > FAINTEST) & (first > CLEAR * second)).all(axis=0)
    units = (amplitudes.argmax(axis=2) << _SHIFTS).sum(axis=1)[is_clear]
    return bytes(units.astype("<u2")).decode("utf-16-le", "ignore")
