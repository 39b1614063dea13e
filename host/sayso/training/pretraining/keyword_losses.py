"""Losses on the best DTW path of a typed keyword's template, as the engine scores it."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from sayso.model.frames import MAX_TUNED_FRAMES
from sayso.training.encoder.network import normalise_l2
from sayso.training.encoder.phoneme_encoder import SHARPNESS, PhonemeEncoder, encode_contexts
from sayso.training.encoder.phones import SILENCE
from sayso.training.finetuning.dtw import IMPOSSIBLE, score_paths
from sayso.training.finetuning.initialisation import TEXT_FRAME_NORM
from sayso.training.finetuning.objective import compute_hinge
from sayso.training.finetuning.plan import MIN_FRAMES
from sayso.training.finetuning.text_templates import FRAMES_PER_PHONE
from sayso.training.frozen.edges import EDGE_FRAMES
from sayso.training.frozen.templates import Templates
from sayso.training.frozen.text import FRAME_LOG_ODDS
from sayso.training.pretraining.keywords import MAX_PHONES, MIN_PHONES, Keywords

_HARD_NEGATIVES = 4
_IMPOSTOR_STRIDE = 13
_MARGIN, _LOSS_KNEE = 1.0, 3.0
"""The loss grows slowly past its knee, since some excerpts are mislabelled or unintelligible."""


def compute_keyword_losses(
    encoder: PhonemeEncoder, vectors: Array, keywords: Keywords
) -> tuple[Array, Array]:
    """Return the losses against the hardest other excerpts, and against the near misses' text.

    `vectors` is [step, excerpt, output]. Only differences of scores count, since each keyword gets
    its own threshold.
    """
    impostors = vectors.reshape(-1, vectors.shape[-1])[::_IMPOSTOR_STRIDE]
    templates, near_misses = (
        _build_templates(encoder, phones, keywords.phone_counts, impostors)
        for phones in (keywords.phones, keywords.near_miss_phones)
    )
    peaks = lax.stop_gradient(_find_peaks(templates, vectors, "teo,kfo->ftke"))
    hardest = lax.top_k(jnp.where(keywords.occurs, IMPOSSIBLE, peaks), _HARD_NEGATIVES)[1]
    excerpts = jnp.column_stack([jnp.arange(len(hardest)), hardest])
    scores = _find_peaks(templates, vectors[:, excerpts], "tkeo,kfo->ftke")
    negatives = jax.nn.logsumexp(scores[:, 1:], axis=1)
    rivals = _find_peaks(near_misses, vectors[:, :, None], "tkeo,kfo->ftke")[:, 0]

    def average_losses(competitors: Array, is_counted: Array) -> Array:
        losses = compute_hinge(competitors + _MARGIN - scores[:, 0], _LOSS_KNEE)
        return (losses * (is_counted & (keywords.phone_counts >= MIN_PHONES))).mean()

    is_edited = (keywords.phones != keywords.near_miss_phones).any(axis=1)
    return average_losses(negatives, jnp.asarray(True)), average_losses(rivals, is_edited)


def _find_peaks(templates: Templates, vectors: Array, subscripts: str) -> Array:
    """Return [keyword, excerpt]: the best path's score."""
    cells = jnp.einsum(subscripts, vectors, templates.vectors) + templates.biases[:, None]
    return score_paths(cells, templates.lengths[:, None]).max(axis=0)


def _build_templates(
    encoder: PhonemeEncoder, phones: Array, phone_counts: Array, impostors: Array
) -> Templates:
    """A batched and differentiable `build_text_templates`."""
    frames, halves = jnp.arange(MAX_TUNED_FRAMES - EDGE_FRAMES)[:, None], jnp.arange(2 * MAX_PHONES)
    lengths = jnp.rint(FRAMES_PER_PHONE * phone_counts).astype(int).clip(MIN_FRAMES, len(frames))
    second_before, before, current, after = (phones[:, halves // 2 + i] for i in range(4))
    fields = 2 * current + halves % 2, before, after, second_before * (before != SILENCE)
    # overlaps[keyword, frame, half]: the fraction of each frame that each half of a phone covers.
    widths = (lengths / (2 * phone_counts.clip(1)))[:, None, None]
    overlaps = jnp.minimum((halves + 1) * widths, frames + 1) - jnp.maximum(halves * widths, frames)
    directions = normalise_l2(overlaps.clip(0) @ encode_contexts(encoder, jnp.dstack(fields)))
    log_odds = jnp.log(jnp.exp(SHARPNESS * directions @ impostors.T).mean(axis=-1))
    mean_log_odds = log_odds.mean(axis=1, where=lengths[:, None] > frames.T)
    biases = -TEXT_FRAME_NORM / SHARPNESS * (mean_log_odds + FRAME_LOG_ODDS)
    return Templates(TEXT_FRAME_NORM * directions, biases, lengths)
