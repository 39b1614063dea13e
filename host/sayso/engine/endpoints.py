"""The endpoint detector of the paper's method. All else uses `sayso.corpus.endpointing`."""

import math
from dataclasses import dataclass
from typing import Any

from sayso.audio import Samples
from sayso.engine.binding import HOP_SAMPLES, count_max_hops, ffi, lib, to_audio_pointer

_FULL_SCALE_Q8 = 256 * math.log2(lib.SAYSO_FRAME_SAMPLES * 2**30)


@dataclass(frozen=True)
class Segment:
    start: int
    end: int
    """`start` and `end` are in samples. `end` may be up to two hops past the end of the audio."""
    peak_db: float
    """The peak frame level after pre-emphasis, in dBFS."""

    @property
    def too_long(self) -> bool:
        """Whether the segment exceeds 3 s, too long for a keyword. Only `end` is valid then."""
        return bool(self.end - self.start > lib.SAYSO_MAX_UTTERANCE_FRAMES * HOP_SAMPLES)


def level_to_db(level_q8: Any) -> Any:
    """Convert the engine's Q8 log2 energy to dBFS."""
    return (level_q8 - _FULL_SCALE_Q8) * 10 * math.log10(2) / 256


def _to_segment(native: Any) -> Segment:
    return Segment(
        native.start * HOP_SAMPLES, native.end * HOP_SAMPLES, level_to_db(native.peak_q8)
    )


def find_segments(samples: Samples) -> list[Segment]:
    state = ffi.new("host_endpointer *")
    lib.host_reset_endpointer(state)
    segments = ffi.new("host_segment[]", count_max_hops(len(samples)))
    count = lib.host_push_endpointer(state, to_audio_pointer(samples), len(samples), segments)
    count += lib.host_flush_endpointer(state, segments + count)
    return [_to_segment(segment) for segment in segments[0:count]]


def find_loudest_segment(samples: Samples) -> Segment | None:
    """Return the segment that the paper's method matches on the board, or None."""
    candidates = [segment for segment in find_segments(samples) if not segment.too_long]
    return max(candidates, key=lambda segment: segment.peak_db, default=None)
