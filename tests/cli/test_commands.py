"""End-to-end tests of the command line, run in a subprocess."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from sayso.audio import write_wav
from sayso.base.paths import PROJECT


def run_sayso(*arguments, status=0, **options):
    command = [sys.executable, "-m", "sayso", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, **options)
    assert process.returncode == status, process.stderr
    assert "Traceback" not in process.stderr
    return process


def test_cli_import_loads_no_heavy_dependencies():
    code = "import sys, sayso.cli; print(*{'numpy', 'jax', 'serial'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_eval_prints_json_and_fails_below_min_accuracy(itakura_model, speech_corpus):
    metrics = json.loads(run_sayso("eval", itakura_model, speech_corpus.test, "--json").stdout)
    assert metrics["accuracy"] == metrics["correct"] / metrics["clips"]
    noise_options = ["--noise", speech_corpus.train, "--snr", "-20", "--min-accuracy", "0.9"]
    process = run_sayso("eval", itakura_model, speech_corpus.test, *noise_options, status=1)
    assert "--min-accuracy" in process.stderr


@pytest.mark.parametrize("command", ["recognize", "spot"])
def test_invalid_file_is_reported_and_other_files_are_processed(
    command, tuned_model, speech_corpus, tmp_path
):
    utterance = min(speech_corpus.train.glob("zoom in/*"))
    (tmp_path / "page.wav").write_text("<html>")
    process = run_sayso(command, tuned_model, tmp_path / "page.wav", utterance, "--json", status=1)
    assert "page.wav" in process.stderr
    rows = json.loads(process.stdout)
    assert [(row["file"], row["word"]) for row in rows] == [(str(utterance), "zoom in")]


def test_spot_reports_a_file_without_detections(tmp_path):
    write_wav(tmp_path / "quiet.wav", np.zeros(8000, np.int16))
    model = Path(__file__).parents[1] / "model" / "released_models" / "v1-itakura.sayso"
    process = run_sayso("spot", model, "quiet.wav", cwd=tmp_path)
    assert (process.stdout, process.stderr) == ("", "quiet.wav: no commands\n")


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["-o", "m.sayso", "--board", "toaster"], 2, "microbit"),
        (["-o", "m.sayso", "--method", "magic"], 2, "magic"),
        (["-o", "m.sayso", "--background", "nowhere"], 1, "nowhere"),
        (["-o", "."], 1, "directory"),
    ],
)
def test_train_rejects_invalid_options_and_writes_nothing(
    options, status, cause, speech_corpus, tmp_path
):
    process = run_sayso("train", speech_corpus.train, *options, status=status, cwd=tmp_path)
    assert cause in process.stderr
    assert list(tmp_path.iterdir()) == []


def test_wheel_runs_train_and_hil_outside_the_checkout(speech_corpus, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    site = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}}
    print_path = [sys.executable, "-c", "from sayso.base.paths import FIRMWARE; print(FIRMWARE)"]
    assert subprocess.check_output(print_path, text=True, **site).startswith(str(tmp_path))

    board = ["--board", "microbit"]
    run_sayso("train", speech_corpus.train, "-o", "m.sayso", "--method", "itakura", *board, **site)
    process = run_sayso("hil", "m.sayso", speech_corpus.test, *board, "--forced", "--json", **site)
    metrics = json.loads(process.stdout)
    assert (metrics["clips"], metrics["mismatches"]) == (24, 0)
    assert metrics["accuracy"] >= 0.7


def test_demo_rejects_an_existing_corpus_as_output(speech_corpus):
    process = run_sayso("demo", "-o", speech_corpus.train.parent, status=1)
    assert "another directory" in process.stderr


def test_the_demo_runs_on_an_emulated_microbit(tmp_path):
    result = json.loads(run_sayso("demo", "--json", cwd=tmp_path).stdout)
    assert (result["clips"], result["mismatches"], result["training"]["method"]) == (60, 0, "tuned")
    assert result["accuracy"] >= 0.8
    assert result["ram_bytes"] < 8192
    assert result["sentence"]["slots"] == {"minutes": 25}
