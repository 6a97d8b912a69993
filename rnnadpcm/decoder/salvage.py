"""Decoding what damage has left of a stream."""

import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial

import numpy as np

from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import StreamError, UnsupportedError
from rnnadpcm.format.container import Block
from rnnadpcm.settings import Samples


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

    def pieces(self, threads: int | None = None, *, to_integers: bool = False) -> Generator[Samples, None, None]:
        yield from super().pieces(threads, to_integers=to_integers)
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
