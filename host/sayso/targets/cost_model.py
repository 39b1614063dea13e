"""Estimation of a model's CPU, flash and RAM use on a board from its shape, without a build.

The rates come from `python -m benchmarks.cost.calibrate`; docs/performance.md has the method.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

from sayso.audio import RATE, WIDE_RATE
from sayso.base.limits import MAX_TEMPLATES
from sayso.engine import HOP_SECONDS, count_work_words
from sayso.engine.frames import count_frame_features
from sayso.model import EncodedFrames, Model
from sayso.targets.boards import STACK_BYTES, Board, list_boards

MAX_LOAD = 0.8
"""The maximum CPU fraction for a model. The remainder is for the application and a margin."""
SPARSE_DENSITY = 0.28
"""The mean fraction of a sparse block's activations that are not zero, in speech."""


@dataclass(frozen=True)
class Cost:
    """CPU use per second of continuous speech, and memory use of the whole firmware."""

    instructions: int
    """The engine's instructions."""
    cycles: int
    """The cycles from the microphone's samples to the result."""
    load: float
    """`cycles` as a fraction of the board's clock: the core's duty cycle in continuous speech."""
    quiet_load: float
    """The duty cycle in a quiet room."""
    flash_bytes: int
    ram_bytes: int
    """The required RAM, including the stack."""
    ram_copy_bytes: int
    """The spare RAM to which start-up copies the program, on a board with `run_from_ram`."""
    problems: tuple[str, ...]
    """One message per exceeded resource limit."""

    @property
    def fits(self) -> bool:
        return not self.problems


@dataclass(frozen=True)
class TunedTerms:
    """The terms of a tuned model's linear cost: counts, or instructions per count and hop."""

    fixed: float
    analyses: float
    """Frame analyses per encoder step."""
    lags: float
    auxiliary: float
    dual_phase: float
    high_band: float
    products: float
    outputs: float
    taps: float
    sparse_inputs: float
    sparse_products: float
    """The products of a sparse block that are not skipped."""
    frames: float
    """The template frames that pruning leaves."""
    templates: float


@dataclass(frozen=True)
class ItakuraTerms:
    fixed: float
    frames: float
    templates: float


@dataclass(frozen=True)
class _CoreProfile:
    tuned: TunedTerms
    itakura: ItakuraTerms
    quiet_instructions: int
    """Per second of silence, excluding the high band."""
    converter_instructions: int
    """Per second of conversion from 16 to 8 kHz."""
    cycles_per_instruction: float
    code_bytes: int
    """The size of the HIL firmware with the larger method, excluding the model data."""


_M0 = _CoreProfile(
    TunedTerms(3720, 886, 840, 6930, 3960, 25500, 1.74, 13.5, 5.17, 15.3, 1.09, 19.7, 83.9),
    ItakuraTerms(19700, 84.2, 301),
    114_000,
    725_000,
    1.4,
    11_500,
)
_M3 = _CoreProfile(
    TunedTerms(2650, 5180, 134, 4710, 2710, 11500, 1.33, 12.6, 4.03, 12.1, 1.04, 16.2, 39.3),
    ItakuraTerms(13500, 61.7, 98),
    95_000,
    514_000,
    1.9,
    10_300,
)
_M4 = _CoreProfile(
    TunedTerms(1120, 3500, 44, 4700, 2690, 8660, 0.577, 9.57, 2.64, 4.34, 0.578, 17.7, 45),
    ItakuraTerms(6090, 34.4, 75.8),
    44_000,
    506_000,
    1.65,
    12_000,
)
_M55 = _CoreProfile(
    TunedTerms(1220, 356, 169, 4370, 2470, 8400, 0.0621, 4.48, 0.704, 7.82, 0.177, 18.1, 28.9),
    ItakuraTerms(3760, 12.6, 90.3),
    25_000,
    539_000,
    2.0,
    10_000,
)
_RV32 = _CoreProfile(
    TunedTerms(3420, 7430, 171, 7220, 5210, 16600, 1.67, 11.8, 5.73, 15.5, 1.4, 11.2, 48.9),
    ItakuraTerms(19700, 97.3, 119),
    131_000,
    525_000,
    1.6,
    13_300,
)


