"""Files, pipes and file objects behind one reader that can look ahead."""

import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

from rnnadpcm.errors import Error, FileError, SettingsError
from rnnadpcm.system import pipes

_SMALLEST_READ, _LARGEST_READ = 1 << 12, 1 << 22


@dataclass(frozen=True)
class Scratch:
    """A private temporary file that stands for another, whose name it has in messages."""

    path: str
    name: str

    def __fspath__(self) -> str:
        return self.path


class Input:
    """Binary input, counted from where the file stood. `size` is None for a pipe, which cannot seek."""

    def __init__(self, file: IO[bytes], name: str, status: os.stat_result | None = None) -> None:
        self.file, self.name, self.status = file, name, status
        self.size: int | None = None
        self.position = 0
        self.origin = 0
        self._listener: Callable[[bytes], None] | None = None
        self._buffer, self._used = b"", 0
        self._read_some = pipes.read_some
        if stat.S_ISREG(status.st_mode) if status else _can_seek(file):
            self.origin = file.tell()
            self.size = file.seek(0, os.SEEK_END) - self.origin
            file.seek(self.origin)

    def peek(self, count: int) -> bytes:
        """The next `count` bytes, or fewer at the end, without moving on."""
        missing = count - (len(self._buffer) - self._used)
        if missing > 0:
            parts = [self._buffer[self._used :]]
            with file_errors(self.name):
                # In bounded pieces, so that a false length allocates no more than is there.
                while missing > 0 and (
                    part := self._read_some(self.file, min(max(missing, _SMALLEST_READ), _LARGEST_READ))
                ):
                    parts.append(part)
                    if self._listener:
                        self._listener(part)
                    missing -= len(part)
            self._buffer, self._used = b"".join(parts), 0
        return self._buffer[self._used : self._used + count]

    @property
    def buffered(self) -> int:
        """How many bytes can be had without waiting."""
        return len(self._buffer) - self._used

    def await_more(self) -> bool:
        """Wait for whatever arrives next. Returns whether anything did."""
        return len(self.peek(wanted := self.buffered + 1)) == wanted

    def peek_some(self, least: int, most: int) -> bytes:
        """Like `peek(most)`, but a pipe waits only for `least`, and gives what has arrived."""
        if self.size is None:
            self.peek(least)
            most = min(most, self.buffered)
        return self.peek(most)

    def read(self, count: int) -> bytes:
        data = self.peek(count)
        self.seek(self.position + len(data))
        return data

    def read_some(self, unit: int, most: int) -> bytes:
        """Like `read(most)`, but a pipe gives as many whole units as have arrived, once there is one."""
        count = len(self.peek_some(min(unit, most), most))
        return self.read(count - count % unit or count)

    def seek(self, position: int) -> None:
        """Move to `position`. A pipe can only move within what has been peeked."""
        self._used += position - self.position
        self.position = position
        if not 0 <= self._used <= len(self._buffer):
            self.file.seek(self.origin + position)
            self._buffer, self._used = b"", 0

    def pieces(self) -> Iterator[bytes]:
        """All that is left."""
        while piece := self.read(_LARGEST_READ):
            yield piece

    def rewound(self) -> "Input":
        """This file from its start again, wherever a library has left its descriptor."""
        self.file.seek(0, os.SEEK_END)
        self.file.seek(self.origin)
        self.position, self._buffer, self._used = 0, b"", 0
        return self

    def tap(self, listener: Callable[[bytes], None]) -> None:
        """Show `listener` each byte of a pipe from here on, as it arrives."""
        listener(self._buffer[self._used :])
        self._listener = listener

    def allow_early_end(self) -> pipes.EarlyEnd:
        """For a pipe of the system's."""
        early_end = pipes.EarlyEnd()
        self._read_some = early_end.read_some
        return early_end

    def check_unchanged(self) -> None:
        """Raise if a file was written to since it was opened: what was read may be a mixture."""
        if self.status and self.size is not None:
            now = os.fstat(self.file.fileno())
            if (now.st_size, now.st_mtime_ns) != (self.status.st_size, self.status.st_mtime_ns):
                raise FileError(f"{self.name}: the file changed while it was being read")

    def spooled(self) -> AbstractContextManager[IO[bytes]]:
        """A copy of all that is left, for readers that must seek."""
        return temporary_copy(self.pieces(), self.name)


File = str | os.PathLike[str] | IO[bytes] | Input


def _can_seek(file: IO[bytes]) -> bool:
    try:
        return file.seekable()
    except AttributeError:  # As from a member of a tar that is read as a stream.
        return False


def name_of(file: File) -> str:
    """What to call a file in messages."""
    if isinstance(file, str | os.PathLike) and not isinstance(file, Scratch):
        return os.fsdecode(file)
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "<data>"


@contextmanager
def file_errors(name: str) -> Iterator[None]:
    """Turn the system's errors into ours, under this name. A closed pipe is left for the caller."""
    try:
        yield
    except (FileError, BrokenPipeError):
        raise
    except OSError as error:
        raise FileError(f"{name}: {error.strerror or error}") from error


@contextmanager
def temporary_copy(pieces: Iterable[bytes], name: str) -> Iterator[IO[bytes]]:
    """A rewound file of these bytes. Only a failure to make it is blamed on it, and none from the body."""
    import tempfile

    with ExitStack() as stack:
        with file_errors(f"temporary copy of {name}"), ExitStack() as making:
            copy = making.enter_context(tempfile.TemporaryFile())
            copy.writelines(pieces)
            copy.seek(0)
            stack.push(making.pop_all())
        yield copy


@contextmanager
def open_input(file: File) -> Iterator[Input]:
    """Open a path, or borrow what is open. Our errors from the body get the file's name in front."""
    name = name_of(file)
    with ExitStack() as stack:
        with file_errors(name):
            if isinstance(file, str | os.PathLike):
                file = stack.enter_context(io.FileIO(file))
            elif isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
                raise SettingsError(f"expected a path or a binary file object, not {type(file).__name__}")
            status = os.fstat(file.fileno()) if isinstance(file, io.FileIO) else None
            source = file if isinstance(file, Input) else Input(file, name, status)
        try:
            yield source
        except FileError:
            raise
        except Error as error:
            if not str(error).startswith(f"{name}: "):
                error.args = (f"{name}: {error}",)
            raise
