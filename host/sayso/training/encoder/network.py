"""The encoder in floating point, so that JAX can differentiate it. It mirrors `encoder.c`.

Time is the first axis throughout.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from sayso.engine.binding import lib
from sayso.engine.frames import FEATURES
from sayso.training.encoder.pretrained import Shape, Weights

FEATURE_UNIT = 16
HOPS_PER_STEP: int = lib.SAYSO_HOPS_PER_STEP
DELAY_HOPS: int = lib.SAYSO_DELAY_HOPS
"""An embedding describes the audio this many hops earlier, which gives it right context."""

# A sparse network is trained in the engine's own steps, which are the reciprocals of these.
RESIDUAL_UNIT, ACTIVATION_UNIT, WEIGHT_UNIT = 16, 8, 32
MAX_RESIDUAL, MAX_ACTIVATION, WEIGHT_RANGE = 127, 31, (-8, 7)


class Dense(NamedTuple):
    weights: Array
    """[input, output]"""
    biases: Array
    filter: Array
    """[tap * input], oldest first, or empty. It is flat because Muon would optimise a matrix."""
    filter_biases: Array
    """[input] in a sparse block, where a ReLU follows the filter; otherwise empty."""


Layers = tuple[Dense, ...]


def init_layers(random: np.random.Generator, shape: Shape) -> Layers:
    def sample_normal(deviation: float, *size: int) -> Array:
        return jnp.asarray(random.normal(0, deviation, size).astype(np.float32))

    def init_dense(inputs: int, outputs: int, gain: float, taps: int = 0) -> Dense:
        weights = sample_normal(gain / inputs**0.5, inputs, outputs)
        biases = sample_normal(0, outputs)
        filter_biases = jnp.full(inputs * bool(taps and shape.density), -0.2)
        return Dense(weights, biases, sample_normal(shape.taps**-0.5, taps * inputs), filter_biases)

    width, gain = shape.width, 1.2 / shape.blocks**0.5
    blocks = (init_dense(width, width, gain, shape.taps) for _ in range(shape.blocks))
    return init_dense(shape.inputs, width, 1), *blocks, init_dense(width, shape.outputs, 0.5)


def _apply_affine(layer: Dense, values: Array) -> Array:
    flat = values.reshape(-1, values.shape[-1]) @ layer.weights + layer.biases
    return flat.reshape(*values.shape[:-1], -1)


def round_to_grid(values: Array, unit: int, low: int, high: int) -> Array:
    """Round to `low` to `high` multiples of 1 / `unit`, with a straight-through gradient."""
    clipped = values.clip((low - 0.4) / unit, (high + 0.4) / unit)
    rounded = jnp.rint(values * unit).clip(low, high) / unit
    return lax.stop_gradient(rounded) + (clipped - lax.stop_gradient(clipped))


def is_sparse(layers: Layers) -> bool:
    return bool(len(layers[1].filter_biases))


def _pad_causal(values: Array, count: int) -> Array:
    return jnp.pad(values, ((count, 0), (0, 0), (0, 0)))


def stack_frames(first: Dense, frames: Array) -> Array:
    """Concatenate the latest frames at each step. Only the last keeps its auxiliary features."""
    context = (len(first.weights) - frames.shape[-1]) // FEATURES
    steps = len(frames) // HOPS_PER_STEP
    padded = _pad_causal(frames / FEATURE_UNIT, context)[HOPS_PER_STEP - 1 :]
    *before, last = (padded[i::HOPS_PER_STEP][:steps] for i in range(context + 1))
    return jnp.concatenate([*(frame[..., :FEATURES] for frame in before), last], axis=-1)


def compute_activations(layers: Layers, frames: Array) -> list[Array]:
    """Return the first layer's output, each block's filter output and own output, and the final
    outputs[step, example, output], for frames[frame, example, feature]."""
    first, *blocks, last = layers
    steps, sparse = len(frames) // HOPS_PER_STEP, is_sparse(layers)

    def rectify(values: Array) -> Array:
        if sparse:
            return round_to_grid(values, RESIDUAL_UNIT, 0, MAX_RESIDUAL)
        return jax.nn.relu(values)

    outputs = [rectify(_apply_affine(first, stack_frames(first, frames)))]
    for block in blocks:
        values = outputs[-1]
        taps = block.filter.reshape(-1, values.shape[-1])
        history = _pad_causal(values, len(taps) - 1)
        terms = [history[tap : tap + steps] * taps[tap] for tap in range(len(taps))]
        inputs = filtered = sum(terms[1:], terms[0])
        if sparse:
            filtered += block.filter_biases
            inputs = round_to_grid(filtered, ACTIVATION_UNIT, 0, MAX_ACTIVATION)
            block = block._replace(weights=round_to_grid(block.weights, WEIGHT_UNIT, *WEIGHT_RANGE))
        outputs += [filtered, rectify(values + _apply_affine(block, inputs))]
    return [*outputs, _apply_affine(last, outputs[-1])]


def normalise_l2(vectors: Array) -> Array:
    return vectors * lax.rsqrt(jnp.square(vectors).sum(axis=-1, keepdims=True) + 1e-6)


def encode_frames(layers: Layers, frames: Array) -> Array:
    """Return unit-length embeddings[step, example, output]."""
    return normalise_l2(compute_activations(layers, frames)[-1])


def unpack_layers(weights: Weights) -> Layers:
    count = sum(name.startswith("biases_") for name in weights)
    return tuple(
        Dense(*(jnp.asarray(weights.get(f"{field}_{index}", ())) for field in Dense._fields))
        for index in range(count)
    )


def pack_layers(layers: Layers) -> Weights:
    return {
        f"{field}_{index}": np.asarray(array)
        for index, layer in enumerate(layers)
        for field, array in layer._asdict().items()
    }
