"""The features of augmented streams, and random batches of excerpts from them.

Generating a stream costs more than training on it, so each is used several times, with a different
tempo and distortion.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sayso.engine import count_hop_samples
from sayso.engine.frames import count_frame_features
from sayso.model import FrontEnd
from sayso.training.augmentation.channel import extract_features
from sayso.training.augmentation.distortion import Distortion, sample_time_steps
from sayso.training.augmentation.streams import Kind, Stream
from sayso.training.encoder.network import DELAY_HOPS

FRAMES_AFTER = DELAY_HOPS + 7
"""The number of frames in an excerpt after the end of its segment."""

_BACKGROUND_STRIDE = 24
_ENTRY = np.dtype([(name, np.int32) for name in ("kind", "label", "start", "end", "first", "last")])


class Excerpts(NamedTuple):
    frames: NDArray[np.int8]
    """[excerpt, frame, feature]"""
    kinds: NDArray[np.int32]
    labels: NDArray[np.int32]
    spans: NDArray[np.int32]
    """[excerpt, 2]: the start and end frames of the segment."""


class ExcerptPool:
    def __init__(
        self, random: Generator, front_end: FrontEnd, length: int, distortion: float
    ) -> None:
        self._front_end, self._length = front_end, length
        self._distortion = Distortion(random, length, front_end, distortion)
        self._frames = np.empty((0, count_frame_features(front_end)), np.int8)
        self._frame_count = 0
        self.entries = np.empty(0, _ENTRY)
        self.weights = np.empty(0)
        """Each entry's sampling weight among the entries of its kind."""

    def add(self, random: Generator, streams: Iterable[Stream]) -> None:
        entries, hop = [], count_hop_samples(self._front_end.sample_rate)
        for stream in streams:
            frames, hops = extract_features(random, stream.samples, self._front_end)
            first, last = self._frame_count, self._frame_count + len(frames) - 1
            self._append_frames(frames)
            for kind, label, *span in stream.segments:
                start, end = first + np.searchsorted(hops, np.floor_divide(span, hop))
                entries.append((kind, label, start, end, first, last))
            if not stream.segments:
                ends = range(first + self._length - FRAMES_AFTER, last - 8, _BACKGROUND_STRIDE)
                entries += [(Kind.BACKGROUND, 0, first, end, first, last) for end in ends]
        self.entries = np.concatenate([self.entries, np.array(entries, _ENTRY)])
        self.weights = np.pad(self.weights, (0, len(entries)), constant_values=1)

    def _append_frames(self, frames: NDArray[np.int8]) -> None:
        if self._frame_count + len(frames) > len(self._frames):
            self._frames = np.pad(self._frames, ((0, self._frame_count + len(frames)), (0, 0)))
        self._frames[self._frame_count : self._frame_count + len(frames)] = frames
        self._frame_count += len(frames)

    def sample_indices(self, random: Generator, count: int, *kinds: Kind) -> NDArray[np.intp]:
        weights = self.weights * np.isin(self.entries["kind"], kinds)
        return random.choice(len(weights), count, p=weights / weights.sum())

    def extract_excerpts(self, random: Generator, indices: NDArray[np.intp]) -> Excerpts:
        entries = self.entries[indices]
        times = np.cumsum(sample_time_steps(random, len(indices), self._length), axis=1)
        times += entries["end"][:, None] - times[:, -FRAMES_AFTER, None]
        # An excerpt that would begin before its stream begins with it, as after an engine reset.
        times += np.maximum(entries["first"][:, None] - times[:, :1], 0)
        positions = np.minimum(times + random.random((len(indices), 1)), entries["last"][:, None])
        spans = [(times < entries[edge][:, None]).sum(axis=1) for edge in ("start", "end")]
        frames = self._distortion.apply(random, self._frames.take(positions.astype(np.intp), 0))
        return Excerpts(
            frames, entries["kind"], entries["label"], np.stack(spans, 1, dtype=np.int32)
        )
