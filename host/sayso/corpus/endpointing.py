"""The host's endpoint detector: finds the sounds in a recording from their levels.

Recording, splitting, checking, training and evaluation all use it. Unlike the board's streaming
detector, it sees the whole recording, so it knows the noise floor from the start.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sayso.audio import RATE, WIDE_RATE, Samples, downsample_audio

MAX_PAUSE_SECONDS = 0.4
"""A shorter silence lies within a command, as in "lights on"."""
MARGIN_SECONDS = 0.25
"""The context that a cropped utterance keeps on each side of its keyword."""
_MAX_KEYWORD_SECONDS = 3

_HOP = RATE // 50  # 20 ms.
_MAX_CLICK_HOPS = 2
_CLICK_GAP_HOPS = 5
_MIN_SOUND_HOPS = 4
_MAX_GAP_HOPS = 14  # A gap within a keyword is, for example, the closure before the t of "left".
_MAX_SIBILANT_HOPS = 12
_MIN_NOISE_HOPS = 10
_MIN_UNTRIMMED_HOPS = 26
_FLOOR_WINDOW_HOPS = 200
_FLOOR_PERCENTILE = 15
_ONSET_DB = 8
_PROMINENT_DB = 15
_STEADY_DB = 3.5
_KEYWORD_RANGE_DB = 27  # This spans from a keyword's peak to its weakest consonant.
_PHRASE_RANGE_DB = 14  # A fainter neighbour is a breath, not part of the phrase.

Levels = NDArray[np.float64]
Hops = NDArray[np.intp]
_NO_HOPS = np.zeros(0, np.intp)


@dataclass(frozen=True)
class Sound:
    """`samples[start:end]` is above the noise floor. Levels are in dB relative to 1 LSB."""

    start: int
    end: int
    peak_db: float
    floor_db: float

    @property
    def too_long(self) -> bool:
        return self.end - self.start > _MAX_KEYWORD_SECONDS * RATE

    @property
    def prominent(self) -> bool:
        return self.peak_db > self.floor_db + _PROMINENT_DB

    def to_slice(self, rate: int = RATE, margin_seconds: float = MARGIN_SECONDS) -> slice:
        """Return the span with a margin on each side. `rate` is that of `start` and `end`."""
        margin = int(margin_seconds * rate)
        return slice(max(self.start - margin, 0), self.end + margin)

    def to_rate(self, rate: int) -> "Sound":
        """Return the sound with `start` and `end` converted from `RATE` to `rate`."""
        return replace(self, start=self.start * rate // RATE, end=self.end * rate // RATE)


def find_keyword(samples: Samples, rate: int = RATE) -> Sound | None:
    """Return the loudest sound in `samples`, or None if there is none or it is too long."""
    keyword = find_loudest_sound(find_sounds([downsample_audio(samples, rate)]))
    if keyword is None or keyword.too_long:
        return None
    return keyword if rate == RATE else extend_to_wideband(keyword, samples)


def extend_to_wideband(keyword: Sound, samples: Samples) -> Sound:
    """Return `keyword` located in 16 kHz `samples`, with adjacent sibilants that 8 kHz loses."""
    keyword, hop = keyword.to_rate(WIDE_RATE), _HOP * WIDE_RATE // RATE
    levels = _compute_levels_db([samples], hop)
    first, end = keyword.start // hop, min(keyword.end // hop, len(levels))
    floor = np.percentile(levels[np.isfinite(levels)], _FLOOR_PERCENTILE)
    min_db = max(floor + _ONSET_DB, _get_peak_db(levels, np.arange(first, end)) - _KEYWORD_RANGE_DB)
    before, after = (
        int(np.cumprod(side[:_MAX_SIBILANT_HOPS] > min_db).sum())
        for side in (levels[:first][::-1], levels[end:])
    )
    return replace(keyword, start=keyword.start - before * hop, end=keyword.end + after * hop)


def find_loudest_sound(sounds: Iterable[Sound]) -> Sound | None:
    return max(sounds, key=lambda sound: sound.peak_db, default=None)


def find_sounds(blocks: Iterable[Samples], pause: float = MAX_PAUSE_SECONDS) -> list[Sound]:
    """Return the sounds in `blocks`, merging those of similar level under `pause` seconds apart."""
    levels = _compute_levels_db(blocks)
    # Editors and noise gates leave digital silence, which says nothing about the noise floor.
    valid_hops = np.flatnonzero(np.isfinite(levels))
    if len(valid_hops) < _MIN_SOUND_HOPS:
        return []
    floors = np.zeros(len(levels))
    for span in np.array_split(valid_hops, max(len(valid_hops) // _FLOOR_WINDOW_HOPS, 1)):
        floors[span] = np.percentile(levels[span], _FLOOR_PERCENTILE)
    runs = _group_runs(_find_active_hops(levels - floors))
    noise_hops = len(valid_hops) - sum(run[-1] + 1 - run[0] for run in runs)
    varies = _get_peak_db(levels, valid_hops) > floors.max() + _STEADY_DB
    if varies and (noise_hops < _MIN_NOISE_HOPS or len(valid_hops) < _MIN_UNTRIMMED_HOPS):
        runs = _group_runs(valid_hops)  # The audio is trimmed so tightly that all of it is speech.
    sounds: list[Sound] = []
    for run in runs:
        for part in _group_runs(run[levels[run] > _get_peak_db(levels, run) - _KEYWORD_RANGE_DB]):
            start, end = int(part[0]) * _HOP, int(part[-1] + 1) * _HOP
            sound = Sound(start, end, _get_peak_db(levels, part), float(floors[part[0]]))
            if sounds and _is_same_phrase(sounds[-1], sound, pause):
                before = sounds.pop()
                sound = replace(before, end=end, peak_db=max(before.peak_db, sound.peak_db))
            sounds.append(sound)
    return sounds


def _is_same_phrase(first: Sound, second: Sound, pause: float) -> bool:
    close = second.start - first.end < pause * RATE
    return close and abs(first.peak_db - second.peak_db) < _PHRASE_RANGE_DB


def _compute_levels_db(blocks: Iterable[Samples], hop: int = _HOP) -> Levels:
    """Return the level of each complete hop after pre-emphasis, which removes DC and most hum."""
    powers = [np.zeros(0)]
    tail = np.zeros(0)
    for block in blocks:
        signal = np.concatenate([tail if len(tail) else block[:1], block], dtype=np.float64)
        used = max(len(signal) - 1, 0) // hop * hop
        powers.append(np.square(np.diff(signal[: used + 1])).reshape(-1, hop).mean(axis=1))
        tail = signal[used:]
    with np.errstate(divide="ignore"):
        return 10 * np.log10(np.concatenate(powers))


def _find_active_hops(above_floor: Levels) -> Hops:
    """Return the hops of each run over `_STEADY_DB` that exceeds `_ONSET_DB` and is not a click."""
    runs = _split_at_gaps(np.flatnonzero(above_floor > _STEADY_DB), 1)
    loud = [hops for hops in runs if (above_floor[hops] > _ONSET_DB).any()]
    bursts = _split_at_gaps(np.concatenate([_NO_HOPS, *loud]), _CLICK_GAP_HOPS)
    return np.concatenate([_NO_HOPS, *(hops for hops in bursts if len(hops) > _MAX_CLICK_HOPS)])


def _group_runs(hops: Hops) -> list[Hops]:
    return [run for run in _split_at_gaps(hops, _MAX_GAP_HOPS) if len(run) >= _MIN_SOUND_HOPS]


def _split_at_gaps(hops: Hops, gap: int) -> list[Hops]:
    return np.split(hops, np.flatnonzero(np.diff(hops) > gap) + 1)


def _get_peak_db(levels: Levels, hops: Hops) -> float:
    """Return the highest level among `hops` that lasts longer than a click."""
    return float(sliding_window_view(levels[hops], _MAX_CLICK_HOPS + 1).min(axis=1).max())