@dataclass(frozen=True)
class _Demand:
    """What one model's engine requires on any board."""

    counts: TunedTerms | ItakuraTerms
    data_bytes: int
    text_bytes: int
    work_bytes: int
    sample_rate: int = RATE
    has_grammar: bool = False


_HARNESS_RAM_BYTES = STACK_BYTES + 800
_ENGINE_RAM_BYTES = 800
_ITAKURA_CODE_BYTES = 2000  # What its method adds to a firmware that has the tuned one.
_AUX_CODE_BYTES, _HIGH_BAND_CODE_BYTES, _DUAL_PHASE_CODE_BYTES = 3000, 1900, 700
_SPARSE_CODE_BYTES = 1000
_KEYWORD_BYTES = 5  # A pointer to the keyword's text, and its NUL terminator.

# Faster clocks incur flash wait states: on code, which is partly cached, and on all model data.
_FLASH_HZ = 32_000_000
_CODE_WAIT_FACTOR = 1.25
_RAM_CODE_FACTOR = 1.025  # The emulated Pico takes up to 2% more than the traced Cortex-M0.
_FLASH_BYTE_SECONDS = 10e-9
_SERIAL_BYTE_SECONDS = 90e-9  # An RP2040 takes 90 cycles for a cache line of 8 bytes.

# A microphone is taken to give 16 kHz. The Pico's port samples at 32 kHz and buffers one second.
_PICO_MICROPHONE_RATE = 32_000
_LOADING_FRACTION = 0.3  # of `converter_instructions`; the rest is one decimation by two
_PORT_INSTRUCTIONS_PER_SAMPLE = 18  # Capture and metering, on a board with a microphone.
_MICROPHONE_FLASH_BYTES = 5300
_PICO_RAM_BYTES, _MICROPHONE_RAM_BYTES = 38_100, 23_500

_UNPRUNED_FRACTION = 0.6  # of the template frames, as measured on real speech

# The sentence search, as measured on real speech.
_TOKEN_OCCUPANCY, _FRAMES_PER_TOKEN, _FRAMES_PER_ARC = 0.75, 6.0, 0.6
_SEARCH_CODE_BYTES = 4600

_ITAKURA_FRAME_BYTES = 22
_ITAKURA_STATE_BYTES = 360
# The budget precedes template selection, so it assumes short templates and long keyword texts.
_FRAMES_PER_TEMPLATE = 10
_TEXT_BYTES_PER_KEYWORD = 32


def count_cost_terms(model: Model) -> TunedTerms | ItakuraTerms:
    frames, templates = len(model.frames), len(model.template_words)
    if not isinstance(model.frames, EncodedFrames):
        return ItakuraTerms(1, frames, templates)
    layers = model.frames.layers
    analyses = 1 if layers[0].weights.shape[1] == count_frame_features(model.front_end) else 2
    dense = [layer for layer in layers if not layer.is_sparse]
    sparse = [layer for layer in layers if layer.is_sparse]
    phases = 1 + model.front_end.staggered
    search_products, search_frames = _count_search_terms(model)
    return TunedTerms(
        fixed=1,
        analyses=analyses,
        lags=analyses * model.front_end.order,
        auxiliary=model.front_end.cues,
        dual_phase=model.front_end.staggered,
        high_band=model.sample_rate > RATE,
        products=_UNPRUNED_FRACTION * model.frames.vectors.size
        + search_products
        + phases * sum(layer.weights.size for layer in dense),
        outputs=phases * sum(layer.biases.size for layer in layers),
        taps=phases * sum(layer.filter.size for layer in dense),
        sparse_inputs=phases * sum(layer.biases.size for layer in sparse),
        sparse_products=SPARSE_DENSITY * phases * sum(layer.weights.size for layer in sparse),
        frames=_UNPRUNED_FRACTION * frames + search_frames,
        templates=templates,
    )


def _count_search_terms(model: Model) -> tuple[float, float]:
    """Return the sentence search's products, and its other work as a count of template frames."""
    if not (grammar := model.grammar):
        return 0, 0
    tokens = min(_TOKEN_OCCUPANCY * grammar.token_capacity, len(grammar.state_vectors))
    rows = min(tokens, len(grammar.vectors))
    frames = _FRAMES_PER_TOKEN * tokens + _FRAMES_PER_ARC * len(grammar.arc_codes)
    return rows * grammar.vectors.shape[1], frames


