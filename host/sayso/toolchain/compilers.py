"""Compiler selection for a board: GCC from the PATH, or else the Clang bundled in ziglang."""

import importlib.util
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from sayso.base.errors import SaysoError, UsageError
from sayso.base.paths import FIRMWARE
from sayso.base.tools import get_extra_hint, get_install_hint
from sayso.targets.boards import Board
from sayso.toolchain import target

COMPILER_ENV = "SAYSO_COMPILER"
"""The environment variable that forces `gcc` or `clang`."""

ARM_GCC = "arm-none-eabi-gcc"

# Firmware needs no C library, which Homebrew's GCC and ziglang lack: runtime/string.c is enough.
_FREESTANDING = ("-ffreestanding", "-fbuiltin", "-isystem", str(FIRMWARE / "runtime" / "include"))


@dataclass(frozen=True)
class Compiler:
    """The compile and link command prefixes, including the board's flags."""

    compile: tuple[str, ...]
    link: tuple[str, ...]
    libraries: tuple[str, ...] = ()
    """Linker arguments that must follow the object files."""


def find_compiler(board: Board, choice: str | None = None) -> Compiler:
    choice = (choice or os.environ.get(COMPILER_ENV, "")).strip().lower()
    if choice not in ("", "gcc", "clang"):
        raise UsageError(f"{COMPILER_ENV} is '{choice}'; it can be gcc or clang")
    gcc = None if board.is_riscv else shutil.which("gcc" if board.is_native else ARM_GCC)
    zig = _find_zig()
    # Without Xcode's tools, a Mac's gcc only offers to install them.
    prefer_clang = zig and board.is_native and sys.platform == "darwin"
    if gcc and (choice == "gcc" or not (choice or prefer_clang)):
        return _configure_gcc(gcc, board)
    if zig and (choice != "gcc" or board.is_riscv):
        return _configure_clang(zig, board)
    hints = [] if choice == "gcc" and not board.is_riscv else [get_extra_hint("build")]
    if choice != "clang" and not board.is_riscv:
        hints.append(get_install_hint("gcc" if board.is_native else ARM_GCC))
    raise SaysoError(f"there is no compiler for {board.name}; {'; or '.join(hints)}")


def _find_zig() -> Path | None:
    package = importlib.util.find_spec("ziglang")
    return Path(package.origin).with_name("zig") if package and package.origin else None


def _configure_gcc(gcc: str, board: Board) -> Compiler:
    flags = target.get_compiler_flags(board)
    if board.is_native:
        return Compiler((gcc, *flags), (gcc,))
    link = (gcc, *target.get_core_flags(board), "-nostdlib", "-Wl,--gc-sections")
    return Compiler((gcc, *flags, *_FREESTANDING), link, ("-lgcc",))


def _configure_clang(zig: Path, board: Board) -> Compiler:
    flags = target.get_compiler_flags(board)
    if board.is_native:
        return Compiler((str(zig), "cc", *flags), (str(zig), "cc"))
    # `zig clang` accepts GCC's core names. `zig cc` links because it supplies the runtime helpers,
    # such as division. The helpers for a family's baseline core run on all of its cores.
    if board.is_riscv:
        triple, baseline = "riscv32-none-elf", ("riscv32-freestanding-none", "generic_rv32+m+c")
    else:
        triple, baseline = "arm-none-eabi", ("thumb-freestanding-eabi", "cortex_m0")
    headers = ("-isystem", str(zig.parent / "lib" / "include"))
    link = (str(zig), "cc", "-target", baseline[0], f"-mcpu={baseline[1]}", "-O2")
    return Compiler(
        (str(zig), "clang", f"--target={triple}", *flags, *_FREESTANDING, *headers),
        (*link, "-Wl,--entry=reset_handler", "-Wl,--gc-sections"),
    )
