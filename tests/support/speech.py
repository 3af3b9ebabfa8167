"""The test server with OpenAI's two audio routes. Its voice and listener are the scripted ones."""

import base64
import inspect
import json
from dataclasses import dataclass
from itertools import chain

from aiohttp import web

from seatau_harness.scripted.speech import speak, transcribe
from seatau_harness.voice.audio import clipped, from_wav, resample, to_wav
from support.server import Provider, error

RATE = 24_000


@dataclass
class AudioCall:
    role: str
    fields: dict
    wav: bytes = b""

    @property
    def text(self):
        return self.fields["input"] if self.role == "tts" else transcribe(from_wav(self.wav))


def spoken(text):
    return to_wav(clipped(resample(speak(text), 8000, RATE)), RATE)


def audio(body, kind="audio/wav"):
    return web.Response(body=body, headers={"Content-Type": kind})


class SpeechProvider(Provider):
    """`on_audio` takes an `AudioCall`, as a behaviour takes a `Call`."""

    def __init__(self, behaviour=None, on_audio=None):
        super().__init__(behaviour)
        self.on_audio, self.audio_calls = on_audio, []
        self.speech = {"tts_model": "openai/voice", "tts_voice": "ann", "asr_model": "openai/ear"}
        self.speech["speech_complexity"] = "control"

    def flags(self, *cell):
        """With the models in `speech`, since a flag that is given twice would add to them."""
        chosen = [
            (f"--{key.replace('_', '-')}", *names.split()) for key, names in self.speech.items()
        ]
        return [*super().flags(*cell), "--channels", "speech", *chain(*chosen)]

    def texts(self, role):
        return [call.text for call in self.audio_calls if call.role == role]

    async def _handle(self, request):
        if request.path.endswith("/audio/speech"):
            call = AudioCall("tts", await request.json())
            if not call.fields.get("voice") or not 0 < len(call.text) <= 4096:
                return error(400, "Give a voice, and an input of 1 to 4096 characters.")
        elif not request.path.endswith("/audio/transcriptions"):
            return await super()._handle(request)
        elif request.content_type == "application/json":  # as OpenRouter takes it
            fields = json.loads(await request.read())
            call = AudioCall("asr", fields, base64.b64decode(fields.pop("input_audio")["data"]))
        else:
            fields = dict(await request.post())
            with fields.pop("file").file as file:
                call = AudioCall("asr", fields, file.read())
        if unknown := call.fields.keys() & {"seed", "max_tokens", "messages", "service_tier"}:
            return error(400, f"Unknown parameter: {unknown}")
        self.audio_calls.append(call)
        response = self.on_audio and self.on_audio(call)
        response = await response if inspect.isawaitable(response) else response
        if response is not None:
            return web.json_response(response) if isinstance(response, dict) else response
        if call.role == "asr":
            return web.json_response({"text": call.text})
        if call.fields["response_format"] == "pcm":
            return audio(spoken(call.text)[44:], f"audio/pcm;rate={RATE};channels=1")
        return audio(spoken(call.text))