def estimate_cost(model: Model, board: Board) -> Cost:
    return estimate_combined_cost([model], board)


def estimate_combined_cost(models: Sequence[Model], board: Board) -> Cost:
    """Return the cost of a firmware in which all `models` listen to one microphone at once."""
    demands = [
        _Demand(
            count_cost_terms(model),
            model.data_bytes,
            sum(len(text.encode()) + _KEYWORD_BYTES for text in model.words),
            4 * count_work_words(model),
            model.sample_rate,
            model.grammar is not None,
        )
        for model in models
    ]
    return _predict_cost(board, demands, _count_shared_bytes(models))


def describe_costs(models: Sequence[Model], board: Board | None = None) -> dict[str, Any]:
    """Return the `boards` value of `sayso info --json`, for `board` or else the built-in ones."""
    boards = [board] if board else [entry for entry in list_boards() if not entry.is_native]
    costs = {entry.name: estimate_combined_cost(models, entry) for entry in boards}
    return {name: asdict(cost) | {"fits": cost.fits} for name, cost in costs.items()}


def _count_shared_bytes(models: Sequence[Model]) -> int:
    """Return the flash that the linker saves by keeping one copy of identical encoders."""
    encoders = [
        b"".join(array.tobytes() for layer in model.layers for array in layer.arrays)
        for model in models
    ]
    return sum(map(len, encoders)) - sum(map(len, set(encoders)))


def compute_itakura_frame_budget(board: Board, keyword_count: int) -> int:
    """Return the maximum template frame count within the board's flash, RAM and CPU limits."""

    def exceeds_budget(frames: int) -> bool:
        templates = frames // _FRAMES_PER_TEMPLATE + keyword_count
        demand = _Demand(
            ItakuraTerms(1, frames, templates),
            data_bytes=_ITAKURA_FRAME_BYTES * frames + 2 * templates,
            text_bytes=(_TEXT_BYTES_PER_KEYWORD + _KEYWORD_BYTES) * keyword_count,
            work_bytes=_ITAKURA_STATE_BYTES + 4 * frames,
        )
        return not _predict_cost(board, [demand]).fits

    return bisect_left(range(1, _FRAMES_PER_TEMPLATE * MAX_TEMPLATES), True, key=exceeds_budget)


def _get_profile(board: Board) -> _CoreProfile:
    if board.is_riscv:
        return _RV32
    if board.has_helium:
        return _M55
    if board.core.startswith(("cortex-m0", "cortex-m1", "cortex-m23")):
        return _M0
    return _M3 if board.core == "cortex-m3" or "+nodsp" in board.core_options else _M4


def _is_rp2(board: Board) -> bool:
    """Return whether this is an RP2 chip, which runs from serial flash with a too-small cache."""
    return (board.pyocd_target or board.name).lower().startswith("rp2")


def _count_instructions(core: _CoreProfile, counts: TunedTerms | ItakuraTerms) -> float:
    rates = core.tuned if isinstance(counts, TunedTerms) else core.itakura
    per_hop = sum(rate * count for rate, count in zip(astuple(rates), astuple(counts), strict=True))
    return float(per_hop / HOP_SECONDS)


def _count_input_instructions(board: Board, sample_rates: set[int]) -> float:
    """Return the instructions per second from the microphone to audio at each of `sample_rates`."""
    input_rate = _PICO_MICROPHONE_RATE if _is_rp2(board) else WIDE_RATE
    conversions = sum(
        _LOADING_FRACTION * input_rate / WIDE_RATE
        + (1 - _LOADING_FRACTION) * math.log2(input_rate / rate)
        for rate in sample_rates
    )
    port_instructions = _PORT_INSTRUCTIONS_PER_SAMPLE * input_rate * board.microphone
    return conversions * _get_profile(board).converter_instructions + port_instructions


def _has_serial_flash(board: Board) -> bool:
    return _is_rp2(board) or board.is_riscv  # as on an ESP32-C3


