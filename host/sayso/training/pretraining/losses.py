"""The losses of pre-training. docs/encoder.md gives them as equations."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from sayso.training.encoder.network import (
    ACTIVATION_UNIT,
    Layers,
    compute_activations,
    normalise_l2,
)
from sayso.training.encoder.phoneme_encoder import SHARPNESS, PhonemeEncoder, encode_contexts
from sayso.training.encoder.phones import SILENCE
from sayso.training.encoder.pretrained import Shape
from sayso.training.pretraining.batches import WARM_UP_STEPS, Batch, select_features
from sayso.training.pretraining.examples import UNLABELLED
from sayso.training.pretraining.keyword_losses import compute_keyword_losses

EXCERPTS_PER_GROUP = 4
"""In larger groups, the contrastive loss would reward telling voices and rooms apart."""
_SILENCE_WEIGHT = 0.4
_TEACHER_WEIGHT = 0.7
_DETECTION_WEIGHT, _NEAR_MISS_WEIGHT, _DENSITY_WEIGHT = 0.4, 0.15, 60


class Parameters(NamedTuple):
    layers: Layers
    phoneme_encoder: PhonemeEncoder


class Metrics(NamedTuple):
    frame_loss: Array
    detection_loss: Array
    near_miss_loss: Array
    density: Array

    def format_values(self) -> str:
        return ", ".join(f"{name} {value:.3f}" for name, value in self._asdict().items())


def compute_loss(
    parameters: Parameters, shape: Shape, batch: Batch, targets: Array | None
) -> tuple[Array, tuple[Metrics, Array]]:
    """Return the loss, its parts, and the posteriors that are a student's `targets`."""
    frames = select_features(batch.frames, shape.front_end)
    activations = compute_activations(parameters.layers, frames)
    vectors, labels = normalise_l2(activations[-1])[WARM_UP_STEPS:], batch.labels[WARM_UP_STEPS:]
    encoder = parameters.phoneme_encoder
    frame_loss, label_loss, posteriors = _compute_frame_losses(encoder, vectors, labels, targets)
    detection_loss, near_miss_loss = compute_keyword_losses(encoder, vectors, batch.keywords)
    density = _measure_density(activations)
    loss = (
        frame_loss
        + _DETECTION_WEIGHT * detection_loss
        + _NEAR_MISS_WEIGHT * near_miss_loss
        + (_DENSITY_WEIGHT * jnp.maximum(density - shape.density, 0) ** 2 if shape.density else 0)
    )
    return loss, (Metrics(label_loss, detection_loss, near_miss_loss, density), posteriors)


def _compute_frame_losses(
    encoder: PhonemeEncoder, vectors: Array, labels: Array, targets: Array | None
) -> tuple[Array, Array, Array]:
    """InfoNCE (van den Oord, Li and Vinyals, 2018): each phone context must pick out its step.

    Return the loss with `targets`, the loss without, and posteriors[group, context, step].
    """

    def group_excerpts(values: Array) -> Array:
        by_excerpt = values.swapaxes(0, 1)
        return by_excerpt.reshape(len(by_excerpt) // EXCERPTS_PER_GROUP, -1, values.shape[-1])

    vectors, labels = group_excerpts(vectors), group_excerpts(labels)
    is_known = labels[..., 0] != UNLABELLED
    directions = SHARPNESS * encode_contexts(encoder, labels * is_known[..., None])
    # Cosines are bounded, so the exponential cannot overflow.
    odds = jnp.exp(jnp.einsum("gso,gho->gsh", directions, vectors)) * is_known[:, None]
    totals = 1 + odds.sum(axis=-1)
    weights = is_known * jnp.where(labels[..., 0] == SILENCE, _SILENCE_WEIGHT, 1)

    def compute_cross_entropy(expected: Array) -> Array:
        return jnp.average(jnp.log(totals) - (directions * expected).sum(axis=-1), weights=weights)

    loss = label_loss = compute_cross_entropy(vectors)
    if targets is not None:
        loss += _TEACHER_WEIGHT * (compute_cross_entropy(targets @ vectors) - label_loss)
    return loss, label_loss, odds / totals[..., None]


def _measure_density(activations: list[Array]) -> Array:
    """The fraction of the blocks' inputs that round above zero, with a sigmoid's gradient."""
    excesses = jnp.stack([ACTIVATION_UNIT * each[::4] - 0.5 for each in activations[1:-1:2]])
    smooth = jax.nn.sigmoid(excesses / 2).mean()
    return smooth + lax.stop_gradient((excesses > 0).mean() - smooth)
