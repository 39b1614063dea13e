"""Concurrent writers to one output directory."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.base import outputs
from sayso.toolchain.export import MANIFEST, export
from sayso.toolchain.generate import generate
from support.random_models import create_itakura_model


@pytest.fixture
def write_intervals(monkeypatch):
    """Delay each write, so that unsynchronized writers overlap, and record its start and end."""
    intervals, write_files = [], outputs.write_files_atomically

    def write_after_delay(files):
        start = time.monotonic()
        time.sleep(0.3)
        write_files(files)
        intervals.append((start, time.monotonic()))

    monkeypatch.setattr(outputs, "write_files_atomically", write_after_delay)
    return intervals


def test_concurrent_exports_keep_both_models(tmp_path, write_intervals):
    model, names = create_itakura_model(), ["first", "second"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: export(model, tmp_path, name=name), names))
    for source in (f"src/{name}_model.c" for name in names):
        assert source in (tmp_path / "CMakeLists.txt").read_text()
        assert source in json.loads((tmp_path / MANIFEST).read_text())


def test_concurrent_generates_do_not_interleave(tmp_path, write_intervals):
    models = [create_itakura_model(), create_itakura_model(("a", "b", "c"))]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda model: generate(model, tmp_path), models))
    (_, first_end), (second_start, _) = sorted(write_intervals)
    assert first_end <= second_start
