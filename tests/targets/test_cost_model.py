"""The cost model's limit checks. tests/firmware/test_cost.py compares it with measurements."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.base.errors import SaysoError
from sayso.cli.info import run_info
from sayso.model import ItakuraFrames
from sayso.model.file import save_model
from sayso.targets.boards import get_board
from sayso.targets.cost_model import (
    MAX_LOAD,
    compute_itakura_frame_budget,
    estimate_combined_cost,
    estimate_cost,
)
from support.random_models import create_itakura_model, create_tuned_model

MICROBIT = get_board("microbit")
TUNED, ITAKURA = create_tuned_model(), create_itakura_model()
CORES = ["m0", "m0plus", "m1", "m3", "m4", "m7", "m23", "m33", "m35p", "m55", "m85"]


def make_board(core, options="", **changes):
    return replace(MICROBIT, core=f"cortex-{core}", core_options=options, **changes)


def make_itakura_model(frames):
    lengths = np.diff([*range(0, frames, 10), frames]).astype(np.uint8)
    zeros = ItakuraFrames(np.zeros((frames, 10), np.int16), np.zeros(frames, np.int16))
    return replace(ITAKURA, template_words=lengths * 0, template_lengths=lengths, frames=zeros)


def test_a_small_model_fits_a_microbit():
    predicted = estimate_cost(TUNED, MICROBIT)
    assert predicted.fits
    assert predicted.instructions < predicted.cycles
    assert predicted.load == pytest.approx(predicted.cycles / 16e6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"flash_bytes": 16_384}, "flash, and microbit has 16,384"),
        ({"ram_bytes": 2048}, "RAM, and microbit has 2,048"),
        ({"clock_hz": 2_000_000}, "time at 2 MHz"),
    ],
)
def test_each_exceeded_limit_is_reported(change, message):
    predicted = estimate_cost(TUNED, replace(MICROBIT, **change))
    assert not predicted.fits
    assert [message in problem for problem in predicted.problems] == [True]


def test_core_without_extensions_costs_the_same_as_its_baseline():
    def get_cost(*core):
        return estimate_cost(TUNED, make_board(*core)).instructions

    assert get_cost("m33", "+nodsp") == get_cost("m3") > get_cost("m33")
    assert get_cost("m55", "+nomve") == get_cost("m4") > get_cost("m55")
    assert get_cost("m23") == get_cost("m0plus") == get_cost("m0")


def test_fast_clock_adds_flash_wait_cycles():
    fast = make_board("m0plus", clock_hz=125_000_000, pyocd_target=None)
    slow_clock, on_chip, serial = (
        estimate_cost(ITAKURA, board).cycles
        for board in (MICROBIT, fast, replace(fast, name="RP2040"))
    )
    assert slow_clock < on_chip < serial


def test_load_covers_the_converter_in_speech_and_in_quiet():
    predicted = estimate_cost(TUNED, MICROBIT)
    converter_cycles = 900_000
    assert predicted.cycles > 1.4 * predicted.instructions + converter_cycles
    assert converter_cycles / 16e6 < predicted.quiet_load < predicted.load / 2


def test_two_models_that_each_fit_may_not_fit_together():
    other = create_tuned_model(seed=1)
    alone = estimate_cost(TUNED, MICROBIT)
    board = replace(MICROBIT, flash_bytes=alone.flash_bytes + 1000)
    together = estimate_combined_cost([TUNED, other], board)
    assert estimate_cost(other, board).fits
    assert "flash" in together.problems[0]
    assert together.instructions == pytest.approx(2 * alone.instructions, abs=1)
    assert alone.cycles < together.cycles < 2 * alone.cycles  # They share the converter.
    assert alone.ram_bytes < together.ram_bytes


def test_a_shared_encoder_takes_flash_once():
    shared, separate = (
        estimate_combined_cost([TUNED, create_tuned_model(seed=seed)], MICROBIT).flash_bytes
        for seed in (0, 1)
    )
    assert separate - shared == sum(a.nbytes for layer in TUNED.layers for a in layer.arrays)


def test_info_checks_several_models_against_one_chip(tmp_path):
    save_model(TUNED, tmp_path / "a.sayso")
    chip = "core=cortex-m0,clock=16MHz,flash=256kB,ram=16kB"
    run_info(tmp_path / "a.sayso", device=chip)
    with pytest.raises(SaysoError, match="does not fit: it needs"):
        run_info(tmp_path / "a.sayso", [tmp_path / "a.sayso"] * 5, device=chip)


@given(
    st.sampled_from(CORES),
    st.integers(1, 200),
    st.integers(8, 512),
    st.integers(2, 128),
)
def test_frame_budget_fits_and_is_within_20_frames_of_the_limit(core, megahertz, flash_kb, ram_kb):
    board = make_board(
        core, clock_hz=megahertz * 10**6, flash_bytes=flash_kb * 1024, ram_bytes=ram_kb * 1024
    )
    frames = compute_itakura_frame_budget(board, len(ITAKURA.words))
    if frames:
        predicted = estimate_cost(make_itakura_model(frames), board)
        assert predicted.fits and predicted.load <= MAX_LOAD
    assert not estimate_cost(make_itakura_model(frames + 20), board).fits
