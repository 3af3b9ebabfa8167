"""The sounds that the user makes, tick by tick: its speech, and its coughs and asides."""

import random
from functools import cache

import numpy as np

from seatau_harness.metrics.speech.ticks import QUIET, TIC, Chunk, Insert
from seatau_harness.voice.audio import RATE, Samples, clipped
from seatau_harness.voice.duplex.playback import Queued
from seatau_harness.voice.line import Line

COUGH = Insert(TIC, "[cough]")
COUGHING_SHARE = 0.07  # of utterances
SOUNDS_A_MINUTE = 0.7  # while the user is silent
_WIDTH = 2  # bytes a sample


class Mouth:
    def __init__(self, line: Line, tick_samples: int) -> None:
        self._line, self._size = line, tick_samples * _WIDTH
        self._speech, self._sound = Queued(0), Queued(0)
        self._insert: Insert | None = None
        self._utterances = 0

    @property
    def has_speech(self) -> bool:
        return bool(self._speech.audio)

    @property
    def is_still(self) -> bool:
        return not (self._speech.audio or self._sound.audio)

    def next_number(self) -> int:
        self._utterances += 1
        return self._utterances

    def say(self, text: str, speech: Samples, *, coughs: bool = False) -> None:
        """Queue an utterance, which may begin with a cough. Any other sound stops."""
        lead = self._line.utterance(cough()).tobytes() if coughs else b""
        audio = lead + self._line.utterance(speech).tobytes() or bytes(_WIDTH)
        self._speech = Queued(self.next_number(), text, bytearray(audio))
        self._sound, self._insert = Queued(0, audio=bytearray(len(lead))), COUGH

    def sound(self, insert: Insert, sound: Samples) -> None:
        """Queue a sound that is not meant for the agent."""
        self._sound = Queued(0, audio=bytearray(self._line.utterance(sound).tobytes()))
        self._insert = insert

    def stop(self) -> None:
        self._speech.audio.clear()
        self._sound.audio.clear()

    def play(self) -> tuple[Chunk, Insert | None, bytes]:
        """Return the next tick, and its mu-law as it comes out of the line."""
        chunk, insert, audio = QUIET, None, b""
        if self._sound.audio:
            insert, audio = self._insert, self._sound.play(self._size)[1]
        if self._speech.audio:
            chunk, audio = self._speech.play(self._size)
        samples = np.frombuffer(audio.ljust(self._size, b"\0"), np.int16)
        return chunk, insert, self._line.carry(samples)


def is_time_for_a_sound(draws: random.Random, tick_seconds: float) -> bool:
    return draws.random() < SOUNDS_A_MINUTE * tick_seconds / 60


@cache
def cough() -> Samples:
    """Return three short bursts of breath. Few voices can cough, so it is made here."""
    time = np.arange(RATE * 9 // 10) / RATE
    breath = np.convolve(np.random.RandomState(0).standard_normal(len(time)), np.ones(5), "same")
    return clipped(3000 * breath * np.exp(-14 * (time % 0.3)))
