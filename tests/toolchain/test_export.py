"""The exported library, built by external projects."""

import errno
import itertools
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import psutil
import pytest
import soxr
from platformio.package.manifest.parser import ManifestParserFactory

from sayso.base.errors import SaysoError
from sayso.toolchain.export import MANIFEST, export
from sayso.toolchain.offline import initialize_project, run_platformio
from support.random_models import create_itakura_model, create_tuned_model, make_vowel

MODEL = create_itakura_model(("ÜÇ", 'a"*/b', "int"))
LOW_THRESHOLD_MODEL = replace(create_tuned_model(), threshold=-(1 << 22))
SKETCHES = ["PdmMicrophone", "I2sMicrophone", "Esp32Microphone"]
SPEECH = np.concatenate([make_vowel(2), make_vowel(0), make_vowel(1), make_vowel(1)[:2400]])
EXPECTED_KEYWORDS = ["int", "ÜÇ", 'a"*/b']
STRICT = "-Wall -Wextra -Wconversion -Werror"
ARDUINO = Path(__file__).parents[1] / "support" / "arduino"

EXTERNAL_PROJECT = """
cmake_minimum_required(VERSION 3.13)
project(outside C CXX)
add_subdirectory("my library")
foreach(language c cpp)
    add_executable(in_${language} main.${language})
    target_link_libraries(in_${language} PRIVATE sayso)
endforeach()
"""


