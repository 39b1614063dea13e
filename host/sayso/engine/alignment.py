"""An utterance's best DTW path through a keyword's templates, from the engine's table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sayso.audio import Samples
from sayso.engine.binding import (
    HOP_SAMPLES,
    HOP_SECONDS,
    count_max_hops,
    ffi,
    lib,
    to_audio_pointer,
    to_pointer,
)
from sayso.engine.endpoints import find_loudest_segment
from sayso.engine.frames import compute_lpc_frames
from sayso.engine.recognizer import Recognizer
from sayso.model import ItakuraFrames, Model, TunedFrames


@dataclass(frozen=True, eq=False)
class Alignment:
    seconds: NDArray[np.floating]
    template_frames: NDArray[np.intp]
    """The path's template frame at each time in `seconds`."""
    template_length: int
    score: int


def compute_alignment(model: Model, samples: Samples, word: str) -> Alignment | None:
    """Return the best path of `samples` (at the model's rate) through `word`, or None."""
    templates = zip(model.template_words, model.template_spans, strict=True)
    spans = [span for index, span in templates if model.words[index] == word]
    if isinstance(model.frames, ItakuraFrames):
        alignments = _align_itakura(model, model.frames, samples, spans)
    elif isinstance(model.frames, TunedFrames):
        alignments = _align_tuned(model, samples, spans)
    else:
        alignments = _align_format_1(model, samples, spans)
    return max(alignments, key=lambda candidate: candidate.score, default=None)


def _trace_back(scores: NDArray[np.int32]) -> NDArray[np.intp]:
    path = [scores.shape[1] - 1]
    for column in scores[-2::-1]:
        min_frame = max(path[-1] - 2, 0)
        path.append(min_frame + int(column[min_frame : path[-1] + 1].argmax()))
    return np.array(path[::-1])


def _align_itakura(
    model: Model, frames: ItakuraFrames, samples: Samples, spans: list[slice]
) -> list[Alignment]:
    word = find_loudest_segment(samples)
    if word is None:
        return []
    hops = np.arange(word.start // HOP_SAMPLES, word.end // HOP_SAMPLES)
    inputs = to_pointer(
        compute_lpc_frames(samples, model.front_end).input_frames[hops], "sayso_itakura_frame"
    )
    alignments = []
    for span in spans:
        length = span.stop - span.start
        table = np.empty((len(hops), length), np.int32)
        template = to_pointer(frames.predictors[span]), to_pointer(frames.predictor_gains_q8[span])
        lib.host_fill_itakura_table(inputs, len(hops), *template, length, to_pointer(table))
        if table[-1, -1] < lib.SAYSO_UNREACHED:
            score = -(int(table[-1, -1]) * 16 // len(hops))
            alignments.append(Alignment(hops * HOP_SECONDS, _trace_back(-table), length, score))
    return alignments


def _fill_table(
    model: Model, samples: Samples, fill: Any, *arguments: Any
) -> tuple[NDArray[np.floating], NDArray[np.int32]]:
    """Return each step's time in seconds, and the paths[step, frame] of all templates."""
    hops = np.zeros(count_max_hops(len(samples)), np.uint32)
    table = np.zeros((len(hops), len(model.frames)), np.int32)
    recognizer = Recognizer(model)
    audio = to_audio_pointer(samples), len(samples)
    steps = fill(recognizer.engine, *audio, to_pointer(hops), *arguments, to_pointer(table))
    return hops[:steps] * HOP_SECONDS, table[:steps]


def _align_tuned(model: Model, samples: Samples, spans: list[slice]) -> list[Alignment]:
    pauses = np.zeros(count_max_hops(len(samples)), bool)
    seconds, table = _fill_table(
        model, samples, lib.host_fill_tuned_table, ffi.from_buffer("bool[]", pauses)
    )
    slots = np.cumsum(~pauses)
    alignments = []
    for paths in (table[:, span] for span in spans):
        scores = paths[:, -1] >> lib.SAYSO_CLOCK_BITS
        if paths[:, -1].max() == lib.SAYSO_DEAD_PATH:
            continue
        steps = [int(scores.argmax())]
        for frame_paths in paths.T[-2::-1]:
            first = np.searchsorted(slots, slots[steps[0] - 1] - lib.SAYSO_LONGEST_GAP + 1)
            steps.insert(0, int(first + frame_paths[first : steps[0]].argmax()))
        times = seconds[steps] - lib.SAYSO_DELAY_HOPS * HOP_SECONDS
        alignments.append(Alignment(times, np.arange(len(steps)), len(steps), int(scores.max())))
    return alignments


def _align_format_1(model: Model, samples: Samples, spans: list[slice]) -> list[Alignment]:
    seconds, table = _fill_table(model, samples, lib.host_fill_tuned_v1_table)
    alignments = []
    for paths in (table[:, span] for span in spans):
        last = int(paths[:, -1].argmax())
        score, age = divmod(int(paths[last, -1]), 1 << lib.SAYSO_AGE_BITS)
        steps = slice(last + 1 - age, last + 1)
        alignments.append(
            Alignment(seconds[steps], _trace_back(paths[steps]), paths.shape[1], score)
        )
    return alignments
