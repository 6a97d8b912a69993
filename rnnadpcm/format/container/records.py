"""The records that follow the header. Each has a mark, a kind, a length, a body and a checksum."""

from enum import IntEnum
from typing import NamedTuple

from rnnadpcm.errors import AudioError, DamagedError
from rnnadpcm.format.container.checksums import CRC_BYTES, crc_of, peek_sealed, sealed
from rnnadpcm.format.container.fields import MAX_VARINT_BYTES, Fields, may_skip, sized, unsigned, varint
from rnnadpcm.format.container.header import MAX_FRAMES, Header, newer_release
from rnnadpcm.system.inputs import Input

MARK = 0xB5
MAX_BODY_BYTES = 1 << 25
"""Of any record but a block."""
SMALLEST_BLOCK_BYTES = 10
_BACK_BYTES = 2
"""An end record's body closes with the record's size, so that it can be found from the end of a file."""


class Kind(IntEnum):
    BLOCK = ord("R")
    PACKETS = ord("P")
    """A block of a live stream, which `packet_blocks` lays out."""
    END = ord("E")
    TAGS = ord("t")
    METADATA = ord("m")
    RECIPE = ord("r")


class Block(NamedTuple):
    number: int
    frames: int
    payload: bytes
    crc: int


class Side(NamedTuple):
    """A record that the samples do not depend on."""

    kind: int
    body: bytes
    crc: int


class End(NamedTuple):
    frames: int
    source_crc: int
    decoded_crc: int
    records_crc: int
    file_crc: int = 0
    """Of the source file, where the stream restores it."""
    trailer_bytes: int = 0
    """What lies between the last block and the end record."""
    index_data: bytes = b""


Record = Block | Side | End


def pack_record(kind: int, body: bytes, seed: int) -> bytes:
    return sealed(bytes([MARK, kind]) + sized(body), seed)


def record_overhead(body_bytes: int) -> int:
    return 2 + len(varint(body_bytes)) + CRC_BYTES


def block_place(header: Header, number: int, frames: int) -> bytes:
    """What a block's body has before its payload."""
    return varint(number) + varint(header.block_frames - frames)


def pack_end(header: Header, end: End, seed: int) -> bytes:
    if end.frames > MAX_FRAMES:
        raise AudioError(f"the audio is longer than the limit of {MAX_FRAMES:,} frames")
    checksums = [end.source_crc, end.records_crc]
    checksums += [] if header.lossless else [end.decoded_crc]
    checksums += [end.file_crc] if header.restores else []
    body = varint(end.frames) + b"".join(unsigned(crc, CRC_BYTES) for crc in checksums)
    body += varint(end.trailer_bytes) + end.index_data
    body_bytes = len(body) + _BACK_BYTES
    return pack_record(Kind.END, body + unsigned(body_bytes + record_overhead(body_bytes), _BACK_BYTES), seed)


class RecordReader:
    """Reads the records of one stream, at the input's position."""

    def __init__(self, source: Input, header: Header, seed: int) -> None:
        self._source, self._header, self._seed = source, header, seed

    def claimed_size(self) -> int:
        """What the bytes here say that their record takes, or 0 if they cannot start one."""
        try:
            size = self._measure()
        except DamagedError:
            return 0
        return size if self._source.size is None or size <= self._source.size - self._source.position else 0

    def read(self) -> Record | None:
        """The intact record that starts here. If there is none, the position stays."""
        size = self.claimed_size()
        if not size or (data := peek_sealed(self._source, size, self._seed)) is None:
            return None
        try:
            record = self._parse(Fields(data[:-CRC_BYTES], ""), crc_of(data))
        except DamagedError:
            return None
        self._source.seek(self._source.position + size)
        return record

    def end_size(self, tail: bytes) -> int:
        """The size of the end record, going by a file's last bytes."""
        return int.from_bytes(tail[-CRC_BYTES - _BACK_BYTES : -CRC_BYTES], "little")

    def _measure(self) -> int:
        head = Fields(self._source.peek(2 + MAX_VARINT_BYTES), "")
        mark, kind, length = *head.take(2), head.varint()
        most = self._header.max_payload() + 2 * MAX_VARINT_BYTES if kind == Kind.BLOCK else MAX_BODY_BYTES
        return head.position + length + CRC_BYTES if mark == MARK and length <= most else 0

    def _parse(self, fields: Fields, crc: int) -> Record | None:
        kind, _ = fields.take(2)[1], fields.varint()
        if kind == Kind.BLOCK:
            return self._block(fields.varint(), fields.varint(), fields.rest(), crc)
        if kind == Kind.END:
            return self._end(fields)
        if may_skip(kind):
            return Side(kind, fields.rest(), crc)
        raise newer_release(f"a record of kind {kind:#04x}")

    def _block(self, number: int, shortfall: int, payload: bytes, crc: int) -> Block | None:
        size = self._header.block_frames
        fits = shortfall < size and (number + 1) * size - shortfall <= MAX_FRAMES
        return Block(number, size - shortfall, payload, crc) if fits else None

    def _end(self, fields: Fields) -> End | None:
        frames, source_crc, records_crc = fields.varint(), fields.unsigned(CRC_BYTES), fields.unsigned(CRC_BYTES)
        decoded_crc = source_crc if self._header.lossless else fields.unsigned(CRC_BYTES)
        file_crc = fields.unsigned(CRC_BYTES) if self._header.restores else 0
        trailer_bytes, index_data = fields.varint(), fields.take(fields.left - _BACK_BYTES)
        if frames > MAX_FRAMES or fields.unsigned(_BACK_BYTES) != len(fields.data) + CRC_BYTES:
            return None
        return End(frames, source_crc, decoded_crc, records_crc, file_crc, trailer_bytes, index_data)
