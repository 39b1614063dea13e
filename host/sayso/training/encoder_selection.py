"""Selection of the largest encoder and front end that the board and the recordings support."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Generic, TypeVar

import numpy as np

from sayso.audio import RATE
from sayso.base.errors import SaysoError
from sayso.model import Layer, Model
from sayso.targets.boards import Board
from sayso.targets.cost_model import estimate_cost
from sayso.training.dataset import Dataset, load_wideband
from sayso.training.encoder.pretrained import SHAPES, Size
from sayso.training.finetuning.plan import Plan

_LENGTH_SCALES = 1, 0.9, 0.8, 0.7, 0.6
_ENROLLMENT_RAM_BYTES = 12_000


Data = TypeVar("Data", Dataset, None)


@dataclass(frozen=True, eq=False)
class Selection(Generic[Data]):
    size: Size
    plan: Plan
    dataset: Data
    """The dataset at the plan's sample rate."""
    notes: list[str]


def select_encoder(
    plan: Plan, dataset: Data, board: Board | None, requested: Size | None
) -> Selection[Data]:
    limits = None if board is None or board.is_native else board
    size, plan = _fit_budget(plan, limits, requested)
    notes = []
    if limits and size == "small" and not requested:
        notes.append(
            f"Only the small encoder fits {limits.name}; it catches fewer commands in noise."
        )
    wideband = _try_front_end(plan, size, limits, sample_rate=SHAPES[size].front_end.sample_rate)
    if wideband.front_end.sample_rate > RATE:
        if dataset is None:
            plan = wideband
        elif wideband_dataset := load_wideband(dataset):
            plan, dataset = wideband, wideband_dataset
        else:
            notes.append(
                "The takes or the background's talk hold nothing above 4 kHz, so the model listens "
                "at 8 kHz. With recordings of 16 kHz it would catch more commands."
            )
    # With dual-phase encoding, a smaller encoder would cost as much as the next size and gain less.
    if limits and size == "large":
        reduced = replace(limits, ram_bytes=limits.ram_bytes - _ENROLLMENT_RAM_BYTES)
        plan = _try_front_end(plan, size, reduced, staggered=True)
    return Selection(size, plan, dataset, notes)


def _try_front_end(plan: Plan, size: Size, board: Board | None, **changes: Any) -> Plan:
    """Return `plan` with `changes` to its front end if that fits `board`, else unchanged."""
    changed = replace(plan, front_end=replace(plan.front_end, **changes))
    return plan if _check_budget(changed, size, board) else changed


def _fit_budget(plan: Plan, board: Board | None, requested: Size | None) -> tuple[Size, Plan]:
    """Return the largest encoder that fits `board`; without one, medium, which fits nearly all.

    Shorter templates cost less accuracy than a smaller encoder, so they are tried first.
    """
    sizes: list[Size] = [requested] if requested else [*SHAPES] if board else ["medium"]
    for size, scaled in product(sizes, map(plan.scale_lengths, _LENGTH_SCALES)):
        narrowband = replace(scaled, front_end=replace(SHAPES[size].front_end, sample_rate=RATE))
        if not (problems := _check_budget(narrowband, size, board)):
            return size, narrowband
    assert board
    raise SaysoError(
        f"A model of {len(plan.keywords)} words with the {size} encoder does not fit {board.name}: "
        f"{'; '.join(problems)}. Use fewer words{', a smaller --size' * (size != 'small')} or a "
        "larger board."
    )


def _check_budget(plan: Plan, size: Size, board: Board | None) -> tuple[str, ...]:
    return estimate_cost(_build_zero_model(plan, size), board).problems if board else ()


def _build_zero_model(plan: Plan, size: Size) -> Model:
    def build_layer(inputs: int, outputs: int, taps: int = 0) -> Layer:
        weights = np.zeros((outputs, inputs), np.int8)
        filter_biases = np.zeros(inputs, np.int16) if taps and shape.density else None
        arrays = np.zeros((taps, inputs), np.int8), weights, np.zeros(outputs, np.int16)
        return Layer(*arrays, 0, 0, filter_biases=filter_biases)

    shape, count = SHAPES[size], len(plan.keywords)
    layers = (
        build_layer(shape.inputs, shape.width),
        *[build_layer(shape.width, shape.width, shape.taps)] * shape.blocks,
        build_layer(shape.width, shape.outputs),
    )
    return plan.build_model(
        layers,
        np.zeros((count, plan.lengths.max(), shape.outputs)),
        np.zeros(count),
        np.zeros(shape.outputs + 1, np.int8),
    )
