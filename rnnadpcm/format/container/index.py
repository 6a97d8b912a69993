"""The index in the end record: the size of each group of blocks, so that an excerpt needs no search."""

from itertools import pairwise

import numpy as np

from rnnadpcm.errors import DamagedError
from rnnadpcm.format.container.fields import unsigned

MAX_GROUPS = 12_000
"""No group takes over five bytes, so the index stays under the 64 KiB that an end record may take."""
_WIDTH_BITS = 3


def width_of(size: int) -> int:
    return (size.bit_length() + 7) // 8


class IndexBuilder:
    """Groups start as single blocks, and double whenever there are too many, so its memory is bounded."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._doublings = 0

    def add(self, number: int, offset: int) -> None:
        if number % (1 << self._doublings):
            return
        if len(self._starts) == MAX_GROUPS:
            self._starts, self._doublings = self._starts[::2], self._doublings + 1
        self._starts.append(offset)

    def pack(self, blocks_end: int) -> bytes:
        if len(self._starts) < 2:
            return b""
        sizes = [stop - start for start, stop in pairwise([*self._starts, blocks_end])]
        width = width_of(max(sizes))
        return bytes([self._doublings << _WIDTH_BITS | width]) + b"".join(unsigned(size, width) for size in sizes)


class Index:
    def __init__(self, data: bytes, blocks_end: int) -> None:
        self._doublings, width = divmod(data[0], 1 << _WIDTH_BITS)
        if not width or (len(data) - 1) % width:
            raise DamagedError("the index is malformed")
        digits = np.frombuffer(data, np.uint8, offset=1).reshape(-1, width)
        sizes = (digits.astype(np.int64) << 8 * np.arange(width)).sum(axis=1)
        self._starts = blocks_end - np.append(sizes[::-1].cumsum()[::-1], 0)

    def locate(self, first: int, last: int) -> tuple[int, int, int]:
        """For the groups that hold these blocks: the number of their first block, their offset and their size."""
        first, last = first >> self._doublings, last >> self._doublings
        if last + 1 >= len(self._starts) or not 0 <= self._starts[first] <= self._starts[last + 1] <= self._starts[-1]:
            raise DamagedError("the index is malformed")
        return first << self._doublings, int(self._starts[first]), int(self._starts[last + 1] - self._starts[first])
