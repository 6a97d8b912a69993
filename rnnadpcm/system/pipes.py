"""Pipes and sockets, which may take or give fewer bytes than were asked, or none just now."""

import io
import os
from time import monotonic, sleep
from typing import IO, Any

_RETRY_S = 0.002
_POLL_S = 0.05
"""How soon an idle pipe's reader notices that it is to end."""
_GRACE_S = 0.5
"""A recorder that got the same signal has this long to send its last samples."""
_LARGEST_PIPE_BYTES = 1 << 20


def read_some(file: IO[bytes], count: int) -> bytes:
    """Empty only at the end. A non-blocking file gives None while its writer pauses."""
    while (data := file.read(count)) is None:
        sleep(_RETRY_S)
    return data


class WholeWriter(io.RawIOBase):
    """Writes all that it is given to an unbuffered file."""

    def __init__(self, file: io.RawIOBase) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        while left:
            if written := self._file.write(left):
                left = left[written:]
            else:
                sleep(_RETRY_S)
        return len(whole)


class EarlyEnd:
    """Ends the reading of a pipe on request, as if its writer had closed it, without losing what has arrived."""

    def __init__(self) -> None:
        self.requested = False
        self._deadline: float | None = None
        self._bytes_left = _LARGEST_PIPE_BYTES

    def request(self) -> None:
        self.requested = True

    def read_some(self, file: IO[bytes], count: int) -> bytes:
        from select import select

        # Windows cannot wait on a pipe, but there Ctrl-C reaches the writer too, which then closes it.
        while self._bytes_left > 0:
            if self.requested and self._deadline is None:
                self._deadline = monotonic() + _GRACE_S
            wait = _POLL_S if self._deadline is None else max(0, self._deadline - monotonic())
            if os.name != "posix" or select([file], [], [], wait)[0]:
                data = read_some(file, count)
                self._bytes_left -= len(data) if self.requested else 0
                return data
            if self._deadline is not None:
                self._bytes_left = 0
        return b""
