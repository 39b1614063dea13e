"""Tells recordings of speech from those of noise and music, by the encoder's speech probe."""

from functools import cache

from sayso.audio import RATE, Samples, downsample_audio
from sayso.engine.binding import HOP_SAMPLES, lib
from sayso.engine.teacher import compute_embeddings
from sayso.enrollment.encoder_models import load_encoder_only_model
from sayso.model import Model, TunedFrames

_MIN_SPEECH_FRACTION = 0.3
_MIN_ODDS_Q3 = 12


def is_speech(chunk: Samples, rate: int = RATE) -> bool:
    """Return whether the probe is confident of speech for a good part of `chunk`."""
    model, samples = _load_encoder(), downsample_audio(chunk, rate)
    assert isinstance(model.frames, TunedFrames) and model.frames.speech_probe is not None
    probe = model.frames.speech_probe.astype(int)
    dots = compute_embeddings(model, samples) @ probe[:-1]
    speech_steps = ((dots >> lib.SAYSO_SCORE_SHIFT) + probe[-1] >= _MIN_ODDS_Q3).sum()
    step_count = len(samples) / HOP_SAMPLES / lib.SAYSO_HOPS_PER_STEP
    return bool(speech_steps > _MIN_SPEECH_FRACTION * step_count)


@cache
def _load_encoder() -> Model:
    return load_encoder_only_model("medium")
