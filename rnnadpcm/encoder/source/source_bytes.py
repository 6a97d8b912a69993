"""A source's bytes in order, for a second reader that follows behind the one that reads its audio."""

import os
from typing import IO, Protocol

from rnnadpcm.system.inputs import Input, file_errors

_KEPT_BYTES = 1 << 24
"""A pipe's copy starts afresh after this much, so that a long recording does not fill the temporary folder."""


class SourceBytes(Protocol):
    def take(self, count: int) -> bytes:
        """The next `count` bytes, or fewer at the end."""


class FileBytes:
    def __init__(self, source: Input) -> None:
        self._source, self._position = source, 0

    def take(self, count: int) -> bytes:
        # The file's own position is put back, since a library may be reading through the same descriptor.
        source, file, data = self._source, self._source.file, b""
        with file_errors(source.name):
            before = file.tell()
            file.seek(source.origin + self._position)
            while len(data) < count and (part := file.read(count - len(data))):
                data += part
            file.seek(before)
        self._position += len(data)
        return data


class PipeBytes:
    """Copies all that is read from a pipe, and keeps at least what has not been taken."""

    def __init__(self, source: Input, copy: IO[bytes]) -> None:
        self.whole = True
        """Whether the copy still starts where the pipe did."""
        self._source, self._copy, self._position = source, copy, 0
        source.tap(self._append)

    def take(self, count: int) -> bytes:
        # A reader of audio may leave the bytes after it unread.
        while (missing := self._position + count - self._copy.seek(0, os.SEEK_END)) > 0 and self._source.read(missing):
            pass
        self._copy.seek(self._position)
        data = self._copy.read(count)
        self._position += len(data)
        if self._position > _KEPT_BYTES and self._copy.seek(0, os.SEEK_END) - self._position < _KEPT_BYTES:
            self._drop_taken()
        return data

    def as_file(self) -> Input:
        """Read the pipe to its end, and give all of it. The copy must be whole."""
        for _ in self._source.pieces():
            pass
        self._copy.seek(0)
        return Input(self._copy, self._source.name)

    def _append(self, data: bytes) -> None:
        self._copy.seek(0, os.SEEK_END)
        self._copy.write(data)

    def _drop_taken(self) -> None:
        self._copy.seek(self._position)
        rest = self._copy.read()
        self._copy.truncate(0)
        self._append(rest)
        self.whole, self._position = False, 0
