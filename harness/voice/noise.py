"""The sounds around a caller: a pack's recordings, or else generated ones."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatau_harness.common.errors import InputError
from seatau_harness.localization.packs.layout import NOISES
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.voice.audio import RATE, Samples, UnusableAudio, from_wav, rms

Sound = NDArray[np.float32]  # with an RMS of 1


class Noises(NamedTuple):
    backgrounds: tuple[Sound, ...]  # one goes round and round for a whole call
    bursts: tuple[Sound, ...]


def recordings_in(pack: Pack) -> list[str]:
    folders = tuple(f"{NOISES}/{kind}/" for kind in Noises._fields)
    return sorted(name for name in pack.files() if name.startswith(folders))


def noises_of(pack: Pack) -> Noises:
    """Return the pack's recordings of each kind, or ours for a kind that it lacks."""
    names = recordings_in(pack)
    recorded = (
        at_unit_level(_recording(pack, one) for one in names if one.startswith(f"{NOISES}/{kind}/"))
        for kind in Noises._fields
    )
    pairs = zip(recorded, generated_noises(), strict=True)
    return Noises(*(theirs or ours for theirs, ours in pairs))


def _recording(pack: Pack, name: str) -> Samples:
    try:
        if not (samples := from_wav(pack.read(name))).any():
            raise UnusableAudio("it is silent")
    except UnusableAudio as error:
        raise InputError(f"{name} of the pack cannot be used as noise: {error}.") from None
    return samples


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
        return np.asarray(sum(np.sin(2 * np.pi * one * time) for one in hertz))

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
