"""Reading range-coded data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.grids import check
from rnnadpcm.format.kernels.memory import CODER
from rnnadpcm.runtime.arrays import I4, U1, Integers
from rnnadpcm.runtime.loader import Kernel

FULL_RANGE = 1 << 63
_CODE_NUMBERS = Kernel("rnnadpcm.format.kernels.rangecoder", "code_numbers", (CODER, U1, I4, I4, U1))
PADDING_BYTES = 16
"""The zeros after the data, which the kernels read in place of endless ones."""
_TALLIES = 1024
"""Zeros and ones in each of 512 contexts."""


def new_tallies(lists: int) -> Integers:
    """The adaptive state of some lists of numbers, for those that are not coded all at once."""
    return np.zeros((lists, _TALLIES), I4)


def code_numbers(
    coder: NDArray[Any], data: NDArray[np.uint8], numbers: Integers, reading: bool, tallies: Integers | None = None
) -> Integers:
    if len(numbers):
        _CODE_NUMBERS(coder, data, numbers, new_tallies(1) if tallies is None else tallies, np.array([reading], U1))
    return numbers


class RangeReader:
    def __init__(self, data: bytes) -> None:
        self._unclaimed = data
        data += bytes(PADDING_BYTES)
        self.coder = np.array([(int.from_bytes(data[:8]) >> 1, FULL_RANGE, 0, 0)], CODER)
        self.data = np.frombuffer(data, U1)

    def numbers(self, count: int) -> NDArray[np.int64]:
        return code_numbers(self.coder, self.data, np.zeros(count, I4), reading=True).astype(np.int64)

    def attached(self, count: int) -> list[bytes]:
        """Read a list of sizes, and take that many pieces of plain bytes from the end of the data."""
        pieces = []
        for size in (self.numbers(count) - 1).tolist():
            check(size <= len(self._unclaimed), "strand's size")
            rest = len(self._unclaimed) - size
            pieces.append(self._unclaimed[rest:])
            self._unclaimed = self._unclaimed[:rest]
        return pieces


def load_early() -> None:
    """Loading the first kernel takes longer than a packet lasts, so a live end does it before it waits for input."""
    RangeReader(b"").numbers(1)
