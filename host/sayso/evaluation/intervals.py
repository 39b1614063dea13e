"""95% confidence intervals for accuracy and recall."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import stdtrit

from sayso.corpus import Clip

_Z = 1.96
# This is a lower bound on the intra-speaker correlation, which a few speakers can underestimate.
_ISOLATED_CORRELATION = 0.03
STREAMING_CORRELATION = 0.1
"""The bound is higher, as all of a speaker's correct matches may score under the threshold."""
_SAME_KEYWORD_CORRELATION = 0.3
"""The correlation between one speaker's utterances of one keyword."""


def compute_wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """Return the Wilson score interval for `successes` in independent `trials`."""
    if trials == 0:
        return 0.0, 1.0
    z_squared = _Z**2
    centre = successes + z_squared / 2
    half_width = math.sqrt(z_squared * (successes * (trials - successes) / trials + z_squared / 4))
    low, high = ((centre + sign * half_width) / (trials + z_squared) for sign in (-1, 1))
    return max(low, 0.0), min(high, 1.0)


def compute_accuracy_interval(
    correct: Sequence[bool],
    clips: Sequence[Clip],
    min_correlation: float = _ISOLATED_CORRELATION,
) -> tuple[float, float]:
    """Return the interval over speakers or, if any clip's speaker is unknown, over clips.

    One speaker's errors are correlated, most strongly within a keyword, so the sample size is
    divided by the design effect.
    """
    speakers = [clip.speaker for clip in clips]
    if not correct or None in speakers:
        return compute_wilson_interval(sum(correct), len(correct))
    _, speaker_indices = np.unique(np.array(speakers, str), return_inverse=True)
    totals, successes = np.bincount(speaker_indices), np.bincount(speaker_indices, correct)
    speaker_count, accuracy = len(totals), sum(correct) / len(correct)
    repeat_counts = Counter((clip.speaker, clip.word) for clip in clips).values()
    design_effect = 1 + min_correlation * _compute_mean_peer_count(totals)
    keyword_correlation = _SAME_KEYWORD_CORRELATION - min_correlation
    design_effect += keyword_correlation * _compute_mean_peer_count(repeat_counts)
    if speaker_count > 1 and 0 < accuracy < 1:
        squared_error = ((successes - accuracy * totals) ** 2).sum()
        variance = speaker_count / (speaker_count - 1) * squared_error / totals.sum()
        # Student's t gets at least 2 degrees of freedom: with 1, any difference voids the interval.
        t_factor = (stdtrit(max(speaker_count - 1, 2), 0.975) / _Z) ** 2
        design_effect = max(design_effect, t_factor * variance / (accuracy * (1 - accuracy)))
    effective_size = float(len(correct) / design_effect)
    return compute_wilson_interval(accuracy * effective_size, effective_size)


def _compute_mean_peer_count(group_sizes: Collection[int]) -> float:
    """Return the mean number of other clips in a clip's group."""
    return float(sum(size * (size - 1) for size in group_sizes) / sum(group_sizes))
