"""The stream builder: continuous test audio, with the position of each command in it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import soxr
from numpy.random import Generator
from scipy.signal import oaconvolve

from sayso.audio import Samples, downsample_audio, find_audio, noises, to_samples
from sayso.audio.acoustics import choose_item, compute_rms, generate_room_response, sample_excerpt
from sayso.audio.samples import Signal
from sayso.base.errors import UsageError
from sayso.corpus import Clip
from sayso.corpus.background import read_recordings
from sayso.corpus.endpointing import find_keyword, find_sounds
from sayso.engine import HOP_SECONDS
from sayso.evaluation.mixing import mix_at_snr
from sayso.model import Model

_COMMAND_RMS = 0.05
_NOISE_FLOOR_SNR_DB = 42
_COMMANDS_PER_STREAM = 10
_SENTENCE_PAUSE_SECONDS = 0.5
"""This is added after a sentence, since a pause of a second may lie within one."""
_SPEECH_SEGMENT_SECONDS = (0.6, 1.0)
_MAX_WAKE_WINDOW_SECONDS = 10
_NOISE_TRACK_COUNT, _NOISE_TRACK_SECONDS = 12, 6
_TRIM_MARGIN_SECONDS = 0.025
"""A keyword's onset and decay extend past the endpoints that its energy gives."""

_Utterance = tuple[Clip, Signal]


@dataclass(frozen=True)
class Condition:
    """A test condition. `snr_db` is the RMS of a command relative to that of `noise`."""

    key: str
    title: str
    noise: Literal["speech", "music", "kitchen"] | None = None
    snr_db: float = 10
    context: Literal["speech", "wake word", "impulse"] | None = None
    wake_pause_seconds: float = 0
    reverberant: bool = False
    speed: float = 1
    pause_seconds: tuple[float, float] = (1.0, 1.4)


QUIET = Condition("quiet", "Quiet")
CONDITIONS = (
    QUIET,
    Condition("talk_20db", "Talk 20 dB down", "speech", 20),
    Condition("talk_10db", "Talk 10 dB down", "speech"),
    Condition("music", "Music 10 dB down", "music"),
    Condition("kitchen", "Kitchen noise 10 dB down", "kitchen"),
    Condition("living_room", "Across a living room", reverberant=True),
    Condition("in_a_sentence", "In a sentence, with no pause", context="speech"),
    Condition("after_wake_word", "Straight after the wake word", context="wake word"),
    Condition("after_a_bang", "0.1 s after a bang", context="impulse"),
    Condition("small_voice", "A small voice: 25% faster", speed=1.25),
)
WAKE_WORD_AND_PAUSE = Condition(
    "wake_word_and_pause", "0.8 s after the wake word", context="wake word", wake_pause_seconds=0.8
)


@dataclass(frozen=True)
class Sounds:
    """Interfering recordings. Music and kitchen noise are synthesized if none are given."""

    speech: Sequence[Samples] = ()
    music: Sequence[Samples] = ()
    kitchen: Sequence[Samples] = ()


@dataclass(frozen=True)
class Command:
    """The expected detections for `clip`. The times are in seconds from the stream's start."""

    clip: Clip
    keywords: tuple[str, ...]
    """The wake word, if one is spoken, and the clip's keyword."""
    start: float
    """The start of the context that precedes the keyword."""
    end: float


@dataclass(frozen=True)
class Stream:
    """Audio at the model's rate for a newly reset engine. Background audio has no `commands`."""

    name: str
    blocks: Callable[[], Iterable[Samples]]
    commands: tuple[Command, ...]
    seconds: float


def read_background_streams(
    path: Path, random: Generator, rate: int
) -> tuple[list[Samples], list[Stream]]:
    """Return the audio under `path` as chunks, and as one unmodified stream per file."""
    chunks, files = read_recordings(find_audio(path), random, rate)
    return chunks, [Stream(str(f.path), f.iter_blocks, (), f.sample_count / rate) for f in files]


def select_primary_condition(model: Model, clips: Sequence[Clip]) -> Condition:
    """Return the condition whose recall `--background` reports, with the wake word as it is set."""
    keywords = {clip.word for clip in clips}
    if not model.wake or keywords <= {model.wake}:
        return QUIET
    if model.wake not in keywords:
        raise UsageError(
            f'The corpus has no utterance of the wake word "{model.wake}", so no command can be '
            'detected. Add some, or disable the wake word with --wake "".'
        )
    return WAKE_WORD_AND_PAUSE


def prepare_utterances(
    model: Model, clips: Sequence[Clip], audio: Sequence[Samples], seed: int, rate: int
) -> list[_Utterance]:
    """Return the utterances of the model's keywords: trimmed, scaled to unit RMS and shuffled."""
    utterances = [
        (clip, _trim_and_normalize(samples, rate, clip.word in model.intents))
        for clip, samples in zip(clips, audio, strict=True)
        if clip.word in model.known_words
    ]
    return [utterances[index] for index in np.random.default_rng(seed).permutation(len(utterances))]


