"""The engine's kernels against CMSIS-DSP's, built from Arm's source package."""

import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.cost.toolchain import PROGRAMS, Toolchain
from sayso.audio import RATE, Samples
from sayso.link.emulator import ticks_to_instructions
from sayso.targets.boards import Board

VERSION = "1.10.3"
_SHA256 = "307d32298faa7c58db912851027fce35f886fec7eb1a27c4b309ce1a97f47519"
_CACHE = Path(__file__).parent / ".cache"

JOBS = {
    "Cepstrum of a frame (`arm_mfcc_q15`, 256 points)": 1,
    "Order-9 autocorrelation of 320 samples (`arm_dot_prod_q15`)": 1,
    "Order-9 predictor (`arm_levinson_durbin_q31`)": 1,
    "16-bit dot product of 10 terms (`arm_dot_prod_q15`)": 48,
    "8-bit dot product of 16 terms (`arm_dot_prod_q7`)": 48,
    "48 × 48 matrix, saturated (`arm_mat_vec_mult_q7`)": 1,
    "DTW cell with its 10-term distance (`arm_euclidean_distance_f32`)": 256,
    "DTW cell alone (`arm_dtw_distance_f32`)": 256,
}
"""The jobs in the order of firmware/kernels.c, with the operations per call."""

_SOURCES = """
    absmax_q15 bitreversal bitreversal2 cfft_init_q15 cfft_q15 cfft_radix4_q15 cmplx_mag_q15
    common_tables const_structs divide_q15 abs_q15 dot_prod_q15 dot_prod_q7 dtw_distance_f32
    euclidean_distance_f32 levinson_durbin_q31 mat_vec_mult_q15 mat_vec_mult_q7 mfcc_init_q15
    mfcc_q15 mult_q15 offset_q31 rfft_init_q15 rfft_q15 scale_q15 scale_q31 shift_q15 shift_q31
    sqrt_q31 vlog_q31
"""
_FFT_POINTS, _MEL_FILTERS, _CEPSTRA = 256, 20, 13


def _fetch_package() -> Path:
    """Return the unpacked source package. pip checks its hash before it runs any of it."""
    package = _CACHE / f"cmsisdsp-{VERSION}"
    if not package.is_dir():
        print(f"Downloading CMSIS-DSP {VERSION} into {_CACHE}", file=sys.stderr)
        _CACHE.mkdir(exist_ok=True)
        requirements = _CACHE / "requirements.txt"
        requirements.write_text(f"cmsisdsp=={VERSION} --hash=sha256:{_SHA256}\n")
        options = ["--quiet", "--no-deps", "--no-binary", "cmsisdsp", "--dest", str(_CACHE)]
        subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, "-r", requirements], check=True
        )
        with tarfile.open(f"{package}.tar.gz") as archive:
            archive.extractall(_CACHE, filter="data")
    return package


def _render_mel_tables() -> str:
    """Return C tables of triangular mel filters, a DCT and a window for `arm_mfcc_q15`."""

    def render_array(kind: str, name: str, values: NDArray[np.generic] | list[int]) -> str:
        numbers = np.rint(np.asarray(values) * (32767 if kind == "q15_t" else 1)).astype(int)
        return f"static const {kind} {name}[] = {{{', '.join(map(str, numbers.ravel()))}}};\n"

    mels = np.log1p(np.fft.rfftfreq(_FFT_POINTS, 1 / RATE) / 700)
    heights = 1 - np.abs(mels / mels[-1] * (_MEL_FILTERS + 1) - np.c_[1 : _MEL_FILTERS + 1])
    angles = np.pi * np.outer(np.arange(_CEPSTRA), np.arange(_MEL_FILTERS) + 0.5) / _MEL_FILTERS
    return (
        f"enum {{ FFT_POINTS = {_FFT_POINTS}, MEL_FILTERS = {_MEL_FILTERS}, "
        f"CEPSTRA = {_CEPSTRA} }};\n"
        + render_array("uint32_t", "filter_starts", (heights > 0).argmax(axis=1))
        + render_array("uint32_t", "filter_lengths", (heights > 0).sum(axis=1))
        + render_array("q15_t", "filters", heights[heights > 0])
        + render_array("q15_t", "dct", np.cos(angles) * np.sqrt(2 / _MEL_FILTERS))
        + render_array("q15_t", "window", np.hamming(_FFT_POINTS))
    )


def compare_kernels(
    board: Board, directory: Path, audio: Samples
) -> dict[str, tuple[float, float]]:
    """Return each job's mean instructions as (Sayso, CMSIS). CMSIS gets Arm's flags and an FPU."""
    package = _fetch_package()
    fpu = ["-mfloat-abi=softfp", "-mfpu=fpv4-sp-d16"] if board.core == "cortex-m4" else []
    toolchain = Toolchain(board, directory, fpu)
    (directory / "mel_tables.h").write_text(_render_mel_tables())
    flags = ["-w", "-fhosted", "-O3", "-ffast-math", "-DARM_MATH_LOOPUNROLL"]
    flags += [f"-I{path}" for path in (directory, PROGRAMS, *package.glob("*Include"))]
    sources = [next(package.glob(f"Source/*/arm_{name}.c")) for name in _SOURCES.split()]
    firmware = toolchain.link(
        toolchain.compile([PROGRAMS / "kernels.c", *sources], *flags), "-lm", "-lc_nano"
    )
    ticks = np.frombuffer(toolchain.run(firmware, audio), "<u4").reshape(-1, 1 + 2 * len(JOBS))
    # The first frames only fill the templates.
    idle, *counts = np.mean(
        [[ticks_to_instructions(board, int(t)) for t in row] for row in ticks[4:]], 0
    )
    return {
        job: ((sayso_count - idle) / repeats, (cmsis_count - idle) / repeats)
        for (job, repeats), sayso_count, cmsis_count in zip(
            JOBS.items(), counts[::2], counts[1::2], strict=True
        )
    }
