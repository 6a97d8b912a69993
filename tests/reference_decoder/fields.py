"""The notation of format-1.md: fields, checksums, and what it means to be invalid."""

import zlib

import numpy as np


class InvalidStream(Exception):
    pass


def require(condition, what):
    if not condition:
        raise InvalidStream(f"bad {what}")


def checksum_of_samples(samples):
    # Adding +0 turns -0 into +0.
    return zlib.crc32((samples + np.float32(0)).astype("<f4").tobytes())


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
        require(size <= self.left(), "length")
        self.position += size
        return self.data[self.position - size : self.position]

    def rest(self):
        return self.take(self.left())

    def unsigned(self, bits):
        return int.from_bytes(self.take(bits // 8), "little")

    def varint(self):
        number = 0
        for place in range(6):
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
