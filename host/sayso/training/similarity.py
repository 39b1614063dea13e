"""Similarity statistics of an encoder, so that enrollment needs no background speech."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sayso.engine.binding import lib
from sayso.model import Layer, Teachable

_WINDOW_COUNT, _WINDOW_STEPS = 100, 100
_SEGMENT_COUNT = 100
_SEGMENT_STEPS = np.arange(9) * 8 // 5
"""The step offsets of the frames of an enrolled keyword of 0.5 s."""
_ONE_Q12 = 4096
_MIN_SPREAD_Q12 = 64


def measure_similarity(
    layers: Sequence[Layer], speech: NDArray[np.integer] | NDArray[np.floating]
) -> Teachable:
    """Return the mean and impostor similarities of `speech`, consecutive vectors[step, output]."""
    vectors = np.resize(speech, (_WINDOW_COUNT * _WINDOW_STEPS, speech.shape[1])).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    starts = np.linspace(0, len(vectors) - _SEGMENT_STEPS[-1] - 1, _SEGMENT_COUNT).astype(int)
    windows = vectors.reshape(_WINDOW_COUNT, _WINDOW_STEPS, -1)
    # Quantiles limit the influence of a segment's own window, and of segments of pure noise.
    matches = [
        np.quantile(_score_windows(vectors[i + _SEGMENT_STEPS], windows), 0.9) for i in starts
    ]
    mean_q12 = _ONE_Q12 * np.square(vectors.mean(axis=0)).sum()
    mean_q12 = min(int(mean_q12), _ONE_Q12 - _MIN_SPREAD_Q12)
    impostor_q12 = int(np.clip(_ONE_Q12 * np.median(matches), mean_q12, _ONE_Q12))
    weights = b"".join(array.tobytes() for layer in layers for array in layer.arrays)
    return Teachable(zlib.crc32(weights), mean_q12, impostor_q12)


def _score_windows(
    template: NDArray[np.float32], windows: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return the mean cosine along the best path of `template` in each of `windows`."""
    gap = lib.SAYSO_LONGEST_GAP
    first, *later = np.moveaxis(windows @ template.T, -1, 0)
    sums = first
    for cosines in later:
        before = np.pad(sums[:, :-1], ((0, 0), (gap, 0)), constant_values=-np.inf)
        sums = cosines + sliding_window_view(before, gap, axis=1).max(axis=-1)
    return np.asarray(sums.max(axis=1) / len(template))
