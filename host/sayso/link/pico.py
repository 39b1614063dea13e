"""Raspberry Pi Pico emulation with rp2040js, which `python -m sayso.pico` installs."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import platformdirs
import soxr

from sayso.audio import RATE, Samples
from sayso.base.errors import SaysoError
from sayso.base.paths import FIRMWARE
from sayso.base.tools import require_program
from sayso.targets.boards import get_board

ADC_RATE = 32_000

_SOURCES = FIRMWARE / "boards" / "pico" / "emulator"
# A common microphone amplifier, the MAX9814, has a DC bias of 1.25 V in the ADC's 3.3 V range.
DEFAULT_BIAS = 1.25 / 3.3
# Erratum RP2040-E11: four codes are each about 10 LSB wide. This maps an input in LSB to its code.
_TRANSFER_FUNCTION = np.repeat(np.arange(4096), np.where(np.arange(4096) % 1024 == 512, 10, 1))

WIDE_CODE_BIAS = float(np.flatnonzero(_TRANSFER_FUNCTION == 1536).mean() / len(_TRANSFER_FUNCTION))
"""The DC bias at the centre of code 1536, the worst case of erratum E11."""


def install_emulator() -> Path:
    """Return the emulator script's path. The first call caches the pinned rp2040js version."""
    sources = sorted(path for path in _SOURCES.iterdir() if path.suffix in (".json", ".mjs"))
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    directory = platformdirs.user_cache_path("sayso") / f"pico-emulator-{version}"
    require_program("node")
    if not directory.is_dir():
        print(f"Installing rp2040js in {directory}", file=sys.stderr)
        _install_package(sources, directory)
    return directory / "run.mjs"


def build_emulator_command(uf2: Path, adc: Path | None = None, slowdown: int = 1) -> list[str]:
    """Return the command that runs `uf2`, UART on stdio. `adc` is a `simulate_adc` output file."""
    command = ["node", str(install_emulator()), str(uf2), f"--baud={get_board('pico').baud}"]
    if adc is not None:
        command += [f"--adc={adc}", f"--adc-rate={ADC_RATE}", f"--slowdown={slowdown}"]
    return command


def simulate_adc(
    samples: Samples, seed: int = 0, rate: int = RATE, bias: float = DEFAULT_BIAS
) -> bytes:
    """Return 12-bit ADC readings of `samples`, with 1 LSB of noise and erratum E11's wide codes.

    `bias` is the DC level as a fraction of the ADC's range.
    """
    level_count = len(_TRANSFER_FUNCTION)
    audio = soxr.resample(samples.astype(np.float32), rate, ADC_RATE) / 16 + level_count * bias
    audio += np.random.default_rng(seed).standard_normal(len(audio), np.float32)
    codes = _TRANSFER_FUNCTION[audio.round().clip(0, level_count - 1).astype(int)]
    return bytes(codes.astype("<u2").tobytes())


def _install_package(sources: list[Path], directory: Path) -> None:
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory.parent) as temporary:
        staging = Path(temporary) / "emulator"
        staging.mkdir()
        for path in sources:
            shutil.copyfile(path, staging / path.name)
        command = [require_program("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
        command.append("--no-update-notifier")
        process = subprocess.run(command, cwd=staging, capture_output=True, text=True)
        if process.returncode:
            raise SaysoError(f"npm could not install rp2040js:\n{process.stderr.strip()}")
        try:
            staging.rename(directory)
        except OSError:
            if not directory.is_dir():  # If it exists, a concurrent process installed it first.
                raise
