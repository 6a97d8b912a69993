"""A live stream's blocks. Their length is not known when they start, so it stands in a tail, which is searched for."""

import zlib

from rnnadpcm.errors import DamagedError
from rnnadpcm.format.container.checksums import CRC_BYTES, sealed
from rnnadpcm.format.container.fields import MAX_VARINT_BYTES, Fields, unsigned, varint
from rnnadpcm.format.container.records import MARK, Kind, Record, RecordReader

HEAD_MARK = bytes([MARK, Kind.PACKETS])
MAX_HEAD_BYTES = len(HEAD_MARK) + MAX_VARINT_BYTES
_TAIL_MARK = bytes([MARK, ord("Q")])
_NUMBER_BYTES = 4
TAIL_BYTES = len(_TAIL_MARK) + 2 * _NUMBER_BYTES + CRC_BYTES
_FIRST_WINDOW_BYTES = 1 << 14
_FALSE_MARKS, _BYTES_A_FALSE_MARK = 64, 1 << 12
"""A search gives up after this many, and one more for every so many bytes. Packets hold one in 65,536 bytes."""


def head(number: int) -> bytes:
    return HEAD_MARK + varint(number)


def sealed_block(opened: bytes, frames: int, seed: int) -> bytes:
    """The whole record, from its head and its packets."""
    return sealed(opened + _TAIL_MARK + unsigned(frames, _NUMBER_BYTES) + unsigned(len(opened), _NUMBER_BYTES), seed)


def is_tail(data: bytes, at: int, seed: int) -> bool:
    """Whether the block that starts the data has its tail at this offset."""
    tail = Fields(data[at : at + TAIL_BYTES], "")
    mark, _, size = tail.take(len(_TAIL_MARK)), tail.take(_NUMBER_BYTES), tail.unsigned(_NUMBER_BYTES)
    covered = memoryview(data)[: at + tail.position]
    return mark == _TAIL_MARK and size == at and tail.unsigned(CRC_BYTES) == zlib.crc32(covered, seed)


class PacketRecordReader(RecordReader):
    def _measure(self) -> int:
        """Where there is no tail, a block claims all that was searched, which is what the search cost."""
        if self._source.peek(len(HEAD_MARK)) != HEAD_MARK:
            return super()._measure()
        most = MAX_HEAD_BYTES + self._header.max_payload() + TAIL_BYTES
        data, start, false_marks = self._source.peek_some(1, _FIRST_WINDOW_BYTES), 0, 0
        while false_marks <= _FALSE_MARKS + start // _BYTES_A_FALSE_MARK:
            at = data.find(_TAIL_MARK, start, max(len(data) - TAIL_BYTES + len(_TAIL_MARK), 0))
            if at < 0:
                start, searched = max(len(data) - TAIL_BYTES, start), len(data)
                if searched >= most or len(data := self._source.peek_some(searched + 1, 2 * searched)) == searched:
                    break
            elif is_tail(data, at, self._seed):
                return at + TAIL_BYTES
            else:
                start, false_marks = at + 1, false_marks + 1
        return len(data)

    def _parse(self, fields: Fields, crc: int) -> Record | None:
        if fields.data[1] == Kind.BLOCK:
            raise DamagedError("")
        if not fields.data.startswith(HEAD_MARK):
            return super()._parse(fields, crc)
        _, number = fields.take(len(HEAD_MARK)), fields.varint()
        payload, mark = fields.take(fields.left - TAIL_BYTES + CRC_BYTES), fields.take(len(_TAIL_MARK))
        shortfall = self._header.block_frames - fields.unsigned(_NUMBER_BYTES)
        return self._block(number, shortfall, payload, crc) if mark == _TAIL_MARK and shortfall >= 0 else None
