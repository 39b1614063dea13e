"""The engine's DTW in floating point, so that JAX can differentiate it. It mirrors `dtw.c`."""

from functools import reduce

import jax.numpy as jnp
from jax import Array, lax

from sayso.engine.binding import lib

IMPOSSIBLE = -1e4
KNEE, SLOPE_PAST_KNEE = 1, 0.25
MAX_GAP: int = lib.SAYSO_LONGEST_GAP


def score_paths(scores: Array, lengths: Array, may_start: Array | bool = True) -> Array:
    """Return the best score of a path ending at each step, for scores[template frame, step, ...].

    Templates shorter than the longest leave their last frames unused.
    """

    def extend_paths(paths: Array, inputs: tuple[Array, Array]) -> tuple[Array, None]:
        frame, frame_scores = inputs
        earlier = jnp.pad(paths, padding, constant_values=IMPOSSIBLE)
        best = reduce(jnp.maximum, (earlier[i : i + len(paths)] for i in range(MAX_GAP)))
        return jnp.where(frame < lengths, best + frame_scores, paths), None

    padding = [(MAX_GAP, 0)] + [(0, 0)] * (scores.ndim - 2)
    scores -= (1 - SLOPE_PAST_KNEE) * jnp.maximum(scores - KNEE, 0)
    first = jnp.where(may_start, scores[0], IMPOSSIBLE)
    return lax.scan(extend_paths, first, (jnp.arange(1, len(scores)), scores[1:]))[0]
