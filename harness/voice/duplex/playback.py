"""Speech that waits to be played. Its characters are released in step with its audio."""

from dataclasses import dataclass, field

from seatau_harness.metrics.speech.ticks import Chunk


@dataclass(slots=True)
class Queued:
    """One utterance. Its audio and its text may both still be growing."""

    number: int
    text: str = ""
    audio: bytearray = field(default_factory=bytearray)  # what has not been played
    played: int = 0  # bytes
    released: int = 0  # characters

    def play(self, size: int) -> tuple[Chunk, bytes]:
        """Return the next tick of it, which has at most this many bytes."""
        sound = bytes(self.audio[:size])
        del self.audio[:size]
        self.played += len(sound)
        due = len(self.text) * self.played // (self.played + len(self.audio))
        start, self.released = self.released, max(self.released, due)
        return Chunk(bool(sound), self.text[start : self.released], self.number), sound

    @property
    def is_due(self) -> bool:
        """Whether it has audio to play, or text that came after its audio had been played."""
        return bool(self.audio or (self.played and self.released < len(self.text)))
