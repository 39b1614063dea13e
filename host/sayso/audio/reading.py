"""Readers for utterances and long recordings."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from sayso.audio.decoding import Block, decode_audio
from sayso.audio.samples import RATE, Samples, mix_to_mono, resample_blocks
from sayso.base import limits
from sayso.base.errors import SaysoError


def read_audio(path: Path | str, rate: int = RATE) -> Samples:
    """Read one utterance of at most `limits.MAX_UTTERANCE_SECONDS`, resampled to `rate`."""
    return np.concatenate(list(_read_blocks(Path(path), limits.MAX_UTTERANCE_SECONDS, rate)))


def stream_audio(path: Path | str, rate: int = RATE) -> Iterator[Samples]:
    """Read a recording of any length block by block, in constant memory."""
    return _read_blocks(Path(path), np.inf, rate)


def _read_blocks(path: Path, max_seconds: float, rate: int) -> Iterator[Samples]:
    blocks = _decode_blocks(path, max_seconds)
    first = next(blocks)
    scale = 1.0
    if first.float_pcm:
        # A first pass finds the peak. A gain that followed the peak so far would boost the noise.
        scale = max(float(abs(b.signal).max(initial=1)) for b in _decode_blocks(path, max_seconds))
    mono = (mix_to_mono(block.signal / scale, block.rate) for block in chain([first], blocks))
    yield from resample_blocks(mono, first.rate, rate)


def _decode_blocks(path: Path, max_seconds: float) -> Iterator[Block]:
    length = 0
    for block in decode_audio(path):
        length += len(block.signal)
        if length > max_seconds * block.rate:
            raise SaysoError(
                f"{path}: longer than the limit of {max_seconds} s for an utterance; "
                "cut it into utterances with `sayso split`, or search it with `sayso spot`"
            )
        yield block
