"""Synthetic voices, and the conversion of their output to utterances."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import soxr

from sayso.audio import RATE, Samples, to_samples
from sayso.audio.samples import Signal
from sayso.recording.faults import MARGIN

_AUDIBLE_PEAK_FRACTION = 0.005


@dataclass(frozen=True)
class Speech:
    """A synthesiser's output. A `rate` above the true one simulates a shorter vocal tract."""

    signal: Signal
    rate: float


@dataclass(frozen=True)
class Voice:
    """A speaker that synthesises each keyword `utterance_count` times, with random variation."""

    name: str
    utterance_count: int
    synthesize: Callable[[str, np.random.Generator], Speech]


def to_utterance(speech: Speech, rng: np.random.Generator, rate: int) -> Samples | None:
    """Add a recording's level, margins and noise floor to `speech`. Return None if it is silent."""
    if not speech.signal.any():
        return None
    signal = soxr.resample(speech.signal, speech.rate, rate)
    signal /= np.abs(signal).max()
    audible = np.flatnonzero(np.abs(signal) > _AUDIBLE_PEAK_FRACTION)
    padded = np.pad(signal[audible[0] : audible[-1] + 1], MARGIN * rate // RATE)
    noise = rng.normal(0, 10 ** (rng.uniform(-66, -56) / 20), len(padded))
    return to_samples((padded + noise) * rng.uniform(0.25, 0.7))
