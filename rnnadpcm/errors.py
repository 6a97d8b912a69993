"""The one family of exceptions. Each message is a single line that names the cause."""

from typing import Literal

Remedy = Literal["overwrite", "raw", "strip", "salvage", "original", "several inputs"]
"""What a caller could ask for to get past an error. Messages name no options: the command line adds its own."""


class Error(Exception):
    """Base of everything that rnnadpcm raises on purpose."""

    def __init__(self, message: str, *, remedy: Remedy | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy


class SettingsError(Error, ValueError):
    """The arguments are out of range, contradict each other, or cannot be met for this audio."""


class AudioError(Error):
    """The audio cannot be read or written, or is past a limit."""


class StreamError(Error):
    """A stream or model file cannot be decoded."""


class DamagedError(StreamError):
    """The bytes are cut, altered or malformed."""


class UnsupportedError(StreamError):
    """The bytes are not ours, or need a version, kind or model that this release lacks."""


class FileError(Error, OSError):
    """A file cannot be opened, read or written, or must not be replaced."""


class AudioWarning(UserWarning):
    """Some samples had to be changed to be coded or returned."""
