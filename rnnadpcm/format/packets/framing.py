"""Where a packet ends. It has no length: it takes the fewest bytes that settle its symbols, whatever follows them.

Several strings of that length usually would. The choice among them carries a check on the decoded samples, for free.
"""

from typing import NamedTuple

import numpy as np

from rnnadpcm.errors import DamagedError
from rnnadpcm.format.range_reader import FULL_RANGE, RangeReader, code_numbers
from rnnadpcm.runtime.arrays import I4, U1, Integers

STATE_BITS = FULL_RANGE.bit_length() - 1
_PADDING = bytes(16)


class Ending(NamedTuple):
    size: int
    """The bytes that follow those which the range coder has passed."""
    value: int
    """Those bytes as a number, with any carry above them."""


def ending(low: int, width: int, check: int) -> Ending:
    """How to end a packet whose range coder has this interval left."""
    size = 0
    while True:
        shift = STATE_BITS - 8 * size
        first, stop = -(-low >> shift), (low + width) >> shift
        if first < stop:
            return Ending(size, first + check % (stop - first))
        size += 1


class PacketReader(RangeReader):
    """Reads packets as their bytes come. Until then it takes them for zeros, and can tell if that mattered."""

    def __init__(self) -> None:
        super().__init__(b"")
        self._bytes, self._arrived = _PADDING, 0

    def add(self, data: bytes) -> None:
        offset, width, position, _ = self.coder.item()
        offset -= self._window(position)
        self._bytes = self._bytes[position : self._arrived] + data + _PADDING
        self._arrived, self.data = len(self._bytes) - len(_PADDING), np.frombuffer(self._bytes, U1)
        self.coder[0] = min(offset + self._window(0), width - 1), width, 0, 0

    def number(self, tallies: Integers) -> int:
        """The next of a list that runs on from packet to packet."""
        return int(code_numbers(self.coder, self.data, np.zeros(1, I4), True, tallies)[0])

    @property
    def has_bytes(self) -> bool:
        return bool(self._arrived > self.coder.item()[2])

    @property
    def unread(self) -> bytes:
        """Between packets: the bytes that follow the last one."""
        return self._bytes[self.coder.item()[2] : self._arrived]

    @property
    def decided(self) -> bool:
        """Whether the symbols so far are the same whatever bytes come next."""
        offset, width, position, _ = self.coder.item()
        unknown_bits = STATE_BITS - 8 * (self._arrived - position)
        return bool(unknown_bits <= STATE_BITS and offset + (1 << max(unknown_bits, 0)) <= width)

    def end_packet(self, check: int) -> None:
        """Move on to the next packet, once this one's symbols are decided."""
        offset, width, position, _ = self.coder.item()
        low = (self._window(position) - offset) % FULL_RANGE
        size, value = ending(low, width, check)
        if (low + offset) >> STATE_BITS - 8 * size != value:
            raise DamagedError("a packet is damaged")
        self.coder[0] = self._window(position + size), FULL_RANGE, position + size, 0

    def _window(self, position: int) -> int:
        return int.from_bytes(self._bytes[position : position + 8]) >> 1
