"""The host's result for the test signal of `firmware/apps/service/diagnostics.c`."""

import zlib
from pathlib import Path

import numpy as np

from sayso.audio import Samples
from sayso.base.paths import FIRMWARE
from sayso.engine import Recognizer
from sayso.engine.binding import ffi
from sayso.model import Model

TEST_SECONDS = 3

NO_ANSWER = 0
"""Stored with a model for which the host cannot predict the board's answer."""


def compute_engine_checksum() -> int:
    """Return a checksum of the engine's sources. Another engine may give another answer."""
    paths = sorted((FIRMWARE / "engine").rglob("*.[ch]"), key=Path.as_posix)
    return zlib.crc32(b"".join(line for path in paths for line in path.read_bytes().splitlines()))


def generate_test_signal(sample_rate: int) -> Samples:
    """Return the samples that the firmware's `get_test_sample` generates."""
    index = np.arange(TEST_SECONDS * sample_rate, dtype=np.uint32)
    segment = index >> 10
    hashes = (segment + 1) * np.uint32(0x9E37_79B1)
    phase = index * (0x0200_0000 + (hashes >> 6))
    total = (phase >> 19) + (phase * (2 + (hashes >> 8 & 15)) >> 20)
    return np.where(segment % 4, total, total >> 6).astype(np.int16)


class _TestRecognizer(Recognizer):
    def compute_work_checksum(self) -> int:
        return zlib.crc32(ffi.buffer(self._work))


def compute_known_answer(model: Model) -> int:
    """Return a 32-bit checksum of the engine's state and best score after the test signal."""
    recognizer = _TestRecognizer(model, model.sample_rate)
    recognizer.push(generate_test_signal(model.sample_rate))
    best = recognizer.best(forced=True)
    if any(layer.is_sparse for layer in model.layers):  # Their workspace differs between cores.
        return NO_ANSWER if best.word is None else best.score & 0xFFFF_FFFF
    return recognizer.compute_work_checksum() ^ (best.score & 0xFFFF_FFFF)
