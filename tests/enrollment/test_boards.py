"""The enrollment firmware in emulators, and the exported example."""

import base64
import json
import subprocess
import zlib
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from sayso.base.errors import SaysoError
from sayso.engine import recognize
from sayso.engine.teacher import Teacher
from sayso.enrollment.board import EnrollmentClient
from sayso.enrollment.encoder_models import get_encoder_path, load_encoder_only_model
from sayso.enrollment.session import enroll_corpus
from sayso.link import pico
from sayso.link.emulator import build_emulator_command, start_emulator
from sayso.link.listening import client
from sayso.link.listening.reports import Command, ReportReader
from sayso.model.enrolled import save_enrolled_keywords
from sayso.model.file import load_model
from sayso.targets.boards import get_board
from sayso.toolchain.export import export
from sayso.toolchain.firmware import HIL, build, create_enrollment_app
from support.board_server import serve_emulator
from support.speech import make_speech, make_utterances
from support.utterances import invoke_cli, make_noise

ENCODER_ONLY = load_encoder_only_model("medium")
TEST_DIRECTORY = Path(__file__).parent
WARNING_FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
SANITIZER_FLAGS = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(autouse=True)
def long_timeout(monkeypatch):
    """Extend the reply timeout, since an emulator may be starved of CPU time."""
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 90)


@pytest.fixture(scope="module")
def host_enroller():
    teacher = Teacher(ENCODER_ONLY)
    enroll_corpus(teacher, make_utterances("stop", "ÜÇ", count=2), {})
    return teacher


def build_enrollment_firmware(board, directory):
    return build(
        ENCODER_ONLY, board, directory, create_enrollment_app(get_board(board), ENCODER_ONLY)
    )


@pytest.fixture(scope="module")
def microbit(tmp_path_factory):
    return build_enrollment_firmware("microbit", tmp_path_factory.mktemp("microbit"))


def test_microbit_enrollment_matches_the_host_and_persists_in_flash(microbit, host_enroller):
    expected = host_enroller.export_words()
    with start_emulator(microbit) as port:
        board = EnrollmentClient(port)
        summary = board.enroll_utterances(make_utterances("stop", "ÜÇ", count=2))
        assert summary.words == ["stop", "ÜÇ"]
        assert board.export_words() == expected
        with pytest.raises(SaysoError, match="corrupt"):
            board.import_words(expected[:-4])  # The failure forces a reload from flash.
        assert board.export_words() == expected


def test_words_command_loads_lists_saves_and_deletes_keywords(microbit, host_enroller, tmp_path):
    source, saved = tmp_path / "given", tmp_path / "saved"
    save_enrolled_keywords(host_enroller.export_words(), source)
    with serve_emulator(build_emulator_command(microbit)) as url:
        listing = invoke_cli("words", "--port", url, "--load", source, "--forget", "STOP", "--json")
        assert json.loads(listing.stdout) == [
            {"number": 1, "word": "ÜÇ", "takes": 2, "templates": 1}
        ]
        assert "no taught words" in invoke_cli("words", "--port", url, "--save", saved).stdout
    assert saved.read_bytes()[:8] == source.read_bytes()[:8]


def test_words_command_changes_nothing_if_a_keyword_is_unknown(
    microbit, host_enroller, tmp_path, monkeypatch
):
    expected = host_enroller.export_words()
    save_enrolled_keywords(expected, tmp_path / "given")
    with start_emulator(microbit) as port:
        board = EnrollmentClient(port)
        monkeypatch.setattr("sayso.enrollment.board.teaching_board", lambda *_: nullcontext(board))
        options = "words", "--port", "mock", "--forget", "stop", "--forget", "nosuch"
        with pytest.raises(SaysoError, match="nosuch"):
            invoke_cli(*options, "--load", tmp_path / "given")
        assert board.words() == []
        board.import_words(expected)
        with pytest.raises(SaysoError, match="nosuch"):
            invoke_cli(*options)
        assert board.export_words() == expected


@pytest.fixture(scope="module")
def uf2(tmp_path_factory):
    return build_enrollment_firmware("pico", tmp_path_factory.mktemp("pico")).uf2


def test_teach_prompts_through_a_boards_microphone(uf2, tmp_path):
    adc, model = tmp_path / "adc", tmp_path / "model.sayso"
    adc.write_bytes(pico.simulate_adc(np.tile(make_speech("stop"), 60)))
    with serve_emulator(pico.build_emulator_command(uf2, adc)) as url:
        options = "--word", "stop", "--takes", 2, "--base", get_encoder_path("medium"), "-o", model
        assert "Good. 1 more.\nLearnt." in invoke_cli("teach", "--port", url, *options).stderr
    assert recognize(load_model(model), make_speech("stop", 1)).word == "stop"


