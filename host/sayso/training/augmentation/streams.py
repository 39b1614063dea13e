"""Augmented training streams of commands, hard negatives and background speech."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from sayso.audio import RATE, Samples, noises
from sayso.audio.acoustics import choose_item, compute_rms, db_to_gain, sample_excerpt
from sayso.audio.samples import Signal
from sayso.evaluation.mixing import mix_at_snr
from sayso.training.augmentation import speech
from sayso.training.augmentation.channel import ChannelSimulator, sample_speed
from sayso.training.augmentation.speech import Utterance

_STREAM_SECONDS, _REVERB_SECONDS = 6, 0.4
_ROOM_COUNT = 100
_SPEECH_SNR_DB = (7, 24)
_COMMON_ADJACENT_FRACTION = 0.08
_ADJACENT_DB = (-6, 2)
_IMPULSE_FRACTION = 0.08
_NO_GAP_FRACTION = 0.12
_NO_OFFSET_FRACTION = 0.3
_TRUNCATED_FRACTION = 0.2
_TRIMMED_SECONDS, _ISOLATED_FRACTION = 0.05, 0.2
_PAUSE_FRACTION = 0.3
_HARD_NEGATIVE_FRACTION = 0.15


class AugmentationConfig(NamedTuple):
    """The fraction of streams, or of commands, to which each augmentation applies."""

    channel: float
    """The other streams keep the recording's channel, which most likely matches the device's."""
    noise: float
    overlapping_speech: float
    adjacent_speech: float


STRONG = AugmentationConfig(channel=0.65, noise=0.35, overlapping_speech=0.4, adjacent_speech=0.55)
MILD = AugmentationConfig(channel=0.3, noise=0.2, overlapping_speech=0.12, adjacent_speech=0.2)


class Kind(IntEnum):
    COMMAND = 0
    PARTIAL = 1
    """Part of a command. It may be another command, as "light" is in "light off"."""
    OTHER = 2
    """Any other sound of about a keyword's length."""
    BACKGROUND = 3
    """Any span of a stream that has no segments."""


class Segment(NamedTuple):
    kind: Kind
    label: int
    start: int
    end: int

    def shift(self, offset: int) -> "Segment":
        return self._replace(start=self.start + offset, end=self.end + offset)


@dataclass(frozen=True, eq=False)
class Stream:
    samples: Samples
    segments: list[Segment]


