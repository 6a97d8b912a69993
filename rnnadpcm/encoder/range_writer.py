"""Writing range-coded data."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnnadpcm.format.kernels.memory import CODER
from rnnadpcm.format.range_reader import FULL_RANGE, code_numbers
from rnnadpcm.runtime.arrays import I4, U1, Integers

_MOST_BYTES_A_NUMBER = 80


class RangeWriter:
    def __init__(self) -> None:
        self.coder, self._data = np.array([(0, FULL_RANGE, 0, 0)], CODER), np.zeros(0, U1)

    def reserve(self, size: int) -> NDArray[np.uint8]:
        """The buffer, with room for this many more bytes."""
        used = int(self.coder["position"][0])
        self._data, written = np.empty(used + size + 8, U1), self._data[:used]
        self._data[:used] = written
        return self._data

    def numbers(self, numbers: ArrayLike, tallies: Integers | None = None) -> None:
        """Write a list of numbers from 1 up. The code adapts to each list."""
        array = np.array(numbers, I4)
        code_numbers(self.coder, self.reserve(_MOST_BYTES_A_NUMBER * len(array)), array, False, tallies)

    def finish(self) -> bytes:
        """End on the roundest number in the interval; the reader supplies the zeros."""
        low, _, used, _ = self.coder[0].item()
        number: int = (int.from_bytes(self._data[:used].tobytes()) << 8) - (-low >> 55)
        return number.to_bytes(used + 1).rstrip(b"\0")
