"""`pio run` and `pio test` on every board, as a contributor runs them."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sayso.base.paths import PROJECT
from sayso.engine import recognize, spot
from sayso.link.connection import connect_emulator
from sayso.model.file import save_model
from sayso.targets.boards import get_board
from sayso.toolchain.default_model import build_tone_model, generate_tone
from sayso.toolchain.firmware import Firmware
from support.random_models import create_tuned_model, make_vowel

BOARDS = ["native", "microbit", "netduinoplus2", "mps2-an386", "mps3-an547", "rv32"]


@pytest.fixture
def pio(tmp_path):
    """Return a runner of `pio` in a fresh checkout, which asserts that $HOME stays empty."""
    checkout, home = tmp_path / "Çalışma alanı", tmp_path / "home"
    home.mkdir()
    for directory in ("firmware", "tests/firmware/on_target", "tests/support"):
        shutil.copytree(PROJECT / directory, checkout / directory)
    shutil.copy(PROJECT / "platformio.ini", checkout)
    subprocess.run([sys.executable, "-m", "sayso.build"], cwd=checkout, check=True)
    inherited = {key: value for key, value in os.environ.items() if "PLATFORMIO" not in key}
    inherited.setdefault("ZIG_GLOBAL_CACHE_DIR", str(Path.home() / ".cache/zig"))

    def run_pio(*arguments, **variables):
        environment = inherited | {"HOME": str(home), "SAYSO_MODEL": ""} | variables
        command = [sys.executable, "-m", "platformio", *arguments]
        process = subprocess.run(command, cwd=checkout, env=environment, capture_output=True)
        assert not list(home.iterdir())
        return process.returncode, (process.stdout + process.stderr).decode()

    run_pio.checkout = checkout
    return run_pio


@pytest.mark.parametrize("board", BOARDS)
def test_pio_test_passes(pio, board):
    status, output = pio("test", "-e", board)
    assert status == 0, output
    # PlatformIO reports success for a program that runs no tests.
    assert int(re.search(r"(\d+) succeeded", output)[1]) >= 22


def test_pio_test_fails_on_a_failed_check(pio):
    tests = pio.checkout / "tests/firmware/on_target/frame_tests.c"
    tests.write_text(tests.read_text().replace("0xCBF43926u", "0u"))
    status, output = pio("test", "-e", "microbit")
    assert status == 1
    assert re.search(r"crc_gives_the_standard_check_value.*frame_tests.c:\d+.*FAILED", output)


@pytest.mark.parametrize("board", BOARDS)
def test_pio_run_builds_firmware_that_matches_the_host(pio, board, tmp_path):
    if board == "microbit":
        model, audio, variables = build_tone_model(), generate_tone("high"), {}
    else:
        # Every byte value crosses the emulated UART.
        audio = np.concatenate([make_vowel(1), np.arange(256, dtype=np.int16)])
        model = create_tuned_model()
        model = replace(model, threshold=recognize(model, audio, forced=True).score - 1)
        save_model(model, tmp_path / "my model.sayso")
        variables = {"SAYSO_MODEL": str(tmp_path / "my model.sayso")}
    status, output = pio("run", "-e", board, **variables)
    assert status == 0, output

    firmware = Firmware(get_board(board), pio.checkout / f".pio/build/{board}/firmware.elf", 0, 0)
    with connect_emulator(model, firmware) as client:
        transcript = client.process_recording(lambda: [audio])
    assert client.info.board == board
    assert transcript.best.word
    assert transcript.best == recognize(model, audio)
    assert list(transcript.commands) == list(spot(model, [audio]))
