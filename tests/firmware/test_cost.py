"""Instructions and bytes, counted under QEMU. The counts are exact, so nothing here is timed."""

import subprocess
from dataclasses import replace
from functools import cache

import pytest
from benchmarks.cost import gate
from benchmarks.cost.converter import profile_converter
from benchmarks.cost.measure import build_listener, run_listener
from benchmarks.cost.toolchain import CORES, Toolchain
from benchmarks.cost.trace import profile_firmware
from benchmarks.cost.workloads import create_seeded_workloads, create_sized_model, generate_speech

from sayso.link import pico
from sayso.targets.boards import get_board
from sayso.targets.cost_model import estimate_cost
from sayso.toolchain.firmware import HIL, LISTEN, build

WORKLOADS = {workload.name: workload for workload in create_seeded_workloads()}
SMALL, COMPACT, MEDIUM, ITAKURA, LARGE = WORKLOADS


@pytest.fixture(scope="module")
def measurements(tmp_path_factory):
    return cache(lambda core: gate.measure_core(core, tmp_path_factory.mktemp("cost")))


@pytest.mark.parametrize("core", CORES)
def test_costs_do_not_exceed_the_baseline(measurements, core):
    regressed = gate.find_regressions(core, measurements(core))
    assert not regressed, "\n".join(
        [*regressed, "If that is meant: python -m benchmarks.cost.gate"]
    )


@pytest.mark.parametrize("figure", ["speech", "quiet", "flash_bytes", "ram_bytes", "stack_bytes"])
def test_gate_detects_a_regression_of_five_percent(measurements, figure):
    figures = measurements("M4")[SMALL]
    regressed = replace(figures, **{figure: round(1.05 * getattr(figures, figure))})
    (message,) = gate.find_regressions("M4", {SMALL: regressed})
    assert figure in message


@pytest.mark.parametrize("core", CORES)
def test_measured_runs_recognise_their_keywords(measurements, core):
    assert measurements(core)[ITAKURA].correct_count == len(WORKLOADS[ITAKURA].utterances)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("name", WORKLOADS)
def test_the_cost_model_predicts_instructions_within_a_tenth(measurements, core, name):
    predicted = estimate_cost(WORKLOADS[name].model, CORES[core]).instructions
    assert predicted == pytest.approx(measurements(core)[name].speech, rel=0.1)


@pytest.mark.parametrize("core", CORES)
def test_silence_costs_under_a_tenth_of_speech(measurements, core):
    *narrow, wide = measurements(core).values()
    assert all(10 * figures.quiet < figures.speech for figures in narrow)
    assert 3 * wide.quiet < wide.speech  # Its bands are split all the time.


@pytest.mark.parametrize(
    ("core", "max_instructions"),
    [("M0", 2_100_000), ("M3", 1_600_000), ("M4", 800_000), ("RV32", 1_600_000)],
)
def test_small_encoder_fits_its_instruction_budget(measurements, core, max_instructions):
    assert measurements(core)[SMALL].speech <= max_instructions


@pytest.mark.parametrize("core", CORES)
def test_small_encoder_fits_its_memory_budget(measurements, core):
    figures = measurements(core)[SMALL]
    assert figures.flash_bytes <= 18_000
    assert figures.ram_bytes <= 2_500


@pytest.mark.parametrize(
    ("size", "words", "frames", "board"),
    [("small", 100, 8, "microbit"), ("medium", 40, 7, "microbit"), ("large", 40, 8, "pico")],
)
def test_each_size_fits_its_target_board(size, words, frames, board):
    assert estimate_cost(create_sized_model(size, words, frames), get_board(board)).problems == ()


def test_trace_matches_the_tick_counter_and_the_cost_model_bounds_its_cycles(tmp_path):
    model, audio = WORKLOADS[SMALL].model, generate_speech(0.4)
    toolchain = Toolchain(CORES["M0"], tmp_path / "M0")
    firmware = build_listener(toolchain, model)
    traced = profile_firmware(toolchain, firmware, audio, skipped_hops=4)
    counted = run_listener(toolchain, firmware, model, audio).hops[4:].sum()
    assert traced.stages.total() == pytest.approx(counted, rel=0.01)
    predicted = estimate_cost(model, CORES["M0"])
    assert 1.2 < traced.cycles / counted < predicted.cycles / predicted.instructions

    with pytest.raises(AssertionError, match="answered"):
        run_listener(toolchain, firmware, WORKLOADS[ITAKURA].model, audio)


@pytest.mark.parametrize(
    ("board", "name"),
    [
        ("microbit", SMALL),
        ("netduinoplus2", MEDIUM),
        ("mps3-an547", SMALL),
        ("pico", ITAKURA),
        ("pico", LARGE),
        ("rv32", SMALL),
    ],
)
def test_real_firmware_is_no_larger_than_predicted(board, name, tmp_path):
    model, board = WORKLOADS[name].model, get_board(board)
    firmware, predicted = (
        build(model, board, tmp_path, LISTEN if board.microphone else HIL),
        estimate_cost(model, board),
    )
    assert 0.85 * predicted.flash_bytes < firmware.flash_bytes <= predicted.flash_bytes
    ram_bytes = predicted.ram_bytes + predicted.ram_copy_bytes
    assert 0.85 * ram_bytes < firmware.ram_bytes <= ram_bytes


@pytest.mark.parametrize(("core", "max_instructions"), [("M0", 5_500_000), ("M4", 2_200_000)])
def test_compact_encoder_fits_its_instruction_budget(measurements, core, max_instructions):
    assert measurements(core)[COMPACT].speech <= max_instructions


def test_converter_fits_its_cycle_budget(tmp_path):
    toolchain = Toolchain(CORES["M0"], tmp_path / "M0")
    toolchain.engine = []  # The converter does not need it.
    assert 200_000 < profile_converter(toolchain, 16_000, 8000).m0_plus_cycles < 1_000_000


@pytest.mark.parametrize("ram_bytes", [0x42000, 0x20000], ids=["whole", "partial"])
def test_pico_load_with_cache_misses_is_no_higher_than_predicted(ram_bytes, tmp_path):
    model, board = WORKLOADS[LARGE].model, replace(get_board("pico"), ram_bytes=ram_bytes)
    (tmp_path / "speech.u16").write_bytes(pico.simulate_adc(generate_speech(0.8)))
    command = pico.build_emulator_command(
        build(model, board, tmp_path, LISTEN).uf2, tmp_path / "speech.u16"
    )
    statistics = subprocess.run(command, input=b"", capture_output=True, check=True).stderr
    load = int(statistics.split(b"cycles=")[1]) / 0.8 / board.clock_hz
    assert (
        0.75 * estimate_cost(model, board).load < load < min(estimate_cost(model, board).load, 0.6)
    )
