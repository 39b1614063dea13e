"""Additive mixing at a given signal-to-noise ratio (SNR)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sayso.audio import Samples, find_audio, noises, to_samples
from sayso.audio.acoustics import choose_item, compute_rms, db_to_gain, sample_excerpt
from sayso.audio.samples import Signal
from sayso.base.errors import SaysoError
from sayso.corpus.background import read_background

SPEECH_SNR_DB = 10
_NOISE_TRACK_SECONDS = 20


def mix_at_snr(
    signal: Signal,
    noise: Signal,
    snr_db: float,
    signal_level: float | None = None,
    noise_level: float | None = None,
) -> Signal:
    """Return `signal` plus `noise`, scaled so that its level is `snr_db` below the signal's.

    Each level is an amplitude and defaults to the RMS of the whole array. Pass `signal_level` if
    `signal` contains pauses that must not count.
    """
    signal_level = compute_rms(signal) if signal_level is None else signal_level
    noise_level = compute_rms(noise) if noise_level is None else noise_level
    return signal + noise * (signal_level / noise_level * db_to_gain(-snr_db))


def add_recorded_noise(
    audio: Sequence[Samples], noise_path: Path, snr_db: float, seed: int, rate: int
) -> list[Samples]:
    """Mix each utterance with a random segment of `noise_path`, at `snr_db` over its length."""
    random = np.random.default_rng(seed)
    chunks = read_background(find_audio(noise_path), random, rate)
    chunks = [chunk for chunk in chunks if chunk.std() > 0]
    if not chunks:
        raise SaysoError(f"{noise_path}: the noise is silent, so no gain gives {snr_db:g} dB SNR")
    track = np.concatenate(chunks)
    mixtures = []
    for samples in audio:
        noise = track.take(random.integers(len(track)) + np.arange(len(samples)), mode="wrap")
        signal = samples.astype(np.float32)
        mixture = mix_at_snr(signal, noise - noise.mean(), snr_db, float(samples.std()))
        mixtures.append(to_samples(mixture / 32768))
    return mixtures


def generate_noise_tracks(random: Generator, count: int, rate: int) -> list[Samples]:
    """Return `count` tracks of synthetic stationary noise."""
    length = _NOISE_TRACK_SECONDS * rate
    tracks = (noises.generate_steady_noise(random, length, rate) for _ in range(count))
    return [to_samples(track / compute_rms(track) / 20) for track in tracks]


def add_noise_to_speech(random: Generator, speech: Samples, tracks: Sequence[Samples]) -> Samples:
    """Return `speech` at -26 dBFS RMS, mixed with one of `tracks` at `SPEECH_SNR_DB`."""
    noise = sample_excerpt(random, choose_item(random, tracks), len(speech))
    signal = sample_excerpt(random, speech, len(speech))
    return to_samples(mix_at_snr(signal, noise, SPEECH_SNR_DB, 1, 1) / 20)
