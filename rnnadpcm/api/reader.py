"""A stream that stays open, to be read in pieces as soundfile's `SoundFile` is."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rnnadpcm.api.arguments import format_of, threads, whole
from rnnadpcm.audio.source import clipping_warning
from rnnadpcm.decoder.opening import decoder_for
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import AudioWarning, FileError, SettingsError
from rnnadpcm.format import pcm
from rnnadpcm.format.container.header import MAX_FRAMES
from rnnadpcm.system.frame_queue import FrameQueue
from rnnadpcm.system.inputs import File, open_input


def open(file: File, *, channel: int | None = None, jobs: int | None = 1) -> "Reader":
    """Open a stream, from a path or a binary file object. With more `jobs`, reading in order decodes ahead."""
    return Reader(file, channel=channel, jobs=jobs)


class Reader:
    """Made by `open`. One thread at a time may use it.

    A read after a jump decodes no further than its own end. One that follows on starts a run through the rest of the
    stream, so that reading in pieces decodes each block only once.
    """

    def __init__(self, file: File, *, channel: int | None = None, jobs: int | None = 1) -> None:
        self._channel, self._threads = None if channel is None else whole(channel, "channel"), threads(jobs)
        self._position = self._last_stop = 0
        self._running = False
        """Whether the decoder goes on from `_last_stop` to the end of the stream."""
        with ExitStack() as stack:
            self._source = stack.enter_context(open_input(file))
            self._decoding = stack.enter_context(ExitStack())
            self._stream = StreamReader(self._source)
            self._start(None)
            self.samplerate: int = self._decoder.header.layout.rate
            self.channels: int = self._decoder.channels
            self.frames: int | None = self._stream.end.frames if self.seekable() else None
            """None for a pipe."""
            self._stack = stack.pop_all()
        self.closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.closed = True
        self._stack.close()

    def seekable(self) -> bool:
        return self._source.size is not None

    def tell(self) -> int:
        return self._position

    def seek(self, frames: int, whence: int = os.SEEK_SET) -> int:
        """Move to a frame, counted from the start, from here or from the end, and return its number."""
        if self.frames is None:
            raise FileError(f"{self._source.name}: a pipe cannot seek")
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.frames}
        if whence not in origins:
            raise SettingsError(f"whence must be os.SEEK_SET, os.SEEK_CUR or os.SEEK_END, not {whence!r}")
        position = origins[whence] + whole(frames, "frames")
        if not 0 <= position <= self.frames:
            raise SettingsError(f"there is no frame {position}: the stream has {self.frames}")
        self._position = position
        return position

    def read(
        self, frames: int = -1, dtype: DTypeLike = "float64", always_2d: bool = False, fill_value: float | None = None
    ) -> NDArray[Any]:
        """The next `frames`, or all that are left. At the end there are fewer, unless `fill_value` pads them."""
        bits, frames = pcm.FORMATS[format_of(dtype)].bits, whole(frames, "frames")
        if self.closed:
            raise FileError(f"{self._source.name}: the stream is closed")
        with open_input(self._source):
            samples = self._take(MAX_FRAMES if frames < 0 else frames)
        if bits and (clipped := self._decoder.count_clipped(samples)):
            warnings.warn(clipping_warning(clipped), AudioWarning, stacklevel=2)
        while self._decoder.warnings:
            warnings.warn(self._decoder.warnings.pop(0), AudioWarning, stacklevel=2)
        result = pcm.converted(samples, bits, dtype).copy()
        result = _padded(result, frames, fill_value)
        return result if always_2d or self.channels > 1 else result[:, 0]

    def blocks(
        self,
        blocksize: int,
        overlap: int = 0,
        frames: int = -1,
        dtype: DTypeLike = "float64",
        always_2d: bool = False,
        fill_value: float | None = None,
    ) -> Iterator[NDArray[Any]]:
        """The next `frames`, or all, in arrays of `blocksize`. Each repeats the last `overlap` of the one before."""
        if not 0 <= whole(overlap, "overlap") < whole(blocksize, "blocksize"):
            raise SettingsError(f"overlap must be from 0 to blocksize - 1, not {overlap} of {blocksize}")
        left, repeated = MAX_FRAMES if frames < 0 else frames, self.read(0, dtype, always_2d)
        while len(new := self.read(min(blocksize - len(repeated), left), dtype, always_2d)):
            block, left = np.concatenate([repeated, new]), left - len(new)
            repeated = block[blocksize - overlap :].copy()
            yield _padded(block, blocksize, fill_value)

    def _take(self, frames: int) -> NDArray[Any]:
        if not frames:
            return self._waiting.peek(0)
        header, ahead = self._stream.header, self._position - self._last_stop
        if not self.seekable() or header.stored:
            if not self._running or ahead < 0:
                self._start(None)
        elif not (self._last_stop and 0 <= ahead < header.block_frames):
            self._start(self._position + frames)
        elif not self._running:
            self._start(None)
        # An error ends the decoder, and a later read must not take that for the end of the audio.
        running, self._running = self._running, False
        while self._last_stop < self._position and self._waiting.fill(self._pieces, 1):
            self._last_stop += len(self._waiting.take(self._position - self._last_stop))
        self._waiting.fill(self._pieces, frames)
        samples = self._waiting.take(frames)
        self._position = self._last_stop = self._position + len(samples)
        self._running = running
        return samples

    def _start(self, stop: int | None) -> None:
        """Decode from here to `stop`, or else start a run."""
        if not self.seekable() and self._source.position > self._stream.header_bytes:
            raise FileError(f"{self._source.name}: a pipe cannot be read on after an error")
        self._decoding.close()
        self._decoder = self._decoding.enter_context(
            decoder_for(self._stream, lambda _: (self._position, stop), self._channel)
        )
        self._pieces = self._decoding.enter_context(closing(self._decoder.pieces(self._threads)))
        self._waiting, self._last_stop, self._running = FrameQueue(self._decoder.channels), self._position, stop is None


def _padded(samples: NDArray[Any], frames: int, fill_value: float | None) -> NDArray[Any]:
    if fill_value is None or len(samples) >= frames:
        return samples
    return np.concatenate([samples, np.full((frames - len(samples), *samples.shape[1:]), fill_value, samples.dtype)])
