"""The cost of the sample converter, from QEMU's log of executed blocks."""

from benchmarks.cost.toolchain import PROGRAMS, Toolchain
from benchmarks.cost.trace import Profile, profile_firmware
from benchmarks.cost.workloads import generate_speech
from sayso.audio import RATE
from sayso.base.paths import FIRMWARE
from sayso.engine import HOP_SECONDS

CONVERSIONS = [
    (16_000, 8000),
    (16_000, 16_000),
    (32_000, 8000),
    (32_000, 16_000),
    (48_000, 8000),
    (44_100, 8000),
]
"""Pairs of an input and an output rate in Hz."""
_BLOCK_COUNT = 5


def profile_converter(toolchain: Toolchain, rate: int, target_rate: int) -> Profile:
    """Return the profile of one second of `sayso_convert_s16`, in blocks of 20 ms."""
    objects = toolchain.compile(
        [PROGRAMS / "convert.c", FIRMWARE / "audio/src/sayso_audio.c"],
        f"-I{FIRMWARE / 'audio/include'}",
        f"-DRATE_HZ={rate}",
        f"-DTO_HZ={target_rate}",
    )
    sample_count = round((1 + _BLOCK_COUNT) * HOP_SECONDS * rate)
    audio = generate_speech(0.4).repeat(rate // RATE)[:sample_count]
    profile = profile_firmware(toolchain, toolchain.link(objects), audio, skipped_hops=1)
    return profile.scale(1 / (_BLOCK_COUNT * HOP_SECONDS))
