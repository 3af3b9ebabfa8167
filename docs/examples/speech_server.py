"""Serves open speech models on this machine, at OpenAI's two audio routes.

    pip install aiohttp torch transformers scipy piper-tts "misaki[zh]"
    python speech_server.py [PORT]

It speaks with `piper`, `kokoro` (Chinese) or `espeak-ng`, and listens with any `whisper-*`. Each
model is downloaded from the Hugging Face Hub when it is first asked for.
"""

import asyncio
import io
import json
import subprocess
import sys
import wave
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from aiohttp import web
from huggingface_hub import hf_hub_download
from misaki.zh import ZHG2P
from piper import PiperVoice
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import AutoProcessor, WhisperForConditionalGeneration

KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
ONE_AT_A_TIME = ThreadPoolExecutor(1)


@cache
def piper_voice(name):  # such as en_US-ljspeech-medium
    path = f"{name.partition('_')[0]}/{name.replace('-', '/')}/{name}.onnx"
    files = (hf_hub_download("rhasspy/piper-voices", path + ending) for ending in ("", ".json"))
    return PiperVoice.load(*files)


def piper(text, voice):
    with wave.open(sound := io.BytesIO(), "wb") as file:
        piper_voice(voice).synthesize_wav(text, file)
    return sound.getvalue()


@cache
def kokoro_voice(name):  # such as zf_xiaoxiao, taken from ./voices if it is there
    own = Path("voices", Path(f"{name}.bin").name)
    styles = np.fromfile(own if own.exists() else hf_hub_download(KOKORO, own.as_posix()), "<f4")
    tokenizer = json.loads(Path(hf_hub_download(KOKORO, "tokenizer.json")).read_bytes())
    model = onnxruntime.InferenceSession(hf_hub_download(KOKORO, "onnx/model.onnx"))
    return model, styles.reshape(-1, 1, 256), tokenizer["model"]["vocab"], ZHG2P()


def kokoro(text, voice):
    model, styles, vocabulary, to_phonemes = kokoro_voice(voice)
    # Its Chinese front end has no sounds for Latin letters, which ids are full of.
    letters = (
        "ei bi si di i ef ʤi eiʧ ai ʤei kei el em en ou pi kju ɑɹ es ti ju vi dʌbəlju eks wai zi"
    )
    names = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", letters.split(), strict=True))
    phonemes = "".join(names.get(one, one) for one in to_phonemes(text)[0])
    tokens, parts = [vocabulary[one] for one in phonemes if one in vocabulary], []
    for some in (tokens[at : at + 500] for at in range(0, len(tokens), 500)):
        inputs = {"input_ids": [[0, *some, 0]], "style": styles[len(some)]}
        parts.append(model.run(None, inputs | {"speed": np.ones(1, "f4")})[0].ravel())
    wavfile.write(sound := io.BytesIO(), 24_000, np.concatenate(parts))
    return sound.getvalue()


def espeak(text, voice):
    command = ["espeak-ng", f"-v{voice}", "--stdout"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


@cache
def whisper_model(name):
    load = (AutoProcessor.from_pretrained, WhisperForConditionalGeneration.from_pretrained)
    return [one(f"openai/{name}") for one in load]


def whisper(name, file, language):
    processor, model = whisper_model(name)
    rate, samples = wavfile.read(file)
    signal = resample_poly(samples / 32768, 16_000, rate)
    whole = {"truncation": False, "padding": "longest"} if len(signal) > 30 * 16_000 else {}
    features = processor(signal, sampling_rate=16_000, return_tensors="pt", **whole).input_features
    tokens = model.generate(features, language=language, return_timestamps=bool(whole))
    return processor.decode(tokens[0], skip_special_tokens=True)


async def run(work, *arguments):
    try:
        return await asyncio.get_running_loop().run_in_executor(ONE_AT_A_TIME, work, *arguments)
    except Exception as error:
        raise web.HTTPBadRequest(text=repr(error)) from None


async def speech(request):
    asked = await request.json()
    if not (speak := {"piper": piper, "kokoro": kokoro, "espeak-ng": espeak}.get(asked["model"])):
        raise web.HTTPNotFound(text="The models are piper, kokoro and espeak-ng.")
    sound = await run(speak, asked["input"], asked["voice"])
    return web.Response(body=sound, content_type="audio/wav")


async def transcription(request):
    form = await request.post()
    text = await run(whisper, form["model"], form["file"].file, form.get("language"))
    return web.json_response({"text": text})


if __name__ == "__main__":
    app = web.Application(client_max_size=25_000_000)
    app.router.add_post("/v1/audio/speech", speech)
    app.router.add_post("/v1/audio/transcriptions", transcription)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8100)
