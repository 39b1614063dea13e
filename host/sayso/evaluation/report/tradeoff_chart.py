"""The layout of the chart of misses against false alarms, in percent of the plot's size."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from sayso.evaluation.report.run import Run
from sayso.evaluation.report.statistics import OperatingPoint


@dataclass(frozen=True)
class Chart:
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    line: list[tuple[float, float]]
    marker: tuple[float, float]


def build_tradeoff_chart(run: Run, points: list[OperatingPoint]) -> Chart:
    """Plot false alarms per hour on the x axis or, without background audio, substitutions."""
    if run.background:
        x_values = [run.background.to_hourly_rate(point.false_alarms or 0) for point in points]
        scale_x, x_ticks = _build_rate_axis(max(x_values))
    else:
        x_values = [point.wrong for point in points]
        scale_x, x_ticks = _build_fraction_axis(max(x_values))
    scale_y, y_ticks = _build_fraction_axis(max(point.miss_rate for point in points))
    line = [(scale_x(x), 100 - scale_y(p.miss_rate)) for x, p in zip(x_values, points, strict=True)]
    current_index = [point.sensitivity for point in points].index(run.model.sensitivity)
    return Chart(x_ticks, [(100 - y, text) for y, text in y_ticks], line, line[current_index])


_Axis = tuple[Callable[[float], float], list[tuple[float, str]]]


def _build_fraction_axis(maximum: float) -> _Axis:
    ticks = list(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, max(maximum, 0.01)))

    def to_position(fraction: float) -> float:
        return float(100 * fraction / ticks[-1])

    return to_position, [(to_position(tick), f"{100 * tick:g}%") for tick in ticks]


def _build_rate_axis(maximum: float) -> _Axis:
    """Return an asinh axis, which is logarithmic for large rates and includes zero."""
    ticks = [0, *(10**power for power in range(math.ceil(math.log10(max(maximum, 10))) + 1))]

    def to_position(rate: float) -> float:
        return 100 * math.asinh(2 * rate) / math.asinh(2 * ticks[-1])

    return to_position, [(to_position(tick), f"{tick:,}") for tick in ticks]
