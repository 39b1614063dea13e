"""The wheels in dist/ on other systems, and the install from source. `make other-systems` runs
these; they are too slow for every change."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import platformdirs
import pytest
from benchmarks.cost.toolchain import CORES

from sayso.base.paths import FIRMWARE, PROJECT
from sayso.corpus import read_corpus
from sayso.demo import synthesize_split
from sayso.model.file import save_model
from sayso.targets.boards import get_board
from sayso.toolchain.compilers import find_compiler
from sayso.toolchain.target import get_compiler_flags
from support.exported import assert_matches_host
from support.random_models import create_itakura_model, create_tuned_model

CACHE = platformdirs.user_cache_path("sayso") / "systems"
KEYWORDS = ("aç", "stop")
CLEAN_ENV = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

# Print every engine result for each utterance. The audio is already at the engine's sample rate.
RESULTS_SCRIPT = """
import sys
from sayso import api
for model in map(api.load_model, sys.argv[1:]):
    for clip in api.read_corpus("test").clips:
        audio = api.read_audio(clip.path)
        print(ascii((api.recognize(model, audio, forced=True), list(api.spot(model, [audio])))))
"""

HARNESS_SCRIPT = """
from pathlib import Path
from sayso import api
from sayso.link.connection import connect_emulator
model = api.load_model("tuned.sayso")
clips = [api.read_audio(clip.path) for clip in api.read_corpus("test").clips]
firmware = api.Firmware(api.get_board("native"), Path("firmware.exe").absolute(), 0, 0)
with connect_emulator(model, firmware) as board:
    print(all(board.recognize(clip) == api.recognize(model, clip) for clip in clips))
"""

# Rust libraries import this Windows 10 function, and Wine 8 has only its predecessor.
PROCESS_PRNG = """
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long size) {
    return SystemFunction036(to, size);
}
"""
ZIG_FOR_WINDOWS = (sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu", "-O2")


def run_command(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")[-2000:]
    return result.stdout.decode(errors="replace").replace("\r\n", "\n")


def run_uv(*arguments):
    macos = {"MACOSX_DEPLOYMENT_TARGET": "14.0"}  # PyAV has no wheels for older versions.
    return run_command(sys.executable, "-m", "uv", *arguments, env=CLEAN_ENV | macos)


def find_wheel(tag):
    (path,) = PROJECT.glob(f"dist/*{tag}.whl")
    return path


@dataclass
class System:
    command: list
    directory: Path
    env: dict = field(default_factory=lambda: CLEAN_ENV)

    def run_python(self, *arguments):
        return run_command(*self.command, *arguments, cwd=self.directory, env=self.env, input=b"")

    def run_sayso(self, *arguments):
        return self.run_python("-m", "sayso", *arguments)

    def get_results(self, *models):
        return self.run_python("-c", RESULTS_SCRIPT, *(models or ("itakura.sayso", "tuned.sayso")))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    directory = tmp_path_factory.mktemp("systems") / "çalışma alanı"
    synthesize_split(directory, KEYWORDS, 4, 2)
    save_model(create_itakura_model(KEYWORDS), directory / "itakura.sayso")
    save_model(create_tuned_model(KEYWORDS), directory / "tuned.sayso")
    system = System([sys.executable], directory, dict(os.environ))
    assert (
        len(system.get_results().splitlines()) == 2 * len(read_corpus(directory / "test").clips) > 0
    )
    return system


def install_conda_python(platform, *packages):
    prefix = CACHE / platform
    if not prefix.is_dir():
        options = ["-y", "-p", prefix, "--platform", platform, "-c", "conda-forge"]
        run_command("micromamba", "create", *options, "python=3.11", *packages)
    return prefix


def install_wheel(platform, requirement, packages):
    options = ["--python-platform", platform, "--python-version", "3.11", "--only-binary", ":all:"]
    options += ["--reinstall-package", "sayso", "--target", packages]
    run_uv("pip", "install", *options, requirement)


def create_venv(directory, *requirements):
    run_uv("venv", "--python", sys.executable, directory)
    run_uv("pip", "install", "--python", directory, *requirements)
    return [directory / "bin/python"]


def test_linux_runs_and_builds_with_no_compiler_on_the_path_and_no_training(host, tmp_path):
    python = create_venv(tmp_path / "venv", f"{find_wheel('2014_x86_64')}[build]")
    assert not list(tmp_path.glob("venv/lib/*/site-packages/jax"))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to(shutil.which("sh"))
    linux = System(python, host.directory, CLEAN_ENV | {"PATH": str(tmp_path / "bin")})
    assert linux.get_results() == host.get_results()
    linux.run_sayso("export", "tuned.sayso", "-o", tmp_path / "library")
    linux.run_sayso("build", "tuned.sayso", "--board", "microbit", "-o", tmp_path / "firmware")
    assert "host: 0 in" in linux.run_sayso("hil", "tuned.sayso", "test", "--board", "native")


def test_a_git_url_installs_with_no_compiler(host, tmp_path):
    run_command(sys.executable, "-m", "venv", tmp_path / "venv")
    (tmp_path / "bin").mkdir()
    for program in "git", "sh", "git-upload-pack":
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    minimal_env = CLEAN_ENV | {"PATH": str(tmp_path / "bin")}
    linux = System([tmp_path / "venv/bin/python"], host.directory, minimal_env)
    linux.run_python("-m", "pip", "install", "--no-compile", f"git+{PROJECT.as_uri()}")
    assert linux.get_results() == host.get_results()


def test_aarch64_results_are_bit_exact(host):
    prefix = install_conda_python("linux-aarch64")
    packages = prefix / "lib/python3.11/site-packages"
    install_wheel("aarch64-manylinux_2_28", find_wheel("aarch64"), packages)
    command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", prefix / "bin/python3.11"]
    assert System(command, host.directory).get_results() == host.get_results()


@pytest.fixture(scope="module")
def windows(host):
    prefix = install_conda_python("win-64", "m2w64-gcc")
    install_wheel("windows", f"{find_wheel('win_amd64')}[train]", prefix / "Lib/site-packages")
    wine = {"WINEPREFIX": str(CACHE / "wine"), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
    # Microsoft's C and C++ libraries come with this Python. NumPy and JAX fail on Wine 8's own.
    libraries = "ucrtbase,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1"
    wine["WINEDLLOVERRIDES"] = f"{libraries}=n,b;winedbg.exe=d"
    wine["WINEPATH"] = f"Z:{prefix}/Library/mingw-w64/bin"
    (CACHE / "random.c").write_text(PROCESS_PRNG)
    run_command(
        *ZIG_FOR_WINDOWS, "-shared", CACHE / "random.c", "-o", prefix / "bcryptprimitives.dll"
    )
    # Wine 8 also lacks a function with which pyserial lists ports, and PlatformIO imports that.
    listing = prefix / "Lib/site-packages/serial/tools/list_ports_windows.py"
    listing.unlink()  # It may be a link into uv's cache.
    listing.write_text("comports = list")
    run_command("wine", "winecfg", "-v", "win10", env=CLEAN_ENV | wine)
    return System(["wine", prefix / "python.exe"], host.directory, CLEAN_ENV | wine)


def test_windows_results_and_exports_are_bit_exact(windows, host):
    assert windows.get_results() == host.get_results()
    evaluations, libraries = [], []
    for system, name in (windows, "by windows"), (host, "by linux"):
        evaluations.append(json.loads(system.run_sayso("eval", "tuned.sayso", "test", "--json")))
        system.run_sayso("export", "tuned.sayso", "-o", name)
        files = (path for path in sorted((host.directory / name).rglob("*")) if path.is_file())
        libraries.append([(path.name, path.read_bytes()) for path in files])
    assert evaluations[0]["accuracy"] == evaluations[1]["accuracy"]
    assert libraries[0] == libraries[1]


@pytest.mark.parametrize("method", ["itakura", "tuned"])
def test_windows_synthesises_and_trains(windows, host, method):
    windows.run_sayso("synth", "spoken", "--words", *KEYWORDS, "--voices", 4)
    windows.run_sayso(
        "train", "spoken", "-o", "new.sayso", "--method", method, "--board", "microbit"
    )
    assert windows.get_results("new.sayso") == host.get_results("new.sayso")
    metrics = json.loads(host.run_sayso("eval", "new.sayso", "test", "--forced", "--json"))
    assert metrics["accuracy"] > 0.7


def test_windows_builds_and_runs_the_harness_with_mingw(windows):
    assert "host: 0 in" in windows.run_sayso("hil", "tuned.sayso", "test", "--board", "native")


def test_windows_runs_the_harness_that_zig_builds(windows, host):
    """The harness is built on Linux, since Wine lacks the file locking that Zig's cache uses."""
    host.run_sayso("generate", "tuned.sayso", "-o", "model")
    directories = ("engine/src", "link", "apps/hil", "boards/native", host.directory / "model")
    sources = [path for directory in directories for path in (FIRMWARE / directory).rglob("*.c")]
    headers = [
        f"-I{FIRMWARE / name}" for name in (*directories, "engine/include", "boards", "runtime")
    ]
    flags = [*get_compiler_flags(get_board("native")), "-std=c99", '-DBOARD_NAME="native"']
    flags += [f"-DBOARD_{name}=1000000u" for name in ("CLOCK_HZ", "TICK_HZ", "BAUD")]
    run_command(*ZIG_FOR_WINDOWS, *flags, *headers, *sources, "-o", host.directory / "firmware.exe")
    assert windows.run_python("-c", HARNESS_SCRIPT) == "True\n"


