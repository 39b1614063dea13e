"""`python -m benchmarks.cost.calibrate` fits the budget's rates to many shapes of model."""

import tempfile
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from benchmarks.cost.measure import build_listener, run_listener
from benchmarks.cost.toolchain import CORES, Toolchain
from benchmarks.cost.workloads import (
    WARM_UP_SECONDS,
    create_seeded_itakura_model,
    create_seeded_tuned_model,
    create_sized_model,
    generate_speech,
    to_model_rate,
)
from sayso.model import FrontEnd, Model
from sayso.targets.cost_model import count_cost_terms, estimate_cost
from sayso.training.encoder.pretrained import SHAPES


def _create_tuned_models() -> list[Model]:
    """Return models of the shipped encoders, and of other shapes that separate the cost terms."""
    vocabularies = [(2, 16), (8, 7), (40, 5), (100, 8)]
    large = create_sized_model("large", 40)
    return [
        *(create_sized_model("small", *entry) for entry in vocabularies),
        *(create_sized_model("medium", *entry) for entry in vocabularies[::3]),
        large,
        replace(large, front_end=SHAPES["large"].front_end),
        create_seeded_tuned_model(2, large.front_end, [64, 16, 16], [0, 0], 5),
        *(
            create_seeded_tuned_model(
                2, FrontEnd(13, cues=True, sample_rate=rate), [48, 16, 16], [0, 0], 5
            )
            for rate in (8000, 16_000)
        ),
        create_seeded_tuned_model(2, FrontEnd(9), [16, 16, 16], [0, 0], 5),
        create_seeded_tuned_model(8, FrontEnd(13), [32, 16, 16], [0, 0], 12),
        create_seeded_tuned_model(8, FrontEnd(9), [48, *[48] * 5, 16], [0, 4, 4, 4, 4, 0], 10),
        create_seeded_tuned_model(40, FrontEnd(13), [48, *[64] * 4, 32], [0, 8, 8, 8, 0], 16),
        create_seeded_tuned_model(2, FrontEnd(13), [16, *[32] * 9, 16], [0] * 10, 6),
        *(
            create_seeded_tuned_model(
                words,
                front_end,
                [64, *[width] * (blocks + 1), 32],
                [0, *[5] * blocks, 0],
                7,
                sparse,
            )
            for words, front_end, width, blocks, sparse in [
                (40, SHAPES["medium"].front_end, 96, 5, False),
                (40, SHAPES["medium"].front_end, 96, 4, True),
                (8, SHAPES["medium"].front_end, 32, 12, True),
                (8, large.front_end, 128, 7, True),
            ]
        ),
    ]


def _create_itakura_models() -> list[Model]:
    shapes = [(2, 0.3), (10, 0.2), (10, 0.7), (30, 0.5), (80, 0.2), (60, 0.6)]
    return [create_seeded_itakura_model(2, templates, seconds) for templates, seconds in shapes]


def _fit_rates(toolchain: Toolchain, models: list[Model]) -> str:
    audio = generate_speech(2.8 if models[0].method == "itakura" else 1.2)
    runs = [
        run_listener(
            toolchain, build_listener(toolchain, model), model, to_model_rate(model, audio)
        )
        for model in models
    ]
    measured = np.array([run.compute_instruction_rate(WARM_UP_SECONDS) for run in runs])
    counts = (
        np.array([astuple(count_cost_terms(model)) for model in models]) * 50 / measured[:, None]
    )
    rates = nnls(counts, np.ones(len(models)))[0]
    current = (
        np.array([estimate_cost(model, toolchain.board).instructions for model in models])
        / measured
    )
    rounded = ", ".join(
        np.format_float_positional(rate, 3, fractional=False, trim="-") for rate in rates
    )
    fitted_error, current_error = (np.abs(entry - 1).max() for entry in (counts @ rates, current))
    return (
        f"{type(count_cost_terms(models[0])).__name__}({rounded}) "
        f"is off by at most {fitted_error:.1%}, "
        f"the present rates by {current_error:.1%}"
    )


def main() -> None:
    families = _create_tuned_models(), _create_itakura_models()
    with tempfile.TemporaryDirectory() as scratch:
        for name, board in CORES.items():
            toolchain = Toolchain(board, Path(scratch, name))
            for models in families:
                print(f"{name}: {_fit_rates(toolchain, models)}")


if __name__ == "__main__":
    main()
