"""Recall of a Pico through its 12-bit ADC, in rp2040js, compared with the host's.

    python -m benchmarks.pico_adc MODEL CORPUS [--clips N] [--gain DB] [--wide-code]
                                  [--single-line-flash]

Exits with 1 if the Pico's recall is 0 or over 2 points below the host's, or if it lost audio.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from sayso.corpus import read_clips, read_corpus
from sayso.engine import Result, spot
from sayso.evaluation.continuous import score_streams
from sayso.evaluation.streams import QUIET, Sounds, Stream, plan_command_streams, prepare_utterances
from sayso.link import pico
from sayso.link.listening.reports import Command, CorruptLine, ReportReader, Status
from sayso.model.file import load_model
from sayso.targets.boards import get_board
from sayso.toolchain.firmware import LISTEN, build

MAX_RECALL_LOSS_POINTS = 2


def concatenate_streams(streams: list[Stream]) -> Stream:
    """Return `streams` as one stream, so that the emulator starts only once."""
    commands, offset = [], 0.0
    for stream in streams:
        commands += [
            replace(c, start=c.start + offset, end=c.end + offset) for c in stream.commands
        ]
        offset += stream.seconds
    blocks = [block for stream in streams for block in stream.blocks()]
    return Stream("commands", blocks.copy, tuple(commands), offset)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--clips", type=int, default=300, help="the number of clips to sample")
    parser.add_argument("--gain", type=float, default=0, help="the gain of the audio in dB")
    parser.add_argument("--wide-code", action="store_true", help="bias the ADC at code 1536")
    parser.add_argument("--single-line-flash", action="store_true", help="emulate slow flash")
    arguments = parser.parse_args()

    model = load_model(arguments.model).adjusted(wake="")
    corpus = read_corpus(arguments.corpus, "test")
    random = np.random.default_rng(0)
    clips = [corpus.clips[i] for i in random.permutation(len(corpus.clips))[: arguments.clips]]
    rate = model.sample_rate
    utterances = prepare_utterances(model, clips, read_clips(clips, rate), 0, rate)
    builders = plan_command_streams(model, utterances, QUIET, Sounds(), 0, rate)
    stream = concatenate_streams([build_stream() for build_stream in builders])
    audio = np.concatenate(list(stream.blocks())) * 10 ** (arguments.gain / 20)
    audio = audio.round().clip(-32768, 32767).astype(np.int16)
    bias = pico.WIDE_CODE_BIAS if arguments.wide_code else pico.DEFAULT_BIAS

    with tempfile.TemporaryDirectory() as directory:
        firmware = build(model, "pico", Path(directory), LISTEN)
        adc = Path(directory) / "speech.u16"
        adc.write_bytes(pico.simulate_adc(audio, rate=rate, bias=bias))
        command = pico.build_emulator_command(firmware.uf2, adc)
        command += ["--single-line-flash"] * arguments.single_line_flash
        run = subprocess.run(command, input=b"", capture_output=True)
    reports = ReportReader().feed(run.stdout)
    if run.returncode or CorruptLine() in reports:
        sys.exit(f"the emulated Pico failed: {run.stderr.decode()}")

    on_pico = [
        Result(
            model.words[report.keyword_id],
            report.score,
            report.confidence,
            report.start,
            report.end,
        )
        for report in reports
        if isinstance(report, Command)
    ]
    host, board = (
        100 * score_streams(model, [stream], [detections]).caught_rate
        for detections in (list(spot(model, [audio], rate)), on_pico)
    )
    overruns = max(report.overruns for report in reports if isinstance(report, Status))
    seconds = len(audio) / rate
    load = int(run.stderr.split(b"cycles=")[1]) / seconds / get_board("pico").clock_hz
    print(
        f"{len(clips)} clips in {seconds:.0f} s of audio; {len(model.words)} words, {model.method}"
    )
    print(f"Caught and right: host {host:.1f}%, Pico {board:.1f}%")
    print(f"Overruns: {overruns}. Core awake, with cache misses: {load:.1%}")
    print(f"Flash: {firmware.flash_bytes:,} bytes. RAM: {firmware.ram_bytes:,} bytes")
    return int(host - board > MAX_RECALL_LOSS_POINTS or overruns > 0 or board == 0)


if __name__ == "__main__":
    sys.exit(main())
