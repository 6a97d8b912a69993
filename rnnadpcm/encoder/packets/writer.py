"""Writing one packet, as `format.packets.framing` reads it."""

import math

from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.format.packets.framing import STATE_BITS, ending


class PacketWriter(RangeWriter):
    @property
    def bits(self) -> float:
        """What the symbols so far cost."""
        _, width, position, _ = self.coder.item()
        return float(8 * position + STATE_BITS - math.log2(width))

    def fork(self) -> "PacketWriter":
        """A writer that goes on from here, and leaves this one as it is: each write makes a new buffer."""
        twin = PacketWriter()
        twin.coder[0], twin._data = self.coder.item(), self._data
        return twin

    def end_packet(self, check: int) -> bytes:
        low, width, used, _ = self.coder.item()
        size, value = ending(low, width, check)
        number: int = (int.from_bytes(self._data[:used].tobytes()) << 8 * size) + value
        return number.to_bytes(used + size)
