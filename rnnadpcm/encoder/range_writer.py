"""Writing range-coded data."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnnadpcm.format.kernels.memory import CODER
from rnnadpcm.format.range_reader import FULL_RANGE, code_numbers
from rnnadpcm.runtime.arrays import I4, U1, Integers

MOST_BYTES_A_NUMBER = 80
"""Room for the 60 binary decisions of the largest number, at over 10 bits each."""


class RangeWriter:
    def __init__(self) -> None:
        self.coder, self._data = np.array([(0, FULL_RANGE, 0, 0)], CODER), np.zeros(0, U1)
        self._attached = b""

    def reserve(self, size: int) -> NDArray[np.uint8]:
        """The buffer, with room for this many more bytes."""
        used = int(self.coder["position"][0])
        self._data, written = np.empty(used + size + 8, U1), self._data[:used]
        self._data[:used] = written
        return self._data

    def numbers(self, numbers: ArrayLike, tallies: Integers | None = None) -> None:
        """Write a list of numbers from 1 up. The code adapts to each list."""
        array = np.array(numbers, I4)
        code_numbers(self.coder, self.reserve(MOST_BYTES_A_NUMBER * len(array)), array, False, tallies)

    def attach(self, pieces: Sequence[bytes]) -> None:
        """Write the sizes of some pieces of plain bytes, which go after the range-coded data, the first one last."""
        self.numbers([len(piece) + 1 for piece in pieces])
        self._attached = b"".join(pieces[::-1]) + self._attached

    def finish(self) -> bytes:
        """End on the roundest number in the interval. The reader supplies zeros; other bytes need a second one."""
        low, _, used, _ = self.coder[0].item()
        last = 2 if self._attached else 1
        number: int = (int.from_bytes(self._data[:used].tobytes()) << 8 * last) - (-low >> 63 - 8 * last)
        data = number.to_bytes(used + last)
        return data + self._attached if self._attached else data.rstrip(b"\0")
