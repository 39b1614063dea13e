"""`sayso hil` and `run_hil`, from a corpus to the scores."""

import json
import signal
import struct
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

from sayso.audio import write_wav
from sayso.base.errors import SaysoError, UsageError
from sayso.evaluation import evaluate
from sayso.evaluation.hil.harness import run_hil
from sayso.evaluation.hil.results import IncompleteRunError
from sayso.link import connection
from sayso.link.frames import FrameReader, encode_frame
from sayso.link.line import LinkError
from sayso.link.transport import Link
from sayso.model.file import save_model
from support import faulty_link as faults
from support.faulty_link import FaultyLine
from support.harness import get_native_firmware, get_vowel_model
from support.random_models import make_vowel

CLIP_BYTES = 17_000
"""About what one clip takes on the line."""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Five clips: three correct, one mislabelled and one silent. The background has a command."""
    directory = tmp_path_factory.mktemp("hil")
    utterances = {"ÜÇ/a_1": 0, "ÜÇ/b_1": 0, "zoom in/a_1": 1, "zoom in/b_1": 0}
    for name, seed in utterances.items():
        write_wav(directory / f"corpus/{name}.wav", make_vowel(seed))
    write_wav(directory / "corpus/zoom in/c_1.wav", 0 * make_vowel(0))
    write_wav(directory / "background/talk.wav", np.concatenate([0 * make_vowel(0), make_vowel(2)]))
    save_model(get_vowel_model(), directory / "words.sayso")
    return directory


def start_hil(directory, *options, **variables):
    command = [sys.executable, "-m", "sayso", "hil", "words.sayso", "corpus", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=directory, text=True, env=variables or None, **pipes)


def start_hil_on_port(line, directory, *options):
    """Start `sayso hil` with an empty PATH, since a board on a port needs no compiler."""
    return start_hil(directory, "--board=native", f"--port={line.url}", *options, PATH="")


def wait_for_exit(process):
    output, errors = process.communicate()
    assert "Traceback" not in errors
    return process.returncode, output, errors


@pytest.fixture
def cached_firmware(monkeypatch):
    monkeypatch.setattr("sayso.evaluation.hil.harness.build", lambda *_: get_native_firmware())


def test_parallel_emulators_match_the_host(directory):
    options = ["--board=microbit", "--background=background", "--emulators=2", "--json"]
    status, output, _ = wait_for_exit(
        start_hil(directory, *options, "--min-accuracy=0.6", "--report=run.html")
    )
    run = json.loads(output)
    on_host = evaluate(get_vowel_model(), directory / "corpus", background=directory / "background")
    assert status == 0
    assert run | json.loads(json.dumps(on_host.as_json())) == run
    assert (run["clips"], run["correct"], run["rejected"], run["mismatches"]) == (5, 3, 1, 0)
    assert run["confusions"] == [{"said": "zoom in", "heard": "ÜÇ", "count": 1}]
    assert (run["false_alarms"], run["background_seconds"]) == (1, 2)
    assert run["complete"]
    assert "Board and host agree" in (directory / "run.html").read_text()
    assert 200_000 < run["instructions_per_second"] < 8_000_000
    assert get_vowel_model().data_bytes < run["flash_bytes"] < 30_000
    assert 200 < run["stack_peak_bytes"] < run["ram_bytes"] < 8_000


def test_serial_board_reports_load_and_no_instruction_count(directory, cached_firmware):
    with FaultyLine(get_native_firmware()) as line:
        run = run_hil(get_vowel_model(), directory / "corpus", "native", port=line.url, forced=True)
    assert run.evaluation == evaluate(get_vowel_model(), directory / "corpus", forced=True)
    assert run.as_json()["instructions_per_second"] is None
    assert run.load > 0
    assert run.flash_bytes == get_native_firmware().flash_bytes


def test_wake_word_results_match_the_host(directory):
    model = get_vowel_model().adjusted(wake="zoom in")
    run = run_hil(model, directory / "corpus", "native", background=directory / "background")
    assert (run.mismatches, run.evaluation.continuous.false_alarms) == (0, 0)
    assert run.evaluation == evaluate(
        model, directory / "corpus", background=directory / "background"
    )


def test_hil_fails_under_min_accuracy(directory):
    with FaultyLine(get_native_firmware()) as line:
        status, output, errors = wait_for_exit(
            start_hil_on_port(line, directory, "--min-accuracy=0.61")
        )
    assert status == 1
    assert "Accuracy: 60.0%" in output
    assert "below --min-accuracy" in errors
    assert "Flash and RAM were not measured" in errors


def make_score_fault(kind):
    """Return a fault that flips bit 0 of the last score in each reply of type `kind`."""

    def corrupt_scores(line, data):
        bodies = [bytearray(body) for body in FrameReader().feed(data)]
        for body in bodies:
            if body[0] == kind and len(body) > 25:
                (score,) = struct.unpack_from("<i", body, -12)
                struct.pack_into("<i", body, -12, score ^ 1)
        return b"".join(encode_frame(bytes(body)) for body in bodies)

    return corrupt_scores


def test_hil_fails_on_a_score_mismatch(directory):
    with FaultyLine(get_native_firmware(), to_host=make_score_fault(0x84)) as line:
        status, output, errors = wait_for_exit(start_hil_on_port(line, directory))
    assert status == 1
    assert "Mismatches with the host: 5 in 5" in output
    assert 'a_1.wav: the board gave "ÜÇ" (score' in output
    assert "differ in 5" in errors


def test_streaming_detection_difference_is_a_mismatch(directory, cached_firmware):
    with FaultyLine(get_native_firmware(), to_host=make_score_fault(0x83)) as line:
        run = run_hil(
            get_vowel_model(),
            directory / "corpus",
            "native",
            port=line.url,
            background=directory / "background",
        )
    assert "commands from 1" in [mismatch["name"] for mismatch in run.as_json()["mismatched"]]


def test_disconnection_returns_partial_results(directory):
    disconnect_fault = faults.call_after_bytes(2.5 * CLIP_BYTES, FaultyLine.disconnect)
    with FaultyLine(get_native_firmware(), to_board=disconnect_fault) as line:
        status, output, errors = wait_for_exit(start_hil_on_port(line, directory, "--json"))
    run = json.loads(output)
    assert (status, run["complete"], run["clips"], run["mismatches"]) == (1, False, 2, 0)
    assert "unplugged" in errors


def test_board_timeout_returns_partial_results(directory, cached_firmware, monkeypatch):
    monkeypatch.setattr(connection, "Link", partial(Link, timeout=1))
    with (
        FaultyLine(
            get_native_firmware(), to_board=faults.drop_after_bytes(3.5 * CLIP_BYTES)
        ) as line,
        pytest.raises(IncompleteRunError, match="stopped answering") as raised,
    ):
        run_hil(get_vowel_model(), directory / "corpus", "native", port=line.url)
    assert raised.value.run.evaluation.clips == 3
    assert "Stopped after 3 of 5" in raised.value.run.summary()


@pytest.fixture
def default_sigint_handler():
    """A shell's background job ignores Ctrl-C, and would pass that on to its children."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def test_sigint_returns_partial_results(directory, default_sigint_handler):
    def send_sigint(line):
        process.send_signal(signal.SIGINT)

    # From then on the line is slow, so the run cannot finish before the signal is seen.
    with FaultyLine(
        get_native_firmware(),
        to_board=faults.call_after_bytes(1.5 * CLIP_BYTES, send_sigint),
        to_host=delay_after_fault,
    ) as line:
        process = start_hil_on_port(line, directory, "--json")
        status, output, errors = wait_for_exit(process)
    assert status == 1
    assert 1 <= json.loads(output)["clips"] < 5
    assert "interrupted" in errors


def delay_after_fault(line, data):
    time.sleep(0.03 * line.fault_count)
    return data


def test_model_mismatch_raises_without_results(directory, cached_firmware):
    with FaultyLine(get_native_firmware()) as line, pytest.raises(SaysoError) as raised:
        run_hil(get_vowel_model().adjusted(60), directory / "corpus", "native", port=line.url)
    assert "another model" in str(raised.value)
    assert not isinstance(raised.value, IncompleteRunError)


def test_missing_port_or_emulator_is_named_in_the_error(directory, cached_firmware, monkeypatch):
    with pytest.raises(LinkError, match="ttyACM9: cannot open"):
        run_hil(get_vowel_model(), directory / "corpus", "native", port=str(directory / "ttyACM9"))
    with pytest.raises(UsageError, match="--emulators"):
        run_hil(get_vowel_model(), directory / "corpus", "native", port="loop://", emulators=2)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SaysoError, match="qemu-system-arm is not on the PATH"):
        run_hil(get_vowel_model(), directory / "corpus", "microbit")
