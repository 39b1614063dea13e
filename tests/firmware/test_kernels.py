"""on_target/kernel_tests.c where `pio test` does not run it: on the host's vector kernels, and with
the other compiler settings that users' own projects have."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from benchmarks.cost.toolchain import CORES, Toolchain

from sayso.base.paths import FIRMWARE, PROJECT

TESTS = Path(__file__).parent / "on_target"
ENGINE = FIRMWARE / "engine"


@pytest.fixture
def sources(tmp_path):
    stubs = tmp_path / "others.c"
    names = [path.stem for path in TESTS.glob("*_tests.c") if path.stem != "kernel_tests"]
    stubs.write_text("".join(f"void run_{name}(void) {{}}\n" for name in names))
    return [TESTS / "check.c", TESTS / "kernel_tests.c", stubs]


def assert_all_pass(output):
    lines = output.decode().splitlines()
    assert len(lines) == (TESTS / "kernel_tests.c").read_text().count("RUN(")
    assert [line for line in lines if not line.endswith(" PASS")] == []


def test_host_kernels_match_the_portable_kernels(sources, tmp_path):
    sources += [PROJECT / "host/native/kernels_avx2.c", ENGINE / "src/frontend/window.c"]
    directories = ("engine/include", "engine/src", "boards", "runtime")
    includes = [f"-I{FIRMWARE / directory}" for directory in directories]
    flags = ["-O3", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-DSAYSO_KERNELS_HOST"]
    flags += ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    program = tmp_path / "tests"
    port = FIRMWARE / "boards/native/port.c"
    subprocess.run(["gcc", *flags, *includes, *sources, port, "-o", program], check=True)
    assert_all_pass(subprocess.run([program], stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize(
    ("board", "flags"),
    [
        (CORES["M0"], "-O0"),
        (CORES["M3"], "-Os -flto"),
        (CORES["M3"], "-O2"),
        (CORES["M4"], "-O0"),
        (CORES["M4"], "-O3 -mno-unaligned-access"),
        (CORES["M55"], "-O0"),
        (replace(CORES["M55"], core="cortex-m23"), "-Os"),
        (replace(CORES["M55"], core="cortex-m33"), "-O3"),
    ],
    ids=lambda value: getattr(value, "core", value),
)
def test_kernels_match_under_other_compiler_settings(board, flags, sources, tmp_path):
    toolchain = Toolchain(board, tmp_path / "build", flags.split())
    firmware = toolchain.link(toolchain.compile(sources))
    assert_all_pass(toolchain.run(firmware, np.zeros(0, np.int16)))
