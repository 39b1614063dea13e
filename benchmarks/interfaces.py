"""The CPU time of each feature from the command line and from Python, at two input sizes.

python -m benchmarks.interfaces CORPORA [--only FEATURE]...

The Python column is a call in a process that has already made it once, on the small input.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from benchmarks.training_cost import write_manifest
from sayso import api
from sayso.audio import RATE, find_audio, write_wav
from sayso.corpus import Corpus, read_clips, read_corpus

_SCALES = 1, 10
_DIGITS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
_VERBS = "open", "close", "select", "delete", "repeat", "cancel", "show", "hide", "dial", "play"


class Feature(NamedTuple):
    input_size: str
    arguments: list[str | Path]
    call: Callable[[], object]


def prepare_features(corpora: Path, directory: Path, scale: int) -> dict[str, Feature]:
    """Write the inputs into `directory`. A call's output is in a directory of its own."""
    clips = read_corpus(corpora / "digits/train").clips[:: 20 // scale]
    corpus = write_manifest(directory / "corpus.csv", Corpus(clips))
    words = [*_DIGITS, *(f"{verb} {digit}" for verb in _VERBS for digit in _DIGITS)][: 10 * scale]
    model, model_path = api.train(words=words, board="pico").model, directory / "model.sayso"
    api.save_model(model, model_path)
    talk, takes = directory / "talk.wav", directory / "takes.wav"
    speech = [api.read_audio(path) for path in find_audio(corpora / "background/test/speech")]
    write_wav(talk, np.resize(np.concatenate(speech), 6 * 60 * RATE * scale))
    write_wav(takes, np.concatenate([np.pad(x, RATE // 2) for x in read_clips(clips[::10])]))
    files = [clip.path for clip in clips[::10]]

    def create_output_path(suffix: str = "") -> Path:
        return Path(tempfile.mkdtemp(dir=directory)) / f"output{suffix}"

    vocabulary, clip_count = f"{len(words)} words", f"{len(clips):,} takes"
    return {
        "train --words": Feature(
            vocabulary,
            ["train", "-o", create_output_path(), "--board", "pico", "--words", *words],
            lambda: api.train(words=words, board="pico"),
        ),
        "teach": Feature(
            clip_count, ["teach", corpus, "-o", create_output_path()], lambda: api.teach(corpus)
        ),
        "synth": Feature(
            f"{scale * 80} takes",
            ["synth", create_output_path(), "--words", *words[:scale]],
            lambda: api.synthesize(create_output_path(), words[:scale]),
        ),
        "split": Feature(
            f"{len(files)} takes",
            ["split", takes, "--word", "digit", "-o", create_output_path()],
            lambda: api.split(takes, "digit", create_output_path()),
        ),
        "check": Feature(clip_count, ["check", corpus], lambda: api.check(corpus)),
        "eval": Feature(
            clip_count, ["eval", model_path, corpus], lambda: api.evaluate(model, corpus)
        ),
        "report": Feature(
            clip_count,
            ["report", model_path, corpus, "-o", create_output_path(".html")],
            lambda: api.report(model, corpus, create_output_path(".html")),
        ),
        "recognize": Feature(
            f"{len(files)} files",
            ["recognize", model_path, *files],
            lambda: [api.recognize(model, api.read_audio(path)) for path in files],
        ),
        "spot": Feature(
            f"{6 * scale} minutes",
            ["spot", model_path, talk],
            lambda: list(api.spot(model, api.stream_audio(talk))),
        ),
        "export": Feature(
            vocabulary,
            ["export", model_path, "-o", create_output_path()],
            lambda: api.export(model, create_output_path()),
        ),
        "web": Feature(
            vocabulary,
            ["web", model_path, "-o", create_output_path(".html")],
            lambda: api.write_page(model, create_output_path(".html")),
        ),
    }


def measure_cpu_seconds(call: Callable[[], object]) -> float:
    def read_cpu_seconds() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = read_cpu_seconds()
    call()
    return read_cpu_seconds() - start


def main(corpora: Path, only: Annotated[list[str] | None, typer.Option()] = None) -> None:
    print("| Feature | Inputs | Command, s | Python, s |\n| --- | --- | --: | --: |")
    with tempfile.TemporaryDirectory() as root:
        by_scale = [prepare_features(corpora, Path(tempfile.mkdtemp(dir=root)), s) for s in _SCALES]
        for name in only or by_scale[0]:
            features = [each[name] for each in by_scale]
            commands = ([sys.executable, "-m", "sayso", *f.arguments] for f in features)
            runs = [partial(subprocess.check_output, command) for command in commands]
            features[0].call()
            columns = (
                " / ".join(f"{measure_cpu_seconds(call):.1f}" for call in calls)
                for calls in (runs, [feature.call for feature in features])
            )
            sizes = " / ".join(feature.input_size for feature in features)
            print(f"| `{name}` | {sizes} | {' | '.join(columns)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
