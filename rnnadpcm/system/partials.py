"""Files that are written under a hidden name, and take their own only when they are whole and on disk."""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from rnnadpcm.errors import FileError
from rnnadpcm.system.access import Access, grant
from rnnadpcm.system.inputs import file_errors
from rnnadpcm.system.syncing import error_of, sync_file, sync_folders, sync_together

if sys.platform != "win32":
    import fcntl

_SUFFIX = ".rnapart"
RECORDING_SUFFIX = ".rnalive"
"""For live audio, which cannot be had again. No run clears such a file away."""
_NAME = re.compile(r"\.[0-9a-f]{8}-[0-9a-f]{12}" + re.escape(_SUFFIX))


class ExistsError(FileError):
    def __init__(self, message: str) -> None:
        super().__init__(message, remedy="overwrite")

    @classmethod
    def at(cls, path: str) -> Self:
        return cls(f"{path}: already exists")


class Partial:
    """An output in the making. It is locked while it is open, which tells it from what a killed writer left."""

    def __init__(self, target: str, access: Access | None, *, overwrite: bool, recording: bool = False) -> None:
        self.target, self._overwrite, self.precious = target, overwrite, recording
        suffix = RECORDING_SUFFIX if recording else _SUFFIX
        folder, name = os.path.split(target)
        opener = functools.partial(os.open, mode=0o600 if access else 0o666)
        while True:
            self.path = os.path.join(folder, f"{_prefix(name)}-{os.urandom(6).hex()}{suffix}")
            self.file: IO[bytes] = open(self.path, "x+b", opener=opener)  # noqa: SIM115
            if sys.platform != "win32":
                with suppress(OSError):
                    fcntl.flock(self.file, fcntl.LOCK_EX)
            if os.path.lexists(self.path):  # Else another run cleared it away just before it was locked.
                break
            self.file.close()
        if access:
            grant(self.file.fileno(), access)

    def sync(self) -> None:
        with file_errors(self.target):
            sync_file(self.file.fileno())

    def rename(self) -> None:
        if sys.platform == "win32":
            self.file.close()
        with file_errors(self.target):
            if not self._overwrite:
                # Unlike a rename, a link never replaces. Some file systems have none.
                with suppress(OSError):
                    return os.link(self.path, self.target)
                if os.path.lexists(self.target):
                    raise ExistsError.at(self.target)
            return os.replace(self.path, self.target)

    def close(self) -> None:
        """Whatever still has the hidden name is deleted, unless it is all there is of a recording."""
        with suppress(OSError):
            self.file.close()
        with suppress(OSError):
            if not (self.precious and Path(self.path).stat().st_size):
                os.unlink(self.path)


class Batch:
    """Whole outputs that wait to be synced together, which costs far less than one by one."""

    def __init__(self) -> None:
        self.partials: list[Partial] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self.partials:
            self.partials.pop().close()

    def commit(self) -> dict[str, FileError]:
        """Give each output its name, durably. Returns the errors of those that failed, by name."""
        errors = sync_together({partial.target: partial.sync for partial in self.partials})
        renamed = []
        for partial in self.partials:
            if error := errors.get(partial.target) or error_of(partial.rename):
                errors[partial.target] = error
            else:
                renamed.append(partial.target)
                partial.precious = False
            partial.close()
        self.partials.clear()
        unsynced = sync_folders(map(os.path.dirname, renamed))
        return errors | {target: error for target in renamed if (error := unsynced.get(os.path.dirname(target)))}


def is_partial(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def remove_partials(targets: Iterable[str]) -> None:
    """Delete what killed writers left of these outputs."""
    names: dict[str, list[str]] = {}
    for target in targets:
        folder, name = os.path.split(target)
        names.setdefault(folder, []).append(name)
    for folder in names:
        with suppress(OSError):
            found = list(filter(is_partial, os.listdir(folder or os.curdir)))
            ours = set(map(_prefix, names[folder])) if found else set()
            for name in found:
                if name.partition("-")[0] in ours:
                    _remove_unless_open(Path(folder, name))


def recordings_of(target: str) -> list[Path]:
    """The hidden files of the recordings that are or were to have this name."""
    folder, name = os.path.split(target)
    return sorted(Path(folder).glob(f"{_prefix(name)}-*{RECORDING_SUFFIX}"))


def _remove_unless_open(path: Path) -> None:
    with suppress(OSError), unless_open(path):
        path.unlink()


@contextmanager
def unless_open(path: Path) -> Iterator[None]:
    """Raises while the file's writer lives."""
    if not path.is_file():
        raise FileNotFoundError(path)
    if sys.platform == "win32":
        path.rename(path)
        yield
    else:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            yield


def _prefix(name: str) -> str:
    # A hash, since the name itself may already be as long as the file system allows.
    return f".{hashlib.blake2s(os.fsencode(name), digest_size=4).hexdigest()}"
