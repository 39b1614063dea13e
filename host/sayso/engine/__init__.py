"""The C engine compiled for the host. All recognition results come from it."""

from sayso.engine.alignment import Alignment, compute_alignment
from sayso.engine.binding import HOP_SAMPLES, HOP_SECONDS, count_hop_samples, count_work_words
from sayso.engine.endpoints import Segment, find_loudest_segment, find_segments
from sayso.engine.frames import LpcFrames, compute_features, compute_lpc_frames
from sayso.engine.itakura import (
    ItakuraUtterance,
    compute_itakura_distances,
    extract_itakura_utterance,
)
from sayso.engine.recognizer import Recognizer, Result, recognize, spot

__all__ = [
    "HOP_SAMPLES",
    "HOP_SECONDS",
    "Alignment",
    "ItakuraUtterance",
    "LpcFrames",
    "Recognizer",
    "Result",
    "Segment",
    "compute_alignment",
    "compute_features",
    "compute_itakura_distances",
    "compute_lpc_frames",
    "count_hop_samples",
    "count_work_words",
    "extract_itakura_utterance",
    "find_loudest_segment",
    "find_segments",
    "recognize",
    "spot",
]
