"""The folder that keeps compiled code between runs. What is in it gets run, so it must be the user's alone."""

import contextlib
import functools
import hashlib
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path

SEAL_BYTES = 16
PATIENCE_SECONDS = 300
"""How long to wait for another process's work. It takes seconds, unless that process has been suspended."""


@functools.cache
def say_once(level: str, message: str) -> None:
    import logging

    getattr(logging.getLogger("rnnadpcm"), level)(message)


def _folder() -> Path:
    if folder := os.environ.get("RNNADPCM_CACHE"):
        return Path(folder)
    import platformdirs

    default = platformdirs.user_cache_path("rnnadpcm", appauthor=False)
    if not default.is_absolute():
        raise OSError("there is no home folder")
    return default


def _check_private(status: os.stat_result, path: Path) -> None:
    # Root can change the program itself, so a cache that it filled is as safe. Windows has no such owners and modes.
    if sys.platform != "win32":
        if status.st_uid not in (0, os.geteuid()):
            raise PermissionError(f"another user owns {path}")
        if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise PermissionError(f"other users may write to {path}")


def _seal(path: Path, code: bytes) -> bytes:
    return hashlib.blake2b(path.name.encode() + code, digest_size=SEAL_BYTES).digest()


def _read(path: Path) -> bytes | None:
    # The open file is checked as well as its folder, which whoever owns a folder above could have swapped since.
    with contextlib.suppress(OSError), path.open("rb") as file:
        _check_private(os.fstat(file.fileno()), path)
        seal, code = file.read(SEAL_BYTES), file.read()
        if seal == _seal(path, code):
            return code
    return None


def _write(path: Path, code: bytes) -> None:
    import tempfile

    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.touch(0o644)
        draft.write_bytes(_seal(path, code) + code)
        draft.replace(path)


def _warn(error: OSError | RuntimeError) -> None:
    cause = getattr(error, "strerror", None) or error
    advice = "set RNNADPCM_CACHE to a folder that only you can write"
    say_once("warning", f"cannot cache the kernels ({cause}), so each run compiles; {advice}")


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """What is kept under this name, or else what `make` returns. Of processes that ask at once, one calls it."""
    try:
        path = _folder() / name
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _check_private(path.parent.stat(), path.parent)
    except (OSError, RuntimeError) as error:
        _warn(error)
        return make()
    if code := _read(path):
        return code

    import filelock

    with contextlib.ExitStack() as held:
        # The lock only saves work, so a file system without locks is no obstacle.
        with contextlib.suppress(OSError, NotImplementedError):
            held.enter_context(filelock.FileLock(f"{path}.lock", timeout=PATIENCE_SECONDS))
        if code := _read(path):
            return code
        code = make()
        try:
            _write(path, code)
        except OSError as error:
            _warn(error)
    return code
