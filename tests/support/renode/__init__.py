"""The nRF52 and STM32 boards in Renode, which is installed from conda-forge on first use."""

import os
import shutil
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from intelhex import IntelHex

from sayso.base.tools import require_program
from sayso.toolchain.firmware import build, select_default_app

FLASH_BYTES = 0x100000
FOREIGN_BYTE = 0xA5
"""The content of the flash outside the board's application region, as of a boot loader."""

_VERSION = "1.16.1"
_TIMEOUT_SECONDS = 900
_SAVE_FLASH = (
    "python \"import System; System.IO.File.WriteAllBytes('flash.bin', "
    f"monitor.Machine['sysbus.flash'].ReadBytes(0, {FLASH_BYTES}))\""
)


def build_flash(model, board, directory, flash=None):
    """Return the chip's `flash` after the firmware that `sayso flash` writes is programmed."""
    app = select_default_app(board, model)
    firmware = build(model, board, directory / "build", app, service=True)
    image = firmware.uf2 if board.uf2_family else firmware.hex
    erased, base = b"\xff" * board.flash_bytes, _get_flash_base(board)
    foreign = bytes([FOREIGN_BYTE])
    factory_state = (foreign * (board.flash_start - base) + erased).ljust(FLASH_BYTES, foreign)
    flash = bytearray(flash or factory_state)
    if image.suffix == ".hex":
        content = IntelHex(str(image))
        blocks = [(content.minaddr(), content.tobinstr())]
    else:
        fields = struct.iter_unpack("<12xII12x476s4x", image.read_bytes())
        blocks = [(address, data[:count]) for address, count, data in fields]
    for address, data in blocks:
        flash[address - base : address - base + len(data)] = data
    return bytes(flash)


def run_renode(board, flash, microphone, directory):
    """Run `board` until its 16 kHz `microphone` samples end, and return its UART output."""
    commands = ["uart CreateFileBackend $CWD/uart.txt true"]
    commands += [f'emulation RunFor "{len(microphone) / 16_000}"', "quit"]
    with _launch_renode(board, flash, microphone, directory, commands) as process:
        process.wait(_TIMEOUT_SECONDS)
    return (directory / "uart.txt").read_bytes()


@contextmanager
def serve_renode(board, flash, microphone, directory):
    """Yield the path of the running board's UART. `directory/flash.bin` then holds its flash."""
    uart = directory / "uart"
    commands = [
        f'emulation CreateUartPtyTerminal "pty" "{uart}" true',
        "connector Connect uart pty",
    ]
    with _launch_renode(board, flash, microphone, directory, [*commands, "start"]) as process:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while "Machine started" not in (log := (directory / "renode.log").read_text()):
            assert process.poll() is None and time.monotonic() < deadline, log
            assert "There was an error" not in log, log
            time.sleep(0.1)
        yield str(uart)
        process.communicate(f"pause\n{_SAVE_FLASH}\nquit\n".encode(), _TIMEOUT_SECONDS)


def _get_flash_base(board):
    return board.flash_start - board.flash_start % FLASH_BYTES


def _install_renode():
    prefix = platformdirs.user_cache_path("sayso") / f"conda-renode-{_VERSION}"
    if not (prefix / "bin/renode").is_file():
        options = ["-y", "-q", "-p", prefix, "-c", "conda-forge", f"renode-cli={_VERSION}"]
        subprocess.run([require_program("micromamba"), "create", *options], check=True)
    return prefix


@contextmanager
def _launch_renode(board, flash, microphone, directory, commands):
    shutil.copytree(Path(__file__).parent, directory, dirs_exist_ok=True)
    (directory / "flash.bin").write_bytes(flash)
    microphone.astype("<i2").tofile(directory / "microphone.s16")
    script = [
        "mach create",
        f"machine LoadPlatformDescription $CWD/{'nrf52' if board.microphone else 'stm32f4'}.repl",
        f"sysbus LoadBinary $CWD/flash.bin {_get_flash_base(board)}",
        f"cpu VectorTableOffset {board.flash_start}",
        "pdm SetInputFile $CWD/microphone.s16" if board.microphone else "",
        *commands,
    ]
    (directory / "board.resc").write_text("\n".join(script))
    prefix = _install_renode()
    variables = {"CONDA_PREFIX": prefix, "DOTNET_ROOT": prefix / "lib/dotnet"}
    # Renode deletes other directories named renode-* in its temporary directory.
    variables |= {"TMPDIR": directory, "XDG_CONFIG_HOME": directory}
    command = [prefix / "bin/renode", "--disable-gui", "--console", "--plain", "board.resc"]
    with (
        (directory / "renode.log").open("wb") as log,
        subprocess.Popen(
            command,
            cwd=directory,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=subprocess.STDOUT,
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()
    text = (directory / "renode.log").read_text()
    assert "[ERROR]" not in text and "non existing peripheral" not in text, text
