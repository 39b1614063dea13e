"""Audio file input and output. Inside Sayso, all audio is mono 16-bit at `RATE`."""

from sayso.audio.directories import find_audio
from sayso.audio.reading import read_audio, stream_audio
from sayso.audio.samples import (
    RATE,
    WIDE_RATE,
    Samples,
    downsample_audio,
    resample_blocks,
    to_samples,
)
from sayso.audio.writing import create_wav, write_wav

__all__ = [
    "RATE",
    "WIDE_RATE",
    "Samples",
    "create_wav",
    "downsample_audio",
    "find_audio",
    "read_audio",
    "resample_blocks",
    "stream_audio",
    "to_samples",
    "write_wav",
]
