"""Listing the files that a command line names, folders included."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rnnadpcm.audio.signatures import RECORDING_SUFFIXES, suffix_of
from rnnadpcm.system.partials import is_partial


class Entry(NamedTuple):
    path: str
    relative: str
    """Its place under an output folder, with / between the parts."""
    size: int = 0
    named: bool = False
    """Whether the user named the file itself, and not a folder above it."""
    empty_folder: bool = False
    problem: str | None = None

    @property
    def suffix(self) -> str:
        """Its extension. The ._a.wav of metadata that macOS leaves beside each a.wav has none."""
        return "" if self.relative.rpartition("/")[2].startswith("._") else suffix_of(self.path)


def walk(inputs: Sequence[str], exclude: str | None = None) -> Iterator[Entry]:
    """The files in a stable order, without those under the folder `exclude`. Links are followed.

    A lone folder stands for its contents. Among other inputs it keeps its name.
    """
    excluded = {_identity(Path(exclude).stat())} if exclude and Path(exclude).is_dir() else set()
    for path in inputs:
        if Path(path).is_dir():
            name = Path(os.path.normpath(Path(path).absolute())).name
            yield from _visit(path, name if len(inputs) > 1 else "", excluded)
        else:
            yield from _visit(path, Path(path).name, excluded, named=True)


def find_recordings(inputs: Sequence[str]) -> list[Entry]:
    """The files that were named, those in folders whose extension is one for audio or streams, and any problems."""
    entries = {entry.path: entry for entry in walk(inputs) if not entry.empty_folder}.values()
    return [entry for entry in entries if entry.named or entry.problem or entry.suffix in RECORDING_SUFFIXES]


def _visit(path: str, relative: str, barred: set[tuple[int, int]], *, named: bool = False) -> Iterator[Entry]:
    """`barred` holds the output folder and the folders above this one, to which a link may lead back."""
    try:
        status = os.stat(path)  # noqa: PTH116  (Here and below, a Path for each file would double the time.)
        names = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else None  # noqa: PTH208
    except OSError as error:
        yield Entry(path, relative, problem=error.strerror)
        return
    if names is None:
        readable = named or stat.S_ISREG(status.st_mode)
        yield Entry(path, relative, status.st_size, named, problem=None if readable else "not a regular file")
    elif _identity(status) not in barred:
        if relative and not names:
            yield Entry(path, relative, empty_folder=True)
        barred = barred | {_identity(status)}
        for name in names:
            if not is_partial(name):
                yield from _visit(os.path.join(path, name), f"{relative}/{name}".lstrip("/"), barred)  # noqa: PTH118


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