class StreamGenerator:
    """`phrases` maps the label of each multi-word command to the labels of its prefixes."""

    def __init__(
        self,
        random: Generator,
        background: Sequence[Samples],
        noise: Sequence[Samples],
        phrases: Mapping[int, Sequence[int]] | None = None,
        rate: int = RATE,
        augmentation: AugmentationConfig = STRONG,
    ) -> None:
        self._augmentation = augmentation
        self._rate, self._size = rate, _STREAM_SECONDS * rate
        self._random, self._phrases = random, phrases or {}
        self._speech = list[Samples]()
        self.add_speech(background)
        self.common_keywords: Container[int] = ()
        """Keywords that also occur in speech. Only a pause marks them, so most get one."""
        self._simulator = ChannelSimulator(random, self._size, _ROOM_COUNT, noise, self._rate)

    def add_speech(self, background: Sequence[Samples]) -> None:
        self._speech += background
        self._speech_ends = np.cumsum([len(chunk) for chunk in self._speech])

    def generate_positives(self, utterances: Sequence[Utterance]) -> Iterator[Stream]:
        """Yield streams that together contain each of `utterances` once, and hard negatives."""
        random = self._random
        if np.median([utterance.start for utterance in utterances]) < _TRIMMED_SECONDS * self._rate:
            count = int(_ISOLATED_FRACTION * len(utterances))
            yield from map(self._render_isolated, utterances[:count])
            utterances = utterances[count:]
        dry, offset = np.zeros(self._size, np.float32), self._sample_offset()
        segments = list[Segment]()
        for signal, segment in self._generate_segments(utterances):
            signal, segment = self._add_context(signal, segment)
            if segments and offset + len(signal) > self._size - _REVERB_SECONDS * self._rate:
                yield self._render_stream(dry, segments)
                dry, segments, offset = np.zeros(self._size, np.float32), [], self._sample_offset()
            gain = db_to_gain(random.uniform(-3, 3))
            dry[offset : offset + len(signal)] = signal[: len(dry) - offset] * gain
            segments.append(segment.shift(offset))
            pause = 0 if random.random() < _NO_GAP_FRACTION else random.uniform(0.1, 0.7)
            offset += len(signal) + int(self._rate * pause)
        yield self._render_stream(dry, segments)

    def generate_negative(self) -> Stream:
        """Return a stream of noise, of speech, or of shuffled speech chunks for more variety."""
        random, draw = self._random, self._random.random()
        if draw < 0.05:
            dry = noises.generate_tones(random, self._size, self._rate)
        elif draw < 0.15:
            dry = self._simulator.sample_noise(random, self._size)
        elif draw < 0.5:
            dry = np.concatenate([self._sample_speech(0.12, 0.5) for _ in range(24)])[: self._size]
        else:
            dry = np.concatenate([self._sample_speech(3, 3), self._sample_speech(3, 3)])
        return self._render_stream(dry / np.float32(compute_rms(dry)), [])

    def _render_isolated(self, utterance: Utterance) -> Stream:
        """Return a trimmed utterance as `recognize` receives it, with no noise floor around it."""
        speed = sample_speed(self._random)
        signal = soxr.resample(utterance.extract(utterance.start, utterance.end)[0], speed, 1, "LQ")
        start, end = int(utterance.start / speed), int(utterance.end / speed)
        segment = Segment(Kind.COMMAND, utterance.label, start, end)
        return Stream(self._simulator.digitise_signal(self._random, signal), [segment])

    def _sample_offset(self) -> int:
        """Return a start offset in samples. It is often 0, as in trimmed utterances."""
        if self._random.random() < _NO_OFFSET_FRACTION:
            return 0
        return int(self._random.integers(self._rate * 2 // 3))

    def _generate_segments(
        self, utterances: Sequence[Utterance]
    ) -> Iterator[tuple[Signal, Segment]]:
        random = self._random
        for utterance in utterances:
            context = (
                self._rate // 4 if random.random() < 0.5 else int(random.integers(self._rate // 25))
            )
            signal, start, end = utterance.extract(context, context)
            if utterance.label in self._phrases and random.random() < _PAUSE_FRACTION:
                prefixes = [u for u in utterances if u.label in self._phrases[utterance.label]]
                prefix = choose_item(random, prefixes) if prefixes else None
                signal, end = speech.insert_pause(random, signal, start, end, self._rate, prefix)
            yield signal, Segment(Kind.COMMAND, utterance.label, start, end)
            if random.random() < _HARD_NEGATIVE_FRACTION:
                first, second = (utterances[i] for i in random.integers(len(utterances), size=2))
                choice = random.random()
                if choice < 0.55:
                    kind, signal = Kind.PARTIAL, speech.crop_keyword(random, first)
                elif choice < 0.7 and first.label != second.label:
                    kind, signal = Kind.OTHER, speech.splice_keywords(random, first, second)
                elif choice < 0.8:
                    kind, signal = Kind.OTHER, first.extract()[0][::-1]
                else:
                    kind, signal = Kind.OTHER, self._sample_speech(0.3, 0.8)
                yield signal, Segment(kind, first.label, 0, len(signal))

    def _sample_speech(self, min_seconds: float, max_seconds: float) -> Signal:
        random = self._random
        index = np.searchsorted(self._speech_ends, random.integers(self._speech_ends[-1]), "right")
        length = int(self._rate * random.uniform(min_seconds, max_seconds))
        # The segment is normalised with its context, so that a pause stays quiet.
        padded = sample_excerpt(random, self._speech[index], length + self._rate)
        return speech.apply_fades(padded[self._rate // 2 :][:length])

    def _add_context(self, signal: Signal, segment: Segment) -> tuple[Signal, Segment]:
        random = self._random
        before, after = np.empty(0, np.float32), np.empty(0, np.float32)
        is_common = segment.kind == Kind.COMMAND and segment.label in self.common_keywords
        fraction = _COMMON_ADJACENT_FRACTION if is_common else self._augmentation.adjacent_speech
        if random.random() < fraction:
            after = self._sample_speech(0.25, 0.4) * db_to_gain(random.uniform(*_ADJACENT_DB))
            signal = signal[: segment.end + random.integers(self._rate // 25)]
        if (draw := random.random()) < fraction + _IMPULSE_FRACTION:
            cut = max(segment.start - int(random.integers(self._rate // 25)), 0)
            signal, segment = signal[cut:], segment.shift(-cut)
            if draw < _IMPULSE_FRACTION:
                impulse = noises.generate_burst(random, self._rate // 8, self._rate)
                gain = random.uniform(1, 6) / compute_rms(impulse)
                before = np.pad(impulse * gain, (0, self._rate // 12))
            else:
                before = self._sample_speech(0.3, 0.6) * db_to_gain(random.uniform(*_ADJACENT_DB))
        return np.concatenate([before, signal, after]), segment.shift(len(before))

    def _render_stream(self, dry: Signal, segments: list[Segment]) -> Stream:
        random = self._random
        signal, speed = dry, 1.0
        if random.random() > 1 - self._augmentation.channel:
            signal, speed = self._simulator.apply_channel(random, dry, sample_speed(random))
        signal *= compute_rms(dry) / compute_rms(signal)
        segments = [
            s._replace(start=int(s.start / speed), end=int(s.end / speed)) for s in segments
        ]
        if random.random() < self._augmentation.noise:
            signal += self._simulator.sample_noise(random, len(signal))
        if random.random() < self._augmentation.overlapping_speech:
            background = np.resize(self._sample_speech(6, 6), len(signal))
            signal = mix_at_snr(signal, background, random.uniform(*_SPEECH_SNR_DB), 1, 1)
        if segments and random.random() < _TRUNCATED_FRACTION:
            end = segments[-1].end + random.integers(-self._rate // 25, self._rate // 8)
            signal = signal[: max(end, self._rate // 8)]
        return Stream(self._simulator.digitise_signal(random, signal), segments)
