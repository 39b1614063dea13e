"""Compile the C engine into the Python package, natively and as WebAssembly for `sayso web`.

It runs as a Hatch build hook or as a script. $SAYSO_PLATFORM, one of PLATFORMS, cross-compiles a
wheel for that system.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from cffi import FFI
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parents[1]
ENGINE = ROOT / "firmware" / "engine"
NATIVE = ROOT / "host" / "native"
BUNDLED = ("firmware", "platformio.ini")
AUDIO = ROOT / "firmware" / "audio"
PACKAGE = ROOT / "host" / "sayso" / "engine"

PLATFORMS = {
    "manylinux2014_x86_64": "x86_64-linux-gnu.2.17",
    "manylinux2014_aarch64": "aarch64-linux-gnu.2.17",
    "macosx_11_0_arm64": "aarch64-macos.11.0",
    "macosx_11_0_x86_64": "x86_64-macos.11.0",
    "win_amd64": "x86_64-windows-gnu",
}
"""The Zig target of each wheel tag."""

_ZIG = (sys.executable, "-m", "ziglang")


def _get_platform_tag() -> str:
    if requested := os.environ.get("SAYSO_PLATFORM"):
        if requested not in PLATFORMS:
            sys.exit(f"SAYSO_PLATFORM must be one of {', '.join(PLATFORMS)}, not {requested}")
        return requested
    if sys.platform == "darwin":
        return f"macosx_11_0_{platform.machine()}"
    return re.sub(r"\W", "_", sysconfig.get_platform())


def _get_compiler_command(tag: str) -> list[str]:
    """Return the C compiler command for `tag`: `cc` for a native Unix build, otherwise Zig."""
    if tag in PLATFORMS:
        return [*_ZIG, "cc", "-target", PLATFORMS[tag]]
    return ["cc"] if shutil.which("cc") else [*_ZIG, "cc", "-mcpu=baseline"]


def _prepare_link_options(tag: str, scratch: Path) -> list[str]:
    if tag.startswith("macosx"):
        return ["-undefined", "dynamic_lookup"]
    if not tag.startswith("win"):
        return ["-flto"]
    header = (NATIVE / "python" / "Python.h").read_text(encoding="utf-8")
    names = re.findall(r"^PyAPI\(.*?, (\w+)\)", header, re.MULTILINE)
    (scratch / "python3.def").write_text("\n".join(["LIBRARY python3.dll", "EXPORTS", *names]))
    command = [*_ZIG, "dlltool", "-m", "i386:x86-64", "-d", "python3.def", "-l", "python3.lib"]
    subprocess.run(command, cwd=scratch, check=True)
    return ["python3.lib"]


def compile_engine(tag: str, scratch: Path) -> Path:
    """Build `sayso.engine._native` in the directory `scratch`, and return its path."""
    header = (NATIVE / "host.h").read_text(encoding="utf-8")
    ffi = FFI()
    ffi.cdef((NATIVE / "engine.cdef").read_text(encoding="utf-8"))
    ffi.cdef(header[header.index("/* BEGIN */") : header.index("/* END */")])
    ffi.cdef((NATIVE / "binary.cdef").read_text(encoding="utf-8"))
    ffi.set_source("_native", '#include "host.h"\n#include "binary_fields.h"')
    ffi.emit_c_code(str(scratch / "binding.c"))

    library = scratch / ("_native.pyd" if tag.startswith("win") else "_native.abi3.so")
    directories = (ENGINE / "include", ENGINE / "src", NATIVE, NATIVE / "python")
    command = [
        *(*_get_compiler_command(tag), "-shared", "-fPIC", "-O3", "-g0", "-fvisibility=hidden"),
        *("-DNDEBUG", "-DSAYSO_KERNELS_HOST", "-DPy_LIMITED_API"),
        "-Werror=implicit-function-declaration",  # Catches a function that Python.h lacks.
        *(f"-I{directory}" for directory in directories),
        *map(str, sorted([*ENGINE.glob("src/**/*.c"), *NATIVE.glob("*.c")])),
        *("binding.c", *_prepare_link_options(tag, scratch), "-o", library.name),
    ]
    subprocess.run(command, cwd=scratch, check=True)
    return library


def compile_webassembly(scratch: Path) -> Path:
    """Build the page's engine in the directory `scratch`, and return its path."""
    sources = [*ENGINE.glob("src/**/*.c"), *AUDIO.glob("src/*.c"), *NATIVE.glob("web/*.c")]
    runtime = ROOT / "firmware" / "runtime" / "include"  # Zig defines its string.h functions.
    directories = (ENGINE / "include", ENGINE / "src", AUDIO / "include", runtime)
    command = [
        *(*_ZIG, "cc", "-target", "wasm32-freestanding", "-std=c99", "-O2", "-s", "-DNDEBUG"),
        *("-Wall", "-Wextra", "-Wconversion", "-Werror"),
        *("-fvisibility=default", "-rdynamic", "-Wl,--no-entry"),  # Exports every function.
        *(f"-I{directory}" for directory in directories),
        *("-include", str(NATIVE / "web" / "score_hook.h")),
        *(*map(str, sorted(sources)), "-o", "_native.wasm"),
    ]
    subprocess.run(command, cwd=scratch, check=True)
    return scratch / "_native.wasm"


def compile_binaries(tag: str, scratch: Path) -> list[Path]:
    return [compile_engine(tag, scratch), compile_webassembly(scratch)]


def compile_in_place() -> list[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        binaries = compile_binaries(_get_platform_tag(), Path(scratch))
        # Python would prefer a library that is named for its own version.
        for stale_library in PACKAGE.glob("_native.cp*"):
            stale_library.unlink()
        # Renaming into place leaves a running program's copy of the library alone.
        return [
            Path(shutil.copy(binary, PACKAGE / f".{binary.name}")).replace(PACKAGE / binary.name)
            for binary in binaries
        ]


class EngineHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tag = _get_platform_tag()
        build_data.update(pure_python=False, tag=f"cp311-abi3-{tag}")
        if version == "editable":
            compile_in_place()
            return
        self._scratch = tempfile.TemporaryDirectory()  # It must last until the wheel is packed.
        included = build_data["force_include"]
        for binary in compile_binaries(tag, Path(self._scratch.name)):
            included[str(binary)] = f"sayso/engine/{binary.name}"
        included.update({str(ROOT / name): f"sayso/_project/{name}" for name in BUNDLED})


if __name__ == "__main__":
    for path in compile_in_place():
        print(f"Built {path.relative_to(ROOT)}", file=sys.stderr)
