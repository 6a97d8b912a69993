"""Decoding and encoding through libsndfile."""

import os
from collections.abc import Iterator
from typing import IO

import numpy as np
import soundfile

from rnnadpcm.audio.source import CHUNK_FRAMES, Audio, depth_of
from rnnadpcm.errors import AudioError
from rnnadpcm.settings import Exact

_UNKNOWN_FRAMES = 1 << 62


class UnreadableError(AudioError):
    """One library cannot read this rightly, though another may."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} cannot be read")
        self.what = what


class Sound(soundfile.SoundFile):  # type: ignore[misc]
    """While it is open, nothing else may read or move the file."""

    failed, frames_read = False, 0

    def __init__(self, file: IO[bytes], *arguments: object, **options: object) -> None:
        # By descriptor, so that only content counts. A copy, since libsndfile closes it when it fails.
        super().__init__(os.dup(file.fileno()), *arguments, **options)

    def seekable(self) -> bool:
        """soundfile would seek after every read, which loses audio in MP3 and in FLAC of unknown length."""
        return False

    def flush(self) -> None:
        """soundfile would wait for the disk on every close."""

    def audio(self) -> Audio:
        """With no chunks yet."""
        frames = self.frames if self.frames < _UNKNOWN_FRAMES else None
        return Audio(self.samplerate, self.channels, self.subtype, frames)

    def chunks(self, limit: int | None = None) -> Iterator[Exact]:
        """Up to the end, the limit or an error, which sets `failed`."""
        limit = _UNKNOWN_FRAMES if limit is None else limit
        exact_type = np.float32 if depth_of(self.subtype) == "16" else np.float64
        while self.frames_read < limit and not self.failed:
            chunk = np.full((min(CHUNK_FRAMES, limit - self.frames_read), self.channels), np.nan, exact_type)
            try:
                chunk = self.read(out=chunk)
            except soundfile.LibsndfileError:
                # The error hides the count, but the frames before it were delivered.
                chunk, self.failed = chunk[~np.isnan(chunk[:, -1])], True
            if not len(chunk):
                return
            self.frames_read += len(chunk)
            yield chunk


def open_sound(file: IO[bytes], what: str, *, rewind: bool = True) -> Sound:
    """`what` names the format, should libsndfile refuse it."""
    if rewind:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
    try:
        return Sound(file)
    except soundfile.LibsndfileError as error:
        raise UnreadableError(what) from error
