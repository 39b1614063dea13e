"""The recall, delay and Cortex-M4 cost of a wake word cascade, against its main model alone.

python -m benchmarks.cascade MODEL GATE CORPUS TALK NOISE

CORPUS has recordings of the wake word. Each is tested as it is and with NOISE 10 dB down. TALK is a
directory of background speech, which is joined into one stream.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.cost.measure import build_listener, measure_engine_flash, run_listener
from benchmarks.cost.toolchain import CORES, Toolchain
from benchmarks.wake_words import add_noise, read_wideband
from sayso.audio import WIDE_RATE, Samples, downsample_audio, find_audio, to_samples
from sayso.corpus import read_corpus
from sayso.engine import HOP_SECONDS, Recognizer, count_hop_samples
from sayso.engine.cascade import CascadeRecognizer
from sayso.model import Model
from sayso.model.file import load_model


def read_utterances(model: Model, corpus: Path, noise: Path) -> dict[str, list[Samples]]:
    """Return the recordings of the keywords of `model` by condition, each padded with 1 s."""
    random = np.random.default_rng(0)
    tracks = [*map(read_wideband, find_audio(noise))]
    clips = [clip for clip in read_corpus(corpus, "all").clips if clip.word in model.words]
    signals = [np.pad(read_wideband(clip.path), WIDE_RATE) for clip in clips]
    conditions = {
        "in quiet": [*map(to_samples, signals)],
        "in noise": [add_noise(random, signal, tracks) for signal in signals],
    }
    return {
        name: [downsample_audio(audio, WIDE_RATE, model.sample_rate) for audio in utterances]
        for name, utterances in conditions.items()
    }


def read_talk(directory: Path, rate: int) -> Samples:
    speech = np.concatenate([*map(read_wideband, find_audio(directory))])
    return downsample_audio(to_samples(speech), WIDE_RATE, rate)


def find_report_seconds(recognizer: Recognizer, audio: Samples, rate: int) -> float:
    """Return the time of the first detection in `audio`, or NaN."""
    hop = count_hop_samples(rate)
    starts = range(0, len(audio), hop)
    reports = (start / rate for start in starts if recognizer.push(audio[start : start + hop]))
    return next(reports, np.nan)


def print_recall(
    model: Model, gates: dict[str, Model], name: str, utterances: Sequence[Samples]
) -> None:
    rate = model.sample_rate
    alone = np.array([find_report_seconds(Recognizer(model, rate), u, rate) for u in utterances])
    print(f"Recall of {len(utterances)} {name}: {np.isfinite(alone).mean():.1%} alone")
    for history, gate in gates.items():
        gated = np.array(
            [find_report_seconds(CascadeRecognizer(model, gate, rate), u, rate) for u in utterances]
        )
        delays = gated - alone
        print(
            f"  {np.isfinite(gated).mean():.1%} in the cascade {history}, later by "
            f"{np.nanmean(delays):.2f} s on average and {np.nanmax(delays):.2f} s at most"
        )


def print_cost(model: Model, gate: Model, talk: Samples, utterances: Sequence[Samples]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        toolchain = Toolchain(CORES["M4"], Path(scratch, "M4"))
        firmware = build_listener(toolchain, model, gate)
        waiting, waking = (
            run_listener(toolchain, firmware, model, audio, gate)
            for audio in (talk, np.concatenate(utterances[:20]))
        )
        flash_bytes = measure_engine_flash(firmware)
    worst_hop = max(waiting.hops.max(), waking.hops.max())
    print(f"M4 instructions a second of talk: {waiting.compute_instruction_rate():,}")
    print(f"Worst 20 ms: {worst_hop:,} instructions")
    print(f"Flash: {flash_bytes:,} bytes. RAM: {waking.state_bytes + waking.stack_bytes:,} bytes")


def main(model: Path, gate: Path, corpus: Path, talk: Path, noise: Path, cost: bool = True) -> None:
    main_model, gate_model = load_model(model), load_model(gate)
    rate = main_model.sample_rate
    conditions, speech = read_utterances(main_model, corpus, noise), read_talk(talk, rate)
    cascade, seconds = CascadeRecognizer(main_model, gate_model, rate), len(speech) / rate
    false_accept_count, margins = 0, []
    for block in np.array_split(speech, round(seconds)):
        false_accept_count += len(cascade.push(block))
        margins.append(cascade.margin)
    duty_cycle = cascade.encoded_hops * HOP_SECONDS / seconds
    print(
        f"False accepts in {seconds / 60:.0f} minutes: "
        f"{len(Recognizer(main_model, rate).push(speech))} alone, {false_accept_count} in the "
        f"cascade, whose main encoder ran {duty_cycle:.1%} of the time"
    )
    threshold_rise = round(max(margins) - np.median(margins[len(margins) // 2 :]))
    gates = {
        "after silence": gate_model,
        "after talk": replace(gate_model, threshold=gate_model.threshold + threshold_rise),
    }
    for name, utterances in conditions.items():
        print_recall(main_model, gates, name, utterances)
    if cost:
        print_cost(main_model, gate_model, speech, conditions["in noise"])


if __name__ == "__main__":
    typer.run(main)
