"""Feature-space augmentation for accents and speakers, which is cheaper than generating audio."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sayso.engine.frames import CEPSTRA, NORMALISED_FEATURES, count_frame_features
from sayso.model import FrontEnd

Floats = NDArray[np.float32]

_TREND_CEPSTRA = slice(-NORMALISED_FEATURES, CEPSTRA - NORMALISED_FEATURES)
_TEMPO_SPAN = 0.05
_TEMPO_JITTER = 0.12
_PHONE_FRAMES = 6
# Values at strength 1. Channel bias, drift and frame noise are in feature units.
_FORMANT_SHIFT = 0.13
_SMOOTHING = 0.3
_CHANNEL_BIAS = 6
_DRIFT = 4
_FRAME_NOISE = 2


def sample_time_steps(random: Generator, count: int, length: int) -> NDArray[np.float64]:
    """Return [excerpt, frame]: the time increment in frames, for a random tempo with jitter."""
    log_tempos = random.normal(0, _TEMPO_JITTER, (count, length // _PHONE_FRAMES + 1))
    mean = log_tempos.mean(axis=1, keepdims=True)
    log_tempos += random.uniform(-_TEMPO_SPAN, _TEMPO_SPAN, (count, 1)) - mean
    return np.exp(log_tempos).repeat(_PHONE_FRAMES, axis=1)[:, :length]


def _sample_transforms(
    random: Generator, count: int, front_end: FrontEnd, strength: float
) -> Floats:
    """Return matrices that warp formants and scale their contrast; both are linear in cepstra."""
    angles, orders = np.linspace(0, np.pi, 64), np.arange(1, CEPSTRA + 1)

    def compute_basis(frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
        curves = np.cos(frequencies[..., None] * orders) / orders
        return np.asarray(curves - curves.mean(axis=-2, keepdims=True))

    warps = random.normal(0, strength * _FORMANT_SHIFT, (count, 4)) / orders[:4]
    warped = np.linalg.pinv(compute_basis(angles)) @ compute_basis(
        angles + warps @ np.sin(np.outer(orders[:4], angles))
    )
    smoothing = strength * _SMOOTHING
    contrast = random.normal(0, smoothing / 2, (count, 1, 1))
    contrast = contrast - random.uniform(0, 2 * smoothing, (count, 1, 1)) * orders / CEPSTRA
    transforms = np.tile(np.eye(count_frame_features(front_end), dtype=np.float32), (count, 1, 1))
    transforms[:, :CEPSTRA, :CEPSTRA] = warped.transpose(0, 2, 1) * np.exp(contrast)
    if front_end.trends:
        transforms[:, _TREND_CEPSTRA, _TREND_CEPSTRA] = transforms[:, :CEPSTRA, :CEPSTRA]
    return transforms


class Distortion:
    """`strength` is in [0, 1]. Each example gets a random fraction, so some stay nearly clean."""

    def __init__(
        self, random: Generator, length: int, front_end: FrontEnd, strength: float
    ) -> None:
        count, width = 1024, count_frame_features(front_end)
        self.transforms = _sample_transforms(random, count, front_end, strength)
        knots = np.arange(length // _PHONE_FRAMES + 2)
        blend = np.maximum(0, 1 - abs(np.arange(length)[:, None] / _PHONE_FRAMES - knots))
        drift = _DRIFT * random.standard_normal((4 * count, len(knots), width), np.float32)
        self.offsets = blend.astype(np.float32) @ drift
        self.offsets += _FRAME_NOISE * random.standard_normal(self.offsets.shape, np.float32)
        self.offsets *= strength * random.uniform(0.3, 1.5, (len(drift), 1, 1))
        self.offsets[..., :CEPSTRA] += random.normal(0, _CHANNEL_BIAS, (len(drift), 1, CEPSTRA))

    def apply(self, random: Generator, frames: NDArray[np.int8]) -> NDArray[np.int8]:
        count = len(frames)
        distorted = frames.astype(np.float32) @ random.choice(self.transforms, count)
        distorted += random.choice(self.offsets, count)
        return np.asarray(np.rint(distorted).clip(-127, 127), np.int8)
