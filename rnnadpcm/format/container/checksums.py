"""The checksums of records, of samples and of a source file. Each is zlib's CRC-32."""

import zlib
from collections.abc import Iterable

import numpy as np

from rnnadpcm.format.container.fields import unsigned
from rnnadpcm.settings import Samples
from rnnadpcm.system.inputs import Input

CRC_BYTES = 4


def samples_crc(samples: Samples, crc: int = 0) -> int:
    """Extend the checksum of a run of samples. -0 counts as +0, and is told by its bits so that no NaN changes."""
    bits = samples.view(f"i{samples.itemsize}")
    if bits.min(initial=0) == (negative_zero := -1 << 8 * samples.itemsize - 1):
        bits = bits * (bits != negative_zero)
    return zlib.crc32(np.ascontiguousarray(bits, f"<i{samples.itemsize}").data, crc)


def pieces_crc(pieces: Iterable[Samples]) -> int:
    crc = 0
    for piece in pieces:
        crc = samples_crc(piece, crc)
    return crc


def file_crc(pieces: Iterable[bytes]) -> int:
    crc = 0
    for piece in pieces:
        crc = zlib.crc32(piece, crc)
    return crc


def sealed(data: bytes, seed: int) -> bytes:
    return data + unsigned(zlib.crc32(data, seed), CRC_BYTES)


def crc_of(record: bytes) -> int:
    """The checksum that closes a sealed header or record."""
    return int.from_bytes(record[-CRC_BYTES:], "little")


def peek_sealed(source: Input, size: int, seed: int) -> bytes | None:
    """The next `size` bytes, if they end in their checksum."""
    record = source.peek(size)
    intact = len(record) == size and zlib.crc32(memoryview(record)[:-CRC_BYTES], seed) == crc_of(record)
    return record if intact else None


class RecordsChecksum:
    """Ties records to their stream. Blocks are counted apart from the rest, since a salvage sorts them."""

    def __init__(self) -> None:
        self._blocks = self._others = 0

    def add_block(self, crc: int) -> None:
        self._blocks = zlib.crc32(unsigned(crc, CRC_BYTES), self._blocks)

    def add_other(self, crc: int) -> None:
        self._others = zlib.crc32(unsigned(crc, CRC_BYTES), self._others)

    @property
    def value(self) -> int:
        return self._blocks ^ self._others
