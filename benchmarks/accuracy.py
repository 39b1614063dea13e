"""The tables of isolated utterances and of hard cases in docs/accuracy.md.

python -m benchmarks.accuracy CORPORA [--only NAME]... [--keep DIR]

CORPORA is laid out as in docs/credits.md.
"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.speech import Row, Workspace, corrupt_labels, select_first_utterances
from sayso.audio import RATE, Samples, to_samples
from sayso.corpus import Corpus, read_clips
from sayso.corpus.endpointing import find_keyword
from sayso.engine import spot
from sayso.evaluation import Evaluation, evaluate
from sayso.evaluation.rooms import (
    measure_false_alarms_in_noise,
    measure_recall_by_condition,
    sample_clips,
)
from sayso.evaluation.running import load_test_set, recognize_clips
from sayso.evaluation.speech_detection import is_speech
from sayso.evaluation.streams import QUIET, Sounds, read_background_streams
from sayso.model import Model

DISTORTIONS: dict[str, Callable[[Samples], Samples]] = {
    "20 dB quieter": lambda samples: to_samples(samples / 327680),
    "with a DC offset of 8000": lambda samples: to_samples((samples + 8000.0) / 32768),
    "clipped by 12 dB of gain": lambda samples: to_samples(samples * 3.98 / 32768),
}


def format_accuracies(score: Callable[[bool], Evaluation]) -> str:
    """Return the accuracy with rejection enabled and with it disabled."""
    return " | ".join(f"{score(forced).accuracy:.1%}" for forced in (False, True))


def measure_accuracy(workspace: Workspace, model: Model, name: str) -> str:
    scores = format_accuracies(
        lambda forced: evaluate(model, workspace.read_split(name, "test"), forced=forced)
    )
    expected = model.training.estimate.interval or ()
    return f"{scores} | {' to '.join(f'{end:.1%}' for end in expected)}"


def measure_streaming(workspace: Workspace, model: Model, name: str) -> str:
    """Return the recall in quiet and the false alarms in speech over noise."""
    random, rate = np.random.default_rng(0), model.sample_rate
    chunks, _ = read_background_streams(workspace.speech, random, rate)
    clips, audio, _ = load_test_set(model, workspace.read_split(name, "test"))
    (quiet,) = measure_recall_by_condition(
        model, *sample_clips(random, clips, audio), Sounds(), [QUIET]
    )
    speech = [chunk for chunk in chunks if is_speech(chunk, rate)]
    counts = measure_false_alarms_in_noise(model, speech, random, seed=0)
    return f"{quiet.recall:.1%} | {counts.format_false_alarms('speech over noise')}"


def select_five_speakers(workspace: Workspace) -> Corpus:
    corpus = workspace.read_split("arabic")
    return select_first_utterances(corpus, corpus.speakers[:5], 3)


def run_arabic(workspace: Workspace) -> Iterator[Row]:
    model, test = (
        workspace.load_or_train_model("arabic", workspace.read_split("arabic")),
        workspace.read_split("arabic", "test"),
    )
    yield "Arabic", measure_accuracy(workspace, model, "arabic")
    noisy = format_accuracies(
        lambda forced: evaluate(model, test, forced=forced, noise=workspace.noise, snr=10)
    )
    yield "The same at 10 dB SNR", noisy
    audio = read_clips(test.clips)
    for title, distort in DISTORTIONS.items():
        distorted = [*map(distort, audio)]
        scores = [
            Evaluation(recognize_clips(model, test.clips, distorted, f)) for f in (False, True)
        ]
        yield f"The same {title}", format_accuracies(scores.__getitem__)


def run_english(workspace: Workspace) -> Iterator[Row]:
    model = workspace.load_or_train_model("english", workspace.read_split("english"))
    yield "English", measure_accuracy(workspace, model, "english")
    yield "English, listening", measure_streaming(workspace, model, "english")


def run_digits(workspace: Workspace) -> Iterator[Row]:
    yield (
        "Digits",
        measure_accuracy(
            workspace,
            workspace.load_or_train_model("digits", workspace.read_split("digits")),
            "digits",
        ),
    )


def run_few_speakers(workspace: Workspace) -> Iterator[Row]:
    model = workspace.load_or_train_model("five", select_five_speakers(workspace))
    yield "5 Arabic speakers x 3 takes", measure_accuracy(workspace, model, "arabic")
    yield "The same, listening", measure_streaming(workspace, model, "arabic")


def run_wrong_labels(workspace: Workspace) -> Iterator[Row]:
    model = workspace.load_or_train_model(
        "wrong-labels", corrupt_labels(select_five_speakers(workspace), 0.1)
    )
    yield "5 x 3 with 10% of the labels wrong", measure_accuracy(workspace, model, "arabic")


def run_no_background(workspace: Workspace) -> Iterator[Row]:
    model = workspace.load_or_train_model(
        "no-background", select_five_speakers(workspace), background=False
    )
    yield "5 x 3 with no background, listening", measure_streaming(workspace, model, "arabic")


def run_half_phrases(workspace: Workspace) -> Iterator[Row]:
    model, test = (
        workspace.load_or_train_model("wake", workspace.read_split("wake")),
        workspace.read_split("wake", "test"),
    )
    keywords = [
        utterance[w.start : w.end]
        for utterance in read_clips(test.clips)
        if (w := find_keyword(utterance))
    ]
    for title, index in ("first", 0), ("second", 1):
        halves = (np.pad(np.array_split(keyword, 2)[index], RATE) for keyword in keywords)
        trigger_rate = np.mean([any(spot(model, [half])) for half in halves])
        yield f"Wake words fired by their {title} half", f"{trigger_rate:.1%}"


_RUNNERS = (
    run_arabic,
    run_english,
    run_digits,
    run_few_speakers,
    run_wrong_labels,
    run_no_background,
    run_half_phrases,
)
PARTS = {runner.__name__.removeprefix("run_"): runner for runner in _RUNNERS}


def main(
    corpora: Path,
    only: Annotated[list[str] | None, typer.Option(help=", ".join(PARTS))] = None,
    keep: Annotated[Path | None, typer.Option(help="Keep models here, and reuse them.")] = None,
) -> None:
    if unknown := set(only or ()) - set(PARTS):
        raise typer.BadParameter(f"unknown part: {unknown.pop()}")
    with tempfile.TemporaryDirectory() as temporary_directory:
        workspace = Workspace(corpora, keep or Path(temporary_directory))
        for name, run_part in PARTS.items():
            if not only or name in only:
                for title, value in run_part(workspace):
                    print(f"| {title} | {value} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
