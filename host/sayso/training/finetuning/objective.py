"""The fine-tuning loss. Scores are log odds against "no keyword"."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from sayso.training.augmentation.streams import Kind
from sayso.training.encoder.network import DELAY_HOPS, HOPS_PER_STEP, Layers, encode_frames
from sayso.training.finetuning.dtw import IMPOSSIBLE, score_paths
from sayso.training.finetuning.pool import Excerpts

_COMPETITORS = 3
# Tolerances in steps, relative to a keyword's start and end in the embeddings. The target path must
# cover the keyword, and must not end late, since that delays the detection.
_START_TOLERANCE = (-3, 4.5)
_END_TOLERANCE = (-6, 1.5)
_MARGIN = 2.0
_SPEECH_MARGIN = 3.0
"""An additional margin, since a device receives thousands of seconds of speech per command."""
_FALSE_ACCEPT_WEIGHT = 0.05
# Above these values a loss grows logarithmically: some background speech does contain a command,
# and augmentation makes many utterances unintelligible.
_LOSS_KNEE = 12.0
_MISS_LOSS_KNEE = 4.0
# Constants of the per-step loss, in which "no template frame" is a class with a fixed score.
_SHARPNESS = 2.0
_FILLER = 6.0
_FILLER_WEIGHT = 4.0
_ANCHOR_WEIGHT = 5.0
_ANCHOR_STRIDE = 4
"""The anchor loss uses every nth excerpt. More would cost time and gain nothing."""


class Parameters(NamedTuple):
    layers: Layers
    templates: Array
    """[keyword, frame, output]"""
    biases: Array
    """[keyword]: added to the score of each frame."""


class Vocabulary(NamedTuple):
    lengths: Array
    contains: Array
    """[phrase, keyword]: whether the phrase contains the keyword."""
    competitor_weight: Array
    anchor: Layers = ()
    """The pre-trained encoder, if the fine-tuned one is regularised towards it."""


def encode_excerpts(layers: Layers, excerpts: Excerpts) -> tuple[Array, Array]:
    """Return embeddings[step, excerpt, output], and each segment's start and end in steps."""
    vectors = encode_frames(layers, jnp.asarray(excerpts.frames, jnp.float32).transpose(1, 0, 2))
    return vectors, (jnp.asarray(excerpts.spans) + DELAY_HOPS - 1) / HOPS_PER_STEP


def compute_scores(
    parameters: Parameters, vocabulary: Vocabulary, excerpts: Excerpts, vectors: Array, spans: Array
) -> tuple[Array, Array, Array]:
    """Return each excerpt's best target path score, and its competitors' scores and labels."""
    steps = jnp.arange(len(vectors))[:, None, None]
    start, end = spans[:, :1], spans[:, 1:]
    kinds, labels = jnp.asarray(excerpts.kinds)[:, None], jnp.asarray(excerpts.labels)[:, None]
    # Paths that end elsewhere may belong to the adjacent commands.
    overlapping = (steps > start + 2) & (steps < end + 4)

    def score_best_paths(keywords: Array, may_start: Array, may_end: Array) -> Array:
        gains = jnp.einsum("teo,ewfo->ftew", vectors, parameters.templates[keywords])
        endings = score_paths(
            gains + parameters.biases[keywords], vocabulary.lengths[keywords], may_start
        )
        return jnp.where(may_end, endings, IMPOSSIBLE).max(axis=0)

    # Only the top competitors are differentiated, so 100 keywords cost little more than 10.
    frozen, templates, biases = lax.stop_gradient((vectors, *parameters[1:]))
    endings = score_paths(
        jnp.einsum("teo,wfo->ftew", frozen, templates) + biases, vocabulary.lengths
    )
    is_target = jnp.arange(len(biases)) == labels
    exempt = jnp.where(kinds == Kind.PARTIAL, ~is_target, is_target & (kinds == Kind.COMMAND))
    all_scores = jnp.where(overlapping & ~exempt, endings, IMPOSSIBLE).max(axis=0)
    nearest, competitors = lax.top_k(all_scores, min(_COMPETITORS, len(biases)))

    is_competitor = jnp.arange(1 + competitors.shape[1]) > 0
    at_start = (steps >= start + _START_TOLERANCE[0]) & (steps <= start + _START_TOLERANCE[1])
    at_end = (steps >= end + _END_TOLERANCE[0]) & (steps <= end + _END_TOLERANCE[1])
    best = score_best_paths(
        jnp.hstack([labels, competitors]),
        is_competitor | at_start,
        jnp.where(is_competitor, overlapping, at_end),
    )
    return best[:, 0], jnp.where(nearest > IMPOSSIBLE / 2, best[:, 1:], IMPOSSIBLE), competitors


