"""Live recordings that do not have their names yet: finding them, and reading one while it grows."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import sleep
from typing import IO, Any, cast

from rnnadpcm.system.inputs import file_errors
from rnnadpcm.system.partials import RECORDING_SUFFIX, recordings_of, unless_open

_POLL_S = 0.005
"""As long as the shortest packet."""


def is_running(path: str) -> bool:
    """Whether this is the hidden file of a recording whose writer lives."""
    if not path.endswith(RECORDING_SUFFIX):
        return False
    try:
        with unless_open(Path(path)):
            return False
    except OSError as error:
        return isinstance(error, PermissionError if sys.platform == "win32" else BlockingIOError)


def running_recordings(target: str) -> list[str]:
    return [str(path) for path in recordings_of(target) if is_running(str(path))]


def stopped_recordings(target: str) -> list[str]:
    """What is left of recordings that were to have this name, and whose writers failed or were killed."""
    stopped = []
    for path in recordings_of(target):
        with suppress(OSError), unless_open(path):
            stopped += [str(path)] if path.stat().st_size else []
    return stopped


@contextmanager
def following(target: str) -> Iterator[IO[bytes] | str]:
    """The one running recording that is to have this name, to be read like a pipe. Otherwise just the name."""
    # On Windows a reader would keep the recording from being renamed.
    paths = [] if sys.platform == "win32" else running_recordings(target)
    with ExitStack() as stack:
        file: IO[bytes] | str = target
        if len(paths) == 1:
            with file_errors(target), suppress(FileNotFoundError):  # It has just ended, and has its name.
                file = cast(IO[bytes], _Growing(stack.enter_context(io.FileIO(paths[0])), target))
        yield file


class _Growing(io.RawIOBase):
    """A file that ends only when its writer does."""

    def __init__(self, file: io.FileIO, name: str) -> None:
        self._file, self.name = file, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            running = is_running(self._file.name)  # Asked first, so that the writer's last bytes are not missed.
            if (count := self._file.readinto(buffer)) or not running:
                return count or 0
            sleep(_POLL_S)
