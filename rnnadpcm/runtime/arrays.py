"""The arrays and records that Python hands to kernels."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

CACHE_LINE = 64

# glibc keeps as much freed memory as twice the largest piece that it has seen. With less than a block's arrays take,
# it would hand them back to the system after each block, and every page would fault again. These are never touched.
bytes(8 << 20)

Field = tuple[str, int | tuple[int, ...]]


def floats(vectors: Sequence[Field], scalars: str = "") -> np.dtype[np.void]:
    """A record of float32 arrays and numbers, padded so that an array of them keeps its vectors aligned."""
    fields: list[Any] = [(name, "f4", shape) for name, shape in vectors] + [(name, "f4") for name in scalars.split()]
    return np.dtype([*fields, ("padding", "f4", -np.dtype(fields).itemsize % CACHE_LINE // 4 or 16)], align=True)


def aligned_zeros(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeros that start on a cache line: a vector that straddles two costs two loads."""
    memory = np.zeros(count * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.frombuffer(memory, dtype, count, -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % CACHE_LINE)


Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int32]
F4, F8, I4, I8, U1, U8 = map(np.dtype, ("f4", "f8", "i4", "i8", "u1", "u8"))


class Undo:
    """Remembers some contiguous arrays as they are now. Calling it puts them back."""

    def __init__(self, *arrays: NDArray[Any]) -> None:
        self._saved = [(array, array.tobytes()) for array in arrays]

    def __call__(self) -> None:
        for array, saved in self._saved:
            array.view(U1).reshape(-1)[:] = np.frombuffer(saved, U1)
