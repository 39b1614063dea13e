"""The CPU time of `sayso spot` on an hour of speech, against Porcupine's if it is installed.

    pip install pvporcupine==1.9.5
    python -m benchmarks.spot_speed TALK [--model MODEL]... [--minutes 60]

TALK is a directory of recordings, which are repeated to fill the time. With no model, a seeded one
of each size listens for six wake words.
"""

import importlib.util
import resource
import subprocess
import sys
import tempfile
import time
import wave
from ctypes import POINTER, byref, c_int, c_short
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import soxr
import typer

from benchmarks.cost.workloads import create_sized_model, get_model_kind
from sayso.audio import RATE, Samples, find_audio, stream_audio
from sayso.engine import spot
from sayso.model import Model
from sayso.model.definition import MAX_SCORE
from sayso.model.file import load_model, save_model
from sayso.training.encoder.pretrained import SHAPES

WAKE_WORDS = ("alexa", "computer", "jarvis", "smart mirror", "snowboy", "view glass")
PORCUPINE_RATE = 16000
_WAKE_WORD_FRAMES = 10


def time_porcupine(speech: Samples) -> float:
    """Return the CPU seconds of the C library. Its Python `process` would copy every frame."""
    import pvporcupine

    engine = pvporcupine.create(keywords=WAKE_WORDS)
    frames = speech[: len(speech) // engine.frame_length * engine.frame_length]
    addresses = [
        frame.ctypes.data_as(POINTER(c_short)) for frame in frames.reshape(-1, engine.frame_length)
    ]
    keyword_index = byref(c_int())
    started = time.process_time()
    statuses = {
        engine.process_func(engine._handle, address, keyword_index) for address in addresses
    }
    seconds = time.process_time() - started
    engine.delete()
    assert statuses == {engine.PicovoiceStatuses.SUCCESS}
    return seconds


def time_engine(model: Model, speech: Samples) -> float:
    started = time.process_time()
    list(spot(model, np.array_split(speech, len(speech) // (10 * RATE) + 1), model.sample_rate))
    return time.process_time() - started


def time_command(model: Path, recording: Path) -> float:
    """Return the CPU seconds of `sayso spot`, including startup, decoding and resampling."""

    def get_child_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = get_child_cpu_seconds()
    command = [sys.executable, "-m", "sayso", "spot", "--json", str(model), str(recording)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return get_child_cpu_seconds() - before


def main(
    talk: Path,
    model: Annotated[list[Path] | None, typer.Option(help="May be repeated.")] = None,
    minutes: Annotated[float, typer.Option(min=0.1)] = 60,
) -> None:
    models = [load_model(path) for path in model or []] or [
        # Random weights would otherwise find commands everywhere.
        replace(create_sized_model(size, len(WAKE_WORDS), _WAKE_WORD_FRAMES), threshold=MAX_SCORE)
        for size in reversed(SHAPES)
    ]
    narrowband = np.concatenate(
        [block for path in find_audio(talk) for block in stream_audio(path)]
    )
    duration_seconds = round(minutes * 60)
    wideband = np.resize(
        soxr.resample(narrowband, RATE, PORCUPINE_RATE), duration_seconds * PORCUPINE_RATE
    )
    narrowband = np.resize(narrowband, duration_seconds * RATE)
    baseline = time_porcupine(wideband) if importlib.util.find_spec("pvporcupine") else None
    print(f"Porcupine's library: {f'{baseline:.1f} s' if baseline else 'not installed'}\n")

    def format_cell(seconds: float) -> str:
        return f"{seconds:.2f} s" + (f", {baseline / seconds:.1f}× as fast" if baseline else "")

    print("| Model | The engine alone | `sayso spot` |\n| --- | --: | --: |")
    with tempfile.TemporaryDirectory() as directory:
        recording, model_path = Path(directory, "talk.wav"), Path(directory, "model.sayso")
        with wave.open(str(recording), "wb") as file:
            file.setparams((1, 2, PORCUPINE_RATE, len(wideband), "NONE", ""))
            file.writeframes(wideband.tobytes())
        for variant in models:
            save_model(variant, model_path)
            engine_seconds, command_seconds = (
                time_engine(variant, narrowband if variant.sample_rate == RATE else wideband),
                time_command(model_path, recording),
            )
            print(
                f"| {get_model_kind(variant)}, {len(variant.words)} words | "
                f"{format_cell(engine_seconds)} | {format_cell(command_seconds)} |"
            )


if __name__ == "__main__":
    typer.run(main)
