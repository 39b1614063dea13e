"""Floating-point templates, and their scores on sequences of the encoder's vectors."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from sayso.training.finetuning.dtw import score_paths


class Templates(NamedTuple):
    vectors: Array
    """[keyword, frame, output], padded to `MAX_TUNED_FRAMES`."""
    biases: Array
    lengths: Array


def score_template(template: Templates, sequences: Array) -> Array:
    """Return [step, sequence]: the best path of one template that ends at each step."""
    cells = jnp.einsum("tso,fo->fts", sequences, template.vectors) + template.biases
    return score_paths(cells, template.lengths)


@jax.jit
def find_peaks(templates: Templates, sequences: Array) -> tuple[Array, Array]:
    """Return [keyword, sequence]: the best score in sequences[step, sequence], and its step."""

    def find_peak(template: Templates) -> tuple[Array, Array]:
        scores = score_template(template, sequences)
        return scores.max(axis=0), scores.argmax(axis=0)

    peaks: tuple[Array, Array] = lax.map(find_peak, templates)
    return peaks
