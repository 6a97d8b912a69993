"""Decoding what damage has left of a stream."""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rnnadpcm.decoder.arriving import packets_of_cut_block
from rnnadpcm.decoder.scanning import intact_records
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import StreamError, UnsupportedError
from rnnadpcm.format.container.checksums import RecordsChecksum
from rnnadpcm.format.container.records import SMALLEST_BLOCK_BYTES, Block, Kind, Side
from rnnadpcm.settings import Samples

_UNFINISHED = -1
"""In place of an offset: the block of packets that was being written when a recording stopped."""


class _Found(NamedTuple):
    """An intact block."""

    offset: int
    frames: int
    crc: int


class Salvager(Decoder):
    """Decodes every intact block of a file in its own place, with silence for the rest, and warns of each gap."""

    def __init__(self, reader: StreamReader, start: int = 0, stop: int | None = None, channel: int | None = None):
        super().__init__(reader, start, stop, channel)
        self._lost: list[int] = []
        self._end = reader.found_end and reader.found_end[1]
        self._checksum = RecordsChecksum()
        found, self._unreadable_bytes = self._survey()
        self._places, self._length, self._left_out = self._lay_out(found)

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
        if self._left_out:
            seconds = self._left_out * size / rate
            self.warnings.append(f"the gaps are longer than this file could hold, so {seconds:.3f} s were left out")
        if self._end is None:
            self.warnings.append(f"the end is cut or damaged: any audio after {self._length / rate:.3f} s is lost")
        elif len(self._places) * size >= self._length and self._checksum.value != self._end.records_crc:
            self.warnings.append(
                "the audio is whole, but tags or other bytes of the source are lost"
                if self._unreadable_bytes
                else "a record is missing or belongs to another stream, so some of the audio may be wrong"
            )

    def _survey(self) -> tuple[dict[int, _Found], int]:
        """Every intact block by its number, in order, and how many bytes belong to no intact record."""
        reader = self.reader
        stop = reader.found_end[0] if reader.found_end else reader.source.size or 0
        found: dict[int, _Found] = {}
        descriptions: dict[int, Side] = {}
        unreadable_bytes, after = stop - reader.records_at, reader.records_at
        for offset, after, record in intact_records(reader.source, reader.records, reader.records_at, stop):
            unreadable_bytes -= after - offset
            if isinstance(record, Block):
                found.setdefault(record.number, _Found(offset, record.frames, record.crc))
            elif isinstance(record, Side):
                self._checksum.add_other(record.crc)
                if record.kind in (Kind.TAGS, Kind.METADATA):
                    descriptions[record.kind] = record
        if self.header.packet_frames and self._end is None:
            number = max(found, default=-1) + 1
            self._unfinished = packets_of_cut_block(reader, self._form.model, after, number)
            if len(self._unfinished):
                found[number] = _Found(_UNFINISHED, len(self._unfinished), 0)
        reader.describe_with(list(descriptions.values()))
        found = dict(sorted(found.items()))
        for block in found.values():
            self._checksum.add_block(block.crc)
        return found, unreadable_bytes

    def _lay_out(self, found: dict[int, _Found]) -> tuple[dict[int, int], int, int]:
        """The blocks' offsets by their places in the output, its frames, and how many blocks of silence it omits.

        A stream can claim any length, so no more blocks are filled in than a file of this size could have held.
        """
        size, spare = self.header.block_frames, (self.reader.source.size or 0) // SMALLEST_BLOCK_BYTES
        last = max(found, default=None)
        frames = self._end.frames if self._end else 0 if last is None else last * size + found[last].frames
        count = -(-frames // size)
        places: dict[int, int] = {}
        left_out = 0
        for number in [*(number for number in found if number < count), count]:
            left_out = max(number - len(places) - spare, 0)
            if number < count:
                places[number - left_out] = found[number].offset
        return places, frames - left_out * size, left_out

    def _jobs(self) -> Iterator[Callable[[], Samples]]:
        size = self.header.block_frames
        for first in range(self.start // size * size, self.start + self.frames, size):
            offset = self._places.get(first // size)
            if offset == _UNFINISHED:
                yield partial(self._excerpt, first, self._unfinished[:, self._wanted or slice(None)])
                continue
            block = None if offset is None else self.reader.block_at(offset)._replace(number=first // size)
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
        return self._excerpt(number * self.header.block_frames, np.zeros((frames, self.channels), np.float32))


def _runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive numbers."""
    runs: list[tuple[int, int]] = []
    for number in numbers:
        runs.append((runs.pop()[0] if runs and runs[-1][1] == number - 1 else number, number))
    return runs
