"""The spoken channel: the user's words are synthesised, carried by the line and recognised.

Both calls go through the episode's journal, and so through the limits and the budget. One that
fails raises `Unanswered`, which leaves the episode without a score.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Chat, Reply, Request
from seatau_harness.domains.services import Utterance
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.metrics.speech.hearing import INAUDIBLE, error_rate, is_doubtful
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.transports.speech import off_the_loop
from seatau_harness.voice.audio import LONGEST_SECONDS, RATE, Samples, from_mu_law
from seatau_harness.voice.line import PRESETS, Line
from seatau_harness.voice.noise import Noises
from seatau_harness.voice.script import pieces_of

PAUSE = RATE // 5  # samples of the open line before and after an utterance
LONGEST_MESSAGE = 20_000  # characters
Vet = Callable[[Reply], Awaitable[None]]


class Voice(NamedTuple):
    """How one language is spoken and recognised."""

    language: str
    name: str
    tts: Route
    recogniser: Route | None  # an agent that listens for itself needs none
    check: str  # the sentences by which it is tried

    @property
    def routes(self) -> list[Route]:
        return [self.tts, self.asr] if self.recogniser else [self.tts]

    @property
    def asr(self) -> Route:
        assert self.recogniser
        return self.recogniser

    @property
    def identity(self) -> Json:
        models = {f"{route.role}_model": route.model for route in self.routes}
        args = {f"{route.role}_args": route.args for route in self.routes}
        return {"tts_voice": self.name} | models | args

    def synthesis(self, text: str, piece: int = 0) -> Request:
        message = {"fields": {"input": text, "voice": self.name}, "piece": piece}
        rate = self.tts.billing.speech
        most = rate and rate.cost(len(text), LONGEST_SECONDS)
        return Request("tts", Chat(messages=[message]), most=most)

    def recognition(self, sound: bytes, about: object = None) -> Request:
        """`about` stands for the audio in the request's digest, so a resume needs no audio."""
        message = {"fields": {"language": self.language}, "about": about}
        rate = self.asr.billing.speech
        most = rate and rate.cost(0, len(sound) / RATE)
        return Request("asr", Chat(messages=[message]), audio=sound, most=most)


@dataclass(frozen=True)
class Speech:
    """The voices and the line of one sweep. A worker is sent a copy."""

    voices: dict[str, Voice]  # by language
    complexity: str
    noises: Noises = field(repr=False)
    noise_digest: str  # of the pack's recordings; empty if it has none
    keeps_audio: bool
    most_errors: float  # the error rate on a clean line above which a voice is not working

    @property
    def routes(self) -> list[Route]:
        return list(dict.fromkeys(one for voice in self.voices.values() for one in voice.routes))

    def identity(self, language: str) -> Json:
        """Return all that decides what is heard in this language."""
        line = {"speech_complexity": self.complexity, "noise": self.noise_digest}
        return self.voices[language].identity | line

    def line(self, seed: str, part: str = "") -> Line:
        return Line(PRESETS[self.complexity], seed, self.noises, part)

    async def speak(self, journal: Journal, text: str, language: str) -> Samples:
        """Return a text in the user's voice, before the line. Only its cost is stored.

        A duplex call never goes the same way twice, so its audio would seldom be used again.
        """
        _require_short(text)
        voice, sounds = self.voices[language], []
        for at, piece in enumerate(pieces_of(text)):
            sounds.append((await journal.aside(voice.tts, voice.synthesis(piece, at))).audio)
        return from_mu_law(b"".join(sounds))

    async def hear(self, journal: Journal, language: str, seed: str, said: Utterance) -> str:
        """Return what the agent gets of one message."""
        _require_short(said.text)
        voice, heard = self.voices[language], []
        for at, piece in enumerate(pieces_of(said.text)):
            line = partial(self.line, seed, f"{said.number} {at}")
            vet = partial(self._confirm, journal, voice, piece, line)
            heard.append(await self._pass(journal, voice, piece, line(), vet, said.turn_idx, at))
        return " ".join(filter(None, heard)) or INAUDIBLE

    async def try_out(self, journal: Journal, voice: Voice, vet: Vet) -> str:
        """Return what is heard of a voice's sentences on a clean line."""
        return await self._pass(journal, voice, voice.check, _clean_line(), vet)

    async def _pass(
        self,
        journal: Journal,
        voice: Voice,
        text: str,
        line: Line,
        vet: Vet,
        turn_idx: int | None = None,
        piece: int = 0,
    ) -> str:
        """The store drops a synthesis's audio once it has been heard, and keeps its digest."""
        synthesis, number = voice.synthesis(text, piece), turn_idx or 0
        while True:
            spoken = await journal.speech(voice.tts, synthesis, number, turn_idx)
            about = [spoken.content, piece]  # the journal's owner decides the line
            if spoken.audio or journal.has(voice.asr, voice.recognition(b"", about), number):
                break
        sound = spoken.audio and await off_the_loop(_carried, line, spoken.audio)
        del spoken

        async def vet_and_keep(reply: Reply) -> None:
            await vet(reply)
            is_kept = self.keeps_audio and turn_idx is not None
            reply.audio = (reply.audio or sound) if is_kept else b""

        request = voice.recognition(sound, about)
        heard = await journal.speech(voice.asr, request, number, turn_idx, vet_and_keep)
        return heard.content or ""

    async def _confirm(
        self, journal: Journal, voice: Voice, said: str, line: Callable[[], Line], reply: Reply
    ) -> None:
        """Replace a doubtful transcript by one that is made once the engines are shown to work.

        Their fault may have passed by the time that they are tried, so the first one never counts.
        """
        if not is_doubtful(said, reply.content or ""):
            return
        heard, _ = await _afresh(journal, voice, voice.check, _clean_line())
        if is_doubtful(voice.check, heard) and error_rate(voice.check, heard) > self.most_errors:
            problem = (
                f"{voice.tts.model} or {voice.asr.model} is not working: on a clean line, "
                f"{voice.check!r} was heard as {heard[:200]!r}."
            )
            raise Unanswered(Fault("provider", "asr", voice.asr.scrub(problem)))
        reply.content, reply.audio = await _afresh(journal, voice, said, line())


def _require_short(text: str) -> None:
    if len(text) > LONGEST_MESSAGE:
        problem = f"A message of over {LONGEST_MESSAGE:,} characters is too long to speak."
        raise Unanswered(Fault("malformed", "user", problem))


async def _afresh(journal: Journal, voice: Voice, text: str, line: Line) -> tuple[str, bytes]:
    """Return what is heard of a text, and the line's audio. Only the calls' cost is stored."""
    spoken = await journal.aside(voice.tts, voice.synthesis(text))
    sound = await off_the_loop(_carried, line, spoken.audio)
    return (await journal.aside(voice.asr, voice.recognition(sound))).content or "", sound


def _clean_line() -> Line:
    return Line(PRESETS["control"], 0)


def _carried(line: Line, sound: bytes) -> bytes:
    return line.carry(np.pad(line.utterance(from_mu_law(sound)), PAUSE))
