"""WAV file output."""

import io
import wave
from pathlib import Path

from sayso.audio.samples import RATE, Samples
from sayso.base.files import create_file_atomically, write_file_atomically


def encode_wav(samples: Samples, rate: int = RATE) -> bytes:
    """Return `samples` as the content of a mono 16-bit WAV file."""
    content = io.BytesIO()
    with wave.open(content, "wb") as wav:
        wav.setparams((1, 2, rate, len(samples), "NONE", ""))
        wav.writeframes(samples.astype("int16", casting="safe").tobytes())
    return content.getvalue()


def write_wav(path: Path, samples: Samples, rate: int = RATE) -> None:
    """Atomically write a 16-bit WAV file, creating its directory."""
    write_file_atomically(path, encode_wav(samples, rate))


def create_wav(path: Path, samples: Samples, rate: int = RATE) -> bool:
    """Write like `write_wav`, but return False without writing if `path` exists."""
    return create_file_atomically(path, encode_wav(samples, rate))
