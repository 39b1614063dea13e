"""Writes an encoder's two files: its weights with a background model, and its engine model."""

from dataclasses import replace
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from sayso.audio import RATE
from sayso.base.files import write_file_atomically
from sayso.enrollment.encoder_models import get_encoder_path
from sayso.model import Model, TunedFrames
from sayso.model.file import encode_model
from sayso.training.encoder.network import DELAY_HOPS, HOPS_PER_STEP
from sayso.training.encoder.phones import SILENCE
from sayso.training.encoder.pretrained import (
    SHAPES,
    WEIGHTS_DIRECTORY,
    Size,
    pack_fields,
    serialise_weights,
)
from sayso.training.encoder.quantisation import quantise_layers, quantise_probe
from sayso.training.finetuning.plan import SCORE_SPAN
from sayso.training.pretraining.background import embed_frames, fit_background_model
from sayso.training.pretraining.batches import select_features
from sayso.training.pretraining.examples import UNLABELLED, Examples
from sayso.training.pretraining.losses import Parameters
from sayso.training.pretraining.trainer import pack_parameters
from sayso.training.similarity import measure_similarity

_MAX_FRAMES, _PROBE_STEPS = 2_000_000, 200_000
_SAMPLE_EXCERPTS, _SAMPLE_HOPS = 256, 96
_IMPOSTOR_MARGINS_Q12 = {"large": -30, "medium": -110, "compact": 0, "small": -160}
"""Added to the measured impostor cosine, which sets the thresholds of enrolled keywords. Chosen
on development speakers and calls, for about four false accepts an hour with forty keywords."""


def write_encoder(
    random: Generator,
    size: Size,
    parameters: Parameters,
    examples: Examples,
    background_steps: int,
    directory: Path,
) -> None:
    shape, layers = SHAPES[size], parameters.layers
    frames = np.asarray(
        select_features(jnp.asarray(examples.frames[:_MAX_FRAMES]), shape.front_end)
    )
    vectors = embed_frames(layers, frames)
    generator, likelihood = fit_background_model(random, vectors, background_steps)
    print(f"{size}: background log likelihood {likelihood:.2f}", flush=True)
    weights = pack_parameters(parameters) | pack_fields("background", generator)
    weights["speech_probe"] = _fit_speech_probe(vectors, examples.labels[:, 0])
    write_file_atomically(directory / f"{size}.npz", serialise_weights(weights))

    starts = random.integers(len(frames) - _SAMPLE_HOPS, size=(_SAMPLE_EXCERPTS, 1))
    quantised = quantise_layers(layers, frames[starts + np.arange(_SAMPLE_HOPS)])
    no_vectors, empty = np.zeros((0, shape.outputs), np.int8), np.zeros(0, np.uint8)
    probe = quantise_probe(weights["speech_probe"])
    tuned = TunedFrames(no_vectors, quantised, np.zeros(0, np.int16), empty, empty, empty, probe)
    measured = measure_similarity(quantised, vectors)
    chance_q12 = min(measured.chance_q12 + _IMPOSTOR_MARGINS_Q12[size], 1 << 12)
    teachable = replace(measured, chance_q12=chance_q12)
    front_end = replace(shape.front_end, sample_rate=RATE)  # Enrollment runs at 8 kHz.
    model = Model((), front_end, empty, empty, tuned, 0, SCORE_SPAN, teachable=teachable)
    path = get_encoder_path(size)
    is_package = directory == WEIGHTS_DIRECTORY
    write_file_atomically(path if is_package else directory / path.name, encode_model(model))


def _fit_speech_probe(
    vectors: NDArray[np.float32], states: NDArray[np.uint8]
) -> NDArray[np.float32]:
    """Return the weights and bias of the log odds of speech. `states` labels each frame."""
    vectors = vectors[:_PROBE_STEPS]
    described = np.roll(states, DELAY_HOPS)[HOPS_PER_STEP - 1 :: HOPS_PER_STEP][: len(vectors)]
    is_known = described != UNLABELLED
    # Regularisation keeps the weights within the engine's 8 bits.
    fitted = LogisticRegression(C=0.01).fit(vectors[is_known], described[is_known] != SILENCE)
    return np.append(fitted.coef_, fitted.intercept_).astype(np.float32)
