"""Synthetic non-speech sounds, so that training and tests need no downloads.

Each generator returns `size` samples at an arbitrary level.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft
from scipy.signal import oaconvolve

from sayso.audio.acoustics import (
    compute_rms,
    db_to_gain,
    sample_log_uniform,
    sample_microphone_gains,
)
from sayso.audio.samples import RATE, Signal

_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_PERIOD = 256


def generate_steady_noise(random: Generator, size: int, rate: int = RATE) -> Signal:
    """Return coloured noise (fan, hiss, rumble), optionally with amplitude modulation or hum."""
    hertz = fft.rfftfreq(size, 1 / rate)
    colour = sample_microphone_gains(random, size, rate, 7) * (hertz + 80) ** random.uniform(
        -1, 0.2
    )
    noise = fft.irfft(fft.rfft(random.normal(size=size)) * colour, size)
    if random.random() < 0.4:
        gains = random.normal(0, random.uniform(1, 6), 2 + size * random.integers(2, 20) // rate)
        noise *= 10 ** (np.interp(np.arange(size), np.linspace(0, size, len(gains)), gains) / 20)
    if random.random() < 0.3:
        hum = _make_note(_sample_timbre(random), np.full(size, random.uniform(45, 400)), rate)
        noise += hum * compute_rms(noise) / compute_rms(hum)
    return np.asarray(noise, np.float32)


def generate_burst(random: Generator, size: int, rate: int = RATE) -> Signal:
    """Return a noise burst, like a door or a clap, that decays by 30 to 60 dB."""
    burst = generate_steady_noise(random, size, rate) * np.geomspace(
        1, db_to_gain(-random.uniform(30, 60)), size
    )
    return burst.astype(np.float32)


def generate_clatter(random: Generator, size: int, rate: int = RATE) -> Signal:
    """Return damped resonances excited by random impulses, like kitchen sounds."""
    track = np.zeros(size)
    seconds = np.arange(rate // 4) / rate
    for _ in range(3):
        min_hertz = sample_log_uniform(random, 150, 2500)  # A table resonates low, and a cup high.
        hertz = np.exp(
            random.uniform(np.log(min_hertz), np.log(rate / 2 - 100), (random.integers(2, 9), 1))
        )
        damping = np.exp(random.uniform(np.log(15), np.log(600), hertz.shape))
        resonance = (np.sin(2 * np.pi * hertz * seconds) * np.exp(-damping * seconds)).sum(axis=0)
        impulses = random.normal(size=size) * (
            rate * random.random(size) < sample_log_uniform(random, 0.8, 24)
        )
        track += oaconvolve(impulses, resonance)[:size]
    water = generate_steady_noise(random, size, rate)
    return (
        track / compute_rms(track) + water * random.uniform(0, 0.7) / compute_rms(water)
    ).astype(np.float32)


def generate_music(random: Generator, size: int, rate: int = RATE) -> Signal:
    """Return 2 to 6 instruments in one key and tempo, and up to 3 drums."""
    beat = int(rate * random.uniform(0.11, 0.3))
    key = random.uniform(55, 110)
    track = np.zeros(size + 8 * beat)
    for _ in range(random.integers(2, 7)):
        timbre, length = _sample_timbre(random), beat * random.choice([1, 2, 2, 4, 8])
        seconds = np.arange(length) / rate
        envelope = np.minimum(seconds / sample_log_uniform(random, 0.003, 0.1), 1)
        envelope *= np.exp(-seconds * sample_log_uniform(random, 0.3, 15)) * random.uniform(0.3, 1)
        envelope *= np.minimum(seconds[::-1] / 0.01, 1)
        vibrato = 1 + random.choice([0, 0, 0.012]) * np.sin(2 * np.pi * 5.5 * seconds)
        min_hertz = key * 2 ** random.integers(4)
        for start in range(0, size, length):
            if random.random() < 0.85:
                pitch = min_hertz * 2 ** (random.choice(_SCALE) / 12)
                track[start : start + length] += (
                    _make_note(timbre, pitch * vibrato, rate) * envelope
                )
    level = compute_rms(track)
    for _ in range(random.integers(4)):
        drum = generate_burst(random, int(beat * random.uniform(0.4, 2)), rate)
        drum *= level * random.uniform(0.3, 1.5) / compute_rms(drum)
        for start in range(beat * random.integers(4), size, beat * random.choice([1, 2, 4])):
            track[start : start + len(drum)] += drum
    return track[:size].astype(np.float32)


def generate_tones(random: Generator, size: int, rate: int = RATE) -> Signal:
    """Return beeps, hum, ring tones and sirens of random pitch and length, separated by gaps."""
    track = np.zeros(size)
    start = 0
    while start < size:
        length = min(int(rate * sample_log_uniform(random, 0.04, 3)), size - start)
        cycles = np.arange(length) / rate * sample_log_uniform(random, 0.3, 20)
        sweep = (0 * cycles, 0 * cycles, np.sin(2 * np.pi * cycles), cycles % 1, cycles // 1 % 2)
        pitch = sample_log_uniform(random, 45, rate / 2 - 200) * 2 ** (
            sweep[random.integers(len(sweep))] * random.uniform(-0.8, 0.8)
        )
        timbre = _sample_timbre(random) if random.random() < 0.6 else np.ones(1)
        sound = _make_note(timbre, pitch.clip(0, rate / 2 - 50), rate)
        if random.random() < 0.25:
            sound += _make_note(
                timbre, (pitch * random.uniform(1.03, 2)).clip(0, rate / 2 - 50), rate
            )
        if random.random() < 0.25:
            sound *= cycles % 1 < 0.5
        track[start : start + length] = sound * np.geomspace(1, random.choice([1, 1, 0.02]), length)
        start += length + int(rate * random.uniform(0, 0.7))
    return track.astype(np.float32)


def _sample_timbre(random: Generator) -> NDArray[np.float64]:
    """Return a random amplitude for each harmonic."""
    harmonics = np.arange(1, random.choice([3, 6, 14, 40]))
    weights = harmonics % 2 if random.random() < 0.3 else random.uniform(0.2, 1, len(harmonics))
    return np.asarray(weights / harmonics ** random.uniform(0.3, 2))


def _make_note(
    timbre: NDArray[np.float64], hertz: NDArray[np.float64], rate: int
) -> NDArray[np.float64]:
    audible = timbre[: max(int(rate / 2 / hertz.max()), 1)]
    period = fft.irfft(np.concatenate([[0], audible]) * -1j, 16 * _PERIOD)
    phases = (np.cumsum(hertz) * len(period) / rate).astype(np.intp) % len(period)
    return np.asarray(period[phases] / compute_rms(period))
