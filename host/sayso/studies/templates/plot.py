"""The plot of accuracy against templates per keyword."""

import io
from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sayso.base.files import write_file_atomically
from sayso.studies.templates.study import Comparison

_MARKERS = "osD^vP<>X*"


def write_plot(comparison: Comparison, path: Path) -> None:
    """Write the plot in the format of `path`'s extension. Error bars are one standard deviation."""
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    curves = groupby(comparison.curves, lambda row: row.method)
    for (method, rows), style in zip(curves, ("-", "--"), strict=False):
        sizes, accuracies = zip(*((r.templates_per_word, r.accuracy) for r in rows), strict=True)
        axes.plot(sizes, accuracies, style, color="0.45", marker=".", label=f"{method}, by size")
    for row, marker in zip(comparison.methods, _MARKERS, strict=False):
        point = row.templates_per_word, row.accuracy
        axes.errorbar(*point, row.spread, fmt=marker, ms=8, elinewidth=0.8, label=row.method)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    axes.set(xlabel="Templates a word", ylabel="Accuracy, forced choice", title=comparison.scale)
    figure.legend(loc="outside right center", frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=130)
    write_file_atomically(path, image.getvalue())
