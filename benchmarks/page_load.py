"""The size of the page of `sayso web`, and its CPU load while it listens in Chromium.

    python -m benchmarks.page_load MODEL SPEECH.wav [--seconds 60]

The fake microphone repeats SPEECH.wav, which must be 16-bit PCM.
"""

import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import psutil
import typer
from playwright.sync_api import sync_playwright

from sayso.model.file import load_model
from sayso.web import write_page

_WARM_UP_MILLISECONDS = 10_000


def read_cpu_milliseconds() -> Counter[str]:
    """Return the CPU time of Chromium's processes, by their type."""
    totals: Counter[str] = Counter()
    for process in psutil.Process().children(recursive=True):
        if "chrom" in process.name():
            kind = re.search(r"--type=(\S+)", " ".join(process.cmdline()))
            totals[kind[1] if kind else "browser"] += round(1000 * sum(process.cpu_times()[:2]))
    return totals


def measure_load(model: Path, speech: Path, seconds: int = 60) -> None:
    arguments = [
        *("--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"),
        f"--use-file-for-fake-audio-capture={speech.resolve()}",
    ]
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        path = Path(directory, "page.html")
        write_page(load_model(model), path)
        print(f"Page: {path.stat().st_size / 1000:.0f} kB")
        program = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=arguments)
        page = browser.new_page(offline=True)
        page.goto(path.as_uri())
        page.click("#listen")
        page.wait_for_timeout(_WARM_UP_MILLISECONDS)
        before = read_cpu_milliseconds()
        page.wait_for_timeout(1000 * seconds)
        used = read_cpu_milliseconds() - before
        for kind, milliseconds in [*used.most_common(), ("total", used.total())]:
            print(f"{kind}: {milliseconds / seconds / 10:.1f}% of a core")


if __name__ == "__main__":
    typer.run(measure_load)