def test_pico_microphone_enrollment_persists_after_a_power_cycle(uf2, tmp_path):
    def run_pico(serial_input, *signals):
        (tmp_path / "adc").write_bytes(pico.simulate_adc(np.concatenate(signals)))
        command = [
            *pico.build_emulator_command(uf2, tmp_path / "adc"),
            f"--flash={tmp_path / 'flash'}",
        ]
        process = subprocess.run(command, input=serial_input, capture_output=True)
        assert process.returncode == 0, process.stderr
        reports = ReportReader().feed(process.stdout)
        return [report.text for report in reports if isinstance(report, Command)]

    request = b"\x02\x01\xff\xff\x02stop"  # Enroll a new keyword from two utterances.
    line = b"teach %s\n" % base64.b64encode(request + zlib.crc32(request).to_bytes(4, "little"))
    assert run_pico(line, make_noise(0.5), make_speech("stop", 0), make_speech("stop", 1)) == []
    assert run_pico(b"", make_speech("stop", 2)) == ["stop"]


def test_hil_firmware_links_no_enrollment_code(microbit, host_enroller, tmp_path):
    def list_enrollment_symbols(firmware):
        names = subprocess.check_output(["arm-none-eabi-nm", "-j", firmware.elf], text=True).split()
        return [name for name in names if any(p in name for p in ("teach", "taught", "port_flash"))]

    assert list_enrollment_symbols(microbit)
    assert not list_enrollment_symbols(
        build(host_enroller.export_model(), "microbit", tmp_path, HIL)
    )


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    """A function that builds a program with the exported library, under ASan and UBSan."""
    directory = tmp_path_factory.mktemp("export")
    export(ENCODER_ONLY, directory)
    compiler = ["gcc", *WARNING_FLAGS, *SANITIZER_FLAGS, f"-I{directory / 'src'}"]
    subprocess.run([*compiler, "-c", *directory.glob("src/**/*.c")], cwd=directory, check=True)

    def link_program(*sources):
        output = directory / Path(sources[0]).stem
        command = [*compiler, *sources, *directory.glob("*.o"), "-o", output]
        subprocess.run(command, cwd=directory, check=True)
        return output

    return link_program


@pytest.fixture(scope="module")
def store_tests(linker):
    return linker(TEST_DIRECTORY / "store_tests.c")


@pytest.mark.parametrize("name", ["cuts", "wear", "faults", "imports", "released", "merged"])
def test_flash_store_passes_its_c_tests(store_tests, name):
    process = subprocess.run([store_tests, name], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, ""), process.stderr
    assert int(process.stdout) > {"cuts": 10_000, "imports": 1000}.get(name, 0)


def test_one_button_example_enrolls_detects_and_deletes_keywords(linker, tmp_path):
    example = linker("examples/one_button/one_button.c", TEST_DIRECTORY / "scripted_board.c")

    def run_example(*script):
        """Run `script`, whose items are audio or the duration of a button press in seconds."""
        parts = [
            np.stack(
                [make_noise(s), np.ones(round(8000 * s))] if np.isscalar(s) else [s, 0 * s], axis=1
            )
            for s in script
        ]
        audio = np.concatenate(parts).astype(np.int16).tobytes()
        return subprocess.check_output([example], input=audio, cwd=tmp_path).decode().split()

    def detect_ids(*script):
        return [event for event in run_example(*script) if event.isdigit()]

    kitchen, window = ([make_speech(text, i) for i in range(5)] for text in ("kitchen", "window"))
    first = run_example(0.1, make_noise(1), *kitchen[:3], make_noise(1))
    assert ([*filter(str.isdigit, first)], first[0], first[-1]) == ([], "on", "off")
    rejected = run_example(0.1, make_noise(1), kitchen[3], make_noise(2))
    assert rejected.count("off") == 6
    assert detect_ids(0.1, make_noise(1), *window[:4], kitchen[4]) == ["1", "0"]
    assert detect_ids(window[0], 0.1, make_noise(0.2), 0.1, make_noise(1), *window[2:]) == [
        "1",
        "1",
    ]
    assert detect_ids(window[0], 2.5, make_noise(1), window[0], kitchen[0]) == ["1", "0"]
    assert detect_ids(window[0], kitchen[0], 6.5, make_noise(1)) == ["0"]
    assert detect_ids(kitchen[0]) == []
