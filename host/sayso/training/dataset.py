"""Training data. Utterances load eagerly; the background loads once the sample rate is known."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sayso.audio import RATE, WIDE_RATE, Samples, find_audio
from sayso.audio.bandwidth import has_high_band
from sayso.base.errors import SaysoError, UsageError
from sayso.corpus import Clip, Corpus, read_clips
from sayso.corpus.background import read_background
from sayso.corpus.endpointing import Sound, extend_to_wideband, find_keyword
from sayso.evaluation.speech_detection import is_speech
from sayso.template_selection import Indices
from sayso.training.augmentation.speech import Utterance, crop_utterance
from sayso.training.validation import Split, split_utterances


@dataclass(frozen=True, eq=False)
class Dataset:
    """The utterances that contain a keyword. All indices in training refer to these lists."""

    keywords: tuple[str, ...]
    clips: list[Clip]
    audio: list[Samples]
    spans: list[Sound]
    """The keyword boundaries in each utterance."""
    labels: Indices
    split: Split
    rejected: list[tuple[Clip, Samples]]
    background_files: list[Path]
    rate: int = RATE

    @cached_property
    def background(self) -> list[Samples]:
        return read_background(self.background_files, np.random.default_rng(0), self.rate)

    @cached_property
    def utterances(self) -> list[Utterance]:
        rows = zip(self.clips, self.audio, self.spans, self.labels.tolist(), strict=True)
        return [
            crop_utterance(samples, span, label, clip.synthetic, self.rate)
            for clip, samples, span, label in rows
        ]

    @property
    def all_indices(self) -> Indices:
        return np.arange(len(self.clips))

    @property
    def real_validation_indices(self) -> Indices:
        """The non-synthetic validation utterances: only these support an accuracy estimate."""
        held_out = self.split.validation
        return held_out[[not self.clips[index].synthetic for index in held_out]]

    @property
    def background_seconds(self) -> int:
        return sum(map(len, self.background)) // self.rate


def read_dataset(random: Generator, corpus: Corpus, background: Path | None) -> Dataset:
    keywords = corpus.words
    files = list(
        dict.fromkeys([*corpus.background, *(find_audio(background) if background else ())])
    )
    _require_disjoint(corpus.clips, files)
    recordings = list(zip(corpus.clips, read_clips(corpus.clips), strict=True))
    spans = [find_keyword(samples) for _, samples in recordings]
    usable = [pair for pair, span in zip(recordings, spans, strict=True) if span]
    clips = [clip for clip, _ in usable]
    require_all_keywords(corpus.clips, clips)
    labels = np.array([keywords.index(clip.word) for clip in clips], np.intp)
    return Dataset(
        keywords,
        clips,
        [samples for _, samples in usable],
        [span for span in spans if span],
        labels,
        _split_clips(random, clips, labels),
        [pair for pair, span in zip(recordings, spans, strict=True) if not span],
        files,
    )


def load_wideband(dataset: Dataset) -> Dataset | None:
    """Reload `dataset` at 16 kHz; return None if a keyword or the speech is mostly narrowband.

    A model would learn to identify that audio by its empty high band alone.
    """
    audio = read_clips(dataset.clips, WIDE_RATE)
    wideband_counts = np.bincount(dataset.labels, [*map(has_high_band, audio)])
    if (2 * wideband_counts <= np.bincount(dataset.labels)).any():
        return None
    clips = [clip for clip, _ in dataset.rejected]
    rejected = list(zip(clips, read_clips(clips, WIDE_RATE), strict=True))
    spans = [
        extend_to_wideband(span, samples)
        for span, samples in zip(dataset.spans, audio, strict=True)
    ]
    wideband = replace(dataset, audio=audio, spans=spans, rejected=rejected, rate=WIDE_RATE)
    has_band = [
        has_high_band(chunk) for chunk in wideband.background if is_speech(chunk, WIDE_RATE)
    ]
    return wideband if 2 * sum(has_band) >= len(has_band) else None


def _split_clips(random: Generator, clips: list[Clip], labels: Indices) -> Split:
    """Split `clips`. Synthetic voices do not predict accuracy, so are held out only if all are."""
    indices = np.arange(len(clips))
    real = indices[[not clip.synthetic for clip in clips]]
    candidates = real if len(real) else indices
    split = split_utterances(random, labels[candidates], [clips[i].speaker for i in candidates])
    held_out = candidates[split.validation]
    return Split(np.setdiff1d(indices, held_out), held_out, split.by_speaker)


def require_all_keywords(clips: Iterable[Clip], usable: Iterable[Clip]) -> None:
    covered = {clip.word for clip in usable}
    for clip in clips:
        if clip.word not in covered:
            raise SaysoError(
                f'{clip.path}: no word of 0.1 to 3 s was detected in any recording of "'
                f'{clip.word}"; `sayso check` reports the cause for each file'
            )


def _require_disjoint(clips: Iterable[Clip], background: list[Path]) -> None:
    background_paths = {path.resolve() for path in background}
    for clip in clips if background_paths else ():
        if clip.path.resolve() in background_paths:
            raise UsageError(
                f"{clip.path}: this file is also in the background, which must contain no commands"
            )
