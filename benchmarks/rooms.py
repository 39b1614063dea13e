"""The table of recall per test condition in docs/accuracy.md.

python -m benchmarks.rooms CORPORA MODEL... --talk DIR [--talk DIR]... [--music DIR]

Each MODEL was trained on CORPORA/arabic/train. Each --talk directory holds hours of background
speech outside its training set. Without --music, the music is synthetic. All audio is mixed at
16 kHz and then resampled to each model's rate.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sayso.audio import (
    RATE,
    WIDE_RATE,
    Samples,
    downsample_audio,
    find_audio,
    noises,
    stream_audio,
    to_samples,
)
from sayso.base.progress import map_on_all_cores
from sayso.corpus import read_clips, read_corpus
from sayso.corpus.background import read_background
from sayso.evaluation.mixing import add_noise_to_speech, generate_noise_tracks
from sayso.evaluation.rooms import measure_false_alarms, measure_recall_by_condition
from sayso.evaluation.streams import Sounds, Stream
from sayso.model import Model
from sayso.model.file import load_model

WAKE_WORD = "start"
_FILES_PER_STREAM = 100


def read_chunks(directory: Path) -> list[Samples]:
    return read_background(find_audio(directory), np.random.default_rng(0), WIDE_RATE)


def load_noise_tracks(corpora: Path) -> list[Samples]:
    """Return the test noise recordings, and half as many synthetic stationary tracks."""
    random, recorded = np.random.default_rng(0), read_chunks(corpora / "background/test/noise")
    return recorded + generate_noise_tracks(random, len(recorded) // 2, WIDE_RATE)


def read_noisy_speech(directory: Path, noise_tracks: list[Samples]) -> list[Samples]:
    def read_and_mix(job: tuple[int, Path]) -> Samples:
        speech = np.concatenate(list(stream_audio(job[1], WIDE_RATE)))
        return add_noise_to_speech(np.random.default_rng(job[0]), speech, noise_tracks)

    return map_on_all_cores(read_and_mix, list(enumerate(find_audio(directory))), "Reading talk")


def format_false_alarms(model: Model, audio: list[Samples]) -> str:
    def resample_blocks(samples: Samples) -> list[Samples]:
        return [downsample_audio(samples, WIDE_RATE, model.sample_rate)]

    streams = [Stream("", partial(resample_blocks, s), (), len(s) / WIDE_RATE) for s in audio]
    return measure_false_alarms(model, streams).format_false_alarms()


def load_rate_variants(path: Path) -> Iterator[tuple[str, Model]]:
    model = load_model(path).adjusted(wake="")
    yield path.stem, model
    if model.sample_rate > RATE:
        narrowband = replace(model.front_end, sample_rate=RATE)
        yield f"{path.stem}, fed 8 kHz", replace(model, front_end=narrowband)


def main(
    corpora: Path,
    models: list[Path],
    talk: Annotated[list[Path], typer.Option()],
    music: Path | None = None,
) -> None:
    noise_tracks = load_noise_tracks(corpora)
    sounds = Sounds(
        read_chunks(corpora / "background/test/speech"),
        read_chunks(music) if music else (),
        read_chunks(corpora / "background/test/noise/doing_the_dishes.ogg"),
    )
    backgrounds = {}
    for directory in talk:
        files = read_noisy_speech(directory, noise_tracks)
        offsets = range(0, len(files), _FILES_PER_STREAM)
        backgrounds[directory.name] = [
            np.concatenate(files[i : i + _FILES_PER_STREAM]) for i in offsets
        ]
        backgrounds[f"{directory.name}, with a reset before each file"] = files
    random = np.random.default_rng(1)
    backgrounds["tones"] = [
        to_samples(noises.generate_tones(random, 60 * WIDE_RATE, WIDE_RATE) / 8) for _ in range(30)
    ]
    clips = read_corpus(corpora / "arabic/test").clips
    audio = read_clips(clips, WIDE_RATE)
    rows: dict[str, list[str]] = {}
    variants = dict(pair for path in models for pair in load_rate_variants(path))
    for model in variants.values():
        results = measure_recall_by_condition(
            model.adjusted(wake=WAKE_WORD), clips, audio, sounds, rate=WIDE_RATE
        )
        column = {result.condition.title: f"{result.recall:.1%}" for result in results}
        column["Delay in quiet, 95th percentile"] = f"{results[0].delay_95} s"
        for name, streams in backgrounds.items():
            column[f"False alarms: {name}"] = format_false_alarms(model, streams)
        for title, value in column.items():
            rows.setdefault(title, []).append(value)
    for title, values in {"": [*variants], **rows}.items():
        print(f"| {title} | {' | '.join(values)} |")


if __name__ == "__main__":
    typer.run(main)
