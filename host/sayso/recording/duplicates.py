"""Detection of duplicate utterances, including copies at another level or in another format."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sayso.audio import Samples
from sayso.engine import HOP_SAMPLES

_EXCERPT_SAMPLES = 20 * HOP_SAMPLES
# A lossy copy exceeds this correlation; two separate utterances never do.
_MIN_CORRELATION = 0.99
_BATCH_ROWS = 256


def find_duplicates(utterances: Sequence[Samples]) -> dict[int, int]:
    """Map the index of each duplicate to that of an earlier utterance with the same waveform."""
    # Compare only utterances of equal length that reach half their energy in the same hop.
    candidates = defaultdict(list)
    for index, samples in enumerate(utterances):
        energy = np.cumsum((samples - samples.mean()) ** 2)
        midpoint = int(np.searchsorted(energy, energy[-1] / 2))
        candidates[len(samples), midpoint // HOP_SAMPLES].append(index)
    copies = {}
    for (_, hop), group in candidates.items():
        start = max(hop * HOP_SAMPLES - _EXCERPT_SAMPLES // 2, 0)
        span = slice(start, start + _EXCERPT_SAMPLES)
        waves = np.array([utterances[index][span] for index in group], np.float32)
        waves -= waves.mean(axis=1, keepdims=True)
        waves /= np.linalg.norm(waves, axis=1, keepdims=True) + 1e-9
        for first in range(0, len(group), _BATCH_ROWS):
            is_match = np.abs(waves[first : first + _BATCH_ROWS] @ waves.T) > _MIN_CORRELATION
            for row, matches in enumerate(is_match, start=first):
                if matches[:row].any():
                    copies[group[row]] = group[int(matches.argmax())]
    return copies
