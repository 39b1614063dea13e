"""Simulation of playback speed, room and microphone responses, and additive noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from sayso.audio import RATE, Samples, downsample_audio, noises
from sayso.audio.acoustics import (
    apply_automatic_gain,
    choose_item,
    db_to_gain,
    generate_room_response,
    sample_excerpt,
    sample_log_uniform,
    sample_microphone_gains,
)
from sayso.audio.samples import Signal
from sayso.engine import compute_features
from sayso.model import FrontEnd

_REVERB_FRACTION = 0.4
_RECORDED_ROOM_FRACTION = 0.55
_AUTOMATIC_GAIN_FRACTION = 0.12
_LOUDNESS_DB = (-50, -18)
_CLIPPED_DB = (-12, 0)
_CLIPPED_FRACTION = 0.08
_FLOOR_SNR_DB = (25, 65)
_NOISE_SECONDS = 12
# Each entry: a noise generator, its fraction of the synthetic noises, and its SNR range in dB.
_NOISES = (
    (noises.generate_steady_noise, 0.3, (3, 25)),
    (noises.generate_music, 0.4, (4, 20)),
    (noises.generate_clatter, 0.22, (3, 20)),
    (noises.generate_tones, 0.08, (5, 25)),
)
_RECORDED_FRACTION = 0.3
_RECORDED_SNR_DB = (3, 22)
_NARROWBAND_FRACTION = 0.15


def sample_speed(random: Generator) -> float:
    """Return a factor for pitch, formants and tempo together. The upper tail models children."""
    if random.random() < 0.25:
        return random.uniform(1.12, 1.36)
    return float(np.exp(random.uniform(-0.14, 0.14)))


def extract_features(
    random: Generator, samples: Samples, front_end: FrontEnd
) -> tuple[NDArray[np.int8], NDArray[np.uint32]]:
    """Return features and their hop indices. Some are of 8 kHz input, which 16 kHz models get."""
    if front_end.sample_rate > RATE and random.random() < _NARROWBAND_FRACTION:
        samples = downsample_audio(samples, front_end.sample_rate)
        front_end = replace(front_end, sample_rate=RATE)
    return compute_features(samples, front_end)


class ChannelSimulator:
    """Random channels and noises, in proportion to `count`, for signals of up to `size` samples."""

    def __init__(
        self,
        random: Generator,
        size: int,
        count: int,
        recorded_noise: Sequence[Samples],
        rate: int,
        impulse_responses: Sequence[Samples] = (),
    ) -> None:
        self._impulse_responses = impulse_responses
        self.size, self._rate = size, rate
        self._channels = [self._sample_channel(random) for _ in range(2 * count)]
        self._noise_floors = [
            noises.generate_steady_noise(random, 2 * size, rate) for _ in range(16)
        ]
        self._recorded_noise = recorded_noise
        self._noises = [
            (generate(random, _NOISE_SECONDS * rate, rate), snr_db)
            for generate, fraction, snr_db in _NOISES
            for _ in range(round(fraction * count))
        ]

    def _sample_channel(self, random: Generator) -> NDArray[np.complex64]:
        gains = sample_microphone_gains(random, self.size, self._rate)
        if random.random() < _REVERB_FRACTION:
            response = generate_room_response(
                random, random.uniform(0.15, 0.8), random.uniform(-7, 14), self._rate
            )
            if self._impulse_responses and random.random() < _RECORDED_ROOM_FRACTION:
                recorded = choose_item(random, self._impulse_responses).astype(np.float32)
                # Without its initial delay, so that the labels stay aligned.
                response = recorded[max(int(abs(recorded).argmax()) - self._rate // 500, 0) :]
                response /= np.linalg.norm(response)
            gains = gains * fft.rfft(response, self.size)
        return gains.astype(np.complex64)

    def apply_channel(
        self, random: Generator, signal: Signal, speed: float
    ) -> tuple[Signal, float]:
        """Return `signal` after a random channel, and its actual speed (a ratio of FFT sizes)."""
        length = fft.next_fast_len(int(self.size / speed * 0.99), real=True)
        channel = choose_item(random, self._channels)
        return fft.irfft(fft.rfft(signal, self.size) * channel, length), self.size / length

    def sample_noise(self, random: Generator, size: int) -> Signal:
        """Return `size` samples of non-speech noise, at a random SNR for speech of RMS 1."""
        signal: Samples | Signal
        if self._recorded_noise and random.random() < _RECORDED_FRACTION:
            signal = choose_item(random, self._recorded_noise)
            snr_db = _RECORDED_SNR_DB
        else:
            signal, snr_db = choose_item(random, self._noises)
        return sample_excerpt(random, signal, size) * np.float32(
            db_to_gain(-random.uniform(*snr_db))
        )

    def digitise_signal(self, random: Generator, signal: Signal) -> Samples:
        """Convert `signal`, of RMS 1, to 16 bits at a random gain, with microphone self-noise."""
        mixed = sample_excerpt(random, choose_item(random, self._noise_floors), len(signal))
        mixed *= db_to_gain(-random.uniform(*_FLOOR_SNR_DB))
        loudness_db = _CLIPPED_DB if random.random() < _CLIPPED_FRACTION else _LOUDNESS_DB
        mixed += signal
        if random.random() < _AUTOMATIC_GAIN_FRACTION:
            attack, release = (sample_log_uniform(random, *s) for s in ((0.01, 0.1), (0.08, 1.5)))
            mixed = apply_automatic_gain(mixed, self._rate, attack, release, random.uniform(15, 40))
        mixed *= 32768 * db_to_gain(random.uniform(*loudness_db))
        return np.asarray(np.rint(mixed).clip(-32768, 32767), np.int16)
