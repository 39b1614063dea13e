"""The miss rates of Sayso and Porcupine on the same wake word audio, for docs/accuracy.md.

python -m benchmarks.wake_words CORPORA TALK MODEL... [--porcupine]

Each MODEL was trained on CORPORA/wake. Each keyword's threshold is set for two false alarms in
five hours of TALK. --porcupine needs `pvporcupine==1.9.5`, which needs no key.
"""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import soxr
import typer
from numpy.random import Generator

from sayso.audio import WIDE_RATE, Samples, downsample_audio, find_audio, to_samples
from sayso.audio.acoustics import choose_item, sample_excerpt
from sayso.audio.samples import Signal
from sayso.base.progress import map_on_all_cores
from sayso.corpus import read_corpus
from sayso.engine import spot
from sayso.evaluation.mixing import mix_at_snr
from sayso.model import Model
from sayso.model.file import load_model

FALSE_ALARMS_PER_HOUR = 0.4
_LEVEL_FRAME_SAMPLES = WIDE_RATE * 32 // 1000
_BISECTIONS = 6


@dataclass(frozen=True)
class TestAudio:
    """Background speech and keyword utterances, mixed with noise at 16 kHz."""

    speech: list[Samples]
    utterances: dict[str, list[Samples]]

    @property
    def max_false_alarms(self) -> int:
        return round(FALSE_ALARMS_PER_HOUR * sum(map(len, self.speech)) / WIDE_RATE / 3600)


def read_wideband(path: Path) -> Signal:
    signal, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return np.asarray(soxr.resample(signal.mean(axis=1), rate, WIDE_RATE))


def add_noise(random: Generator, sound: Signal, noise_tracks: list[Signal]) -> Samples:
    """Mix at 10 dB SNR between the loudest 32 ms of each signal, as Picovoice's benchmark does."""

    def compute_peak_level(signal: Signal) -> float:
        frames = signal[: len(signal) // _LEVEL_FRAME_SAMPLES * _LEVEL_FRAME_SAMPLES].reshape(
            -1, _LEVEL_FRAME_SAMPLES
        )
        return float(frames.std(axis=1).max() + 1e-9)

    noise = sample_excerpt(random, choose_item(random, noise_tracks), len(sound))
    normalized = sound / compute_peak_level(sound)
    return to_samples(mix_at_snr(normalized, noise, 10, 1, compute_peak_level(noise)) / 8)


def build_test_audio(corpora: Path, talk: Path) -> TestAudio:
    random = np.random.default_rng(0)
    noise_tracks = [*map(read_wideband, find_audio(corpora / "background/test/noise"))]
    utterances: dict[str, list[Samples]] = {}
    for clip in read_corpus(corpora / "wake/test", "all").clips:
        padded = np.pad(read_wideband(clip.path), WIDE_RATE)
        utterances.setdefault(clip.word, []).append(add_noise(random, padded, noise_tracks))
    return TestAudio(
        [add_noise(random, read_wideband(path), noise_tracks) for path in find_audio(talk)],
        utterances,
    )


def measure_sayso_misses(model: Model, streams: TestAudio) -> Iterator[float]:
    low_threshold_model = replace(model, wake=None, sensitivity=100)

    def score_recordings(parts: list[Samples]) -> list[list[tuple[str | None, int]]]:
        def detect_keywords(wideband: Samples) -> list[tuple[str | None, int]]:
            samples = downsample_audio(wideband, WIDE_RATE, model.sample_rate)
            return [
                (result.word, result.score)
                for result in spot(low_threshold_model, [samples], model.sample_rate)
            ]

        return map_on_all_cores(detect_keywords, parts)

    alarms = [alarm for results in score_recordings(streams.speech) for alarm in results]
    for keyword, utterances in streams.utterances.items():
        keyword_scores = sorted(
            (score for predicted, score in alarms if predicted == keyword), reverse=True
        )
        max_rejected_score = max(keyword_scores[streams.max_false_alarms :], default=-np.inf)
        hits = [
            any(w == keyword and s > max_rejected_score for w, s in results)
            for results in score_recordings(utterances)
        ]
        yield 1 - float(np.mean(hits))


def measure_porcupine_misses(streams: TestAudio) -> Iterator[float]:
    porcupine = importlib.import_module("pvporcupine")

    def run_porcupine(
        keywords: list[str], sensitivity: float, parts: list[Samples]
    ) -> list[list[int]]:
        engine = porcupine.create(keywords=keywords, sensitivities=[sensitivity] * len(keywords))
        size = engine.frame_length
        frames = (part[: len(part) // size * size].reshape(-1, size) for part in parts)
        results = [
            [i for i in map(engine.process, part_frames.tolist()) if i >= 0]
            for part_frames in frames
        ]
        engine.delete()
        return results

    # Audio with no detection at the highest sensitivity has none at a lower one.
    keywords = list(streams.utterances)
    triggered = run_porcupine(keywords, 1, streams.speech)
    for index, keyword in enumerate(keywords):
        candidates = [
            part
            for part, results in zip(streams.speech, triggered, strict=True)
            if index in results
        ]
        low, high = 0.0, 1.0
        for iteration in range(_BISECTIONS + 1):
            middle = (low + high) / 2 if iteration else high
            results = run_porcupine([keyword], middle, candidates)
            if sum(map(len, results)) <= streams.max_false_alarms:
                low = middle
            else:
                high, candidates = (
                    middle,
                    [p for p, f in zip(candidates, results, strict=True) if f],
                )
        yield float(
            np.mean(
                [
                    not results
                    for results in run_porcupine([keyword], low, streams.utterances[keyword])
                ]
            )
        )


def main(corpora: Path, talk: Path, models: list[Path], porcupine: bool = False) -> None:
    streams = build_test_audio(corpora, talk)
    rows = {path.stem: measure_sayso_misses(load_model(path), streams) for path in models}
    print(f"| | {' | '.join(streams.utterances)} | Mean |")
    for name, row in (
        rows | ({"Porcupine": measure_porcupine_misses(streams)} if porcupine else {})
    ).items():
        misses = list(row)
        print(f"| {name} | {' | '.join(f'{value:.1%}' for value in [*misses, np.mean(misses)])} |")


if __name__ == "__main__":
    typer.run(main)
