"""The output of the engine's front end for a whole recording."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sayso.audio import RATE, Samples
from sayso.engine.binding import count_max_hops, lib, to_audio_pointer, to_pointer
from sayso.engine.endpoints import level_to_db
from sayso.model import ITAKURA_ORDER, FrontEnd

FEATURES: int = lib.SAYSO_FEATURES
CEPSTRA: int = lib.SAYSO_CEPSTRA
NORMALISED_FEATURES: int = lib.SAYSO_NORMALISED_FEATURES
AUXILIARY_FEATURES: int = lib.SAYSO_AUXILIARY_FEATURES
HIGH_BAND_FEATURES: int = lib.SAYSO_HIGH_BAND_FEATURES
ITAKURA_FRONT_END = FrontEnd(ITAKURA_ORDER)
_ITAKURA_FRAME = np.dtype([("lags_q15", np.int16, ITAKURA_ORDER + 1), ("residual_q8", np.int32)])


@dataclass(frozen=True, eq=False)
class LpcFrames:
    """One row per 20 ms hop, including the padding that ends the recording."""

    predictors: NDArray[np.float64]
    """1, a1 ... a9 of the pre-emphasised frame."""
    levels_db: NDArray[np.float64]
    input_frames: NDArray[np.void]
    """The frames in the layout of `sayso_itakura_frame`."""


def compute_lpc_frames(samples: Samples, front_end: FrontEnd = ITAKURA_FRONT_END) -> LpcFrames:
    capacity = count_max_hops(len(samples))
    frames = np.empty(capacity, _ITAKURA_FRAME)
    predictors_q24 = np.empty((capacity, ITAKURA_ORDER), np.int32)
    levels_q8 = np.empty(capacity, np.int16)
    count = lib.host_compute_itakura_frames(
        to_audio_pointer(samples),
        len(samples),
        front_end.noise_floor_shift,
        to_pointer(frames, "sayso_itakura_frame"),
        to_pointer(predictors_q24),
        to_pointer(levels_q8),
    )
    predictors = np.hstack([np.ones((count, 1)), predictors_q24[:count] / 2**24])
    return LpcFrames(predictors, level_to_db(levels_q8[:count]), frames[:count])


def count_frame_features(front_end: FrontEnd) -> int:
    return FEATURES + AUXILIARY_FEATURES * front_end.cues + NORMALISED_FEATURES * front_end.trends


def compute_features(
    samples: Samples, front_end: FrontEnd
) -> tuple[NDArray[np.int8], NDArray[np.uint32]]:
    """Return the encoder's input features for each active frame, and each frame's hop index.

    `samples` must be at the sample rate of `front_end`.
    """
    capacity = count_max_hops(len(samples))
    values = np.empty((capacity, count_frame_features(front_end)), np.int8)
    hops = np.empty(capacity, np.uint32)
    count = lib.host_compute_features(
        to_audio_pointer(samples),
        len(samples),
        front_end.sample_rate > RATE,
        front_end.order,
        front_end.noise_floor_shift,
        front_end.cues,
        front_end.trends,
        to_pointer(values),
        to_pointer(hops),
    )
    return values[:count], hops[:count]
