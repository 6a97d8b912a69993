"""Outputs that appear whole or not at all, and never in place of their input."""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, cast

from rnnadpcm.errors import FileError, SettingsError
from rnnadpcm.system.access import EVERYONE, Access
from rnnadpcm.system.inputs import File, Input, Scratch, file_errors, name_of
from rnnadpcm.system.partials import Batch, ExistsError, Partial
from rnnadpcm.system.pipes import WholeWriter


class Output(NamedTuple):
    file: IO[bytes]
    rewritable: bool
    """True for a new file of our own; False for a pipe, a device or a caller's file object."""


@dataclass(frozen=True)
class Planned:
    """An output whose name we chose. It is always a regular file: a pipe that has the name is not written to."""

    path: str
    allowed: int = EVERYONE
    """The permissions that it may take from its source."""
    batch: Batch | None = None
    """With one, the file appears when that is committed."""

    def __fspath__(self) -> str:
        return self.path


def is_direct(target: File) -> bool:
    """Whether bytes written to `target` reach their reader at once, so that they cannot be taken back."""
    if not isinstance(target, str | os.PathLike):
        return True
    if isinstance(target, Planned | Scratch):
        return False
    path = Path(target)
    return str(path).startswith(("/dev/fd/", "/dev/stdout")) or path.is_fifo() or path.is_char_device()


@contextmanager
def open_output(
    target: File, *, overwrite: bool, source: Input | None = None, recording: bool = False
) -> Iterator[Output]:
    """A path is written under a hidden name, and renamed once it is whole and on disk.

    It takes the time and permissions of `source`, which must not change meanwhile, or else the permissions of the
    file that it replaces. What has been written of a `recording` is kept, under its hidden name, after a failure.
    """
    status = _regular_status(source)
    with file_errors(name_of(target)), ExitStack() as stack:
        if not isinstance(target, str | os.PathLike):
            output = Output(stack.enter_context(_borrowed(target, status)), rewritable=False)
        elif isinstance(target, Scratch):
            output = Output(stack.enter_context(Path(target).open("w+b")), rewritable=True)
        elif is_direct(target):
            with suppress(FileNotFoundError):
                _refuse_input(name_of(target), Path(target).stat(), status)
            output = Output(stack.enter_context(Path(target).open("wb")), rewritable=False)
        else:
            planned = target if isinstance(target, Planned) else Planned(os.fsdecode(target))
            file = stack.enter_context(_renamed_when_whole(planned, overwrite, source, recording))
            output = Output(file, rewritable=True)
        yield output
        if source:
            source.check_unchanged()


def refuse_inputs(target: str, inputs: Iterable[str]) -> None:
    """For an output that is made from many files: `open_output` guards only one."""
    for path in inputs:
        with suppress(FileNotFoundError, NotADirectoryError):
            if _same_file(Path(path).stat(), Path(target).stat()) or Path(path).resolve() == Path(target).resolve():
                raise FileError(f"{target}: is an input, which is never overwritten")


def _regular_status(source: Input | None) -> os.stat_result | None:
    return source.status if source and source.status and stat.S_ISREG(source.status.st_mode) else None


def _refuse_input(name: str, existing: os.stat_result, source: os.stat_result | None) -> None:
    if source and _same_file(existing, source):
        raise FileError(f"{name}: is the input, which is never overwritten")


def _same_file(one: os.stat_result, other: os.stat_result) -> bool:
    """Some network drives number every file 0. There, files that are alike in size and time count as the same."""
    alike = (one.st_size, one.st_mtime_ns) == (other.st_size, other.st_mtime_ns)
    return os.path.samestat(one, other) and (one.st_ino != 0 or alike)


@contextmanager
def _borrowed(file: object, source: os.stat_result | None) -> Iterator[IO[bytes]]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
        raise SettingsError(f"expected a path or a binary file object, not {type(file).__name__}")
    borrowed = cast(IO[bytes], file)
    if isinstance(getattr(file, "raw", file), io.FileIO):
        _refuse_input(name_of(borrowed), os.fstat(borrowed.fileno()), source)
    yield cast(IO[bytes], WholeWriter(file)) if isinstance(file, io.RawIOBase) else borrowed
    borrowed.flush()


@contextmanager
def _renamed_when_whole(target: Planned, overwrite: bool, source: Input | None, recording: bool) -> Iterator[IO[bytes]]:
    status = _regular_status(source)
    access = status and Access.of(status).for_copy().within(target.allowed)
    if os.path.lexists(target):
        with suppress(FileNotFoundError):  # A link to nothing.
            existing = Path(target).stat()
            _refuse_input(target.path, existing, status)
            if stat.S_ISDIR(existing.st_mode):
                raise FileError(f"{target.path}: is a folder")
            access = access or Access.of(existing)
        if not overwrite:
            raise ExistsError.at(target.path)
    with Batch() as own:
        own.partials.append(partial := Partial(target.path, access, overwrite=overwrite, recording=recording))
        yield partial.file
        partial.file.flush()
        if status:
            with suppress(OSError):
                os.utime(partial.path, ns=(status.st_atime_ns, status.st_mtime_ns))
        if target.batch:
            target.batch.partials.append(own.partials.pop())
        partial.precious |= source is not None and source.size is None  # A pipe cannot be read again.
        for error in own.commit().values():
            raise FileError(f"{error}; the output is kept as {partial.path}") if partial.precious else error
