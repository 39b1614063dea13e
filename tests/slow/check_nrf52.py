"""The XIAO nRF52840 Sense and the micro:bit V2 in Renode, from the microphone to the UART."""

import subprocess
from dataclasses import astuple

import numpy as np
import pytest
import soxr

from sayso.base.paths import FIRMWARE, PROJECT
from sayso.engine import Recognizer
from sayso.flashing.doctor import doctor
from sayso.link.listening.reports import Command, CorruptLine, ReportReader, Status
from sayso.targets.boards import get_board
from sayso.training import train
from support.renode import build_flash, run_renode, serve_renode
from support.speech import make_speech

KEYWORDS = ("lights on", "lights off", "make it louder")
XIAO, MICROBIT_V2 = get_board("xiao-nrf52840"), get_board("microbit-v2")
GAIN_BITS = {XIAO: 3, MICROBIT_V2: 4}


def simulate_microphone(board, keywords=KEYWORDS):
    """Return the 16 kHz samples that the board's PDM or ADC delivers for spoken `keywords`."""
    speech = np.concatenate([make_speech(keyword, noise=30) for keyword in keywords])
    audio = soxr.resample(np.pad(speech, (4000, 8000), "symmetric") * 1.0, 8000, 16_000)
    offset = 7700 if board == MICROBIT_V2 else -40
    return np.rint(audio / 2 ** GAIN_BITS[board] + offset).astype(np.int16)


def convert_on_host(samples, rate, gain_bits, directory):
    sources = [PROJECT / "tests/firmware/convert_samples.c", *FIRMWARE.glob("audio/src/*.c")]
    program = directory / "convert_samples"
    subprocess.run(["cc", f"-I{FIRMWARE}/audio/include", *sources, "-o", program], check=True)
    command = [program, *map(str, ["s16", 16_000, rate, 0, gain_bits, 320])]
    return np.frombuffer(subprocess.check_output(command, input=samples.tobytes()), np.int16)


@pytest.mark.parametrize(
    ("board", "size"),
    [(XIAO, "large"), (XIAO, "medium"), (MICROBIT_V2, "large")],
    ids=lambda value: getattr(value, "name", value),
)
def test_board_reports_the_commands_of_the_host(board, size, tmp_path):
    model = train(words=KEYWORDS, board=board, size=size).model
    microphone = simulate_microphone(board)
    output = run_renode(board, build_flash(model, board, tmp_path), microphone, tmp_path)
    reports = ReportReader().feed(output)

    audio = convert_on_host(microphone, model.sample_rate, GAIN_BITS[board], tmp_path)
    expected = Recognizer(model, model.sample_rate).push(audio)
    assert [result.word for result in expected] == list(KEYWORDS)
    commands = [report for report in reports if isinstance(report, Command)]
    assert [(item.text, *astuple(item)[1:5]) for item in commands] == [
        (item.word, item.score, item.confidence, round(item.start, 2), round(item.end, 2))
        for item in expected
    ]
    statuses = [report for report in reports if isinstance(report, Status)]
    assert [(status.model_id, status.overruns) for status in statuses] == [(model.id, 0)] * 2
    assert CorruptLine() not in reports


@pytest.mark.parametrize("board", [XIAO, MICROBIT_V2], ids=lambda board: board.name)
@pytest.mark.usefixtures("slow_link")
def test_doctor_measures_the_microphone(board, tmp_path):
    flash = build_flash(train(words=KEYWORDS, board=board).model, board, tmp_path)
    microphone = np.tile(simulate_microphone(board), 40)
    with serve_renode(board, flash, microphone, tmp_path) as port:
        diagnosis = doctor(port)
    checks = {check.name: check for check in diagnosis.checks if check.name != "clock"}
    assert {check.status for check in checks.values()} == {"ok"}, checks
    assert checks["sample rate"].value == pytest.approx(16_000, rel=0.002)
    assert checks["offset"].value == pytest.approx(-0.06 if board == MICROBIT_V2 else 0, abs=0.01)
    assert checks["noise"].value == pytest.approx(20 * np.log10(30 / 32768), abs=3)
    assert 0.1 < checks["load"].value < 0.6
