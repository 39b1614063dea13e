"""Segmentation of a long recording of one repeated keyword into utterances."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sayso.audio import RATE, WIDE_RATE, Samples, read_audio, stream_audio
from sayso.audio.bandwidth import has_high_band
from sayso.base import limits
from sayso.base.errors import SaysoError, UsageError
from sayso.corpus.endpointing import MAX_PAUSE_SECONDS, Sound, find_sounds
from sayso.corpus.names import parse_speaker
from sayso.recording import store
from sayso.recording.faults import MARGIN, find_fault

_DEFAULT_PAUSE_SECONDS = 0.25
_RATES = RATE, WIDE_RATE
_LEVEL_RANGE_DB = 18
_UNREPORTED_DB = 12  # A sound this far below the minimum level is dropped unreported.
_MAX_RATIO = 2.2


@dataclass(frozen=True)
class Rejection:
    """A sound that was not saved as an utterance. `start` and `end` are in seconds."""

    start: float
    end: float
    reason: str


@dataclass(frozen=True)
class Split:
    """The files written, and the sounds rejected."""

    written: tuple[Path, ...]
    left_out: tuple[Rejection, ...]


def split(
    recording: Path | str,
    word: str,
    folder: Path | str,
    speaker: str | None = None,
    pause: float | None = None,
) -> Split:
    """Add each repetition of `word` in `recording` to the corpus in `folder`.

    Repetitions are at least `pause` seconds apart: by default 0.25, or 0.4 for a multi-word
    command. `speaker` defaults to the one in the file name. Utterances already in the corpus are
    skipped.
    """
    recording = Path(recording)
    [(word, directory)] = store.get_keyword_directories(Path(folder), [word]).items()
    speaker = speaker or parse_speaker(recording, word) or store.DEFAULT_SPEAKER
    speaker = store.normalize_speaker_name(speaker)
    if pause is None:
        pause = MAX_PAUSE_SECONDS if " " in word else _DEFAULT_PAUSE_SECONDS
    if not 0 < pause <= 5:
        raise UsageError(f"pause must be above 0 and at most 5 seconds, not {pause:g}")
    sounds, rejected = _filter_sounds(find_sounds(stream_audio(recording), pause))
    if len(sounds) > limits.MAX_CLIPS:
        raise SaysoError(f"{recording}: more utterances than the limit of {limits.MAX_CLIPS:,}")
    hashes: set[bytes] = set()
    for path in store.list_utterances(directory, speaker):
        with suppress(SaysoError):  # The recording itself may be here, and is too long to read.
            hashes.update(_hash_samples(read_audio(path, rate)) for rate in _RATES)
    duplicates = []

    def iter_new_utterances() -> Iterator[tuple[Samples, int]]:
        segments = (_iter_segments(stream_audio(recording, rate), sounds, rate) for rate in _RATES)
        for sound, narrow, wide in zip(sounds, *segments, strict=True):
            if fault := find_fault(narrow):
                rejected.append(_create_rejection(sound, fault.value))
            elif {_hash_samples(narrow), _hash_samples(wide)} & hashes:
                duplicates.append(_create_rejection(sound, "already in the corpus"))
            else:
                yield (wide, WIDE_RATE) if has_high_band(wide) else (narrow, RATE)

    written = store.add_utterances(directory, speaker, iter_new_utterances())
    if not written and not duplicates:
        reasons = ", ".join(sorted({sound.reason for sound in rejected})) or "silent"
        raise SaysoError(
            f"{recording}: no usable utterance ({reasons}); speak at a steady level, with "
            f"pauses of over {pause:g} s"
        )
    return Split(tuple(written), tuple(sorted(rejected + duplicates, key=lambda r: r.start)))


def _filter_sounds(candidates: list[Sound]) -> tuple[list[Sound], list[Rejection]]:
    """Split `candidates` into those of typical level and length, and rejections."""
    if not candidates:
        return [], []
    # The reference is a loud sound. The loudest may be a knock, and the median may be a breath.
    peaks = sorted((sound.peak_db for sound in candidates), reverse=True)
    min_db = peaks[max(min(2, len(peaks) // 3), len(peaks) // 10)] - _LEVEL_RANGE_DB
    too_quiet = [sound for sound in candidates if 0 < min_db - sound.peak_db < _UNREPORTED_DB]
    sounds = [sound for sound in candidates if sound.peak_db >= min_db]
    median_length = np.median([sound.end - sound.start for sound in sounds] or [1])
    rejected = [
        _create_rejection(sound, "much fainter than the rest")
        for sound in too_quiet
        if sound.end - sound.start > median_length / _MAX_RATIO
    ]
    accepted = []
    for sound in sounds:
        ratio = (sound.end - sound.start) / median_length
        if sound.too_long:
            rejected.append(_create_rejection(sound, "too long for a word"))
        elif not 1 / _MAX_RATIO < ratio < _MAX_RATIO:
            length = "longer" if ratio > 1 else "shorter"
            rejected.append(_create_rejection(sound, f"much {length} than the rest"))
        else:
            accepted.append(sound)
    return accepted, rejected


def _iter_segments(blocks: Iterable[Samples], sounds: list[Sound], rate: int) -> Iterator[Samples]:
    """Yield each of `sounds` with its margins, which end halfway to an adjacent sound."""
    stream = iter(blocks)
    buffer: Samples = np.zeros(0, np.int16)
    offset = 0
    for index, sound in enumerate(sounds):
        start, end = max(sound.start - MARGIN, 0), sound.end + MARGIN
        if index > 0:
            start = max(start, (sounds[index - 1].end + sound.start) // 2)
        if index + 1 < len(sounds):
            end = min(end, (sound.end + sounds[index + 1].start) // 2)
        start, end = start * rate // RATE, end * rate // RATE
        while offset + len(buffer) < end and (block := next(stream, None)) is not None:
            consumed = min(start - offset, len(buffer))
            buffer, offset = np.concatenate([buffer[consumed:], block]), offset + consumed
        yield buffer[start - offset : end - offset]


def _create_rejection(sound: Sound, reason: str) -> Rejection:
    return Rejection(sound.start / RATE, sound.end / RATE, reason)


def _hash_samples(samples: Samples) -> bytes:
    return hashlib.sha256(samples.tobytes()).digest()
