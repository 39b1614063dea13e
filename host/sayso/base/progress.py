"""Progress bars on standard error, and a parallel map."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import rich.progress
from rich.console import Console
from rich.markup import escape

from sayso.base.keywords import escape_controls

Item = TypeVar("Item")
Output = TypeVar("Output")

CORE_COUNT = (
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)


def track_progress(
    items: Iterable[Item], title: str | None, total: int | None = None
) -> Iterable[Item]:
    """Yield `items`, with a bar if there is a title and standard error is a terminal."""
    console = Console(stderr=True)
    if title is None or not console.is_terminal:
        return items
    return rich.progress.track(
        items, escape(escape_controls(title)), total, console=console, transient=True
    )


def map_on_all_cores(
    function: Callable[[Item], Output], items: Sequence[Item], title: str | None = None
) -> list[Output]:
    """Map `function` over `items`, on threads. The engine, PyAV and soxr release the GIL."""
    pool = ThreadPoolExecutor(CORE_COUNT)
    try:
        return list(track_progress(pool.map(function, items), title, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
