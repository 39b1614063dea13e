"""Streaming evaluation on the host: recall per test condition, and the false alarm rate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from sayso.audio import Samples
from sayso.base.progress import map_on_all_cores
from sayso.corpus import Clip
from sayso.engine import Recognizer, Result, count_hop_samples, spot
from sayso.evaluation.continuous import Continuous, match_commands, score_streams
from sayso.evaluation.intervals import STREAMING_CORRELATION, compute_accuracy_interval
from sayso.evaluation.mixing import SPEECH_SNR_DB, add_noise_to_speech, generate_noise_tracks
from sayso.evaluation.speech_detection import is_speech
from sayso.evaluation.streams import (
    CONDITIONS,
    QUIET,
    Condition,
    Sounds,
    Stream,
    plan_command_streams,
    prepare_utterances,
    read_background_streams,
    select_primary_condition,
)
from sayso.model import Model
from sayso.recording.background_speech import synthesize_background_speech

_MAX_COMMANDS = 600
_NOISE_TRACK_COUNT = 8
_SYNTHETIC_SECONDS = 180
# This offset is far from any usual seed of `train`, so the speech differs from its training data.
_SYNTHETIC_SEED = 1_000_003


@dataclass(frozen=True)
class ConditionResult:
    """The result of `match_commands` for each clip in one test condition."""

    condition: Condition
    clips: tuple[Clip, ...]
    latencies: tuple[float | None, ...]
    """The seconds from each command's end to its report, or None for a miss."""

    @property
    def detected(self) -> list[bool]:
        return [latency is not None for latency in self.latencies]

    @property
    def recall(self) -> float:
        return sum(self.detected) / max(len(self.clips), 1)

    @property
    def interval(self) -> tuple[float, float]:
        return compute_accuracy_interval(self.detected, self.clips, STREAMING_CORRELATION)

    @property
    def delay_95(self) -> float | None:
        latencies = [latency for latency in self.latencies if latency is not None]
        return round(float(np.percentile(latencies, 95)), 2) if latencies else None

    def as_json(self) -> dict[str, Any]:
        return {
            "commands": len(self.clips),
            "caught": sum(self.detected),
            "caught_rate": self.recall,
            "interval": self.interval,
            "delay_95": self.delay_95,
        }


@dataclass(frozen=True)
class RoomResults:
    """The results of `eval --rooms`. `counts` holds the run's only false alarm measurement."""

    conditions: tuple[ConditionResult, ...]
    counts: Continuous
    synthetic_talk: bool
    """Whether the speech that was mixed with the commands is synthetic."""
    has_background: bool

    @property
    def false_alarms(self) -> int:
        return self.counts.false_alarms

    @property
    def talk_seconds(self) -> float:
        return self.counts.background_seconds

    @property
    def false_alarms_per_hour(self) -> float:
        return self.counts.false_alarms_per_hour

    def format_false_alarms(self) -> str:
        synthetic = f"synthetic talk over noise {SPEECH_SNR_DB} dB down"
        return self.counts.format_false_alarms("background" if self.has_background else synthetic)

    def as_json(self) -> dict[str, Any]:
        return {
            "conditions": {result.condition.key: result.as_json() for result in self.conditions},
            "false_alarms": self.false_alarms,
            "talk_seconds": self.talk_seconds,
            "synthetic_talk": self.synthetic_talk,
            "false_alarms_per_hour": self.false_alarms_per_hour,
        }

    def summary(self) -> str:
        rows = [
            f"  {result.condition.title:<30}{result.recall:>6.1%}  ({sum(result.detected):,} of "
            f"{len(result.clips):,})"
            for result in self.conditions
        ]
        false_alarms = f"False alarms at the same threshold: {self.format_false_alarms()}"
        return "\n".join(["Caught in rooms:", *rows, false_alarms])


def evaluate_streaming(
    model: Model,
    clips: Sequence[Clip],
    audio: Sequence[Samples],
    background: Path | str | None,
    all_conditions: bool,
    seed: int,
) -> tuple[Continuous | None, RoomResults | None]:
    """Return the results of `--background` and of `--rooms`, which share their measurements.

    False alarms are counted in `background` as recorded. Without it, they are counted in synthetic
    speech over noise, with the wake word disabled.
    """
    random, rate = np.random.default_rng(seed), model.sample_rate
    chunks: list[Samples] = []
    primary: tuple[ConditionResult, ...] = ()
    counts = None
    if background is not None:
        condition = select_primary_condition(model, clips)
        chunks, streams = read_background_streams(Path(background), random, rate)
        primary = measure_recall_by_condition(model, clips, audio, Sounds(), [condition], seed)
        detected = [is_detected for result in primary for is_detected in result.detected]
        counts = measure_false_alarms(model, streams)
        counts = replace(counts, commands=len(detected), caught=sum(detected))
    if not all_conditions:
        return counts, None
    recorded = [chunk for chunk in chunks if is_speech(chunk, rate)]
    speech_seed = _SYNTHETIC_SEED + seed
    speech = recorded or synthesize_background_speech(
        _SYNTHETIC_SECONDS, model.words, speech_seed, rate
    )
    remaining = [c for c in CONDITIONS if c not in [result.condition for result in primary]]
    sample = sample_clips(random, clips, audio)
    results = primary + measure_recall_by_condition(model, *sample, Sounds(speech), remaining, seed)
    room_counts = counts or measure_false_alarms_in_noise(model, speech, random, seed)
    return counts, RoomResults(results, room_counts, not recorded, background is not None)


