"""The pre-trained encoders. `docs/encoder.md` describes their training data."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sayso.audio import WIDE_RATE
from sayso.engine.frames import FEATURES, count_frame_features
from sayso.model import FrontEnd

Size = Literal["small", "compact", "medium", "large"]
Weights = dict[str, NDArray[np.float32]]

WEIGHTS_DIRECTORY = Path(__file__).parent / "weights"
_AUXILIARY = FrontEnd(13, cues=True, trends=True)
WIDEBAND = replace(_AUXILIARY, sample_rate=WIDE_RATE)


@dataclass(frozen=True)
class Shape:
    input_frames: int
    width: int
    blocks: int
    outputs: int
    taps: int = 5
    front_end: FrontEnd = _AUXILIARY
    """The front end at the highest sample rate that the encoder was trained on."""
    density: float | None = None
    """The fraction of non-zero inputs that a 4-bit block is trained to; None for 8-bit blocks."""

    @property
    def inputs(self) -> int:
        return (self.input_frames - 1) * FEATURES + count_frame_features(self.front_end)


SHAPES: dict[Size, Shape] = {
    "large": Shape(2, 128, 7, 32, front_end=WIDEBAND),
    "medium": Shape(2, 96, 5, 32),
    "compact": Shape(2, 96, 4, 32, density=0.28),
    "small": Shape(1, 32, 5, 16, taps=4, front_end=FrontEnd(13, trends=True)),
}


def read_weights(path: Path) -> Weights:
    with np.load(path) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def serialise_weights(weights: Weights) -> bytes:
    """Return `weights` as a float16 .npz, which is still eight times finer than 8 bits."""
    file = io.BytesIO()
    np.savez_compressed(
        file, allow_pickle=False, **{n: w.astype(np.float16) for n, w in weights.items()}
    )
    return file.getvalue()


def pack_fields(prefix: str, network: NamedTuple) -> Weights:
    return {f"{prefix}_{field}": np.asarray(array) for field, array in network._asdict().items()}


def load_pretrained(size: Size) -> Weights:
    return read_weights(WEIGHTS_DIRECTORY / f"{size}.npz")
