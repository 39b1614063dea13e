"""Encoders with sparse blocks, against their definition in NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from sayso.engine import recognize
from sayso.engine.frames import FEATURES, compute_features
from sayso.engine.teacher import compute_embeddings
from sayso.model.file import decode_model, encode_model
from support.random_models import (
    add_high_band_noise,
    create_tuned_model,
    create_wideband_model,
    enable_dual_phase,
    make_blocks_sparse,
    make_vowel,
)

AUDIO = add_high_band_noise(make_vowel(0, seconds=0.8)[2400:-2400])


def run_layers(layers, values):
    """Return the last layer's output for values[step, input]."""
    for layer in layers:
        activations, residual = values, 0
        if layer.is_sparse:
            padded = np.pad(values, ((layer.taps - 1, 0), (0, 0)))
            sums = sum(row * padded[tap:][: len(values)] for tap, row in enumerate(layer.filter))
            activations = ((sums + layer.filter_biases) >> layer.filter_shift).clip(0, 31)
            residual = values
            assert 0 < (activations > 0).mean() < 1
        sums = (activations @ layer.weights.T + layer.biases) >> layer.shift
        values = (residual + sums).clip(-128 if layer is layers[-1] else 0, 127)
    return values


def measure_min_similarity(actual, expected):
    actual, expected = (
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        for vectors in (actual[:15], expected[:15])
    )
    return (actual * expected).sum(axis=1).min()


@settings(max_examples=12, deadline=None)
@given(st.sampled_from([32, 64, 96, 128]), st.integers(1, 3), st.integers(0, 100))
def test_embeddings_match_the_definition(width, blocks, seed):
    model = make_blocks_sparse(create_wideband_model(width=width, blocks=blocks, seed=seed), seed)
    features = compute_features(AUDIO, model.front_end)[0].astype(int)[:40]
    outputs = run_layers(model.layers, np.hstack([features[0::2, :FEATURES], features[1::2]]))
    assert measure_min_similarity(compute_embeddings(model, AUDIO), outputs) > 0.9998


def test_each_phase_has_its_own_history():
    """The blocks see only the cepstrum, so each phase's input follows from the frames alone."""
    model = make_blocks_sparse(create_wideband_model(width=64))
    model.layers[0].weights[:, 2 * FEATURES :] = 0
    features = compute_features(AUDIO, model.front_end)[0].astype(int)[:40, :FEATURES]
    inputs = np.hstack([np.roll(features, 1, axis=0), features, 0 * features, 0 * features])
    inputs[0, :FEATURES] = 0
    outputs = sum(run_layers(model.layers, inputs[phase::2]) for phase in (0, 1))
    embeddings = compute_embeddings(enable_dual_phase(model), AUDIO)
    assert measure_min_similarity(embeddings, np.trunc(outputs / 2)) > 0.9998


def test_model_file_keeps_a_sparse_encoder():
    model = make_blocks_sparse(create_tuned_model(width=64))
    loaded = decode_model(encode_model(model))
    assert loaded.id == model.id
    assert recognize(loaded, make_vowel(1), forced=True) == recognize(
        model, make_vowel(1), forced=True
    )


def test_a_sparse_weight_takes_half_a_byte():
    dense = create_tuned_model(width=64, blocks=1)
    filter_growth = (8 - dense.layers[1].taps) * 64
    assert make_blocks_sparse(dense).data_bytes == dense.data_bytes - 64 * 64 // 2 + filter_growth


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.full((64, 64), 8, np.int8)}, "weights must be an integer from -8 to 7"),
        ({"filter": np.zeros((6, 64), np.int8)}, "taps must be an integer from 2 to 5"),
        ({"residual_shift": 1}, "residual_shift"),
    ],
)
def test_invalid_sparse_block_is_rejected(change, message):
    block = make_blocks_sparse(create_tuned_model(width=64)).layers[1]
    with pytest.raises(ValueError, match=message):
        type(block)(**structs.asdict(block) | change)
