"""Board descriptions, and building firmware through the API and `sayso build`."""

import contextlib
import json
import os
import shutil
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from sayso.base.errors import SaysoError, UsageError
from sayso.base.paths import FIRMWARE
from sayso.link.client import BoardClient
from sayso.link.emulator import run_until_exit, start_emulator
from sayso.link.transport import Link
from sayso.model.file import save_model
from sayso.targets.boards import STACK_BYTES, get_board, list_boards, read_board, serialize_board
from sayso.toolchain.firmware import BARE, LISTEN, App, build, select_default_app
from sayso.toolchain.target import get_core_flags
from support.harness import get_vowel_model
from support.random_models import create_itakura_model, create_tuned_model

MICROBIT = get_board("microbit")


def run_build_command(*arguments, **options):
    command = [sys.executable, "-m", "sayso", "build", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture
def model_file(tmp_path):
    save_model(get_vowel_model(), tmp_path / "words.sayso")
    return tmp_path / "words.sayso"


@pytest.mark.parametrize("board", list_boards(), ids=lambda board: board.name)
def test_board_description_round_trips(board, tmp_path):
    (tmp_path / "board.json").write_text(serialize_board(board))
    assert read_board(tmp_path) == replace(board, port=None)


def test_unknown_board_error_lists_the_known_boards():
    assert get_board("MicroBit ") == MICROBIT
    with pytest.raises(UsageError, match=r"'uno'.*microbit, microbit-v2"):
        get_board("uno")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_read_board_accepts_windows_encodings(encoding, tmp_path):
    (tmp_path / "board.json").write_text(serialize_board(MICROBIT), encoding, newline="\r\n")
    assert read_board(tmp_path) == replace(MICROBIT, port=None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ram_bytes": "16 kB"}, "ram_bytes"),
        ({"ram_bytes": 0}, "ram_bytes"),
        ({"baud": 1.5}, "baud"),
        ({"flash_start": None}, "flash_start"),
        ({"core": "cortex-m0; echo"}, "core"),
        ({"core_options": " -v"}, "core_options"),
        ({"uf2_family": "E48BFF56"}, "uf2_family"),
        ({"flash_page_bytes": 1000}, "flash_page_bytes"),
        ({"rom": 1}, "unknown key 'rom'"),
    ],
)
def test_invalid_description_error_names_the_key(change, cause, tmp_path):
    (tmp_path / "board.json").write_text(json.dumps(json.loads(serialize_board(MICROBIT)) | change))
    with pytest.raises(SaysoError, match=f"board.json.*{cause}"):
        get_board(str(tmp_path))


@pytest.mark.parametrize(
    ("core", "options", "abi"),
    [("cortex-m4", "", "soft"), ("cortex-m55", "", "hard"), ("cortex-m55", "+nomve", "soft")],
)
def test_only_helium_uses_the_hard_float_abi(core, options, abi):
    flags = get_core_flags(replace(MICROBIT, core=core, core_options=options))
    assert flags == ["-mthumb", f"-mcpu={core}{options}", f"-mfloat-abi={abi}"]


def test_parallel_builds_in_special_character_paths_are_identical(model_file, tmp_path):
    home, temp_directory = tmp_path / "home", tmp_path / "geçici klasör"
    port = shutil.copytree(FIRMWARE / "boards/microbit", tmp_path / "my $port; ü/microbit")
    home.mkdir()
    temp_directory.mkdir()
    environment = os.environ | {"TMPDIR": temp_directory, "HOME": home, "PLATFORMIO_CORE_DIR": home}
    environment["PLATFORMIO_BUILD_FLAGS"] = "-Dmain=other"
    package_before = {path: path.stat().st_mtime_ns for path in FIRMWARE.rglob("*")}
    option_lists = [["--board", "microbit"], ["--board", port, "-o", tmp_path / "çıktı $(x), 'y'"]]

    def run_build(options):
        return run_build_command(model_file, *options, "--json", cwd=tmp_path, env=environment)

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(run_build, option_lists))
    assert [run.stderr for run in runs] == ["", ""]
    first, second = (json.loads(run.stdout) for run in runs)
    assert first["files"][0] == "build/microbit/firmware.elf"
    images = [(tmp_path / report["files"][1]).read_bytes() for report in (first, second)]
    assert images[0] == images[1]
    assert first["flash_bytes"] == len(images[0])
    assert STACK_BYTES + 1000 < first["ram_bytes"] < MICROBIT.ram_bytes
    assert not [*home.iterdir(), *temp_directory.iterdir()]
    assert {path: path.stat().st_mtime_ns for path in FIRMWARE.rglob("*")} == package_before


def test_build_replaces_its_outputs_but_needs_force_for_user_files(tmp_path):
    script = tmp_path / "firmware.ld"
    script.write_text("mine")
    with pytest.raises(SaysoError, match=r"firmware\.ld.*--force"):
        build(get_vowel_model(), MICROBIT, tmp_path, BARE)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    build(get_vowel_model(), "pico", tmp_path, BARE, force=True)
    firmware = build(get_vowel_model(), MICROBIT, tmp_path, BARE)
    assert "microbit" in script.read_text()
    assert set(tmp_path.glob("firmware.*")) == set(firmware.files)  # The Pico's UF2 is deleted.


