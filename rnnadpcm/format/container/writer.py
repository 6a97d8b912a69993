"""Packing one stream's records in their order. Each method returns the next bytes of the stream."""

from rnnadpcm.errors import AudioError
from rnnadpcm.format.container import packet_blocks
from rnnadpcm.format.container.checksums import RecordsChecksum, crc_of
from rnnadpcm.format.container.header import Header, pack_header
from rnnadpcm.format.container.index import IndexBuilder, width_of
from rnnadpcm.format.container.records import (
    MAX_BODY_BYTES,
    End,
    Kind,
    block_place,
    pack_end,
    pack_record,
    record_overhead,
)

_INDEX_HEAD_BYTES = 3
"""Its first byte, and what it can add to the end record's length field."""


class StreamWriter:
    def __init__(self, header: Header) -> None:
        self.header, self.packed_header = header, pack_header(header)
        self._seed = crc_of(self.packed_header)
        self._checksum, self._index = RecordsChecksum(), IndexBuilder()
        self._blocks = self._offset = self._blocks_end = 0

    def side(self, kind: int, body: bytes) -> bytes:
        """A record that the samples do not depend on. It may come before the blocks or after them."""
        if len(body) > MAX_BODY_BYTES:
            raise AudioError(f"the metadata takes {len(body):,} bytes, and the limit is {MAX_BODY_BYTES:,}")
        record = pack_record(kind, body, self._seed)
        self._checksum.add_other(crc_of(record))
        self._offset += len(record)
        return record

    def block(self, frames: int, payload: bytes) -> bytes:
        body = block_place(self.header, self._blocks, frames) + payload
        return self._entered(pack_record(Kind.BLOCK, body, self._seed), payload)

    def block_head(self) -> bytes:
        """In a live stream a block is this, its packets, and its `block_tail`."""
        return packet_blocks.head(self._blocks)

    def block_tail(self, frames: int, packets: bytes) -> bytes:
        record = packet_blocks.sealed_block(self.block_head() + packets, frames, self._seed)
        return self._entered(record, packets)[-packet_blocks.TAIL_BYTES :]

    def _entered(self, record: bytes, payload: bytes) -> bytes:
        if len(payload) > self.header.max_payload():
            raise AudioError(f"block {self._blocks} takes {len(payload):,} bytes, more than the format allows")
        self._checksum.add_block(crc_of(record))
        self._index.add(self._blocks, self._offset)
        self._blocks += 1
        self._blocks_end = self._offset = self._offset + len(record)
        return record

    def end(self, frames: int, source_crc: int, decoded_crc: int, file_crc: int = 0) -> bytes:
        trailer_bytes, index = self._offset - self._blocks_end, self._index.pack(self._blocks_end)
        end = End(frames, source_crc, decoded_crc, self._checksum.value, file_crc, trailer_bytes, index)
        return pack_end(self.header, end, self._seed)

    def block_overhead(self, number: int, frames: int, *, only: bool) -> int:
        """The most bytes that a block takes beyond its payload, with its share of the index unless it is alone."""
        place, most = len(block_place(self.header, number, frames)), self.header.max_payload()
        index = 0 if only else width_of(most) + (_INDEX_HEAD_BYTES if number == 0 else 0)
        return place + record_overhead(place + most) + index

    def end_overhead(self, frames: int, trailer_bytes: int) -> int:
        """The bytes of the end record without its index."""
        return len(pack_end(self.header, End(frames, 0, 0, 0, trailer_bytes=trailer_bytes), self._seed))
