"""The notation of format.md: fields, checksums, and the two ways in which a stream is refused."""

import zlib

import numpy as np


class InvalidStream(Exception):
    pass


class NeedsNewerRelease(Exception):
    pass


def require(condition, what):
    if not condition:
        raise InvalidStream(f"bad {what}")


def known(condition, what):
    if not condition:
        raise NeedsNewerRelease(f"unknown {what}")


def may_be_skipped(kind):
    return ord(kind) & 32


def checksum_of_samples(samples):
    return zlib.crc32(np.where(samples == 0, 0, samples).astype(samples.dtype.newbyteorder("<")).tobytes())


def inflate(data):
    try:
        return zlib.decompress(data, wbits=-15)
    except zlib.error:
        raise InvalidStream("bad deflate stream") from None


class Fields:
    """Reads fields one after another."""

    def __init__(self, data):
        self.data = data
        self.position = 0

    def left(self):
        return len(self.data) - self.position

    def starts_with(self, mark):
        return self.data.startswith(mark, self.position)

    def take(self, size):
        require(0 <= size <= self.left(), "length")
        self.position += size
        return self.data[self.position - size : self.position]

    def rest(self):
        return self.take(self.left())

    def unsigned(self, bits):
        return int.from_bytes(self.take(bits // 8), "little")

    def kind(self):
        return chr(self.unsigned(8))

    def varint(self):
        number = 0
        for place in range(9):
            byte = self.unsigned(8)
            number += (byte & 127) << (7 * place)
            if byte < 128:
                return number
        raise InvalidStream("bad varint")

    def sized(self):
        return self.take(self.varint())

    def checksum(self, since, start, what):
        """Read and check the checksum of the bytes from position `since` up to it."""
        expected = zlib.crc32(self.data[since : self.position], start)
        require(self.unsigned(32) == expected, f"checksum of {what}")
        return expected
