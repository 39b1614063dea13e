"""Labelled feature vectors, from a table or a corpus."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Examples:
    """A row of `features` for each label. Column names and speakers are optional."""

    features: Floats
    labels: tuple[str, ...]
    columns: tuple[str, ...] | None = None
    speakers: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
