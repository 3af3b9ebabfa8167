"""Telephone audio: 16-bit mono samples at 8 kHz, to and from G.711 mu-law and WAV."""

import math
import struct

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.int16]

RATE = 8000  # samples a second, and so bytes of mu-law too
SILENCE = b"\xff"  # in mu-law
LONGEST_SECONDS = 300
_RATES = range(4000, 192_001)
_PCM, _FLOAT, _MU_LAW, _EXTENSIBLE = 1, 3, 7, 0xFFFE
_UNKNOWN_SIZE = 0x7FFF0000  # a server that streams writes this or more, or else 0


class UnusableAudio(ValueError):
    """The message is a clause that says what is wrong with it."""


def _mu_law_tables() -> tuple[NDArray[np.uint8], Samples]:
    """Return G.711's code for each 16-bit pattern, and its sample for each code."""
    samples = np.arange(1 << 16, dtype=np.uint16).view(np.int16).astype(np.int32)
    coarse = (samples + 2) >> 2  # G.711 takes 14 bits
    biased = np.minimum(np.abs(coarse) + 33, 0x1FFF)
    segment = np.frexp(biased)[1] - 6
    codes = (coarse < 0) << 7 | segment << 4 | biased >> (segment + 1) & 15
    bits = ~np.arange(256) & 0xFF
    size = (((bits & 15) << 3) + 132 << (bits >> 4 & 7)) - 132
    return (~codes).astype(np.uint8), np.where(bits & 128, -size, size).astype(np.int16)


_CODES, _LEVELS = _mu_law_tables()


def to_mu_law(samples: Samples) -> bytes:
    return _CODES[samples.view(np.uint16)].tobytes()


def from_mu_law(codes: bytes) -> Samples:
    return _LEVELS[np.frombuffer(codes, np.uint8)]


def clipped(signal: NDArray[np.floating]) -> Samples:
    rounded: Samples = np.rint(signal).clip(-32768, 32767).astype(np.int16)
    return rounded


def rms(signal: NDArray[np.number]) -> float:
    return math.sqrt(np.square(signal, dtype=np.float64).mean()) if len(signal) else 0.0


def resample(signal: NDArray[np.number], rate: int, to: int = RATE) -> NDArray[np.floating]:
    """Return the signal at another rate, without the frequencies that either rate cannot carry."""
    if rate == to:
        return signal.astype(np.float32)
    common = math.gcd(rate, to)
    # The padding keeps the end from wrapping round to the start, at a length that is quick.
    least = math.ceil((len(signal) / rate + 0.02) * common)
    step = 1 << max(0, least.bit_length() - 3)
    blocks = math.ceil(least / step) * step
    size, new_size = blocks * rate // common, blocks * to // common
    spectrum = np.fft.rfft(signal.astype(np.float32), size)[: min(size, new_size) // 2]
    edge = len(spectrum) // 20  # a sheer cut would ring
    spectrum[len(spectrum) - edge :] *= np.cos(np.linspace(0, np.pi / 2, edge)) ** 2
    return np.fft.irfft(spectrum, new_size)[: round(len(signal) * to / rate)] * (to / rate)


def to_wav(samples: Samples, rate: int = RATE) -> bytes:
    return wav_header(2 * len(samples), rate) + samples.astype("<i2").tobytes()


def wav_header(size: int, rate: int) -> bytes:
    """Return what goes before so many bytes of 16-bit mono samples."""
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, _PCM, 1, rate, 2 * rate, 2, 16)
    return struct.pack("<4sI4s24s4sI", b"RIFF", 36 + size, b"WAVE", form, b"data", size)


def from_wav(wav: bytes) -> Samples:
    """Return a WAV file's sound as telephone audio. Raises `UnusableAudio`.

    The `wave` module reads neither floats nor the open-ended files of a server that streams.
    """
    form, data = _chunks(wav)
    kind, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", form)
    if kind == _EXTENSIBLE:
        kind = int.from_bytes(form[24:26], "little")
    if (kind, bits) not in ((_PCM, 16), (_FLOAT, 32), (_MU_LAW, 8)):
        raise UnusableAudio(f"it has {bits}-bit samples of format {kind}, and not 16-bit PCM")
    if rate not in _RATES or channels not in (1, 2):
        raise UnusableAudio(f"it claims {channels} channels at {rate:,} Hz")
    frames = len(data) // (width := channels * bits // 8)
    if not frames:
        raise UnusableAudio("it is empty")
    if frames > LONGEST_SECONDS * rate:
        raise UnusableAudio(
            f"it lasts {frames / rate:,.0f} s, and the limit is {LONGEST_SECONDS} s"
        )
    data = data[: frames * width]
    signal: NDArray[np.number]
    if kind == _FLOAT:
        if not np.isfinite(signal := np.frombuffer(data, "<f4")).all():
            raise UnusableAudio("some of its samples are not numbers")
        signal = signal.clip(-1, 1) * 32767
    else:
        signal = np.frombuffer(data, "<i2") if kind == _PCM else from_mu_law(data)
    return clipped(resample(signal if channels == 1 else signal.reshape(-1, 2).mean(axis=1), rate))


def _chunks(wav: bytes) -> tuple[bytes, bytes]:
    """Return the format and the samples of a WAV file."""
    if not wav:
        raise UnusableAudio("it is empty")
    if (wav[:4], wav[8:12]) != (b"RIFF", b"WAVE"):
        raise UnusableAudio(f"it is not a WAV file, but starts with {wav[:12]!r}")
    at, form = 12, b""
    while at + 8 <= min(len(wav), 1 << 16):
        name, size = struct.unpack_from("<4sI", wav, at)
        at += 8
        if name == b"data" and len(form) >= 16:
            if not 0 < size < _UNKNOWN_SIZE:
                return form, wav[at:]
            if at + size <= len(wav):
                return form, wav[at : at + size]
        if name == b"fmt ":
            form = wav[at : at + size]
        at += size + size % 2
    raise UnusableAudio("the WAV file is cut off or damaged")
