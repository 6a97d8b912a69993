"""Looking at each element's neighbours. NumPy's general tools for this take longer than a short file's arithmetic."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T", bound=np.generic)


def mirrored(values: NDArray[_T], start: int, stop: int) -> NDArray[_T]:
    """`values[start:stop]`, where they go on past both ends as in a mirror."""
    return np.concatenate([values, values[::-1]]).take(np.arange(start, stop), axis=0, mode="wrap")


def windows_of(values: NDArray[_T], size: int) -> NDArray[_T]:
    """A view of every run of `size` of some contiguous values."""
    return np.ndarray((len(values) - size + 1, size), values.dtype, values.data, 0, 2 * values.strides)