def test_only_a_tuned_model_defaults_to_the_listen_app(tmp_path):
    assert select_default_app(get_board("pico"), create_tuned_model()) == LISTEN
    save_model(create_itakura_model(), tmp_path / "itakura.sayso")
    run = run_build_command(tmp_path / "itakura.sayso", "--board=pico", "--json", cwd=tmp_path)
    assert json.loads(run.stdout)["app"] == "hil"
    assert "push-to-talk" in run.stderr


def test_oversized_model_error_reports_the_excess_bytes(tmp_path):
    small = replace(MICROBIT, flash_bytes=8192, ram_bytes=2048)
    with pytest.raises(SaysoError, match=r"[\d,]+ bytes too much flash and [\d,]+ .* RAM"):
        build(create_itakura_model(per_word=5), small, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_build_uses_the_core_and_memory_of_a_pack_device(model_file, tmp_path):
    (tmp_path / "Acme.Chips.pdsc").write_text("""<package schemaVersion="1.7">
        <vendor>Acme</vendor><name>Chips</name><description>Chips</description><url>file:///</url>
        <releases><release version="1.0.0">First</release></releases>
        <devices><family Dfamily="AC" Dvendor="Generic:5"><device Dname="AC23">
        <processor Dcore="Cortex-M23" Dclock="100000"/>
        <memory id="IROM1" start="0x00400000" size="0x8000" startup="1" default="1"/>
        <memory id="IRAM1" start="0x30000000" size="0x2000" default="1"/>
        </device></family></devices></package>""")
    run = run_build_command(model_file, "--device=AC23", "--pack=Acme.Chips.pdsc", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "of 32,768 bytes" in run.stdout
    assert "-mcpu=cortex-m23" in run.stdout
    assert "Too slow to listen live" in run.stderr
    image = (tmp_path / "build/AC23/firmware.bin").read_bytes()
    stack_top, reset = struct.unpack_from("<II", image)
    assert stack_top == 0x3000_0000 + STACK_BYTES
    assert 0x0040_0000 < reset < 0x0040_0000 + len(image)


def test_chip_without_a_port_gets_runnable_bare_firmware(tmp_path):
    chip = replace(get_board("netduinoplus2"), name='a "chip" */', port=None, core="cortex-m3")
    with pytest.raises(UsageError, match="no port"):
        build(get_vowel_model(), chip, tmp_path)
    assert select_default_app(chip, get_vowel_model()) == BARE
    firmware = build(get_vowel_model(), chip, tmp_path, BARE)
    assert "ORIGIN = 0x08000000" in firmware.linker_script.read_text()
    assert run_until_exit(firmware) == b""


@pytest.fixture(scope="module", params=["microbit", "rv32"])
def faulty_image(tmp_path_factory, request):
    """Return firmware that sends one byte, then overflows its stack on the first byte received."""
    directory = tmp_path_factory.mktemp("overflowing")
    (directory / "main.c").write_text("""
        #include "port.h"
        int main(void) {
            port_start();
            port_uart_write('!');
            uint8_t byte;
            while (!port_uart_read(&byte)) port_uart_wait();
            volatile uint8_t *big = __builtin_alloca(1000u + byte);
            big[0] = byte;
            return big[0] - byte;
        }""")
    app = App("deep", (directory / "main.c",), stack_bytes=512)
    return build(None, request.param, directory, app)


def test_stack_overflow_stops_the_emulator_with_an_error(faulty_image):
    expected = r"emulated .* stack overflow"
    with pytest.raises(SaysoError, match=expected), start_emulator(faulty_image) as port:
        BoardClient(Link(port, timeout=60), get_vowel_model())


def test_emulator_exits_when_the_harness_is_killed(faulty_image):
    script = (
        "import pathlib, sys, sayso.targets.boards, sayso.toolchain.firmware, sayso.link.emulator\n"
        "board, elf = sayso.targets.boards.get_board(sys.argv[2]), pathlib.Path(sys.argv[1])\n"
        "firmware = sayso.toolchain.firmware.Firmware(board, elf, 0, 0)\n"
        "with sayso.link.emulator.start_emulator(firmware) as port:\n"
        "    print(port.read(1), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", script, faulty_image.elf, faulty_image.board.name]
    with subprocess.Popen(command, **pipes) as harness:
        harness.stdout.readline()
        children = psutil.Process(harness.pid).children()
        (emulator,) = (child for child in children if "qemu" in child.name())
        harness.kill()
    deadline = time.monotonic() + 30
    with contextlib.suppress(psutil.NoSuchProcess):
        while emulator.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.mark.parametrize(
    "options",
    [[], ["--board=microbit", "--device=x"], ["--board=microbit", "--pack=x"], ["--board=uno"]],
)
def test_invalid_arguments_exit_with_status_2(options, model_file):
    run = run_build_command(model_file, *options)
    assert (run.returncode, run.stderr[:6]) == (2, "Error:")
