"""Putting files and their names on disk, so that they outlast a crash of the machine."""

import errno
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from rnnadpcm.errors import FileError
from rnnadpcm.system.inputs import file_errors
from rnnadpcm.system.threads import run_in_order

if sys.platform != "win32":
    import fcntl

_SYNC_THREADS = 16
"""Syncs that wait together share one write of the file system's journal."""


def sync_folders(folders: Iterable[str]) -> dict[str, FileError]:
    """Returns the errors of those that failed."""
    return sync_together({folder: functools.partial(sync_folder, folder) for folder in folders})


def sync_together(syncs: dict[str, Callable[[], None]]) -> dict[str, FileError]:
    errors = run_in_order([functools.partial(error_of, sync) for sync in syncs.values()], _SYNC_THREADS)
    return {name: error for name, error in zip(syncs, errors, strict=True) if error}


def error_of(step: Callable[[], None]) -> FileError | None:
    try:
        step()
    except FileError as error:
        return error
    return None


def sync_file(descriptor: int) -> None:
    with _where_supported():
        os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    """Put its names on disk. Windows opens no folders, and no system opens one that may only be written to."""
    with file_errors(folder or os.curdir), suppress(PermissionError):
        descriptor = os.open(folder or os.curdir, os.O_RDONLY)
        try:
            sync_file(descriptor)
            if sys.platform == "darwin":
                with _where_supported():
                    fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # There, fsync stops at the drive's cache.
        finally:
            os.close(descriptor)


@contextmanager
def _where_supported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise
