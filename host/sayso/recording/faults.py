"""Fault detection for a single utterance."""

from enum import Enum

import numpy as np
from numpy.typing import NDArray

from sayso.audio import RATE, Samples
from sayso.corpus.endpointing import MARGIN_SECONDS, find_loudest_sound, find_sounds
from sayso.engine import HOP_SAMPLES

MARGIN = int(MARGIN_SECONDS * RATE)
"""The number of samples that a new utterance keeps on each side of its keyword."""

_COMPETING_RANGE_DB = 10
# Unclipped speech has under 0.7% of its samples above this ratio; 6 dB of overdrive gives 4%.
_PEAK_RATIO = 0.95
_MAX_PEAK_FRACTION = 0.02
# The start limit is stricter: a complete keyword may begin loudly, but it always decays at the end.
_LOUD_START_DB = 3
_LOUD_END_DB = 6


class Fault(Enum):
    SILENT = "silent"
    CLIPPED = "clipped"
    CUT_OFF = "cut-off"
    TOO_LONG = "too-long"
    SEVERAL_WORDS = "several-words"


def find_fault(samples: Samples) -> Fault | None:
    """Return the most serious fault of the utterance `samples`, or None."""
    sounds = find_sounds([samples])
    keyword = find_loudest_sound(sounds)
    if keyword is None:
        return Fault.SILENT
    if keyword.too_long:
        return Fault.TOO_LONG
    if sum(sound.peak_db > keyword.peak_db - _COMPETING_RANGE_DB for sound in sounds) > 1:
        return Fault.SEVERAL_WORDS
    if _is_clipped(samples[keyword.start : keyword.end]):
        return Fault.CLIPPED
    return Fault.CUT_OFF if _is_cut_off(samples) else None


def _is_clipped(keyword: Samples) -> bool:
    """Detect flat peaks at any level, since the gain may have been reduced after clipping."""
    centred = keyword - np.median(keyword)
    near_peak = (centred > _PEAK_RATIO * centred.max()) | (centred < _PEAK_RATIO * centred.min())
    return bool(near_peak.mean() > _MAX_PEAK_FRACTION)


def _is_cut_off(samples: Samples) -> bool:
    # An edge counts as loud only if it is so both before and after pre-emphasis. Hum is loud only
    # before it, and an opening s or t only after.
    wave = samples - samples.mean()
    level_tracks = _compute_levels_db(wave), _compute_levels_db(np.diff(wave))
    start_db, end_db = np.max([levels.max() - levels[[0, -1]] for levels in level_tracks], axis=0)
    return bool(start_db < _LOUD_START_DB or end_db < _LOUD_END_DB)


def _compute_levels_db(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the level in dB of each 20 ms window of `signal`, at a stride of one sample."""
    return 10 * np.log10(np.convolve(signal**2, np.ones(HOP_SAMPLES), "valid") + 1)
