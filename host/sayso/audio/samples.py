"""Conversion of a signal of any rate and channel count to the engine's sample format."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import NDArray

RATE = 8000
"""The sample rate in Hz that every model accepts, and the default for all samples."""
WIDE_RATE = 16_000
Samples = NDArray[np.int16]
Signal = NDArray[np.float32]  # Full scale is 1.

_FULL_SCALE = np.float32(32768)
_FRAME_SECONDS = 0.02
_WEAK_POWER_RATIO = 0.01
_STEADY_POWER_RATIO = 4
_CROSSTALK_CORRELATION = 0.9
_RELATED_CORRELATION = 0.3


def to_samples(signal: NDArray[np.floating]) -> Samples:
    """Round a signal whose full scale is 1 to 16 bits, saturating."""
    samples: Samples = np.clip(np.rint(signal * 32768), -32768, 32767).astype(np.int16)
    return samples


def downsample_audio(samples: Samples, rate: int, target_rate: int = RATE) -> Samples:
    """Return `samples` converted from `rate` to `target_rate`, which must not be higher."""
    if rate == target_rate:
        return samples
    return to_samples(soxr.resample(samples / _FULL_SCALE, rate, target_rate))


def resample_blocks(
    blocks: Iterable[Signal], rate: int, target_rate: int = RATE
) -> Iterator[Samples]:
    """Lazily convert consecutive mono `blocks` at `rate` to samples at `target_rate`."""
    if rate == target_rate:
        yield from map(to_samples, blocks)
        return
    resampler = soxr.ResampleStream(rate, target_rate, 1)
    for block in blocks:
        yield to_samples(resampler.resample_chunk(block))
    yield to_samples(resampler.resample_chunk(np.zeros(0, np.float32), last=True))


def mix_to_mono(block: Signal, rate: int) -> Signal:
    """Average the columns of `block`, leaving out dead channels and flipping inverted ones.

    A plain average would halve the level in the first case and cancel the speech in the second.
    """
    if block.shape[1] == 1:
        return block[:, 0]
    length = min(round(rate * _FRAME_SECONDS), len(block))
    centred = block - block.mean(axis=0, dtype=np.float64)
    frames = centred[: len(block) // length * length].reshape(-1, length, block.shape[1])
    powers = np.square(frames).mean(axis=1) + 1e-20
    totals = powers.sum(axis=0)
    loudest = [int(totals.argmax())]
    # Each frame is weighted by its weaker channel, so a transient in one channel has no effect.
    correlation = np.average(
        (frames * frames[:, :, loudest]).mean(axis=1) / np.sqrt(powers * powers[:, loudest]),
        axis=0,
        weights=np.minimum(powers, powers[:, loudest]),
    )
    # A weak channel is dead only if it holds nothing but steady noise or crosstalk.
    steady = powers.max(axis=0) < _STEADY_POWER_RATIO * np.percentile(powers, 10, axis=0)
    weak = totals < _WEAK_POWER_RATIO * totals.max()
    active = ~(weak & (steady | (abs(correlation) > _CROSSTALK_CORRELATION)))
    related = abs(correlation) > _RELATED_CORRELATION
    signs = np.where(related, np.sign(correlation * correlation[related.argmax()]), 1)
    weights = signs * active / active.sum()
    mono: Signal = block @ weights.astype(np.float32)
    return mono
