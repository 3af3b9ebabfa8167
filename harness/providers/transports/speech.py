"""Synthesis and recognition, in the shape of a chat so that limits and the journal apply.

The request's one message holds the fields to send. A synthesis replies with telephone audio, and
with its digest as the content. A recognition is sent `Request.audio`, and replies with the text.
"""

import base64
import re
from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any, TypeVar

import anyio
from anyio.lowlevel import RunVar

from seatau_harness.common.jsontext import Json, decode, encode, well_formed
from seatau_harness.conversation.chat import Reply, Request
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.completions import Answer, read_response
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.responses.usage import read_usage
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.transports import Transport
from seatau_harness.providers.transports.direct import address
from seatau_harness.providers.transports.pool import Pool
from seatau_harness.scripted import speech as scripted
from seatau_harness.store.values import Usage
from seatau_harness.voice import audio

T = TypeVar("T")
FAINTEST = 10  # the RMS below which audio is silence
LONGEST_TRANSCRIPT = 20_000  # characters
_BOUNDARY = b"seatau-harness-8f1c52e07ab94d36b5e0"
_MULTIPART = {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY.decode()}"}
_thread = RunVar[anyio.CapacityLimiter]("audio thread")


async def off_the_loop(work: Callable[..., T], *arguments: Any) -> T:
    """Work on audio in one thread, since a thousand utterances may come at the same moment."""
    _thread.set(limiter := _thread.get(None) or anyio.CapacityLimiter(1))
    return await anyio.to_thread.run_sync(work, *arguments, limiter=limiter)


class SpeechTransport(Transport):
    def __init__(self, pool: Pool, route: Route) -> None:
        self._pool, self._gateway = pool, None
        if not route.is_direct and route.provider != SCRIPTED:
            from seatau_harness.providers.transports.through_litellm import LiteLLMTransport

            self._gateway = LiteLLMTransport(pool, route, responses=False)

    async def send(self, route: Route, request: Request, args: Json, log: AttemptLog) -> Answer:
        [message] = map(decode, request.chat.parts)
        fields = args | message["fields"]
        if route.role == "tts":
            sound = await self._synthesis(route, fields, log)
            reply = Reply(blake2b(sound, digest_size=8).hexdigest(), audio=sound)
            reported, characters = None, len(fields["input"])
        else:
            sound, characters = request.audio, 0
            document = await self._recognition(route, fields, sound, log)
            reported = read_usage(route, document).cost
            text = document.get("text")
            if not isinstance(text, str) or len(text) > LONGEST_TRANSCRIPT:
                shown = route.scrub(encode(document).decode())[:200]
                problem = f"The response is no transcript of this audio: {shown}"
                raise Failure("retry", problem, is_billed=True)
            reply = Reply(well_formed(text).strip())
        rate = route.billing.speech
        listed = rate and rate.cost(characters, len(sound) / audio.RATE)
        return Answer(reply, Usage(cost=listed if reported is None else reported), route.host)

    async def _synthesis(self, route: Route, fields: Json, log: AttemptLog) -> bytes:
        if route.provider == SCRIPTED:
            return await off_the_loop(lambda: audio.to_mu_law(scripted.speak(fields["input"])))
        headers: Mapping[str, str] = {}
        fields["response_format"] = "pcm" if route.provider == "openrouter" else "wav"
        if self._gateway:
            body = (await self._gateway.call("aspeech", route, fields)).content
        else:
            asked = encode(_with_model(route, fields))
            status, headers, body = await self._pool.post(
                *address(route, "/audio/speech"), asked, log
            )
            if status != 200 or (body[:1] == b"{" and "audio" not in _type(headers)):
                read_response(route, status, headers, body)  # raises the error that it holds
        try:
            return await off_the_loop(_telephone_audio, body, _type(headers), fields)
        except audio.UnusableAudio as error:
            raise Failure("retry", f"The audio cannot be used: {error}.", is_billed=True) from None

    async def _recognition(self, route: Route, fields: Json, sound: bytes, log: AttemptLog) -> Json:
        if route.provider == SCRIPTED:
            return {"text": await off_the_loop(scripted.transcribe, audio.from_mu_law(sound))}
        if self._gateway:
            fields["file"] = "speech.wav", _wav(sound), "audio/wav"
            return {"text": (await self._gateway.call("atranscription", route, fields)).text}
        url, headers = address(route, "/audio/transcriptions")
        is_json = route.provider == "openrouter"
        upload = _Upload(_with_model(route, fields), sound, is_json)
        headers |= {} if is_json else _MULTIPART
        return read_response(route, *await self._pool.post(url, headers, upload, log))


class _Upload:
    """Made only while it is written, so that a waiting call holds no second copy of its audio."""

    def __init__(self, fields: Json, sound: bytes, is_json: bool) -> None:
        self._fields, self._sound, self._is_json = fields, sound, is_json

    def __bytes__(self) -> bytes:
        wav = _wav(self._sound)
        if self._is_json:
            file = {"data": base64.b64encode(wav).decode(), "format": "wav"}
            return encode(self._fields | {"input_audio": file})
        parts = [
            b"%b\r\n\r\n%b" % (encode(name), one.encode() if type(one) is str else encode(one))
            for name, one in self._fields.items()
        ]
        parts.append(b'"file"; filename="speech.wav"\r\nContent-Type: audio/wav\r\n\r\n' + wav)
        start = b"--%b\r\nContent-Disposition: form-data; name=" % _BOUNDARY
        return b"".join(start + part + b"\r\n" for part in parts) + b"--%b--\r\n" % _BOUNDARY


def _wav(sound: bytes) -> bytes:
    return audio.to_wav(audio.from_mu_law(sound))


def _with_model(route: Route, fields: Json) -> Json:
    fields = {"model": route.bare_model, **fields}
    return fields | dict(fields.pop("extra_body", {}))


def _type(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").lower()


def _telephone_audio(body: bytes, content_type: str, fields: Json) -> bytes:
    """Return a response's audio as mu-law. Bare samples come at 24 kHz, unless the type says."""
    if fields["response_format"] == "pcm" and "pcm" in content_type and body[:4] != b"RIFF":
        rate = re.search(r"rate=(\d{1,6})", content_type)
        body = audio.wav_header(len(body), int(rate[1]) if rate else 24_000) + body
    if audio.rms(samples := audio.from_wav(body)) < FAINTEST:
        raise audio.UnusableAudio("it is silent")
    return audio.to_mu_law(samples)
