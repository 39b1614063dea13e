"""Quantisation of floating-point parameters to the engine's 8-bit format."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike, NDArray

from sayso.engine.binding import lib
from sayso.model import Layer
from sayso.training.encoder.network import (
    ACTIVATION_UNIT,
    FEATURE_UNIT,
    RESIDUAL_UNIT,
    WEIGHT_RANGE,
    WEIGHT_UNIT,
    Dense,
    Layers,
    compute_activations,
    is_sparse,
    stack_frames,
)

SCORE_UNIT = 16
"""The engine's score for one unit of log odds."""
_TEMPLATE_UNIT = SCORE_UNIT * (1 << lib.SAYSO_SCORE_SHIFT) / 127
MAX_TEMPLATE_VALUE: float = 127 / _TEMPLATE_UNIT
_MAX_SHIFT = 15
_OUTLIERS = 4
_HEADROOM = 1.15
"""Activations of unseen speakers exceed those of the calibration sample."""
_FILTER_SHIFT = 7
_SHIFT_CANDIDATES = 4
_DAMPING = 0.01


def quantise_layers(layers: Layers, sample: NDArray[np.int8]) -> tuple[Layer, ...]:
    """Quantise `layers`; `sample` is real frames[excerpt, frame, feature] that set the ranges.

    ReLU layers are scale-equivariant, so each channel is scaled to fill 8 bits and the adjacent
    weights compensate.
    """
    first, *blocks, last = layers
    (*hidden, outputs), moments = jax.device_get(_compute_statistics(layers, sample))
    input_unit = np.full(len(first.weights), FEATURE_UNIT)
    # The outputs share a scale, since the engine uses only their direction.
    output_unit = np.full(len(outputs), 127 / outputs.max(), np.float64)
    if is_sparse(layers):
        unit = np.full(len(first.biases), RESIDUAL_UNIT, np.float64)
        return (
            _quantise_layer(first, input_unit, unit, moments[0]),
            *map(_quantise_sparse_block, blocks),
            _quantise_layer(last, unit, output_unit, moments[-1]),
        )
    residuals = np.array(hidden[::2])
    growth = np.log2(np.median(residuals, axis=1) / np.median(residuals[0]))
    shifts = np.diff(np.maximum.accumulate(np.rint(growth))).clip(0, 3).astype(int).tolist()
    scales = 2.0 ** np.cumsum([0, *shifts])[:, None]
    units = _compute_scales((residuals / scales).max(axis=0)) / scales
    quantised = [_quantise_layer(first, input_unit, units[0], moments[0])]
    for index, (block, filtered) in enumerate(zip(blocks, hidden[1::2], strict=True)):
        taps = np.asarray(block.filter).reshape(-1, len(filtered)) / units[index]
        # The taps share a shift, so a channel is scaled only until its largest tap fills 8 bits. A
        # larger scale would only amplify the rounding error of its input.
        max_unit = 127 / 2**_FILTER_SHIFT / np.maximum(abs(taps).max(axis=0), 1e-9)
        filtered_unit = np.minimum(_compute_scales(filtered), max_unit)
        taps, unit, moment = taps * filtered_unit, units[index + 1], moments[index + 1]
        quantised.append(_quantise_layer(block, filtered_unit, unit, moment, taps, shifts[index]))
    return *quantised, _quantise_layer(last, units[-1], output_unit, moments[-1])


def quantise_templates(
    vectors: NDArray[np.floating], biases: NDArray[np.floating]
) -> tuple[NDArray[np.int8], NDArray[np.int16]]:
    biases_q4 = np.rint(biases * SCORE_UNIT * 16).clip(-32767, 32767).astype(np.int16)
    return round_int8(vectors * _TEMPLATE_UNIT), biases_q4


def quantise_probe(probe: NDArray[np.floating]) -> NDArray[np.int8]:
    """Return the engine's `speech_probe`, whose result is in eighths of log odds."""
    odds_q3 = 8 * probe
    return round_int8(np.append(odds_q3[:-1] * _TEMPLATE_UNIT / SCORE_UNIT, odds_q3[-1]))


