"""Training metadata of a model. The engine does not use it."""

import hashlib
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Usage = Literal["template", "tuned", "redundant", "over budget", "edited", "no word", "unused"]


def compute_fingerprint(samples: NDArray[np.int16]) -> str:
    """Return a hash that identifies `samples` under any file name without revealing the audio."""
    return hashlib.blake2b(samples.tobytes(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class TrainingUtterance:
    """A training utterance, and how training used it."""

    word: str
    speaker: str | None
    file: str
    """The file name with its parent directory."""
    fingerprint: str
    usage: Usage


@dataclass(frozen=True)
class Estimate:
    """Training's estimates, by the keys of `sayso train --json`. None means no estimate."""

    expected_accuracy: float | None = None
    interval: tuple[float, float] | None = None
    new_voices: bool = False
    accepted: float | None = None
    false_alarms_per_hour: float | None = None


@dataclass(frozen=True)
class Record:
    takes: tuple[TrainingUtterance, ...] = ()
    """These identify people and files, so they are stored locally; see `utterance_lists`."""
    tree: tuple[tuple[int, int], ...] = ()
    """The edges of the keywords' minimum spanning tree, as pairs of keyword IDs."""
    board: str | None = None
    seed: int = 0
    background_seconds: int | None = None
    """The duration of the training background audio, if known."""
    estimate: Estimate = Estimate()
