"""Version 1 has only blocks and an end record, and lays them out in its own way (docs/format-1.md)."""

import struct

from rnnadpcm.format.container.checksums import CRC_BYTES
from rnnadpcm.format.container.fields import MAX_VARINT_BYTES, Fields
from rnnadpcm.format.container.records import MARK, End, Kind, Record, RecordReader

_BLOCK_MARK = bytes([MARK, Kind.BLOCK])
_END_MARK = b"\xe5"
_END_FIELDS = struct.Struct("<c5sIII")
_END_BYTES = _END_FIELDS.size + CRC_BYTES


class Version1Reader(RecordReader):
    def end_size(self, tail: bytes) -> int:
        return _END_BYTES

    def _measure(self) -> int:
        head = Fields(self._source.peek(len(_BLOCK_MARK) + 3 * MAX_VARINT_BYTES), "")
        if head.data.startswith(_END_MARK):
            return _END_BYTES
        mark, _, _, length = head.take(len(_BLOCK_MARK)), head.varint(), head.varint(), head.varint()
        return head.position + length + CRC_BYTES if mark == _BLOCK_MARK and length <= self._header.max_payload() else 0

    def _parse(self, fields: Fields, crc: int) -> Record | None:
        if fields.data.startswith(_END_MARK):
            _, frames, *checksums = _END_FIELDS.unpack(fields.data)
            return End(int.from_bytes(frames, "little"), *checksums)
        fields.take(len(_BLOCK_MARK))
        return self._block(fields.varint(), fields.varint(), fields.sized(), crc)
