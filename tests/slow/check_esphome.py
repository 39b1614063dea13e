"""The exported ESPHome component, with the real `esphome`, which `make test-slow` installs."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sayso.base.paths import PROJECT
from sayso.engine import spot
from sayso.toolchain.esphome import export_esphome
from support.random_models import (
    add_high_band_noise,
    add_random_grammar,
    create_wideband_model,
    make_vowel,
)

ESPHOME = os.environ.get("SAYSO_ESPHOME", PROJECT / "build" / "esphome" / "bin" / "esphome")
FILES = Path(__file__).with_name("esphome")
MODEL = add_random_grammar(create_wideband_model(words=("on", 'a"*/b', "نعم")))


def run_esphome(directory, configuration, *arguments):
    (directory / "device.yaml").write_text(configuration)
    command = [ESPHOME, *arguments, "device.yaml"]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def read_documented_configuration():
    return re.search(r"```yaml\n(.*?)```", (PROJECT / "docs/home-assistant.md").read_text(), re.S)[
        1
    ]


def test_the_documented_configuration_generates_code_for_an_esp32(tmp_path):
    names = {"set": "setTimer", "stop": "cancelTimer"}
    model = replace(
        MODEL,
        words=tuple(names.get(word, word) for word in MODEL.words),
        grammar=MODEL.grammar.rename_intents(names),
    )
    export_esphome(model, tmp_path / "components")
    process = run_esphome(tmp_path, read_documented_configuration(), "compile", "--only-generate")
    assert process.returncode == 0, process.stdout + process.stderr
    (program,) = tmp_path.glob(".esphome/build/*/src/main.cpp")
    assert "sayso::CommandTrigger" in program.read_text()


@pytest.mark.parametrize(("command", "advice"), [("sett", "'set'"), ("on", "in quotes")])
def test_a_wrong_command_fails_validation(tmp_path, command, advice):
    export_esphome(MODEL, tmp_path / "components")
    configuration = read_documented_configuration().replace("setTimer", command)
    process = run_esphome(tmp_path, configuration, "config")
    assert process.returncode != 0
    assert advice in process.stdout


def test_triggers_carry_the_hosts_commands_and_slots(tmp_path):
    export_esphome(MODEL, tmp_path / "components")
    shutil.copytree(FILES / "file_microphone", tmp_path / "components" / "file_microphone")
    process = run_esphome(tmp_path, (FILES / "host.yaml").read_text(), "compile", "--only-generate")
    assert process.returncode == 0, process.stdout + process.stderr
    # PlatformIO would download its native platform, so this compiles the sources directly.
    source = tmp_path / ".esphome/build/host/src"
    subprocess.run(["gcc", "-O1", "-c", *source.rglob("*.c")], cwd=tmp_path, check=True)
    flags = ["-std=gnu++20", "-DUSE_HOST", f"-I{source}", "-o", "program"]
    inputs = [*source.rglob("*.cpp"), *tmp_path.glob("*.o")]
    subprocess.run(["g++", *flags, *inputs], cwd=tmp_path, check=True)

    samples = np.pad(add_high_band_noise(make_vowel(0)), (0, 48_000))
    results = list(spot(MODEL, [samples], 16_000))
    assert any(result.slots for result in results)
    environment = {"ESPHOME_PREFDIR": str(tmp_path), "HOME": str(tmp_path)}
    output = subprocess.check_output(
        [tmp_path / "program"], input=samples.tobytes(), env=environment, timeout=60
    )
    lines = output.decode().splitlines()
    assert "delayed set 1" in lines
    assert [line for line in lines if line != "delayed set 1"] == [
        f"{r.word}|{r.slots.get('colour', '')}|{r.slots.get('level', 99)}|{r.confidence}"
        for r in results
    ]
