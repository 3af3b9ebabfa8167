"""The scripted server with OpenAI's audio routes: ten seconds of 24 kHz WAV for every line."""

import argparse

import numpy as np
import uvloop

from rig.scripts import LINES, scripts_for
from rig.server import Provider, choice, response, serve
from seatau_harness.common.jsontext import encode
from seatau_harness.common.process import room_for
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.voice.audio import clipped, to_wav

SECONDS, RATE = 10, 24_000
WAV = to_wav(clipped(np.random.default_rng(0).normal(0, 3000, SECONDS * RATE)), RATE)
SPOKEN = response(WAV).replace(b"application/json", b"audio/wav", 1)
HEARD = response(encode({"text": LINES["en"][0]}))
SAID = choice(LINES["en"][0])  # just what is heard, or the sweep would doubt the recogniser


class SpeechProvider(Provider):
    def say(self, body: bytes) -> bytes:
        return SAID if body.startswith(b'{"model":"user-en"') else super().say(body)

    def answer(self, body: bytes) -> bytes:
        if body.startswith(b"--"):
            return HEARD
        return SPOKEN if body.startswith(b'{"model":"voice"') else super().answer(body)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.0)
    room_for(12_000)
    scripts = {"retail": scripts_for(open_pack("starter"), "retail")}
    uvloop.run(serve(SpeechProvider(scripts, parser.parse_args().latency, 0)))
