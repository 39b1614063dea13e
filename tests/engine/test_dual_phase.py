"""Dual-phase encoding: the encoder runs twice per step, one hop apart."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.engine import compute_features
from sayso.engine.teacher import compute_embeddings
from sayso.enrollment.session import teach
from sayso.model import FrontEnd, Teachable
from sayso.targets.boards import get_board
from sayso.targets.cost_model import MAX_LOAD, estimate_cost
from sayso.training.encoder.network import compute_activations, normalise_l2, unpack_layers
from sayso.training.encoder.pretrained import SHAPES, load_pretrained
from sayso.training.encoder.quantisation import quantise_layers
from sayso.training.finetuning.plan import Plan
from support.random_models import (
    create_tuned_model,
    create_wideband_model,
    enable_dual_phase,
    make_vowel,
)

FRONT_END = SHAPES["medium"].front_end
LAYERS = unpack_layers(load_pretrained("medium"))
STEPS = 40


def generate_speech(seed):
    return np.concatenate([make_vowel(seed + index, 0.15)[2500:-2500] for index in range(16)])


@pytest.fixture(scope="module")
def single_phase_model():
    frames = np.stack(
        [
            compute_features(generate_speech(16 * seed), FRONT_END)[0][: 2 * STEPS]
            for seed in range(32)
        ]
    )
    plan = Plan(("a",), np.array([5]), 0, 0, 0, 0, {}, FRONT_END)
    return plan.build_model(quantise_layers(LAYERS, frames), np.zeros((1, 5, 32)), [0.0])


@settings(max_examples=5)
@given(st.integers(0, 10_000))
def test_embedding_is_the_mean_of_both_phases(single_phase_model, seed):
    frames = compute_features(generate_speech(seed), FRONT_END)[0][: 2 * STEPS]
    both = jnp.stack([np.pad(frames[:-1], ((1, 0), (0, 0))), frames], axis=1).astype(float)
    early, late = compute_activations(LAYERS, both)[-1].swapaxes(0, 1)
    embeddings = normalise_l2(
        compute_embeddings(enable_dual_phase(single_phase_model), generate_speech(seed))[
            :STEPS
        ].astype(float)
    )
    mean, *single_phase = (
        1 - (embeddings * normalise_l2(value)).sum(axis=1).mean()
        for value in (early + late, early, late)
    )
    assert mean < 0.004 < min(single_phase)


def test_dual_phase_encoding_changes_the_model_id():
    model = create_wideband_model()
    assert enable_dual_phase(model).id != model.id


def test_enrollment_disables_dual_phase_only_over_the_cpu_budget():
    base = enable_dual_phase(replace(create_wideband_model(), teachable=Teachable(1, 0, 2000)))
    board = get_board("microbit")
    slow = replace(board, clock_hz=int(estimate_cost(base, board).cycles / MAX_LOAD) - 100)
    kept = [teach(base=base, board=value).model.front_end.staggered for value in (board, slow)]
    assert kept == [True, False]


@pytest.mark.parametrize(
    ("inputs", "front_end", "cause"),
    [
        (64, FrontEnd(12, cues=True), r"cues \+ trends .* not 1"),
        (48, FrontEnd(12, cues=True, trends=True), "must be 64, not 48"),
    ],
)
def test_dual_phase_encoding_requires_all_inputs(inputs, front_end, cause):
    with pytest.raises(ValueError, match=cause):
        enable_dual_phase(replace(create_tuned_model(inputs=inputs), front_end=front_end))
