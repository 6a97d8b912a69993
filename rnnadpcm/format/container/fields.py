"""Numbers and strings of bytes, as every part of the container writes them."""

from rnnadpcm.errors import DamagedError

MAX_VARINT_BYTES = 9
"""Enough for the size of any file."""


class Fields:
    """A cursor over bytes that raises `complaint` where they run out."""

    def __init__(self, data: bytes, complaint: str) -> None:
        self.data, self.complaint, self.position = data, complaint, 0

    @property
    def left(self) -> int:
        return len(self.data) - self.position

    def take(self, count: int) -> bytes:
        if not 0 <= count <= self.left:
            raise DamagedError(self.complaint)
        self.position += count
        return self.data[self.position - count : self.position]

    def rest(self) -> bytes:
        return self.take(self.left)

    def unsigned(self, count: int) -> int:
        return int.from_bytes(self.take(count), "little")

    def varint(self) -> int:
        value = 0
        for place in range(MAX_VARINT_BYTES):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return value
        raise DamagedError(self.complaint)

    def sized(self) -> bytes:
        return self.take(self.varint())


def unsigned(value: int, count: int) -> bytes:
    return value.to_bytes(count, "little")


def varint(value: int) -> bytes:
    digits = bytearray()
    while value >= 0x80:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    digits.append(value)
    return bytes(digits)


def sized(data: bytes) -> bytes:
    return varint(len(data)) + data


def may_skip(kind: int) -> bool:
    """Whether a decoder that does not know this kind of record or header field may go on: lower-case letters."""
    return bool(kind & 0x20)
