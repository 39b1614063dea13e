"""Validation of model fields. Each check raises a ValueError that names the field and value."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def require_value(value: object, allowed: tuple[object, ...], name: str) -> None:
    if value not in allowed:
        raise ValueError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}")


def require_integer(value: int, low: int, high: int, name: str) -> None:
    if type(value) is not int or not low <= value <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high}, not {value!r}")


def require_range(values: ArrayLike, low: int, high: int, name: str) -> None:
    for value in np.unique(values).tolist():
        require_integer(value, low, high, f"each of {name}")


def require_array(array: NDArray[Any], dtype: type, shape: tuple[int, ...], name: str) -> None:
    require_value(array.dtype, (np.dtype(dtype),), f"{name}.dtype")
    require_value(array.shape, (shape,), f"{name}.shape")
    require_value(array.flags.c_contiguous and array.flags.aligned, (True,), f"{name}.contiguous")
