"""From a stream to samples: all of it, an excerpt, or what damage has left."""

import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from rnnadpcm.codec.block import decode_block
from rnnadpcm.codec.pipeline import run_in_order, thread_count
from rnnadpcm.errors import DamagedError, SettingsError, StreamError, UnsupportedError
from rnnadpcm.io.container import Block, Header
from rnnadpcm.io.stream_reader import StreamReader
from rnnadpcm.model import Model, builtin_model
from rnnadpcm.settings import Samples


def model_of(header: Header) -> Model:
    if not header.model_data:
        return builtin_model(header.model_ident)
    model = Model.from_bytes(header.model_data)
    if model.ident != header.model_ident:
        raise DamagedError("the stream's model is not the one that its header names")
    return model


class Decoder:
    """Decodes frames `start` to `stop` of one channel or of all, reading only the blocks that hold them."""

    def __init__(self, reader: StreamReader, start: int = 0, stop: int | None = None, channel: int | None = None):
        self.reader, self.header = reader, reader.header
        self.start, self.stop = start, stop
        self.warnings: list[str] = []
        count = self.header.layout.channels
        if channel is not None and channel not in range(count):
            raise SettingsError(f"there is no channel {channel}: the stream has {count}, numbered from 0")
        self.channels = count if channel is None else 1
        self._wanted = None if channel is None else [channel]
        self._model = model_of(self.header)

    @property
    def frames(self) -> int | None:
        """How many will come, which a pipe does not tell."""
        return None if self.reader.source.size is None else self.within(self.reader.end.frames)

    def within(self, frames: int) -> int:
        """How many frames the excerpt has, if the stream has this many."""
        return len(range(frames)[self.start : self.stop])

    def check(self) -> None:
        """Raise now if a file's bytes would stop the decoding later."""
        if self.reader.source.size is not None:
            self.reader.check(self.start, self.stop)

    def pieces(self, threads: int | None = None) -> Generator[Samples, None, None]:
        threads = thread_count(threads, self.header.block_frames * self.channels)
        with closing(run_in_order(self._jobs(), threads, live=self.reader.source.size is None)) as pieces:
            yield from pieces

    def _jobs(self) -> Iterator[Callable[[], Samples]]:
        return (partial(self._decode, block) for block in self.reader.blocks(self.start, self.stop))

    def _decode(self, block: Block) -> Samples:
        samples = decode_block(block.payload, block.frames, self.header.layout, self._model, self._wanted)
        return self._excerpt(block.number, samples)

    def _excerpt(self, number: int, samples: Samples) -> Samples:
        first = number * self.header.block_frames
        return samples[max(0, self.start - first) : None if self.stop is None else max(0, self.stop - first)]


class Salvager(Decoder):
    """Decodes every intact block of a file in its own place, with silence for the rest, and warns of each gap."""

    def __init__(self, reader: StreamReader, start: int = 0, stop: int | None = None, channel: int | None = None):
        super().__init__(reader, start, stop, channel)
        self._offsets, self._end = reader.survey(), reader.find_end()
        self._lost: list[int] = []
        self._length = self._end.frames if self._end else 0
        if self._offsets and not self._end:
            last = reader.block_at(self._offsets[max(self._offsets)])
            self._length = last.number * self.header.block_frames + last.frames

    @property
    def frames(self) -> int:
        return self.within(self._length)

    def check(self) -> None:
        """Damage does not stop a salvage."""

    def pieces(self, threads: int | None = None) -> Generator[Samples, None, None]:
        yield from super().pieces(threads)
        size, rate = self.header.block_frames, self.header.layout.rate
        for first, last in _runs(sorted(self._lost)):
            start, stop = first * size, min((last + 1) * size, self._length)
            where = f"{start / rate:.3f} to {stop / rate:.3f} s (frames {start} to {stop})"
            self.warnings.append(f"a gap from {where} is lost, and was filled with silence")
        if self._end is None:
            self.warnings.append(f"the end is cut or damaged: any audio after {self._length / rate:.3f} s is lost")
        elif len(self._offsets) * size >= self._length and self._blocks_crc() != self._end.blocks_crc:
            self.warnings.append("a block belongs to another stream, so some of the audio is wrong")

    def _jobs(self) -> Iterator[Callable[[], Samples]]:
        size = self.header.block_frames
        for first in range(self.start // size * size, self.start + self.frames, size):
            offset = self._offsets.get(first // size)
            block = None if offset is None else self.reader.block_at(offset)
            yield partial(self._decode_or_mute, block, first // size, min(size, self._length - first))

    def _decode_or_mute(self, block: Block | None, number: int, frames: int) -> Samples:
        try:
            if block and block.frames == frames:
                return self._decode(block)
        except UnsupportedError:
            raise
        except StreamError:
            pass
        self._lost.append(number)
        return self._excerpt(number, np.zeros((frames, self.channels), np.float32))

    def _blocks_crc(self) -> int:
        return zlib.crc32(b"".join(self.reader.block_at(offset).crc for _, offset in sorted(self._offsets.items())))


def _runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive numbers."""
    runs: list[tuple[int, int]] = []
    for number in numbers:
        runs.append((runs.pop()[0] if runs and runs[-1][1] == number - 1 else number, number))
    return runs
