"""Gradient descent on a teacher and its students, which see the same batches, with checkpoints."""

import io
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
from jax import Array

from sayso.base.files import write_file_atomically
from sayso.training.encoder.network import pack_layers, unpack_layers
from sayso.training.encoder.phoneme_encoder import unpack_phoneme_encoder
from sayso.training.encoder.pretrained import SHAPES, Shape, Size, Weights, pack_fields
from sayso.training.pretraining.batches import Batch, Corpus, sample_batch
from sayso.training.pretraining.losses import Metrics, Parameters, compute_loss

_OPTIMISER = optax.chain(optax.clip_by_global_norm(2.0), optax.contrib.muon(1.0, weight_decay=0.04))
_DENSE_RATE, _SPARSE_RATE = 0.003, 0.005
_WARM_UP_STEPS, _DECAY_FRACTION = 100, 0.8
_CHECKPOINT_STEPS = 1000


def pack_parameters(parameters: Parameters) -> Weights:
    return pack_layers(parameters.layers) | pack_fields("speller", parameters.phoneme_encoder)


def unpack_parameters(weights: Weights) -> Parameters:
    return Parameters(unpack_layers(weights), unpack_phoneme_encoder(weights))


def train_encoders(
    encoders: Mapping[Size, Parameters],
    corpus: Corpus,
    step_count: int,
    batch_size: int,
    checkpoint: Path,
) -> dict[Size, Parameters]:
    """Train `encoders`, of which the first teaches the others. Resume from `checkpoint` if any."""
    states = {size: (each, _OPTIMISER.init(each)) for size, each in encoders.items()}
    done_count = 0
    if checkpoint.exists():
        done_count, *leaves = np.load(checkpoint).values()
        states = jax.tree.unflatten(jax.tree.structure(states), leaves)
    sample = jax.jit(partial(sample_batch, size=batch_size))
    for step in range(done_count + 1, step_count + 1):
        batch, targets, lines = sample(corpus, jax.random.key(step)), None, []
        scale = min(step / _WARM_UP_STEPS, (1 - step / (step_count + 1)) / _DECAY_FRACTION, 1)
        is_saved = step % _CHECKPOINT_STEPS == 0 or step == step_count
        for size in encoders:
            states[size], metrics, posteriors = _update_encoder(
                states[size], SHAPES[size], batch, targets, scale
            )
            targets = posteriors if targets is None else targets
            lines += [f"{size}: step {step}, {metrics.format_values()}"] if is_saved else []
        if is_saved:
            file = io.BytesIO()
            np.savez(file, step, *jax.tree.leaves(states))
            write_file_atomically(checkpoint, file.getvalue())
            print(*lines, sep="\n", flush=True)
    return {size: states[size][0] for size in encoders}


@partial(jax.jit, static_argnames="shape")
def _update_encoder(
    state: tuple[Parameters, Any], shape: Shape, batch: Batch, targets: Array | None, scale: float
) -> tuple[tuple[Parameters, Any], Metrics, Array]:
    parameters, rate = state[0], scale * (_SPARSE_RATE if shape.density else _DENSE_RATE)
    compute_gradient = jax.grad(compute_loss, has_aux=True)
    gradient, (metrics, posteriors) = compute_gradient(parameters, shape, batch, targets)
    updates, optimiser = _OPTIMISER.update(gradient, state[1], parameters)
    updated = jax.tree.map(lambda x, dx: x + rate * dx, parameters, updates)
    return (updated, optimiser), metrics, posteriors
