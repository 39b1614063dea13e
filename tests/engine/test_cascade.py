"""The cascade, against its main model alone."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.base.errors import UsageError
from sayso.engine import spot
from sayso.engine.binding import lib
from sayso.engine.cascade import CascadeRecognizer
from support.random_models import (
    add_high_band_noise,
    create_gate_model,
    create_itakura_model,
    create_tuned_model,
    create_wideband_model,
    enable_dual_phase,
    make_blocks_sparse,
    make_vowel,
)

RATE = 16_000
MODEL, GATE = create_wideband_model(width=64, blocks=2), create_gate_model()
AUDIO = add_high_band_noise(np.concatenate([make_vowel(seed, 0.6) for seed in range(8)]))
OPEN_GATE, CLOSED_GATE = (replace(GATE, threshold=threshold) for threshold in (-1000, 1000))


def run_cascade(model, gate, blocks):
    recognizer = CascadeRecognizer(model, gate, RATE)
    commands = [command for block in blocks for command in recognizer.push(block)]
    return commands + recognizer.finish(), recognizer.encoded_hops


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("dual_phase", [False, True])
def test_an_open_gate_gives_the_results_of_the_main_model(sparse, dual_phase):
    model = make_blocks_sparse(MODEL) if sparse else MODEL
    model = replace(enable_dual_phase(model) if dual_phase else model, threshold=-200)
    expected = list(spot(model, [AUDIO], RATE))
    assert expected
    assert run_cascade(model, OPEN_GATE, [AUDIO])[0] == expected


def test_a_closed_gate_never_runs_the_main_encoder():
    assert run_cascade(replace(MODEL, threshold=-200), CLOSED_GATE, [AUDIO]) == ([], 0)


def test_the_margin_falls_while_the_gate_is_open_and_recovers_in_silence():
    recognizer = CascadeRecognizer(MODEL, OPEN_GATE, RATE)
    recognizer.push(AUDIO[: RATE // 10])
    initial_margin = recognizer.margin
    recognizer.push(AUDIO)
    assert recognizer.margin < initial_margin - 10
    recognizer.push(np.zeros(500 * RATE, np.int16))
    assert recognizer.margin == initial_margin


def test_the_main_model_listens_while_the_wake_window_is_open():
    model = replace(MODEL, threshold=-200).adjusted(wake="on")
    recognizer = CascadeRecognizer(model, CLOSED_GATE, RATE)
    assert recognizer.push(AUDIO) == []
    lib.sayso_open_window(recognizer.engine)
    commands = recognizer.push(AUDIO[: 2 * RATE])
    assert commands
    assert commands[-1].end > len(AUDIO) / RATE


@pytest.fixture(scope="module")
def gate():
    """A gate with the highest threshold at which it has a candidate."""
    gates = (replace(GATE, threshold=threshold) for threshold in range(400, -400, -8))
    return next(gate for gate in gates if run_cascade(MODEL, gate, [AUDIO])[1])


@settings(max_examples=10, deadline=None)
@given(size=st.integers(50, 5000))
def test_a_selective_gate_encodes_a_part_and_ignores_the_block_size(gate, size):
    model = replace(MODEL, threshold=-200)
    commands, encoded_hops = run_cascade(model, gate, [AUDIO])
    assert commands
    assert encoded_hops < run_cascade(model, OPEN_GATE, [AUDIO])[1]
    blocks = np.split(AUDIO, range(size, len(AUDIO), size))
    assert run_cascade(model, gate, blocks) == (commands, encoded_hops)


@pytest.mark.parametrize(
    ("model", "gate"),
    [(GATE, GATE), (MODEL, MODEL), (MODEL, create_tuned_model()), (create_itakura_model(), GATE)],
)
def test_models_that_do_not_share_features_are_rejected(model, gate):
    with pytest.raises(UsageError, match="small one as its gate"):
        CascadeRecognizer(model, gate)