def compute_losses(parameters: Parameters, vocabulary: Vocabulary, excerpts: Excerpts) -> Array:
    """Return margin losses: a command must exceed zero and its competitors; all else stay below."""
    vectors, spans = encode_excerpts(parameters.layers, excerpts)
    target, competing, competitors = compute_scores(
        parameters, vocabulary, excerpts, vectors, spans
    )
    competitor = jax.nn.logsumexp(competing, axis=1)
    contained = vocabulary.contains[excerpts.labels[:, None], competitors]
    false_accept = jax.nn.logsumexp(jnp.where(contained, IMPOSSIBLE, competing), axis=1)
    command = (
        vocabulary.competitor_weight * compute_hinge(competitor + _MARGIN - target)
        + compute_hinge(_MARGIN - target, _MISS_LOSS_KNEE)
        + _FALSE_ACCEPT_WEIGHT * compute_hinge(false_accept)
    )
    command = jnp.where(target > IMPOSSIBLE / 2, command, 0)
    negative = compute_hinge(
        competitor + _MARGIN + _SPEECH_MARGIN * (excerpts.kinds == Kind.BACKGROUND)
    )
    losses = jnp.where(excerpts.kinds == Kind.COMMAND, command, negative)
    extra = _compute_step_losses(parameters, vocabulary, excerpts, vectors, spans)
    if vocabulary.anchor:
        extra += _ANCHOR_WEIGHT * _compute_drift(vocabulary.anchor, excerpts, vectors)
    # `extra` adds only its gradient, since the returned values rank the hard negatives.
    return losses + extra - lax.stop_gradient(extra)


def _compute_step_losses(
    parameters: Parameters, vocabulary: Vocabulary, excerpts: Excerpts, vectors: Array, spans: Array
) -> Array:
    """Return the cross-entropy of classifying each step as its template frame, or as filler.

    The path loss alone concentrates on a few steps of a keyword, and leaves the others untrained.
    """
    templates, frames = parameters.templates, jnp.arange(parameters.templates.shape[1])
    biases = jnp.where(frames < vocabulary.lengths[:, None], parameters.biases[:, None], IMPOSSIBLE)
    all_scores = vectors @ templates.reshape(-1, vectors.shape[-1]).T + biases.ravel()
    total = jnp.logaddexp(jax.nn.logsumexp(_SHARPNESS * all_scores, axis=-1), _FILLER)
    target = (
        jnp.einsum("teo,efo->tef", vectors, templates[excerpts.labels]) + biases[excerpts.labels]
    )
    position = (jnp.arange(len(vectors))[:, None] - spans[:, 0]) / (
        spans[:, 1] - spans[:, 0] + 1e-3
    )
    frame = position * vocabulary.lengths[excerpts.labels] - 0.5
    correct = jax.nn.logsumexp(
        jnp.where(abs(frames - frame[..., None]) <= 1.5, _SHARPNESS * target, IMPOSSIBLE), -1
    )
    counted = (position > 0) & (position < 1) & (excerpts.kinds != Kind.PARTIAL)
    losses = jnp.where(
        excerpts.kinds == Kind.COMMAND, total - correct, _FILLER_WEIGHT * (total - _FILLER)
    )
    return jnp.where(counted, losses, 0).sum(axis=0) / jnp.maximum(counted.sum(axis=0), 1)


def _compute_drift(anchor: Layers, excerpts: Excerpts, vectors: Array) -> Array:
    """Return the mean cosine distance between `vectors` and those of `anchor`.

    An unregularised encoder maps any speaker unlike the training set to background speech, and then
    cannot identify the nearest keyword.
    """
    frames = jnp.asarray(excerpts.frames[::_ANCHOR_STRIDE], jnp.float32).transpose(1, 0, 2)
    return 1 - (vectors[:, ::_ANCHOR_STRIDE] * encode_frames(anchor, frames)).sum(axis=-1).mean()


def compute_hinge(excess: Array, limit: float = _LOSS_KNEE) -> Array:
    """The logistic loss, which grows only logarithmically above `limit`."""
    return limit * jnp.log1p(jax.nn.softplus(excess) / limit)
