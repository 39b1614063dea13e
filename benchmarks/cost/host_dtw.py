"""All-pairs DTW on this computer, against dtaidistance's C on the same cores."""

import timeit

import numpy as np
from dtaidistance import dtw_ndim

from benchmarks.cost.workloads import generate_syllable
from sayso.engine import compute_itakura_distances, extract_itakura_utterance

_UTTERANCE_COUNT = 400


def measure_pair_microseconds() -> tuple[float, float]:
    """Return microseconds per pair as (Sayso, dtaidistance), the best of five runs.

    The utterances last 0.4 to 0.7 s, with 10 values per frame.
    """
    lengths = np.linspace(0.4, 0.7, _UTTERANCE_COUNT)
    candidates = (
        extract_itakura_utterance(generate_syllable(seed, seconds))
        for seed, seconds in enumerate(lengths)
    )
    utterances = [utterance for utterance in candidates if utterance]
    series = [utterance.template.predictors.astype(float) for utterance in utterances]
    sayso_seconds = timeit.repeat(
        lambda: compute_itakura_distances(utterances, utterances), number=1, repeat=5
    )
    peer_seconds = timeit.repeat(
        lambda: dtw_ndim.distance_matrix_fast(series, compact=True), number=1, repeat=5
    )
    # Their distance is symmetric, so they compute each pair in one order only.
    count = len(utterances)
    return 1e6 * min(sayso_seconds) / count**2, 1e6 * min(peer_seconds) / (count * (count - 1) / 2)
