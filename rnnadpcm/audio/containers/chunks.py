"""Chunks: an identifier, a size and a body. WAV, Wave64, AIFF and CAF differ only in how they spell them."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from rnnadpcm.audio.lookahead import Lookahead

_FOUR_LETTERS = re.compile(rb"[!-~][ -~]{3}")


class Chunk(NamedTuple):
    ident: bytes
    start: int
    """Of its body."""
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


class Style(NamedTuple):
    head: struct.Struct
    alignment: int
    counted_bytes: int = 0
    """How much of the head its size includes."""

    def chunk_at(self, ahead: Lookahead, position: int) -> Chunk | None:
        head = ahead.at(position, self.head.size)
        if len(head) < self.head.size:
            return None
        ident, size = self.head.unpack(head)
        if size < self.counted_bytes or (len(ident) == 4 and not _FOUR_LETTERS.match(ident)):
            return None
        return Chunk(ident, position + self.head.size, size - self.counted_bytes)

    def after(self, ahead: Lookahead, chunk: Chunk) -> int:
        """Where the next chunk starts. Some writers leave out the pad."""
        pad = -chunk.size % self.alignment
        return chunk.end + (0 if not pad or _FOUR_LETTERS.match(ahead.at(chunk.end, 4)) else pad)

    def walk(self, ahead: Lookahead, position: int) -> Iterator[Chunk]:
        while chunk := self.chunk_at(ahead, position):
            yield chunk
            position = self.after(ahead, chunk)

    def split(self, data: bytes) -> Iterator[tuple[bytes, bytes]]:
        """The identifiers and bodies of chunks in memory."""
        return ((chunk.ident, data[chunk.start : chunk.end]) for chunk in self.walk(Lookahead.over(data), 0))

    def pack_head(self, ident: bytes, size: int) -> bytes:
        return self.head.pack(ident, size + self.counted_bytes)

    def pack(self, ident: bytes, body: bytes) -> bytes:
        return self.pack_head(ident, len(body)) + body + bytes(-len(body) % self.alignment)


LITTLE_ENDIAN = Style(struct.Struct("<4sI"), 2)
BIG_ENDIAN = Style(struct.Struct(">4sI"), 2)
