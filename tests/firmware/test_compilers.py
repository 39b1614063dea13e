"""The engine under the compilers and flags of users' projects."""

import re
import subprocess
from dataclasses import replace

import pytest
from benchmarks.cost.toolchain import CORES

from sayso.base.errors import SaysoError, UsageError
from sayso.base.paths import FIRMWARE
from sayso.engine import recognize
from sayso.link.connection import connect_emulator
from sayso.targets.boards import get_board
from sayso.toolchain import compilers
from sayso.toolchain.compilers import find_compiler
from sayso.toolchain.firmware import build
from sayso.toolchain.images import to_bin
from support.exported import assert_matches_host
from support.random_models import create_itakura_model, make_vowel

HARDENED = "-fstack-protector-all -ffixed-r9"


@pytest.mark.parametrize(
    ("name", "core", "flags"),
    [
        ("gcc", "M0", f"-Os -flto {HARDENED}"),
        ("gcc", "M4", f"-O0 {HARDENED}"),
        ("gcc", "M4", "-O3 -flto -mno-unaligned-access"),
        ("gcc", "M55", f"-O1 {HARDENED}"),
        ("clang", "M0", f"-O0 {HARDENED}"),
        ("clang", "M4", f"-Os -flto -mno-unaligned-access {HARDENED}"),
        ("clang", "M55", f"-O2 {HARDENED}"),
        ("clang", "M3", "-O1 -fgnuc-version=0"),
    ],
)
def test_exported_library_matches_the_host(name, core, flags, tmp_path):
    assert_matches_host(CORES[core], find_compiler(CORES[core], name), flags, tmp_path)


def run_preprocessor(name, core, flags, *sources):
    command = [*find_compiler(CORES[core], name).compile, f"-I{FIRMWARE}/engine/include", "-E"]
    return subprocess.check_output([*command, *flags.split(), *sources], text=True)


@pytest.mark.parametrize(
    ("name", "core", "flags", "kernels"),
    [
        ("clang", "M4", "-mno-unaligned-access", "M4"),  # Clang 14's default
        ("clang", "M4", "-frwpi", "PORTABLE"),
        ("gcc", "M0", "-fpic -msingle-pic-base -mpic-register=r9", "PORTABLE"),
    ],
)
def test_a_core_gets_its_kernels_unless_interrupts_need_r9(name, core, flags, kernels):
    macros = run_preprocessor(name, core, f"-dM {flags}", FIRMWARE / "engine/src/kernels/kernels.h")
    assert re.findall(r"SAYSO_KERNELS_(?!H\b)(\w+)", macros) == [kernels]


def test_engine_uses_no_gnu_extensions_without_gnu_c():
    text = run_preprocessor("clang", "M4", "-fgnuc-version=0", *FIRMWARE.glob("engine/src/**/*.c"))
    parts = re.split(r'^# \d+ "(.*)".*', text, flags=re.MULTILINE)[1:]
    engine_code = "".join(
        code for file, code in zip(*[iter(parts)] * 2, strict=True) if "engine" in file
    )
    assert "sayso_push" in engine_code
    assert re.findall(r"__attribute__|__builtin_(?!offsetof)\w+|__asm__", engine_code) == []


def test_clang_alone_builds_firmware_that_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("SAYSO_COMPILER", "Clang")
    model = create_itakura_model()
    firmware = build(model, "pico", tmp_path)
    assert b"clang version" in firmware.elf.read_bytes()
    with connect_emulator(model, firmware) as client:
        assert client.recognize(make_vowel(1)) == recognize(model, make_vowel(1))

    subprocess.run(["arm-none-eabi-objcopy", "-Obinary", firmware.elf, tmp_path / "x"], check=True)
    assert to_bin(firmware.elf) == (tmp_path / "x").read_bytes()
    with pytest.raises(SaysoError, match=r"[\d,]+ bytes too much flash and [\d,]+ .* RAM"):
        build(model, replace(get_board("rv32"), flash_bytes=8192, ram_bytes=2048), tmp_path)


@pytest.mark.parametrize(
    ("system", "advice"),
    [("darwin", "brew install arm-none-eabi-gcc"), ("win32", "winget install Arm.")],
)
def test_missing_compiler_error_names_the_install_command(system, advice, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert "clang" in find_compiler(CORES["M0"]).compile
    monkeypatch.setattr(compilers, "_find_zig", lambda: None)
    monkeypatch.setattr("sys.platform", system)
    with pytest.raises(SaysoError, match=f'extra "build".*{advice}'):
        find_compiler(CORES["M0"])


def test_find_compiler_rejects_an_unknown_name(monkeypatch):
    monkeypatch.setenv("SAYSO_COMPILER", "iar")
    with pytest.raises(UsageError, match="gcc or clang"):
        find_compiler(CORES["M0"])
