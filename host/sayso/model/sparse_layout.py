"""The arrays of a sparse block, in the layout of `kernels/sparse.h`."""

import numpy as np
from numpy.typing import NDArray

SPARSE_TAPS = 5
_WEIGHT_OFFSET = 8
_FILTER = np.dtype([("older", np.int8, SPARSE_TAPS - 1), ("bias", "<i2"), ("newest", "<i2")])


def pack_filter(taps: NDArray[np.int8], biases: NDArray[np.int16]) -> NDArray[np.int8]:
    """Return one `sayso_sparse_filter` per input, from taps[tap, input] with the oldest first."""
    filters = np.zeros(len(biases), _FILTER)
    filters["older"][:, : len(taps) - 1] = taps[-2::-1].T
    filters["bias"], filters["newest"] = biases, taps[-1]
    return filters.view(np.int8)


def pack_weights(weights: NDArray[np.int8]) -> NDArray[np.int8]:
    """Return weights[output, input] by column, with two outputs per byte."""
    columns = (weights.T + _WEIGHT_OFFSET).astype(np.uint8)
    return (columns[:, 0::2] | columns[:, 1::2] << 4).ravel().view(np.int8)