@jax.jit
def _compute_statistics(layers: Layers, sample: Array) -> tuple[list[Array], list[Array]]:
    """Return each activation's per-channel peaks, and the second moments of each matrix's inputs.

    A rare outlier may exceed its peak and saturate, which gives all other values finer steps.
    """
    frames = sample.transpose(1, 0, 2)
    outputs = compute_activations(layers, frames)
    peaks = [lax.top_k(abs(x).max(axis=0).T, _OUTLIERS)[0][:, -1] for x in outputs]
    inputs = [stack_frames(layers[0], frames), *outputs[1:-1:2], outputs[-2]]
    return peaks, [jnp.einsum("tei,tej->ij", x, x) for x in inputs]


def _compute_scales(peaks: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return scales that map `peaks` to 8 bits, capped so no idle channel's weights dominate."""
    return np.asarray(
        127 / _HEADROOM / np.maximum(peaks, max(np.median(peaks) / 1.5, 1e-3)), np.float64
    )


def _quantise_layer(
    dense: Dense,
    input_unit: NDArray[np.float64],
    output_unit: NDArray[np.float64],
    moments: NDArray[np.floating],
    taps: NDArray[np.float64] | None = None,
    residual_shift: int = 0,
) -> Layer:
    weights = (np.asarray(dense.weights) / input_unit[:, None] * output_unit).T
    biases = np.asarray(dense.biases) * output_unit + 0.5  # Adding 0.5 makes the shift round.
    moments = moments * np.outer(input_unit, input_unit)
    # A finer scale clips the few largest weights, for which the others mostly compensate.
    weight_shift, bias_shift = _find_max_shift(weights, 127), _find_max_shift(biases, 32767)
    shifts = {min(weight_shift + extra, bias_shift) for extra in range(_SHIFT_CANDIDATES)}
    rounded = {shift: _round_gptq(weights * 2**shift, moments) for shift in shifts}
    errors = {shift: weights - value / 2**shift for shift, value in rounded.items()}
    shift = min(shifts, key=lambda value: (errors[value] @ moments * errors[value]).sum())
    taps = np.zeros((0, len(input_unit))) if taps is None else taps
    return Layer(
        round_int8(taps * 2**_FILTER_SHIFT),
        rounded[shift],
        np.rint(biases * 2**shift).clip(-32767, 32767).astype(np.int16),
        _FILTER_SHIFT,
        shift,
        residual_shift,
    )


def _quantise_sparse_block(block: Dense) -> Layer:
    """The block was trained in the engine's units, so only its filter needs a shift."""
    filter_biases = np.asarray(block.filter_biases) * ACTIVATION_UNIT + 0.5
    taps = (
        np.asarray(block.filter).reshape(-1, len(filter_biases)) * ACTIVATION_UNIT / RESIDUAL_UNIT
    )
    filter_shift = min(_find_max_shift(taps, 127), _find_max_shift(filter_biases, 32767))
    divisor = ACTIVATION_UNIT * WEIGHT_UNIT // RESIDUAL_UNIT
    return Layer(
        round_int8(taps * 2**filter_shift),
        round_int8((np.asarray(block.weights).T * WEIGHT_UNIT).clip(*WEIGHT_RANGE)),
        np.rint((np.asarray(block.biases) * RESIDUAL_UNIT + 0.5) * divisor).astype(np.int16),
        filter_shift,
        divisor.bit_length() - 1,
        filter_biases=np.rint(filter_biases * 2**filter_shift).astype(np.int16),
    )


def _find_max_shift(values: ArrayLike, limit: int) -> int:
    """Return the maximum number of fraction bits that keeps `values` within `limit`."""
    return int(
        np.clip(np.floor(np.log2(limit / np.max(np.abs(values), initial=1e-9))), 0, _MAX_SHIFT)
    )


def round_int8(values: NDArray[np.floating]) -> NDArray[np.int8]:
    return np.ascontiguousarray(np.rint(values).clip(-127, 127), np.int8)


def _round_gptq(weights: NDArray[np.float64], moments: NDArray[np.floating]) -> NDArray[np.int8]:
    """Round `weights` one input at a time, compensating the error in correlated inputs.

    This is GPTQ (Frantar, Ashkboos, Hoefler and Alistarh, 2023).
    """
    damped = moments + _DAMPING * np.diag(moments).mean() * np.eye(len(moments))
    cholesky = np.linalg.cholesky(np.linalg.inv(damped)).T
    weights = weights.copy()
    for column, row in enumerate(cholesky):
        error = weights[:, column] - round_int8(weights[:, column])
        weights[:, column:] -= np.outer(error / row[column], row[column:])
    return round_int8(weights)
