"""Fits the background model to an encoder's vectors."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.random import Generator
from numpy.typing import NDArray

from sayso.training.encoder.background_model import (
    HISTORY_STEPS,
    BackgroundModel,
    compute_log_likelihood,
    init_background_model,
)
from sayso.training.encoder.network import Layers, encode_frames

_LEARNING_RATE = 0.004
_EXCERPT_HOPS, _EXCERPTS_PER_CHUNK = 1024, 64


def embed_frames(layers: Layers, frames: NDArray[np.int8]) -> NDArray[np.float32]:
    """Return vectors[step, output] for frames[frame, feature], in excerpts of about 20 s."""
    chunk_hops = _EXCERPT_HOPS * _EXCERPTS_PER_CHUNK
    shape = -(-len(frames) // chunk_hops), _EXCERPTS_PER_CHUNK, _EXCERPT_HOPS, frames.shape[1]
    encode = jax.jit(lambda chunk: encode_frames(layers, chunk.swapaxes(0, 1) * 1.0).swapaxes(0, 1))
    vectors = np.concatenate([encode(chunk) for chunk in np.resize(frames, shape)])
    return vectors.reshape(-1, vectors.shape[-1])[: len(frames) // 2]


def fit_background_model(
    random: Generator, vectors: NDArray[np.float32], step_count: int, batch_size: int = 512
) -> tuple[BackgroundModel, float]:
    """Fit consecutive vectors[step, output]; return the model and its final log likelihood."""
    schedule = optax.linear_schedule(_LEARNING_RATE, 0, step_count)
    optimiser = optax.chain(optax.clip_by_global_norm(5.0), optax.adam(schedule))

    @jax.jit
    def run_step(model: Any, state: Any, windows: Array) -> tuple[Any, Any, Array]:
        likelihood, gradient = jax.value_and_grad(compute_log_likelihood)(model, windows)
        updates, state = optimiser.update(jax.tree.map(jnp.negative, gradient), state)
        return optax.apply_updates(model, updates), state, likelihood

    model = init_background_model(random, jnp.asarray(vectors))
    state, likelihoods = optimiser.init(model), []
    for _ in range(step_count):
        starts = random.integers(len(vectors) - HISTORY_STEPS, size=(batch_size, 1))
        windows = vectors[starts + np.arange(HISTORY_STEPS + 1)]
        model, state, likelihood = run_step(model, state, windows)
        likelihoods.append(likelihood)
    return model, float(np.mean(likelihoods[-100:]))