def plan_command_streams(
    model: Model,
    utterances: Sequence[_Utterance],
    condition: Condition,
    sounds: Sounds,
    seed: int,
    rate: int,
) -> list[Callable[[], Stream]]:
    """Return one function per stream that builds it, so that not all need to be in memory.

    `utterances` and `sounds` are at `rate`. The list is empty if `condition` needs a wake word and
    `utterances` has none.
    """
    wake_utterances = [pair for pair in utterances if pair[0].word == model.wake]
    if condition.context == "wake word":
        utterances = [pair for pair in utterances if wake_utterances and pair[0].word != model.wake]

    if condition.noise and not getattr(sounds, condition.noise):
        sounds = replace(sounds, **{condition.noise: _generate_noise(condition.noise, seed, rate)})

    def build_stream(offset: int) -> Stream:
        random = np.random.default_rng([seed, offset])
        batch = utterances[offset : offset + _COMMANDS_PER_STREAM]
        track, commands = _concatenate_commands(
            random, model, condition, batch, wake_utterances, sounds, rate
        )
        samples = _apply_acoustics(random, condition, track, sounds, rate)
        blocks = [downsample_audio(samples, rate, model.sample_rate)]
        return Stream(f"commands from {offset + 1}", blocks.copy, commands, len(samples) / rate)

    offsets = range(0, len(utterances), _COMMANDS_PER_STREAM)
    return [partial(build_stream, offset) for offset in offsets]


def _trim_and_normalize(samples: Samples, rate: int, is_sentence: bool) -> Signal:
    """A keyword is the loudest sound. A sentence spans all prominent sounds, and their pauses."""
    if is_sentence:
        sounds = [
            s.to_rate(rate) for s in find_sounds([downsample_audio(samples, rate)]) if s.prominent
        ]
        segment = replace(sounds[0], end=sounds[-1].end) if sounds else None
    else:
        segment = find_keyword(samples, rate)
    span = segment.to_slice(rate, _TRIM_MARGIN_SECONDS) if segment else slice(None)
    signal = samples[span].astype(np.float32)
    signal -= signal.mean()
    return signal / np.float32(compute_rms(signal))


def _concatenate_commands(
    random: Generator,
    model: Model,
    condition: Condition,
    utterances: Sequence[_Utterance],
    wake_utterances: Sequence[_Utterance],
    sounds: Sounds,
    rate: int,
) -> tuple[Signal, tuple[Command, ...]]:
    """Return a noiseless track of `utterances`, each with its context and a pause after it."""
    segments: list[Any] = [np.zeros(3 * rate)]
    commands = []
    for clip, signal in utterances:
        keywords: tuple[str, ...] = (clip.word,)
        start, pause_seconds = sum(map(len, segments)), random.uniform(*condition.pause_seconds)
        pause_seconds += _SENTENCE_PAUSE_SECONDS * (clip.word in model.intents)
        if condition.context == "speech":
            segments.append(_sample_speech_segment(random, sounds.speech, rate))
        elif condition.context == "impulse":
            impulse = noises.generate_burst(random, rate // 8, rate)
            segments += [impulse * 4 / compute_rms(impulse), np.zeros(rate // 10)]
        elif condition.context == "wake word":
            same_speaker = [pair for pair in wake_utterances if pair[0].speaker == clip.speaker]
            wake_clip, wake_signal = choose_item(random, same_speaker or wake_utterances)
            segments += [wake_signal, np.zeros(int(rate * condition.wake_pause_seconds))]
            keywords = (wake_clip.word, clip.word)
            if not condition.wake_pause_seconds:  # The wake window expires between commands.
                pause_seconds += min(model.wake_window_hops * HOP_SECONDS, _MAX_WAKE_WINDOW_SECONDS)
        segments.append(soxr.resample(signal, rate * condition.speed, rate))
        commands.append(Command(clip, keywords, start / rate, sum(map(len, segments)) / rate))
        if condition.context == "speech":
            segments.append(_sample_speech_segment(random, sounds.speech, rate))
        segments.append(np.zeros(int(rate * pause_seconds)))
    return np.concatenate(segments), tuple(commands)


def _apply_acoustics(
    random: Generator, condition: Condition, track: Signal, sounds: Sounds, rate: int
) -> Samples:
    """Add reverberation, noise and the noise floor to `track`, whose commands have unit RMS."""
    if condition.reverberant:
        response = generate_room_response(random, rt60_seconds=0.5, direct_db=0, rate=rate)
        track = oaconvolve(track, response / np.linalg.norm(response))[: len(track)]
    if condition.noise:
        noise = _build_noise_track(random, condition.noise, sounds, len(track), rate)
        track = mix_at_snr(track, noise, condition.snr_db, 1, 1)
    noise_floor: Any = random.normal(size=len(track))
    return to_samples(mix_at_snr(track, noise_floor, _NOISE_FLOOR_SNR_DB, 1, 1) * _COMMAND_RMS)


def _sample_speech_segment(random: Generator, speech: Sequence[Samples], rate: int) -> Signal:
    """Return the loudest at both ends of 4 random segments, so that it seldom ends in a pause."""
    length = int(rate * random.uniform(*_SPEECH_SEGMENT_SECONDS))
    segments = (sample_excerpt(random, choose_item(random, speech), length) for _ in range(4))
    return max(
        segments, key=lambda s: min(compute_rms(s[: rate // 10]), compute_rms(s[-rate // 10 :]))
    )


def _generate_noise(kind: str, seed: int, rate: int) -> list[Samples]:
    """Return tracks that all streams share: generating one costs more than the engine's run."""
    generate = noises.generate_music if kind == "music" else noises.generate_clatter
    random, length = np.random.default_rng(seed), _NOISE_TRACK_SECONDS * rate
    tracks = (generate(random, length, rate) for _ in range(_NOISE_TRACK_COUNT))
    return [to_samples(track / abs(track).max()) for track in tracks]


def _build_noise_track(
    random: Generator, kind: str, sounds: Sounds, length: int, rate: int
) -> Signal:
    """Return `length` samples of the field `kind` of `sounds`, at unit RMS."""
    recordings: Sequence[Samples] = getattr(sounds, kind)
    segments: list[Signal] = []
    while sum(map(len, segments)) < length:
        sound = choose_item(random, recordings)
        segments.append(sample_excerpt(random, sound, min(len(sound), length)))
    return np.concatenate(segments)[:length]
