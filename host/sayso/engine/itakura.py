"""Itakura templates of endpointed utterances, their models and their distance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sayso.audio import Samples
from sayso.base.progress import CORE_COUNT, map_on_all_cores
from sayso.engine.binding import HOP_SAMPLES, ffi, lib, to_pointer
from sayso.engine.endpoints import find_loudest_segment
from sayso.engine.frames import ITAKURA_FRONT_END, compute_lpc_frames
from sayso.model import MAX_SCORE, ItakuraFrames, Model

SCORE_PER_BIT = 1 << 12
"""The scale from the negated mean frame distance, in log2 units, to an Itakura score."""

_MIN_PARALLEL_PAIRS = 10_000


@dataclass(frozen=True, eq=False)
class ItakuraUtterance:
    """One utterance, both as input frames and as a template."""

    input_frames: NDArray[np.void]
    template: ItakuraFrames

    def __len__(self) -> int:
        return len(self.input_frames)

    @property
    def template_bytes(self) -> int:
        return sum(array.nbytes for array in self.template.arrays) + 2

    @cached_property
    def native(self) -> bytes:
        """A `host_utterance` struct that points into this utterance's arrays."""
        parts = [
            to_pointer(self.input_frames, "sayso_itakura_frame"),
            *map(to_pointer, self.template.arrays),
        ]
        return bytes(ffi.buffer(ffi.new("host_utterance *", [*parts, len(self)])))


def quantise_predictors(predictors: NDArray[np.float64]) -> ItakuraFrames:
    """Return each predictor's autocorrelation, at the largest scale that a 32-bit dot allows.

    The dot product's terms are large and cancel, so each frame has its own scale. Scales are
    whole steps of the engine's Q8 logarithm, so they are stored exactly.
    """
    terms = predictors.shape[1]
    lags = [(predictors[:, lag:] * predictors[:, : terms - lag]).sum(1) for lag in range(terms)]
    weights = np.stack(lags, axis=1) * np.r_[1, np.full(terms - 1, 2)]
    sizes = np.abs(weights)
    step = np.maximum(sizes.max(axis=1) / 32767, sizes.sum(axis=1) / (65535 - terms))
    gains_q8 = np.ceil(256 * np.log2(step))
    scaled = np.rint(weights / 2 ** (gains_q8[:, None] / 256))
    return ItakuraFrames(scaled.astype(np.int16), gains_q8.astype(np.int16))


def extract_itakura_utterance(samples: Samples) -> ItakuraUtterance | None:
    """Return the loudest utterance in `samples`, or None if the endpointer finds none."""
    word = find_loudest_segment(samples)
    if word is None:
        return None
    frames = compute_lpc_frames(samples)
    span = slice(word.start // HOP_SAMPLES, word.end // HOP_SAMPLES)
    return ItakuraUtterance(
        frames.input_frames[span].copy(), quantise_predictors(frames.predictors[span])
    )


def build_itakura_model(
    words: Sequence[str],
    utterances: Sequence[ItakuraUtterance],
    labels: Sequence[int],
    threshold: int = -MAX_SCORE,
    score_span: int = SCORE_PER_BIT // 5,
) -> Model:
    """Return a model with one template per utterance. The default `threshold` rejects nothing."""
    arrays = zip(*(utterance.template.arrays for utterance in utterances), strict=True)
    return Model(
        words=tuple(words),
        front_end=ITAKURA_FRONT_END,
        template_words=np.array(labels, np.uint8),
        template_lengths=np.array([len(utterance) for utterance in utterances], np.uint8),
        frames=ItakuraFrames(*(np.concatenate(parts) for parts in arrays)),
        threshold=threshold,
        score_span=score_span,
    )


def compute_itakura_distances(
    tests: Sequence[ItakuraUtterance], templates: Sequence[ItakuraUtterance]
) -> NDArray[np.float32]:
    """Return the mean log2 frame distances[test, template], infinite where no path exists."""
    rows, columns = (
        ffi.from_buffer(
            "host_utterance[]", b"".join([utterance.native for utterance in utterances])
        )
        for utterances in (tests, templates)
    )
    distances_q12 = np.empty((len(tests), len(templates)), np.int32)

    def fill_rows(chunk: range) -> None:
        out = to_pointer(distances_q12[chunk.start : chunk.stop])
        lib.host_compute_itakura_distances(
            rows + chunk.start, len(chunk), columns, len(columns), out
        )

    all_rows = range(len(tests))
    if distances_q12.size < _MIN_PARALLEL_PAIRS:
        fill_rows(all_rows)
    else:
        chunk_size = -(-len(tests) // (4 * CORE_COUNT))
        map_on_all_cores(
            fill_rows, [all_rows[first : first + chunk_size] for first in all_rows[::chunk_size]]
        )
    distances = distances_q12.astype(np.float32) / np.float32(SCORE_PER_BIT)
    distances[distances_q12 == lib.SAYSO_UNREACHED] = np.inf
    return distances
