"""The time and peak memory of `sayso train` and `sayso eval`, on a small corpus and on larger ones.

python -m benchmarks.training_cost CORPORA [--only ROW]...
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.speech import select_first_utterances
from sayso.corpus import Corpus, read_corpus


def measure_command(*arguments: str | Path) -> str:
    started = time.perf_counter()
    command = [sys.executable, "-m", "sayso", *map(str, arguments)]
    child = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return (
        f"{time.perf_counter() - started:.0f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU), "
        f"{usage.ru_maxrss / 1024:.0f} MB"
    )


def write_manifest(path: Path, corpus: Corpus) -> Path:
    with path.open("w", newline="") as file:
        rows = [(clip.path.resolve(), clip.word, clip.speaker) for clip in corpus.clips]
        csv.writer(file).writerows([("file", "word", "speaker"), *rows])
    return path


def main(
    corpora: Path,
    only: Annotated[list[str] | None, typer.Option(help="150, 720, 7200 or itakura")] = None,
    keep: Annotated[Path | None, typer.Option(help="Keep the models here.")] = None,
) -> None:
    full_corpus = read_corpus(corpora / "arabic" / "train")
    small_subset = select_first_utterances(full_corpus, full_corpus.speakers[:5], 3).clips
    options: list[str | Path] = ["--board", "microbit", "--background"]
    options.append(corpora / "background" / "train")
    rows: dict[str, tuple[Corpus, list[str | Path]]] = {
        "150": (
            Corpus(tuple(clip for clip in small_subset if clip.word in full_corpus.words[:10])),
            options,
        ),
        "720": (select_first_utterances(full_corpus, full_corpus.speakers, 1), options),
        "7200": (full_corpus, options),
        "itakura": (full_corpus, ["--method", "itakura"]),
    }
    with tempfile.TemporaryDirectory() as directory:
        for name in only or rows:
            corpus, extra_options = rows[name]
            manifest = write_manifest(Path(directory, "takes.csv"), corpus)
            model = (keep or Path(directory)) / f"{name}.sayso"
            training = measure_command("train", manifest, "-o", model, *extra_options)
            print(
                f"| {name} | {training} | {measure_command('eval', model, manifest)} |", flush=True
            )


if __name__ == "__main__":
    typer.run(main)
