"""Signal levels, and synthetic microphone and room responses."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from sayso.audio.samples import RATE, Samples, Signal

Item = TypeVar("Item")

_RIPPLE_HZ = np.array([0, 200, 450, 800, 1300, 1900, 2600, 3300, 4001, 5000, 6300, 8001])
_NARROWBAND_FRACTION = 0.2
_GAIN_POINTS = 1000


def compute_rms(signal: NDArray[np.floating]) -> float:
    """Return the RMS of `signal` plus 1e-6, so that it is safe as a divisor."""
    return float(np.sqrt(np.einsum("i,i", signal, signal) / max(len(signal), 1))) + 1e-6


def db_to_gain(gain_db: float) -> float:
    return float(10 ** (gain_db / 20))


def sample_log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def sample_microphone_gains(
    random: Generator, size: int, rate: int, spread_db: float = 4
) -> NDArray[np.float64]:
    """Return gains for an FFT of `size` samples: a band-pass with random ripple and tilt."""
    hertz = np.geomspace(1, rate / 2 + 1, _GAIN_POINTS)
    knots = _RIPPLE_HZ[rate / 2 + 1 >= _RIPPLE_HZ]
    ripple_db = random.normal(0, spread_db, len(knots)) * random.uniform(0.2, 1)
    tilt_db = random.normal(0, spread_db / 2) * np.log2(np.maximum(hertz, 200) / 1000)
    low_edge = random.uniform(20, 350)
    wideband = rate > RATE and random.random() > _NARROWBAND_FRACTION
    high_edge = random.uniform(6000, 10_000) if wideband else random.uniform(3000, 6000)
    band = (1 + (low_edge / hertz) ** 4) ** -0.5 * (1 + (hertz / high_edge) ** 24) ** -0.5
    gains = band * 10 ** ((np.interp(hertz, knots, ripple_db) + tilt_db) / 20)
    return np.asarray(np.interp(fft.rfftfreq(size, 1 / rate) + 1, hertz, gains))


def generate_room_response(
    random: Generator, rt60_seconds: float, direct_db: float, rate: int = RATE
) -> Signal:
    """Return an impulse response: the direct path, `direct_db` above early and diffuse echoes."""
    seconds = np.arange(int(rate * min(rt60_seconds, 0.6))) / rate
    has_echo = random.random(len(seconds)) < 0.03 + (seconds / 0.05) ** 2
    echoes = (
        random.normal(size=len(seconds))
        * has_echo
        / np.sqrt(0.03 + (seconds / 0.05) ** 2).clip(0, 1)
    )
    echoes *= 10 ** (-3 * seconds / rt60_seconds)
    echoes[: random.integers(8, 60) * rate // RATE] = 0
    echoes *= db_to_gain(-direct_db) / np.linalg.norm(echoes)
    echoes[0] = 1
    return np.asarray(echoes, np.float32)


def apply_automatic_gain(
    signal: Signal, rate: int, attack_seconds: float, release_seconds: float, max_gain_db: float
) -> Signal:
    """Return `signal` with a gain that steers its RMS towards 1, updated every 10 ms."""
    block = rate // 100
    powers = np.square(np.pad(signal, (0, -len(signal) % block))).reshape(-1, block).mean(axis=1)
    targets_db = np.minimum(-10 * np.log10(powers + 1e-12), max_gain_db).tolist()
    attack, release = (1 - math.exp(-0.01 / each) for each in (attack_seconds, release_seconds))

    def update_gain(gain_db: float, target_db: float) -> float:
        return gain_db + (target_db - gain_db) * (attack if target_db < gain_db else release)

    gains = 10 ** (np.fromiter(accumulate(targets_db, update_gain), np.float32) / 20)
    samples = np.arange(len(signal), dtype=np.float32)
    return signal * np.interp(samples, block * np.arange(len(gains)), gains).astype(np.float32)


def sample_excerpt(random: Generator, sound: Samples | Signal, size: int) -> Signal:
    """Return `size` samples from a random offset in `sound`, looped if needed, at unit RMS."""
    start = random.integers(max(len(sound) - size, 0) + 1)
    source = sound if len(sound) >= size else np.resize(sound, size)
    segment: Signal = source[start : start + size].astype(np.float32)
    segment -= segment.mean()
    segment /= np.float32(compute_rms(segment))
    return segment


def choose_item(random: Generator, choices: Sequence[Item]) -> Item:
    return choices[int(random.integers(len(choices)))]