def run_command(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout


def detect_keywords(program, audio):
    return run_command(program, input=audio.tobytes()).decode().splitlines()


def read_tree(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A CMake project, built after moving the library to verify that it is relocatable."""
    directory = tmp_path_factory.mktemp("outside")
    export(MODEL, directory / "first")
    export(LOW_THRESHOLD_MODEL, directory / "first", name="sensitive")
    library = (directory / "first").rename(directory / "my library")
    for name in ("main.c", "main.cpp"):
        shutil.copy(library / "examples/minimal/minimal.c", directory / name)
    (directory / "CMakeLists.txt").write_text(EXTERNAL_PROJECT)
    flags = [f"-DCMAKE_C_FLAGS={STRICT}", f"-DCMAKE_CXX_FLAGS={STRICT}"]
    run_command("cmake", "-S", directory, "-B", directory / "build", *flags)
    run_command("cmake", "--build", directory / "build")
    return directory


@pytest.mark.parametrize("program", ["in_c", "in_cpp"])
def test_cmake_project_detects_keywords(project, program):
    assert detect_keywords(project / "build" / program, SPEECH) == EXPECTED_KEYWORDS


def run_sketch(project, sketch, directory, *, model="sayso", rate=16000, held=None):
    """Build `sketch` and feed it SPEECH. `held` is the button's (press, release) sample index."""
    library = project / "my library"
    text = (library / "examples" / sketch / f"{sketch}.ino").read_text()
    text = text.replace("RATE = 16000", f"RATE = {rate}")
    text = text.replace("SAYSO_MODEL", f"{model.upper()}_MODEL")
    source = directory / "sketch.cpp"
    source.write_text(re.sub(r"sayso(?=_model\.h|_trained)", model, text))
    run_command(
        *("g++", "-std=c++17", *STRICT.split(), f"-I{ARDUINO}", f"-I{library}/src"),
        *(source, project / "build/my library/libsayso.a", "-o", directory / sketch),
    )
    audio = soxr.resample(SPEECH, 8000, rate)
    if sketch != "PdmMicrophone":  # I2S input has low gain, a DC offset and an empty right slot.
        left = (audio.astype(np.int32) << 12) - (1 << 27)
        audio = np.column_stack([left, np.zeros_like(left)])
    audio.tofile(directory / "audio")
    offsets = (str(sample * audio.nbytes // len(SPEECH)) for sample in held or ())
    with (directory / "audio").open("rb") as stdin:
        button = dict(zip(("PRESS", "RELEASE"), offsets, strict=False))
        process = subprocess.run(directory / sketch, stdin=stdin, capture_output=True, env=button)
    return process.stdout.decode().splitlines()


@pytest.mark.parametrize(("sketch", "rate"), [(SKETCHES[0], 41667), (SKETCHES[1], 22050)])
def test_itakura_sketch_detects_only_while_the_button_is_pressed(project, sketch, rate, tmp_path):
    interval = (len(make_vowel(2)), 2 * len(make_vowel(2)))
    assert run_sketch(project, sketch, tmp_path, rate=rate, held=interval) == EXPECTED_KEYWORDS[1:2]


@pytest.mark.parametrize("sketch", SKETCHES)
def test_tuned_sketch_detects_without_a_button(project, sketch, tmp_path):
    detections = run_sketch(project, sketch, tmp_path, model="sensitive")
    assert detections
    assert set(detections) <= set(LOW_THRESHOLD_MODEL.words)


@pytest.mark.parametrize("sketch", SKETCHES)
def test_sketch_reports_an_unsupported_sample_rate(project, sketch, tmp_path):
    (message,) = run_sketch(project, sketch, tmp_path, rate=200_000)
    assert message.startswith("RATE or GAIN_BITS is out of range")


def test_platformio_project_links_the_library_and_detects_keywords(tmp_path):
    export(MODEL, tmp_path / "lib/Sayso")
    (tmp_path / "src").mkdir()
    shutil.copy(tmp_path / "lib/Sayso/examples/minimal/minimal.c", tmp_path / "src/main.cpp")
    # A local stub platform replaces the registry's `native` platform.
    (tmp_path / "plain/builder").mkdir(parents=True)
    platform = {"name": "plain", "title": "Plain", "version": "1.0.0"}
    (tmp_path / "plain/platform.json").write_text(json.dumps(platform))
    (tmp_path / "plain/builder/main.py").write_text(
        "from SCons.Script import DefaultEnvironment\n"
        "env = DefaultEnvironment()\nenv.Default(env.BuildProgram())\n"
    )
    (tmp_path / "platformio.ini").write_text(
        "[platformio]\ncore_dir = .pio/core\n[env:plain]\nplatform = symlink://plain\n"
        "platform_packages = platformio/tool-scons @ symlink://.pio/core/scons\n"
    )
    initialize_project(tmp_path)
    process = run_platformio(tmp_path, "run")
    assert process.returncode == 0, process.stdout
    assert detect_keywords(tmp_path / ".pio/build/plain/program", SPEECH) == EXPECTED_KEYWORDS


@pytest.mark.parametrize("manifest", ["library.json", "library.properties"])
def test_platformio_reads_both_manifests(project, manifest):
    parsed = ManifestParserFactory.new_from_file(str(project / "my library" / manifest))
    assert (parsed.as_dict()["name"], parsed.as_dict()["version"]) == ("Sayso", version("sayso"))


@pytest.mark.parametrize("flags", ["-mcpu=cortex-m0plus -Os", "-mcpu=cortex-m4 -O0"])
def test_library_compiles_with_only_src_on_the_include_path(tmp_path, flags):
    export(create_tuned_model(), tmp_path)
    sources = sorted(tmp_path.glob("src/**/*.c"))
    compiler = ["arm-none-eabi-gcc", "-mthumb", "-std=gnu11", *f"{flags} {STRICT}".split()]
    run_command(*compiler, "-Isrc", "-c", *sources, cwd=tmp_path)
    assert len(list(tmp_path.glob("*.o"))) == len(sources)


def test_reexport_updates_the_model_and_preserves_user_files(tmp_path):
    library, fresh = tmp_path / "library", tmp_path / "fresh"
    export(MODEL, library)
    sketch = library / "examples/PdmMicrophone/PdmMicrophone.ino"
    sketch.write_text("// mine")
    (library / "src/mine.c").write_text("// mine too")
    header = library / "src/sayso_model.h"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))

    other_model = create_tuned_model()
    for _ in range(2):
        assert export(other_model, library).kept == (sketch,)
    export(other_model, fresh)
    assert header.read_bytes() == (fresh / "src/sayso_model.h").read_bytes()
    assert sketch.read_text() == "// mine"
    assert (library / "src/mine.c").read_text() == "// mine too"


def test_export_does_not_overwrite_existing_project_files(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("mine")
    with pytest.raises(SaysoError, match=r"nothing was written.*CMakeLists\.txt"):
        export(MODEL, tmp_path)
    assert read_tree(tmp_path) == {Path("CMakeLists.txt"): b"mine"}


def test_export_aborts_when_an_outdated_file_was_modified(tmp_path):
    export(MODEL, tmp_path)
    (tmp_path / "src/sayso_model.c").write_text("edited")
    before = read_tree(tmp_path)
    with pytest.raises(SaysoError, match=r"sayso_model\.c"):
        export(MODEL.adjusted(sensitivity=70), tmp_path)
    assert read_tree(tmp_path) == before


def test_export_removes_obsolete_sources(tmp_path):
    export(MODEL, tmp_path)
    written = json.loads((tmp_path / MANIFEST).read_text())
    shutil.copy(tmp_path / "src/sayso_audio.c", tmp_path / "src/old.c")
    written["src/old.c"] = written["src/sayso_audio.c"]
    (tmp_path / MANIFEST).write_text(json.dumps(written))
    export(MODEL, tmp_path)
    assert not (tmp_path / "src/old.c").exists()


@pytest.mark.parametrize("text", ["{", "[]", '{"../other.c": "0"}'])
def test_export_rejects_a_corrupt_manifest(tmp_path, text):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(SaysoError, match="use a new directory"):
        export(MODEL, tmp_path)


def test_force_overwrites_user_files_and_a_corrupt_manifest(tmp_path):
    for name in ("CMakeLists.txt", MANIFEST):
        (tmp_path / name).write_text("mine")
    export(MODEL, tmp_path, force=True)
    assert "add_library" in (tmp_path / "CMakeLists.txt").read_text()
    assert export(LOW_THRESHOLD_MODEL, tmp_path).kept == ()


def test_export_preserves_other_models_until_their_files_are_deleted(tmp_path):
    export(MODEL, tmp_path, name="timer")
    assert "<timer_model.h>" in (tmp_path / "examples/minimal/minimal.c").read_text()
    export(LOW_THRESHOLD_MODEL, tmp_path, name="lamp")
    assert export(LOW_THRESHOLD_MODEL, tmp_path, name="timer").models == ("lamp", "timer")
    for path in tmp_path.glob("src/lamp_*"):
        path.unlink()
    assert export(LOW_THRESHOLD_MODEL, tmp_path, name="timer").models == ("timer",)
    assert "lamp" not in (tmp_path / "CMakeLists.txt").read_text()


def inject_failure(function, call_index, error):
    """Return a wrapper of `function` that raises `error` on the call with index `call_index`."""
    calls = itertools.count()

    def call_or_raise(*arguments):
        if next(calls) == call_index:
            raise error
        return function(*arguments)

    return call_or_raise


@pytest.mark.parametrize(
    ("step", "steps", "error", "expected"),
    [
        ("fsync", 4, OSError(errno.ENOSPC, "No space left on device"), SaysoError),
        ("replace", 8, OSError(errno.ENOSPC, "No space left on device"), SaysoError),
        ("replace", 8, KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_export_rolls_back_on_enospc_or_keyboard_interrupt(
    tmp_path, monkeypatch, step, steps, error, expected
):
    export(MODEL, tmp_path)
    before = read_tree(tmp_path)
    for index in range(steps):
        with monkeypatch.context() as patch, pytest.raises(expected):
            patch.setattr(os, step, inject_failure(getattr(os, step), index, error))
            export(LOW_THRESHOLD_MODEL, tmp_path)
        assert read_tree(tmp_path) == before


def test_killed_export_leaves_consistent_files_and_the_next_export_recovers(tmp_path, monkeypatch):
    library, replace_file, snapshots = tmp_path / "library", os.replace, []
    export(MODEL, library)
    old = read_tree(library)

    def snapshot_and_replace(*paths):
        snapshots.append(shutil.copytree(library, tmp_path / str(len(snapshots))))
        replace_file(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", snapshot_and_replace)
        export(LOW_THRESHOLD_MODEL, library)
    new = read_tree(library)
    monkeypatch.setattr(psutil, "pid_exists", lambda pid: False)
    assert len(snapshots) == 8
    for snapshot in snapshots:
        remaining = {item for item in read_tree(snapshot).items() if item[0].suffix != ".tmp"}
        assert remaining <= old.items() or remaining <= new.items()
        export(MODEL, snapshot)
        assert read_tree(snapshot) == old