@pytest.mark.parametrize(
    ("tag", "platform", "processor"),
    [("11_0_arm64", "aarch64-apple-darwin", 12), ("11_0_x86_64", "x86_64-apple-darwin", 7)],
)
def test_macos_has_wheels_for_all_dependencies(tag, platform, cpu_type, tmp_path):
    options = ["--python-platform", platform, "--only-binary", ":all:", "--target", tmp_path]
    run_uv(
        "pip", "install", "--dry-run", *options, f"{find_wheel(tag)}[train,build,flash,microphone]"
    )
    library = zipfile.ZipFile(find_wheel(tag)).read("sayso/engine/_native.abi3.so")
    assert library[:5] == b"\xcf\xfa\xed\xfe" + bytes([cpu_type])  # Mach-O
    assert b"_PyInit__native" in library


def test_training_works_with_the_jax_of_intel_macs(host, tmp_path):
    packages = ("jax==0.4.38", "optax>=0.2.5", "matplotlib", "scikit-learn", "espeakng-loader")
    old = System(
        create_venv(tmp_path / "venv", find_wheel("2014_x86_64"), *packages), host.directory
    )
    old.run_sayso("train", "train", "-o", "old.sayso", "--method", "tuned", "--board", "microbit")
    metrics = json.loads(host.run_sayso("eval", "old.sayso", "test", "--forced", "--json"))
    assert metrics["accuracy"] > 0.7


@pytest.mark.parametrize("core", ["M0", "M4", "M55"])
def test_system_clang_results_are_bit_exact(core, tmp_path):
    newest = find_compiler(CORES[core], "clang")
    older = replace(newest, compile=("clang", *newest.compile[2:-2]))  # Use its own headers.
    assert_matches_host(CORES[core], older, "-Os -fstack-protector-all", tmp_path)
