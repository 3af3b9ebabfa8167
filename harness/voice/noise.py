"""The sounds around a caller: a pack's recordings, or else generated ones."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatau_harness.voice.audio import RATE, rms

Sound = NDArray[np.float32]  # with an RMS of 1


class Noises(NamedTuple):
    backgrounds: tuple[Sound, ...]  # one goes round and round for a whole call
    bursts: tuple[Sound, ...]


def at_unit_level(signals: Iterable[NDArray[np.number]]) -> tuple[Sound, ...]:
    return tuple((signal / rms(signal)).astype(np.float32) for signal in signals)


@cache
def generated_noises() -> Noises:
    """Return a room, a street and a crowd, and a horn, a ring, a knock and a bark."""
    # Unlike numpy's newer generators, this one gives the same numbers in every version.
    draws = np.random.RandomState(0)

    def band(seconds: float, low: float, high: float) -> NDArray[np.floating]:
        """Noise between two frequencies, which fades by 3 dB an octave."""
        count = round(seconds * RATE)
        hertz = np.fft.rfftfreq(count, 1 / RATE)
        shape = ((hertz >= low) & (hertz <= high)) / np.sqrt(hertz + 1)
        return np.fft.irfft(np.fft.rfft(draws.standard_normal(count)) * shape, count)

    def tones(*hertz: float) -> NDArray[np.floating]:
        return np.add.reduce([np.sin(2 * np.pi * one * time) for one in hertz])

    time = np.arange(RATE) / RATE
    syllables = band(20, 2, 6)
    crowd = band(20, 200, 3000) * (2 + syllables / rms(syllables)).clip(0)
    bursts = (
        tones(420, 500, 840, 1000, 1260) * np.sin(np.pi * time) ** 0.2,
        tones(1300, 1700) * np.sin(2 * np.pi * 10 * time) ** 2,
        band(1, 80, 1500) * np.exp(-25 * (time % 0.25)),
        band(1, 350, 2500) * np.sin(4 * np.pi * time).clip(0) ** 2,
    )
    backgrounds = band(20, 100, 3600), band(20, 60, 900), crowd
    return Noises(at_unit_level(backgrounds), at_unit_level(bursts))
