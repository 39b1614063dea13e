"""Edge frames, which match silence, so that a keyword scores higher alone than inside speech."""

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from sayso.training.frozen.templates import Templates

EDGE_FRAMES = 2

_IN_SILENCE, _IN_SPEECH = 1.0, -1.0
"""An edge frame's score."""
_SILENCE_WEIGHT, _RIDGE = 4, 1e-3


def add_edge_frames(
    templates: Templates,
    edge_counts: NDArray[np.int32],
    background: NDArray[np.float32],
    speech_probe: NDArray[np.float32],
) -> Templates:
    """Add a frame at both ends of each template whose edge count is `EDGE_FRAMES`, and not 0."""
    constant, contrast = _fit_directions(background.reshape(-1, background.shape[-1]), speech_probe)
    vectors, biases, lengths = map(np.array, templates)
    for label in np.flatnonzero(edge_counts):
        edge, length = contrast - biases[label] * constant, lengths[label]
        vectors[label, : length + EDGE_FRAMES] = np.vstack([edge, vectors[label, :length], edge])
    return Templates(*map(jnp.asarray, (vectors, biases, lengths + edge_counts)))


def _fit_directions(
    vectors: NDArray[np.float32], speech_probe: NDArray[np.float32]
) -> NDArray[np.floating]:
    """Return the directions whose dot products with `vectors` are nearest 1, and an edge's score.

    A template has one bias, which an edge frame cancels along the first. Errors weigh more in
    silence, where they would make a keyword's score depend on the room's noise.
    """
    is_speech = vectors @ speech_probe[:-1] + speech_probe[-1] > 0
    targets = np.where(is_speech[:, None], [1, _IN_SPEECH], [1, _IN_SILENCE])
    weighted = vectors.T * np.where(is_speech, 1, _SILENCE_WEIGHT) / len(vectors)
    moments = weighted @ vectors + _RIDGE * np.eye(len(weighted))
    return np.linalg.solve(moments, weighted @ targets).T
