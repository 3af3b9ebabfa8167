"""The telephone line from the user to the agent: a pure function of audio, preset and seed.

    line = Line(PRESETS["regular"], seed)
    speech = line.utterance(samples)  # once for each thing that the user says
    mu_law = line.carry(speech)       # whole, or piece by piece; silence goes through it too

What comes out does not depend on how the audio is cut into pieces. The levels are tau2-bench's.
"""

import math
import random
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatau_harness.voice.audio import RATE, Samples, clipped, resample, rms, to_mu_law
from seatau_harness.voice.noise import Noises, Sound, generated_noises

SPEECH_RMS = 3000
DRIFT_SECONDS = 10
BURST_SNR = (-5, 10)  # dB
MUFFLED_SECONDS, MUFFLED_HERTZ = 0.5, 1500
DROP_SECONDS, BAD_STATE_SECONDS, BAD_STATE_LOSS = 0.15, 0.1, 0.2


class LinePreset(NamedTuple):
    snr: float | None = None  # of the background, in dB
    drift: float = 0  # dB either way
    bursts_a_minute: float = 0
    muffled_share: float = 0  # of utterances
    loss: float = 0  # the share of the audio that is dropped


PRESETS = {"control": LinePreset(), "regular": LinePreset(15, 3, 1, 0.2, 0.02)}


class Line:
    """One call's line. A seed that is text gives the same line in every process.

    A call that is carried turn by turn has a line for each `part`, all with one background.
    """

    def __init__(
        self, preset: LinePreset, seed: int | str, noises: Noises | None = None, part: str = ""
    ) -> None:
        self._preset, self._noises = preset, noises or generated_noises()
        self._position = 0  # in samples
        self._background = random.Random(str(seed)).choice(self._noises.backgrounds)
        # Each effect draws its own numbers, so that none shifts another.
        draws = (random.Random(f"{seed} {part} {effect}") for effect in range(4))
        place, self._muffling, bursts, drops = draws
        self._offset, self._phase = place.randrange(len(self._background)), place.random()
        self._bursts = _Events(self._draw_bursts(bursts))
        self._drops = _Events(self._draw_drops(drops))

    def utterance(self, speech: Samples) -> Samples:
        """Return speech at the line's level, and now and then with a stretch of it muffled."""
        signal = speech * np.float32(SPEECH_RMS / (rms(speech) or 1))
        chance, where = self._muffling.random(), self._muffling.random()
        if chance < self._preset.muffled_share and len(signal):
            size = min(len(signal), round(MUFFLED_SECONDS * RATE))
            start, narrow = int(where * (len(signal) - size)), 2 * MUFFLED_HERTZ
            dull = resample(resample(signal[start : start + size], RATE, narrow), narrow)[:size]
            signal[start : start + len(dull)] = dull
        return clipped(signal)

    def carry(self, samples: Samples) -> bytes:
        """Return the next stretch of the call as it arrives, in mu-law."""
        start, end = self._position, self._position + len(samples)
        self._position = end
        signal = samples.astype(np.float32)
        if (snr := self._preset.snr) is not None:
            signal += self._noise(np.arange(start, end), snr)
        for here, sound in self._bursts.within(start, end):
            signal[here] += sound
        for here, gain in self._drops.within(start, end):
            signal[here] *= gain
        return to_mu_law(clipped(signal))

    def _noise(self, positions: NDArray[np.integer], snr: float) -> Sound:
        # The power drifts as a triangle wave, so its mean is that of `snr`.
        turns = positions / (DRIFT_SECONDS * RATE) + self._phase
        swing = math.tanh(self._preset.drift * math.log(10) / 10)
        power = 1 + swing * (4 * np.abs(turns - np.rint(turns)) - 1)
        sound = self._background[(positions + self._offset) % len(self._background)]
        noise: Sound = (sound * np.sqrt(power) * _level(snr)).astype(np.float32)
        return noise

    def _draw_bursts(self, draws: random.Random) -> Iterator[tuple[int, Sound]]:
        seconds = 0.0
        while rate := self._preset.bursts_a_minute / 60:
            seconds += draws.expovariate(rate)
            level = np.float32(_level(draws.uniform(*BURST_SNR)))
            yield round(seconds * RATE), draws.choice(self._noises.bursts) * level

    def _draw_drops(self, draws: random.Random) -> Iterator[tuple[int, Sound]]:
        """A Gilbert-Elliott chain, looked at once a frame. Frames are lost in its bad state."""
        if not (bad_share := self._preset.loss / BAD_STATE_LOSS):
            return
        memory = math.exp(-DROP_SECONDS / BAD_STATE_SECONDS / (1 - bad_share))
        chance = bad_share
        for frame in count():
            is_bad = draws.random() < chance
            chance = bad_share + (is_bad - bad_share) * memory
            if is_bad and draws.random() < BAD_STATE_LOSS:
                yield frame * len(_DROP), _DROP


_DROP = np.zeros(round(DROP_SECONDS * RATE), np.float32)


def _level(snr: float) -> float:
    return SPEECH_RMS / math.pow(10, snr / 20)


class _Events:
    """Sounds with their starts, in order, which are drawn only as the call reaches them."""

    def __init__(self, events: Iterator[tuple[int, Sound]]) -> None:
        self._events = events
        self._drawn: list[tuple[int, Sound]] = []

    def within(self, start: int, end: int) -> Iterator[tuple[slice, Sound]]:
        """Yield the part of each sound that falls in this stretch, with its place there."""
        drawn = self._drawn = [(at, sound) for at, sound in self._drawn if at + len(sound) > start]
        while (not drawn or drawn[-1][0] < end) and (event := next(self._events, None)):
            drawn.append(event)
        for at, sound in drawn:
            if (first := max(at, start)) < (last := min(at + len(sound), end)):
                yield slice(first - start, last - start), sound[first - at : last - at]
