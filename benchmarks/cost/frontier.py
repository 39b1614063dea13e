"""Accuracy against instructions, for trained models of any size, beside Arm's keyword spotters.

python -m benchmarks.cost.frontier PLOT.svg --model MODEL CORPUS [--model MODEL CORPUS]...
"""

import argparse
import io
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import mean

import matplotlib
from matplotlib.figure import Figure

from benchmarks.cost.measure import build_listener, run_listener
from benchmarks.cost.toolchain import CORES, Toolchain
from benchmarks.cost.workloads import WARM_UP_SECONDS, get_model_kind, load_recorded_workload
from sayso.base.errors import SaysoError
from sayso.base.files import write_file_atomically
from sayso.evaluation import evaluate
from sayso.model.file import load_model

_SEGMENT_COUNT = 2


@dataclass(frozen=True)
class Point:
    series: str
    name: str
    instructions: float
    """Instructions per second of continuous speech on a Cortex-M4."""
    accuracy: float


# Accuracies are those that Arm's ML-zoo publishes; docs/performance.md explains the counts.
_ARM = "Arm's, 12 classes of Speech Commands, one decision a second"
BASELINES = [Point(_ARM, "DNN-S", 1.97e6, 0.827), Point(_ARM, "DS-CNN-S", 10.65e6, 0.9335)]


def measure_point(toolchain: Toolchain, path: Path, corpus: Path) -> Point:
    model = load_model(path)
    firmware = build_listener(toolchain, model)
    runs = [
        run_listener(toolchain, firmware, model, segment)
        for segment in load_recorded_workload(model, corpus).speech[:_SEGMENT_COUNT]
    ]
    return Point(
        f"Sayso, {len(model.words)} words, 25 decisions a second",
        get_model_kind(model),
        mean(run.compute_instruction_rate(WARM_UP_SECONDS) for run in runs),
        evaluate(model, corpus, forced=True).accuracy,
    )


def render_plot(points: Sequence[Point]) -> bytes:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    ordered = sorted(points, key=lambda point: (point.series, point.instructions))
    for series, members in groupby(ordered, lambda point: point.series):
        labels = {(entry.instructions / 1e6, 100 * entry.accuracy): entry.name for entry in members}
        axes.plot(*zip(*labels, strict=True), "s:k" if series == _ARM else "o-", label=series)
        for position, name in labels.items():
            axes.annotate(name, position, (0, -13), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Million instructions a second, Cortex-M4", ylabel="Accuracy, %")
    axes.set_xticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
    axes.minorticks_off()
    axes.margins(0.08, 0.1)
    axes.grid(alpha=0.3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), frameon=False)
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sayso"}):
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cost.frontier", description=__doc__)
    parser.add_argument("plot", type=Path, help="the SVG file to write")
    parser.add_argument(
        "--model", nargs=2, action="append", type=Path, required=True, metavar=("MODEL", "CORPUS")
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        toolchain = Toolchain(CORES["M4"], Path(scratch, "M4"))
        try:
            points = [measure_point(toolchain, *entry) for entry in options.model]
        except (SaysoError, OSError) as error:
            parser.error(str(error))
    for point in points:
        print(
            f"| {point.series} | {point.name} | {point.instructions:,.0f} | {point.accuracy:.1%} |"
        )
    write_file_atomically(options.plot, render_plot([*points, *BASELINES]))


if __name__ == "__main__":
    main()
