"""A generative model of the encoder's vectors in speech, music and noise.

It stands in for background recordings, so that a user needs none. A network maps the latest
vectors to a Gaussian mixture for the next one.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from sayso.training.encoder.pretrained import Weights

HISTORY_STEPS = 8

_WIDTH, _COMPONENTS = 192, 384
_INPUT_GAIN = 4
_WARM_UP_STEPS = 24


class BackgroundModel(NamedTuple):
    input: Array
    input_biases: Array
    hidden: Array
    logits: Array
    shift: Array
    """From the hidden vector to a shift of all means, which each component scales by its gate."""
    gates: Array
    means: Array
    log_deviations: Array


def init_background_model(random: np.random.Generator, vectors: Array) -> BackgroundModel:
    """The means start as a random choice of vectors[step, output]."""
    output_count = vectors.shape[1]

    def sample_matrix(inputs: int, outputs: int, gain: float = 1) -> Array:
        return jnp.asarray(random.normal(0, gain / inputs**0.5, (inputs, outputs)), jnp.float32)

    return BackgroundModel(
        sample_matrix(HISTORY_STEPS * output_count, _WIDTH),
        jnp.zeros(_WIDTH),
        sample_matrix(_WIDTH, _WIDTH),
        sample_matrix(_WIDTH, _COMPONENTS, 0.1),
        sample_matrix(_WIDTH, output_count, 0.01),
        jnp.ones(_COMPONENTS),
        vectors[random.integers(len(vectors), size=_COMPONENTS)],
        jnp.full((_COMPONENTS, output_count), -2.0),
    )


def unpack_background_model(weights: Weights) -> BackgroundModel:
    return BackgroundModel(
        *(jnp.asarray(weights[f"background_{field}"]) for field in BackgroundModel._fields)
    )


def compute_log_likelihood(model: BackgroundModel, windows: Array) -> Array:
    """Return the mean log density, up to a constant, of each window's last vector.

    `windows` is [window, `HISTORY_STEPS` + 1, output].
    """
    logits, shifts = _predict_mixture(model, windows[:, :-1].reshape(len(windows), -1))
    targets, precisions = windows[:, -1], jnp.exp(-2 * model.log_deviations)
    # The sum of precision * (target - mean - gate * shift) ** 2, expanded into matrix products.
    gates, weighted_means = model.gates[:, None], model.means * precisions
    features = jnp.hstack([targets**2, targets, targets * shifts, shifts, shifts**2])
    coefficients = [precisions, -2 * weighted_means, -2 * gates * precisions]
    coefficients += [2 * gates * weighted_means, gates**2 * precisions]
    errors = features @ jnp.hstack(coefficients).T + (model.means * weighted_means).sum(axis=1)
    densities = -errors / 2 - model.log_deviations.sum(axis=1)
    return jax.nn.logsumexp(jax.nn.log_softmax(logits) + densities, axis=1).mean()


def generate_vectors(
    model: BackgroundModel, random: np.random.Generator, step_count: int, stream_count: int
) -> NDArray[np.float32]:
    """Return vectors[step, stream, output] of unit length."""
    shape = _WARM_UP_STEPS + step_count, stream_count
    noise = random.standard_normal((*shape, model.means.shape[1]), np.float32)
    vectors = _sample_streams(model, random.random(shape, np.float32), noise)
    return np.asarray(vectors)[_WARM_UP_STEPS:]


def _predict_mixture(model: BackgroundModel, history: Array) -> tuple[Array, Array]:
    hidden = jax.nn.relu(_INPUT_GAIN * history @ model.input + model.input_biases)
    hidden += jax.nn.relu(hidden @ model.hidden)
    return hidden @ model.logits, hidden @ model.shift / _INPUT_GAIN


@jax.jit
def _sample_streams(model: BackgroundModel, quantiles: Array, noise: Array) -> Array:
    deviations = jnp.exp(model.log_deviations)

    def sample_step(history: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        logits, shifts = _predict_mixture(model, history)
        cumulative = jax.nn.softmax(logits).cumsum(axis=1)[:, :-1]
        chosen = (cumulative < inputs[0][:, None]).sum(axis=1)
        vectors = model.means[chosen] + model.gates[chosen, None] * shifts
        vectors += deviations[chosen] * inputs[1]
        vectors /= jnp.linalg.norm(vectors, axis=1, keepdims=True)
        return jnp.hstack([history[:, vectors.shape[1] :], vectors]), vectors

    history = jnp.zeros((noise.shape[1], len(model.input)))
    return lax.scan(sample_step, history, (quantiles, noise))[1]
