"""Small programs, built with the flags of `sayso build` but with each core's engine built once."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from sayso.audio import Samples
from sayso.base.paths import FIRMWARE
from sayso.link.emulator import build_emulator_command
from sayso.targets.boards import Board, get_board
from sayso.toolchain import target
from sayso.toolchain.compilers import Compiler, find_compiler
from sayso.toolchain.firmware import Firmware
from sayso.toolchain.images import read_memory_usage

PROGRAMS = Path(__file__).parent / "firmware"

CORES = {
    "M0": get_board("microbit"),
    "M3": replace(get_board("mps2-an386"), core="cortex-m3", qemu_machine="mps2-an385"),
    "M4": get_board("mps2-an386"),
    "M55": get_board("mps3-an547"),
    "RV32": get_board("rv32"),
}

_STACK_BYTES = 1536
_INCLUDES = ("boards", "runtime", "engine/include", "engine/src")


def run_tool(*command: str | Path, directory: Path | None = None) -> str:
    return subprocess.run(
        command, cwd=directory, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


class Toolchain:
    """Builds and runs programs for one board, in a dedicated directory."""

    def __init__(
        self,
        board: Board,
        directory: Path,
        flags: Sequence[str] = (),
        compiler: Compiler | None = None,
    ) -> None:
        self.board = board
        self.compiler = compiler or find_compiler(board)
        self.directory = directory
        self._flags = flags
        directory.mkdir(parents=True)

    def compile(self, sources: Sequence[Path], *flags: str) -> list[Path]:
        common = [
            *self.compiler.compile,
            *(f"-I{FIRMWARE / name}" for name in _INCLUDES),
            f"-DBOARD_BAUD={self.board.baud}u",
            *self._flags,
        ]
        run_tool(*common, "-std=c99", *flags, "-c", *sources, directory=self.directory)
        return [self.directory / source.with_suffix(".o").name for source in sources]

    @cached_property
    def engine(self) -> list[Path]:
        return self.compile(sorted(FIRMWARE.glob("engine/src/**/*.c")), "-Werror")

    @cached_property
    def runtime(self) -> list[Path]:
        assert self.board.port
        sources = [*sorted(FIRMWARE.glob("runtime/*.c")), self.board.port / "port.c"]
        return self.compile(sources, "-fno-lto", "-fno-stack-protector")

    def link(self, objects: Sequence[Path], *libraries: str) -> Firmware:
        elf, script = self.directory / "program.elf", self.directory / "program.ld"
        script.write_text(target.render_linker_script(self.board, _STACK_BYTES))
        command = [*self.compiler.link, "-T", str(script), "-Wl,--print-map", "-o", str(elf)]
        parts = [*objects, *self.engine, *self.runtime]
        elf.with_suffix(".map").write_text(
            run_tool(*command, *parts, *libraries, *self.compiler.libraries)
        )
        return Firmware(self.board, elf, *read_memory_usage(elf))

    def run(self, firmware: Firmware, audio: Samples, *options: str | Path) -> bytes:
        """Return the program's UART output, given `audio` as the file audio.raw."""
        audio.astype(np.dtype("<i2")).tofile(self.directory / "audio.raw")
        return subprocess.run(
            [*build_emulator_command(firmware), *options],
            cwd=self.directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=600,
        ).stdout