def _count_bytes_read(board: Board, demand: _Demand) -> float:
    """Return the bytes of model data per second. Only serial flash is assumed to be cached."""
    if not isinstance(demand.counts, TunedTerms):
        return demand.data_bytes / HOP_SECONDS
    passes = 1 if _has_serial_flash(board) else 1 + demand.counts.dual_phase
    return passes * demand.data_bytes / (2 * HOP_SECONDS)


def _count_cycles(board: Board, instructions: float, flash_bytes_read: float) -> float:
    multiply_penalty = 0.6 * (board.core == "cortex-m1")  # Its multiply takes three cycles.
    cycles = instructions * (_get_profile(board).cycles_per_instruction + multiply_penalty)
    if board.clock_hz <= _FLASH_HZ or board.is_native:
        return cycles
    wait = _SERIAL_BYTE_SECONDS if _has_serial_flash(board) else _FLASH_BYTE_SECONDS
    code_factor = _RAM_CODE_FACTOR if board.run_from_ram else _CODE_WAIT_FACTOR
    return cycles * code_factor + flash_bytes_read * wait * board.clock_hz


def _count_code_bytes(board: Board, demands: Sequence[_Demand]) -> int:
    tuned = [demand.counts for demand in demands if isinstance(demand.counts, TunedTerms)]
    return (
        _get_profile(board).code_bytes
        + _MICROPHONE_FLASH_BYTES * board.microphone
        + _ITAKURA_CODE_BYTES * (0 < len(tuned) < len(demands))
        + _SEARCH_CODE_BYTES * any(demand.has_grammar for demand in demands)
        + _AUX_CODE_BYTES * any(counts.auxiliary for counts in tuned)
        + _HIGH_BAND_CODE_BYTES * any(counts.high_band for counts in tuned)
        + _SPARSE_CODE_BYTES * any(counts.sparse_inputs for counts in tuned)
        + _DUAL_PHASE_CODE_BYTES * any(counts.dual_phase for counts in tuned)
    )


def _predict_cost(board: Board, demands: Sequence[_Demand], shared_bytes: int = 0) -> Cost:
    core = _get_profile(board)
    data_bytes = sum(demand.data_bytes for demand in demands) - shared_bytes
    text_bytes = sum(demand.text_bytes for demand in demands)
    flash = _count_code_bytes(board, demands) + data_bytes + text_bytes
    ram = _HARNESS_RAM_BYTES
    ram += _PICO_RAM_BYTES if _is_rp2(board) else _MICROPHONE_RAM_BYTES * board.microphone
    ram += sum(_ENGINE_RAM_BYTES + demand.work_bytes for demand in demands)
    ram_copy = min(flash, max(board.ram_bytes - ram, 0)) * board.run_from_ram

    instructions = sum(_count_instructions(core, demand.counts) for demand in demands)
    input_instructions = _count_input_instructions(
        board, {demand.sample_rate for demand in demands}
    )
    flash_fraction = min((flash - ram_copy) / max(data_bytes, 1), 1)
    bytes_read = flash_fraction * sum(_count_bytes_read(board, demand) for demand in demands)
    cycles = _count_cycles(board, instructions + input_instructions, bytes_read)
    load = cycles / board.clock_hz
    quiet_instructions = input_instructions + sum(
        core.quiet_instructions + (demand.sample_rate > RATE) * core.tuned.high_band / HOP_SECONDS
        for demand in demands
    )
    quiet_load = _count_cycles(board, quiet_instructions, 0) / board.clock_hz

    problems = [
        f"it needs {required:,} bytes of {memory}, and {board.name} has {available:,}"
        for memory, required, available in [
            ("flash", flash, board.flash_bytes),
            ("RAM", ram, board.ram_bytes),
        ]
        if required > available
    ]
    if load > MAX_LOAD:
        problems.append(
            f"it needs {load:.0%} of {board.name}'s time at {board.clock_hz / 1e6:g} MHz, "
            f"and at most {MAX_LOAD:.0%} is safe"
        )
    return Cost(
        round(instructions), round(cycles), load, quiet_load, flash, ram, ram_copy, tuple(problems)
    )
