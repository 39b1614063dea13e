"""A detection error trade-off (DET) plot of models, and their recall behind automatic gain.

    python -m benchmarks.det_plot CALLS PLOT.svg LABEL=MODEL=TEST_CORPUS...

CALLS is as for `benchmarks.new_user`. A score does not depend on the sensitivity, so one run at the
highest gives every threshold.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from numpy.typing import NDArray

from benchmarks.new_user import Call, build_quiet_streams, load_calls, measure_recall, select_clips
from sayso.audio import noises, to_samples
from sayso.audio.acoustics import apply_automatic_gain, compute_rms, db_to_gain
from sayso.base.progress import map_on_all_cores
from sayso.corpus import read_corpus
from sayso.engine import Result, spot
from sayso.evaluation.continuous import match_commands
from sayso.evaluation.streams import Stream
from sayso.model import Model
from sayso.model.file import load_model

_UTTERANCE_COUNT = 400
_COMMAND_RMS, _FAN_DOWN_DB = 0.05, 20
_ATTACK_SECONDS, _RELEASE_SECONDS, _MAX_GAIN_DB = 0.02, 0.3, 30


def measure_curve(
    model: Model, streams: list[Stream], calls: list[Call], thresholds: NDArray[np.int_]
) -> tuple[list[float], list[float]]:
    """Return the false accepts per hour and the percentage of misses at each of `thresholds`."""
    sensitive, rate = model.adjusted(sensitivity=100), model.sample_rate

    def find_false_accepts(call: Call) -> list[int]:
        detections = spot(sensitive, [call.samples[rate]], rate)
        return [
            d.score for d in detections if not call.contains_keyword(d.word or "", d.start, d.end)
        ]

    def count_misses(stream: Stream, results: list[Result], threshold: int) -> int:
        passing = [result for result in results if result.score >= threshold]
        return match_commands(stream.commands, passing).count(None)

    scores = np.concatenate(map_on_all_cores(find_false_accepts, calls))
    results = map_on_all_cores(lambda stream: list(spot(sensitive, stream.blocks(), rate)), streams)
    hours = sum(call.speech_seconds for call in calls) / 3600
    command_count = sum(len(stream.commands) for stream in streams)
    pairs = list(zip(streams, results, strict=True))
    return (
        [(scores >= threshold).sum() / hours for threshold in thresholds],
        [100 * sum(count_misses(*pair, t) for pair in pairs) / command_count for t in thresholds],
    )


def add_fan(stream: Stream, rate: int, has_automatic_gain: bool) -> Stream:
    signal = np.concatenate(list(stream.blocks())) / np.float32(32768 * _COMMAND_RMS)
    fan = noises.generate_steady_noise(np.random.default_rng(len(signal)), len(signal), rate)
    signal += fan * (db_to_gain(-_FAN_DOWN_DB) / compute_rms(fan))
    if has_automatic_gain:
        signal = apply_automatic_gain(signal, rate, _ATTACK_SECONDS, _RELEASE_SECONDS, _MAX_GAIN_DB)
    return replace(stream, blocks=[to_samples(signal * _COMMAND_RMS)].copy)


def main(calls_directory: Path, plot: Path, entries: list[str]) -> None:
    rows = [entry.split("=") for entry in entries]
    models = [load_model(row[1]).adjusted(wake="") for row in rows]
    calls = load_calls(calls_directory, "012", [model.sample_rate for model in models])
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for (label, _, corpus), model in zip(rows, models, strict=True):
        clips = read_corpus(Path(corpus), "test").clips
        selected = select_clips(model, clips, _UTTERANCE_COUNT // len(model.known_words))
        streams = build_quiet_streams(model, selected)
        offsets = np.arange(-model.score_span, 2 * model.score_span, 2)
        rates, misses = measure_curve(model, streams, calls, model.threshold + offsets)
        default = int(np.searchsorted(offsets, 0))
        axes.plot(rates, misses, "o-", markevery=[default], label=label)
        fan, gain = (
            measure_recall(model, [add_fan(s, model.sample_rate, flag) for s in streams])[0]
            for flag in (False, True)
        )
        print(
            f"{label}: {100 - misses[default]:.1f}% at {rates[default]:.1f} an hour; "
            f"{100 - misses[int(np.argmax(np.array(rates) <= 5))]:.1f}% at 5; "
            f"over a fan {fan:.1%}, and with automatic gain {gain:.1%}",
            flush=True,
        )
    axes.set_xscale("log")
    axes.set(xlim=(0.5, 100), ylim=(0, 80), ylabel="Commands missed in quiet (%)")
    axes.set_xlabel("False accepts an hour of conversation (dots: default sensitivity)")
    axes.set_xticks(
        [0.5, 1, 2, 5, 10, 20, 50, 100], ["0.5", "1", "2", "5", "10", "20", "50", "100"]
    )
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(plot, metadata={"Date": None})


if __name__ == "__main__":
    typer.run(main)
