"""`python -m benchmarks.cost` prints, as Markdown, the measured tables of docs/performance.md."""

import argparse
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.cost import cmsis, host_dtw
from benchmarks.cost.converter import CONVERSIONS, profile_converter
from benchmarks.cost.measure import build_listener, measure_workload
from benchmarks.cost.toolchain import CORES, Toolchain
from benchmarks.cost.trace import STAGES, profile_firmware
from benchmarks.cost.workloads import (
    WARM_UP_SECONDS,
    Workload,
    create_seeded_workloads,
    create_sized_workload,
    load_recorded_workload,
)
from sayso.base.errors import SaysoError
from sayso.engine import HOP_SECONDS
from sayso.model.file import load_model
from sayso.targets.cost_model import estimate_cost
from sayso.training.encoder.pretrained import SHAPES

_BASELINE = """\
The stated baseline, not measured by this command: Arm's keyword spotters under the same QEMU and
compiler, for one decision a second. With its MFCC, DS-CNN-S takes 10.65 M instructions on an M4 and
DNN-S 1.97 M. Before its front end, DS-CNN-S takes 29 M on an M0, 55 kB of flash and 16 kB of RAM.
"""


def _print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"### {title}\n")
    for row in header, ["---", *["--:"] * (len(header) - 1)], *rows:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def _measure_column(toolchain: Toolchain, workload: Workload, functions: bool) -> dict[str, str]:
    firmware = build_listener(toolchain, workload.model)
    figures = measure_workload(toolchain, firmware, workload)
    traced = profile_firmware(
        toolchain, firmware, workload.speech[0], round(WARM_UP_SECONDS / HOP_SECONDS)
    )
    # One segment is traced, and its fractions are applied to the mean of all.
    scale = figures.speech / traced.stages.total()
    parts = traced.functions if functions else {name: traced.stages[name] for name in STAGES}
    predicted = estimate_cost(workload.model, toolchain.board)
    return {
        "**Unbroken speech, instructions a second**": f"**{figures.speech:,}**",
        **{f"– {name}": f"{count * scale:,.0f}" for name, count in parts.items() if count},
        "Quiet room, instructions a second": f"{figures.quiet:,}",
        "Worst 20 ms, instructions": f"{figures.worst_hop:,}",
        "Flash, bytes": f"{figures.flash_bytes:,}",
        "RAM with stack, bytes": f"{figures.ram_bytes:,}",
        "Stack peak, bytes": f"{figures.stack_bytes:,}",
        "Cycles an instruction, by the manuals": f"{traced.cycles / traced.stages.total():.2f}",
        "Error of the cost model": f"{predicted.instructions / figures.speech - 1:+.1%}",
        "Takes right": f"{figures.correct_count} of {len(workload.utterances)}"
        if workload.utterances[0][0]
        else "–",
    }


def _print_engine(workloads: list[Workload], directory: Path, functions: bool) -> None:
    toolchains = [Toolchain(board, directory / core) for core, board in CORES.items()]
    for workload in workloads:
        columns = [_measure_column(toolchain, workload, functions) for toolchain in toolchains]
        names = {name: None for column in columns for name in column}
        model = workload.model
        _print_table(
            f"{workload.name}: {len(model.frames):,} template frames, {model.data_bytes:,} bytes",
            ["", *CORES],
            ([name, *(column.get(name, "–") for column in columns)] for name in names),
        )
    print("Every answer on every core was the host's.\n")
    print(_BASELINE)


def _print_converter(directory: Path) -> None:
    toolchains = [Toolchain(board, directory / f"convert-{core}") for core, board in CORES.items()]

    def measure_row(rate: int, target_rate: int) -> list[str]:
        profiles = [profile_converter(toolchain, rate, target_rate) for toolchain in toolchains]
        counts = [*(profile.stages.total() for profile in profiles), profiles[0].m0_plus_cycles]
        name = f"{rate / 1000:g} to {target_rate / 1000:g} kHz"
        return [name, *(f"{count / 1e6:.2f}" for count in counts)]

    _print_table(
        "The converter, million instructions a second",
        ["", *CORES, "M0+ cycles"],
        (measure_row(*rates) for rates in CONVERSIONS),
    )


def _print_peers(workload: Workload, directory: Path) -> None:
    cores = "M4", "M0"
    counts = [
        cmsis.compare_kernels(CORES[core], directory / f"cmsis-{core}", workload.speech[0])
        for core in cores
    ]

    def format_cells(sayso_cost: float, peer_cost: float) -> list[str]:
        return [f"{sayso_cost:,.0f}", f"{peer_cost:,.0f}", f"{peer_cost / sayso_cost:.1f}×"]

    _print_table(
        f"Instructions against CMSIS-DSP {cmsis.VERSION}",
        ["", *(title for core in cores for title in (f"Sayso, {core}", f"CMSIS, {core}", "Ratio"))],
        (
            [job, *(cell for core_counts in counts for cell in format_cells(*core_counts[job]))]
            for job in cmsis.JOBS
        ),
    )
    sayso_cost, peer_cost = host_dtw.measure_pair_microseconds()
    _print_table(
        "All-pairs DTW on this computer",
        ["", "Sayso", "dtaidistance", "Ratio"],
        [
            [
                "Microseconds a pair",
                f"{sayso_cost:.2f}",
                f"{peer_cost:.2f}",
                f"{peer_cost / sayso_cost:.0f}×",
            ]
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cost", description=__doc__)
    parser.add_argument(
        "--model",
        nargs=2,
        action="append",
        type=Path,
        metavar=("MODEL", "CORPUS"),
        help="measure this model on these recordings instead of the seeded ones; may be repeated",
    )
    parser.add_argument(
        "--shape",
        nargs=2,
        action="append",
        metavar=("SIZE", "WORDS"),
        help="measure a seeded model of this size and number of words; may be repeated",
    )
    parser.add_argument("--functions", action="store_true", help="count by function, not by stage")
    parser.add_argument("--no-peers", action="store_true", help="measure only the engine")
    options = parser.parse_args()
    try:
        requested = [
            load_recorded_workload(load_model(path), corpus) for path, corpus in options.model or []
        ]
        for size, words in options.shape or []:
            if size not in SHAPES:
                parser.error(f"a size is one of {', '.join(SHAPES)}")
            requested.append(create_sized_workload(size, int(words)))
    except (SaysoError, OSError, ValueError) as error:
        parser.error(str(error))
    workloads = requested or create_seeded_workloads()
    with tempfile.TemporaryDirectory() as scratch:
        _print_engine(workloads, Path(scratch), options.functions)
        if not requested:
            _print_converter(Path(scratch))
        if not options.no_peers:
            _print_peers(workloads[0], Path(scratch))


main()
