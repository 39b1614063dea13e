"""The default model for `pio run`: the file that $SAYSO_MODEL names, or else a placeholder."""

import os

import numpy as np

from sayso.audio import RATE, Samples
from sayso.engine.itakura import SCORE_PER_BIT, build_itakura_model, extract_itakura_utterance
from sayso.model import Model
from sayso.model.file import load_model

_TONES_HZ = {"low": 500, "high": 1500}


def load_default_model() -> Model:
    path = os.environ.get("SAYSO_MODEL")
    return load_model(path) if path else build_tone_model()


def generate_tone(keyword: str) -> Samples:
    """Return an utterance of a placeholder keyword: a 0.4 s tone padded with silence."""
    wave = 8000 * np.sin(2 * np.pi * _TONES_HZ[keyword] * np.arange(0.4 * RATE) / RATE)
    return np.pad(wave, RATE // 4).astype(np.int16)


def build_tone_model() -> Model:
    """Return a model that distinguishes a low tone from a high one and needs no recordings."""
    templates = [
        frames
        for keyword in _TONES_HZ
        if (frames := extract_itakura_utterance(generate_tone(keyword)))
    ]
    return build_itakura_model(
        list(_TONES_HZ), templates, [0, 1], -SCORE_PER_BIT, SCORE_PER_BIT // 2
    )
