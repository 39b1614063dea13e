"""Prompted recording of utterances from a microphone."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sayso.audio import RATE, WIDE_RATE, Samples, downsample_audio
from sayso.audio.microphone import stream_host_microphone
from sayso.base import limits
from sayso.base.errors import SaysoError, UsageError
from sayso.corpus.endpointing import MAX_PAUSE_SECONDS, Sound, find_loudest_sound, find_sounds
from sayso.recording import store
from sayso.recording.faults import MARGIN, Fault, find_fault

# Durations are in samples. The pre-roll before each prompt gives the noise floor.
_PRE_ROLL = 2 * RATE
_STEP = RATE // 10
_TIMEOUT = 5 * RATE
# Nobody reads a prompt this fast, so an earlier sound is not a response to it.
_REACTION_TIME = RATE // 10
_MAX_ATTEMPTS = 6


@dataclass(frozen=True)
class Prompt:
    """A request to say `word`. On a retry, `fault` is the fault of the previous attempt."""

    word: str
    done: int
    total: int
    fault: Fault | None


@dataclass(frozen=True)
class Level:
    """The peak level of the latest audio, in dBFS."""

    decibels: float


@dataclass(frozen=True)
class Saved:
    """An utterance has been written to `path`."""

    path: Path


Event = Prompt | Level | Saved


def record(
    folder: Path | str,
    words: Iterable[str],
    speaker: str = store.DEFAULT_SPEAKER,
    takes: int = 10,
    microphone: Iterable[Samples] | None = None,
    on_event: Callable[[Event], None] = lambda event: None,
    rate: int = RATE,
) -> list[Path]:
    """Record until `speaker` has `takes` utterances per keyword in `folder`; return the new files.

    `microphone` yields blocks of samples at `rate`, 8 or 16 kHz; the default is the computer's, at
    16 kHz. Each utterance is saved as it ends, so a later call resumes where this one stopped.
    """
    directories = store.get_keyword_directories(Path(folder), words)
    speaker = store.normalize_speaker_name(speaker)
    total = takes * len(directories)
    if not 1 <= total <= limits.MAX_CLIPS:
        raise UsageError(f"request 1 to {limits.MAX_CLIPS:,} utterances in total, not {total:,}")
    if rate not in (RATE, WIDE_RATE):
        raise UsageError(f"the microphone's rate must be {RATE} or {WIDE_RATE} Hz, not {rate}")
    saved = {key: len(store.list_utterances(path, speaker)) for key, path in directories.items()}
    prompts = _shuffle_prompts({keyword: takes - count for keyword, count in saved.items()})
    if not prompts:
        return []
    written: list[Path] = []
    with closing(stream_host_microphone(rate=WIDE_RATE)) as default_microphone:
        if microphone is None:
            microphone, rate = default_microphone, WIDE_RATE
        recorder = _UtteranceRecorder(iter(microphone), rate, on_event)
        for done, keyword in enumerate(prompts, start=total - len(prompts)):
            samples = recorder.record_utterance(keyword, done, total)
            written += store.add_utterances(directories[keyword], speaker, [(samples, rate)])
            on_event(Saved(written[-1]))
    return written


def _shuffle_prompts(missing: dict[str, int]) -> list[str]:
    """Return rounds of shuffled keywords, so that voice and noise drift affect all equally."""
    order: list[str] = []
    for threshold in range(max(missing.values()), 0, -1):
        keywords = [keyword for keyword, count in missing.items() if count >= threshold]
        random.shuffle(keywords)
        order += keywords[::-1] if order[-1:] == keywords[:1] else keywords
    return order


class _UtteranceRecorder:
    """Extracts utterances from a microphone stream, buffering only the latest seconds."""

    def __init__(
        self, blocks: Iterator[Samples], rate: int, on_event: Callable[[Event], None]
    ) -> None:
        self._blocks, self._rate, self._scale = blocks, rate, rate // RATE
        self._on_event = on_event
        self._buffer: Samples = np.zeros(0, np.int16)
        self._narrowband = self._buffer
        """`_buffer` downsampled to `RATE`, the rate at which utterances are checked."""
        while len(self._narrowband) < _PRE_ROLL:
            self._read_step()

    def record_utterance(self, keyword: str, done: int, total: int) -> Samples:
        fault = None
        for _ in range(_MAX_ATTEMPTS):
            self._on_event(Prompt(keyword, done, total, fault))
            result = self._read_utterance()
            if not isinstance(result, Fault):
                return result
            fault, cause = result, result.value
        raise SaysoError(
            f'stopped after {_MAX_ATTEMPTS} attempts at "{keyword}", the last {cause}; check the '
            "microphone and its level, then run the same command to resume"
        )

    def _read_utterance(self) -> Samples | Fault:
        self._buffer = self._buffer[-_PRE_ROLL * self._scale :]
        while True:
            self._read_step()
            sound = self._find_response()
            if sound is None:
                if len(self._narrowband) > _PRE_ROLL + _TIMEOUT:
                    return Fault.SILENT
            elif len(self._narrowband) - sound.end > MAX_PAUSE_SECONDS * RATE + _STEP:
                break
            elif len(self._narrowband) > _PRE_ROLL + 2 * _TIMEOUT:
                return Fault.TOO_LONG
        if sound.start < _PRE_ROLL + _REACTION_TIME:
            return Fault.CUT_OFF
        start, end = sound.start - MARGIN, sound.end + MARGIN
        fault = Fault.TOO_LONG if sound.too_long else find_fault(self._narrowband[start:end])
        return fault or self._buffer[start * self._scale : end * self._scale]

    def _find_response(self) -> Sound | None:
        return find_loudest_sound(
            sound
            for sound in find_sounds([self._narrowband])
            if sound.end > _PRE_ROLL and sound.prominent
        )

    def _read_step(self) -> None:
        blocks: list[Samples] = []
        while sum(map(len, blocks)) < _STEP * self._scale:
            block = next(self._blocks, None)
            if block is None:
                raise SaysoError("the microphone stream ended")
            blocks.append(block)
        step = np.concatenate(blocks)
        self._buffer = np.concatenate([self._buffer, step])
        self._narrowband = downsample_audio(self._buffer, self._rate)
        peak = np.abs(step - step.mean()).max()
        self._on_event(Level(float(20 * np.log10(max(peak, 1) / 32768))))
