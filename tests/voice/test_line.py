import hashlib
import math
import os
import subprocess
import sys

import numpy as np
import pytest

from seatau_harness.voice.audio import RATE, clipped, from_mu_law, rms, to_mu_law
from seatau_harness.voice.line import PRESETS, SPEECH_RMS, Line, LinePreset

REGULAR = PRESETS["regular"]
HISS = clipped(np.random.RandomState(1).normal(0, 500, 120 * RATE))
QUIET = np.zeros(120 * RATE, np.int16)


def snr(samples):
    return 20 * math.log10(SPEECH_RMS / rms(samples))


def test_the_clean_line_only_sets_the_level_and_codes_the_audio():
    line = Line(PRESETS["control"], 1)
    speech = line.utterance(HISS)
    assert rms(speech) == pytest.approx(SPEECH_RMS, rel=1e-3)
    assert line.carry(speech) == to_mu_law(speech)


@pytest.mark.parametrize("seed", range(6))
def test_noise_is_within_a_decibel_of_its_setting_and_drifts_by_three(seed):
    noise = from_mu_law(Line(LinePreset(REGULAR.snr, REGULAR.drift), seed).carry(QUIET))
    assert snr(noise) == pytest.approx(15, abs=1)
    seconds = [snr(one) for one in noise.reshape(12, 10, RATE).swapaxes(0, 1).reshape(10, -1)]
    assert 3.5 < max(seconds) - min(seconds) < 7.5


def test_drops_bursts_and_muffling_come_at_their_rates():
    lost, bursts, muffled = [], 0, 0
    for seed in range(30):
        carried = from_mu_law(Line(LinePreset(loss=REGULAR.loss), seed).carry(QUIET + 1000))
        lost.append((carried == 0).mean())
        sounds = from_mu_law(Line(LinePreset(bursts_a_minute=1), seed).carry(QUIET))
        bursts += sounds.reshape(-1, RATE // 4).any(axis=1).sum() / 5  # each touches five
        line = Line(REGULAR, seed)
        muffled += sum(snr(line.utterance(HISS[:4000])) > 3 for _ in range(10))
    assert np.mean(lost) == pytest.approx(0.02, abs=0.004)
    assert bursts == pytest.approx(60, abs=18) and muffled == pytest.approx(60, abs=18)


def test_ticks_give_the_same_audio_as_the_whole():
    whole, line = Line(REGULAR, 5).carry(HISS), Line(REGULAR, 5)
    assert b"".join(line.carry(HISS[at : at + 1601]) for at in range(0, len(HISS), 1601)) == whole
    assert whole != Line(REGULAR, 6).carry(HISS)


IN_ANOTHER_PROCESS = """
import hashlib, sys, numpy
from seatau_harness.voice.line import PRESETS, Line
line = Line(PRESETS["regular"], "300 retail 7")
speech = numpy.frombuffer(sys.stdin.buffer.read(), "i2")
print(hashlib.sha256(line.carry(line.utterance(speech))).hexdigest())
"""


def test_one_seed_gives_the_same_audio_in_two_processes():
    command, env = [sys.executable, "-c", IN_ANOTHER_PROCESS], os.environ | {"PYTHONHASHSEED": "1"}
    theirs = subprocess.check_output(command, input=HISS.tobytes(), env=env).decode().strip()
    line = Line(REGULAR, "300 retail 7")
    assert hashlib.sha256(line.carry(line.utterance(HISS))).hexdigest() == theirs
