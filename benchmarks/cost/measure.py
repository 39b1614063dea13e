"""The cost of one model on one core, from samples to detections."""

import re
from dataclasses import dataclass
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from benchmarks.cost.toolchain import PROGRAMS, Toolchain
from benchmarks.cost.workloads import (
    SETTLING_SECONDS,
    WARM_UP_SECONDS,
    Workload,
    generate_noise_floor,
    to_model_rate,
)
from sayso.audio import Samples
from sayso.engine import HOP_SECONDS, Recognizer, Result, count_hop_samples
from sayso.engine.cascade import CascadeRecognizer
from sayso.link.emulator import ticks_to_instructions
from sayso.model import Model
from sayso.toolchain.firmware import Firmware
from sayso.toolchain.generate import generate

_HOP, _RESULT = 0, 1  # From firmware/listen.c.


@dataclass(frozen=True)
class Figures:
    speech: int
    quiet: int
    """`speech` and `quiet` are in instructions per second."""
    worst_hop: int
    flash_bytes: int
    ram_bytes: int
    """The engine's state and its stack."""
    stack_bytes: int
    correct_count: int
    """The number of utterances that were recognised correctly."""


@dataclass(frozen=True, eq=False)
class Run:
    hops: NDArray[np.int64]
    """The instructions of each call of `sayso_push`."""
    best: Result
    state_bytes: int
    stack_bytes: int

    def compute_instruction_rate(self, skipped_seconds: float = 0) -> int:
        counted = self.hops[round(skipped_seconds / HOP_SECONDS) :]
        return round(float(counted.mean()) / HOP_SECONDS)


def build_listener(toolchain: Toolchain, model: Model, gate: Model | None = None) -> Firmware:
    """Return the benchmark's firmware for `model`, which with `gate` is a cascade."""
    files, flags = [*generate(model, toolchain.directory)], ["-I."]
    if gate:
        files += generate(gate, toolchain.directory, name="gate")
        flags.append("-DCASCADE")
    sources = [path for path in files if path.suffix == ".c"]
    return toolchain.link(toolchain.compile([PROGRAMS / "listen.c", *sources], *flags))


def measure_engine_flash(firmware: Firmware) -> int:
    """Return the image's bytes without start-up code, port and benchmark, but with libraries."""
    layout = firmware.elf.with_suffix(".map").read_text().rpartition("memory map")[2]
    section, excluded = r"\.(?:text|rodata|vectors|boot)\S*", r".*/(?:startup\w*|port|listen)\.o"
    by_gnu = rf"^ {section}\s+0x\w+ +(0x\w+) {excluded}$"
    by_llvm = rf"^ *\w+ +\w+ +(\w+) +\d+ {excluded}:\({section}\)$"
    sizes = [size for line in (by_gnu, by_llvm) for size in re.findall(line, layout, re.MULTILINE)]
    return firmware.flash_bytes - sum(int(size, 16) for size in sizes)


def run_listener(
    toolchain: Toolchain,
    firmware: Firmware,
    model: Model,
    audio: Samples,
    gate: Model | None = None,
) -> Run:
    """Run `firmware` on `audio` (at the model's rate); fail unless its results equal the host's."""
    hop = count_hop_samples(model.sample_rate)
    audio = audio[: len(audio) // hop * hop]
    words = iter(np.frombuffer(toolchain.run(firmware, audio), "<i4").tolist())
    hops, results = [], []
    while (kind := next(words)) in (_HOP, _RESULT):
        if kind == _HOP:
            hops.append(ticks_to_instructions(firmware.board, next(words)))
        else:
            results.append(Result.from_engine(model, *(next(words) for _ in range(5))))
    rate = model.sample_rate
    host = CascadeRecognizer(model, gate, rate) if gate else Recognizer(model, rate)
    expected = [*host.push(audio), *host.finish(), host.best(forced=True)]
    if results != expected or len(hops) * hop != len(audio):
        raise AssertionError(f"{firmware.board.core} answered {results}, the host {expected}")
    return Run(np.array(hops), results[-1], *words)


def measure_workload(toolchain: Toolchain, firmware: Firmware, workload: Workload) -> Figures:
    def run_audio(audio: Samples) -> Run:
        return run_listener(toolchain, firmware, workload.model, audio)

    speech_runs = [run_audio(segment) for segment in workload.speech]
    utterance_runs = [run_audio(utterance) for _, utterance in workload.utterances]
    quiet = run_audio(to_model_rate(workload.model, generate_noise_floor(SETTLING_SECONDS + 2)))
    stack_bytes = max(run.stack_bytes for run in speech_runs + utterance_runs)
    labels = [word for word, _ in workload.utterances]
    return Figures(
        speech=round(mean(run.compute_instruction_rate(WARM_UP_SECONDS) for run in speech_runs)),
        quiet=quiet.compute_instruction_rate(SETTLING_SECONDS),
        worst_hop=max(int(run.hops.max()) for run in speech_runs + utterance_runs),
        flash_bytes=measure_engine_flash(firmware),
        ram_bytes=quiet.state_bytes + stack_bytes,
        stack_bytes=stack_bytes,
        correct_count=sum(
            run.best.word == word for run, word in zip(utterance_runs, labels, strict=True)
        ),
    )
