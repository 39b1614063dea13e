"""The `sayso_board` fixture, used from an external project."""

import subprocess
import sys

from sayso.audio import write_wav
from sayso.model.file import save_model
from support.faulty_link import FaultyLine
from support.harness import get_native_firmware, get_vowel_model
from support.random_models import make_vowel

EXTERNAL_TESTS = """
from pathlib import Path

UTTERANCE = Path(__file__).with_name("utterance.wav")

def test_recognize_returns_the_keyword(sayso_board):
    assert sayso_board.recognize(UTTERANCE).word == "zoom in"

def test_spot_returns_the_commands(sayso_board):
    assert [command.word for command in sayso_board.spot(str(UTTERANCE))] == ["zoom in"]
"""


def run_external_tests(project, *arguments):
    save_model(get_vowel_model(), project / "words.sayso")
    (project / "tests").mkdir()
    write_wav(project / "tests/utterance.wav", make_vowel(1))
    (project / "tests/test_words.py").write_text(EXTERNAL_TESTS)
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(command, cwd=project / "tests", capture_output=True, text=True).stdout


def test_ini_settings_select_an_emulated_board(tmp_path):
    settings = "[pytest]\nsayso_model = words.sayso\nsayso_board = microbit\n"
    (tmp_path / "pytest.ini").write_text(settings)
    assert "2 passed" in run_external_tests(tmp_path)


def test_command_line_options_select_a_serial_port(tmp_path):
    with FaultyLine(get_native_firmware()) as line:
        options = ["--sayso-model=../words.sayso", "--sayso-board=native"]
        assert "2 passed" in run_external_tests(tmp_path, *options, f"--sayso-port={line.url}")


def test_missing_settings_error_names_the_required_options(tmp_path):
    output = run_external_tests(tmp_path)
    assert "2 errors" in output
    assert "needs --sayso-model" in output