def measure_quiet_recall(
    model: Model, clips: Sequence[Clip], audio: Sequence[Samples], seed: int = 0
) -> Continuous:
    """Count the commands detected in the condition `QUIET`, for a sample of `clips`."""
    sample = sample_clips(np.random.default_rng(seed), clips, audio)
    results = measure_recall_by_condition(model, *sample, Sounds(), [QUIET], seed)
    detected = [is_detected for result in results for is_detected in result.detected]
    return Continuous(0, 0, len(detected), sum(detected))


def sample_clips(
    random: Generator, clips: Sequence[Clip], audio: Sequence[Samples]
) -> tuple[list[Clip], list[Samples]]:
    """Return a random subset of at most `_MAX_COMMANDS` clips and their audio, in order."""
    indices = np.sort(random.permutation(len(clips))[:_MAX_COMMANDS]).tolist()
    return [clips[index] for index in indices], [audio[index] for index in indices]


def measure_recall_by_condition(
    model: Model,
    clips: Sequence[Clip],
    audio: Sequence[Samples],
    sounds: Sounds,
    conditions: Sequence[Condition] = CONDITIONS,
    seed: int = 0,
    rate: int | None = None,
) -> tuple[ConditionResult, ...]:
    """Measure recall in each of `conditions` that applies to `model` and `clips`.

    The wake word is enabled only in the conditions that contain it. `audio` and `sounds` are at
    `rate`, which defaults to the model's sample rate and may otherwise be 16 kHz.
    """
    rate = rate or model.sample_rate
    utterances = prepare_utterances(model, clips, audio, seed, rate)
    results = []
    for condition in conditions:
        if builders := plan_command_streams(model, utterances, condition, sounds, seed, rate):
            detector = model if condition.context == "wake word" else model.adjusted(wake="")
            measure = partial(_measure_latencies, detector)
            rows = chain.from_iterable(map_on_all_cores(measure, builders, condition.title))
            results.append(ConditionResult(condition, *zip(*rows, strict=True)))
    return tuple(results)


def _measure_latencies(
    model: Model, build_stream: Callable[[], Stream]
) -> list[tuple[Clip, float | None]]:
    """Return each command's clip and its latency in seconds, to a resolution of 2 hops."""
    stream, rate = build_stream(), model.sample_rate
    (samples,) = stream.blocks()
    recognizer, step = Recognizer(model, rate), 2 * count_hop_samples(rate)
    reports: list[tuple[Result, float]] = []
    for start in range(0, len(samples), step):
        detections = recognizer.push(samples[start : start + step])
        reports += [(detection, (start + step) / rate) for detection in detections]
    reports += [(detection, stream.seconds) for detection in recognizer.finish()]
    matches = match_commands(stream.commands, [detection for detection, _ in reports])
    return [
        (command.clip, None if index is None else reports[index][1] - command.end)
        for command, index in zip(stream.commands, matches, strict=True)
    ]


def measure_false_alarms(model: Model, streams: Sequence[Stream]) -> Continuous:
    """Run the engine over the background `streams` and score its detections."""
    detections = map_on_all_cores(
        lambda stream: list(spot(model, stream.blocks(), model.sample_rate)), streams, "Listening"
    )
    return score_streams(model, streams, detections)


def measure_false_alarms_in_noise(
    model: Model, speech: Sequence[Samples], random: Generator, seed: int
) -> Continuous:
    """Count false alarms in `speech` over synthetic noise, with the wake word disabled."""
    rate = model.sample_rate
    tracks = generate_noise_tracks(random, _NOISE_TRACK_COUNT, rate)

    def mix_chunk(index: int) -> list[Samples]:
        return [add_noise_to_speech(np.random.default_rng([seed, index]), speech[index], tracks)]

    streams = [Stream("", partial(mix_chunk, i), (), len(s) / rate) for i, s in enumerate(speech)]
    return measure_false_alarms(model.adjusted(wake=""), streams)
