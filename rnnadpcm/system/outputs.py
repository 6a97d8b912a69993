"""Outputs that appear whole or not at all, and never in place of their input."""

import io
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from rnnadpcm.errors import FileError, SettingsError
from rnnadpcm.system.inputs import File, file_errors, name_of

PARTIAL_SUFFIX = ".rnapart"


class Output(NamedTuple):
    file: IO[bytes]
    rewritable: bool
    """True for a new file of our own; False for a pipe, a device or a caller's file object."""


def is_direct(target: File) -> bool:
    """Whether bytes written to `target` reach their reader at once, so that they cannot be taken back."""
    if not isinstance(target, str | os.PathLike):
        return True
    path = Path(target)
    return str(path).startswith(("/dev/fd/", "/dev/stdout")) or path.is_fifo() or path.is_char_device()


@contextmanager
def open_output(target: File, *, overwrite: bool, source: os.stat_result | None = None) -> Iterator[Output]:
    """Write under a hidden name and rename on success. The file takes the time and privacy of a regular `source`."""
    if source and not stat.S_ISREG(source.st_mode):
        source = None
    with file_errors(name_of(target)):
        if not isinstance(target, str | os.PathLike):
            if isinstance(target, io.TextIOBase) or not hasattr(target, "write"):
                raise SettingsError(f"expected a path or a binary file object, not {type(target).__name__}")
            if isinstance(getattr(target, "raw", None), io.FileIO):
                _refuse_input(name_of(target), os.fstat(target.fileno()), source)
            yield Output(target, rewritable=False)
            target.flush()
            return
        path = Path(target)
        if os.path.lexists(path):
            if path.exists():
                _refuse_input(str(path), path.stat(), source)
            if is_direct(path):
                with path.open("wb") as file:
                    yield Output(file, rewritable=False)
                return
            if path.is_dir():
                raise FileError(f"{path}: is a folder")
            if not overwrite:
                raise FileError(f"{path}: already exists", remedy="overwrite")
        with _renamed_when_whole(path, source) as file:
            yield Output(file, rewritable=True)


def refuse_inputs(target: str, inputs: Iterable[str]) -> None:
    """For an output that is made from many files: `open_output` guards only one."""
    if Path(target).exists() and any(Path(path).exists() and Path(path).samefile(target) for path in inputs):
        raise FileError(f"{target}: is an input, which is never overwritten")


def remove_partials(targets: Iterable[str]) -> None:
    """Delete what killed writers left of these outputs. Others' partial files may be in use, and stay."""
    prefixes: dict[str, set[str]] = {}
    for target in targets:
        folder, name = os.path.split(target)
        prefixes.setdefault(folder, set()).add(_partial_prefix(name))
    for folder, ours in prefixes.items():
        for partial in Path(folder).glob(f".*{PARTIAL_SUFFIX}"):
            if partial.name.partition("-")[0] in ours:
                with suppress(OSError):
                    partial.unlink()


def _refuse_input(name: str, existing: os.stat_result, source: os.stat_result | None) -> None:
    if source and os.path.samestat(existing, source):
        raise FileError(f"{name}: is the input, which is never overwritten")


def _partial_prefix(name: str) -> str:
    # A hash, since the name itself may already be as long as the file system allows.
    return f".{zlib.crc32(os.fsencode(name)):08x}"


@contextmanager
def _renamed_when_whole(path: Path, source: os.stat_result | None) -> Iterator[IO[bytes]]:
    partial = path.parent / f"{_partial_prefix(path.name)}-{os.urandom(6).hex()}{PARTIAL_SUFFIX}"
    permissions = source.st_mode & 0o666 | 0o600 if source else 0o666
    try:
        with open(partial, "x+b", opener=lambda name, flags: os.open(name, flags, permissions)) as file:
            yield file
        if source:
            os.utime(partial, ns=(source.st_atime_ns, source.st_mtime_ns))
        partial.replace(path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise
