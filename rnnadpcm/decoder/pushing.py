"""Decoding a stream that the caller hands over in pieces."""

import io
from collections.abc import Iterator
from typing import IO, cast

from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import DamagedError, UnsupportedError
from rnnadpcm.format.container import Header
from rnnadpcm.format.container.header import OPENING_BYTES, header_bytes
from rnnadpcm.settings import Samples
from rnnadpcm.system.inputs import Input


class _Handed(io.BytesIO):
    """A pipe that holds the latest piece, and never waits for another."""

    def seekable(self) -> bool:
        return False


class PushDecoder:
    def __init__(self) -> None:
        self.header: Header | None = None
        self._source = Input(_Handed(), "<data>")
        self._arrivals: Iterator[Samples | None] | None = None
        self._ended = False

    def add(self, data: bytes) -> list[Samples]:
        """The samples that these bytes complete."""
        source = self._source
        source.file = cast(IO[bytes], _Handed(data))
        source.peek(source.buffered + len(data))
        if self._arrivals is None:
            if source.buffered < header_bytes(source.peek(OPENING_BYTES)):
                return []
            reader = StreamReader(source)
            if reader.header.stored:
                raise UnsupportedError("the stream holds a file as it was, uncoded, and can only be read whole")
            self.header, self._arrivals = reader.header, Decoder(reader).arrivals()
        pieces: list[Samples] = []
        for piece in self._arrivals:
            if piece is None:
                return pieces
            pieces.append(piece)
        if source.buffered:
            raise DamagedError("there are more bytes after the end of the stream")
        self._ended = True
        return pieces

    def finish(self) -> None:
        if not self._ended:
            raise DamagedError("the stream is cut short")
