"""Finding a stream's blocks: in order, by seeking, or among damage. Nothing here decodes."""

import zlib
from collections.abc import Iterator
from functools import cached_property

from rnnadpcm.errors import DamagedError
from rnnadpcm.format import container
from rnnadpcm.format.container import BLOCK_MARK, END_BYTES, Block, End
from rnnadpcm.system.inputs import Input

_SCAN_BYTES = 1 << 14


class StreamReader:
    def __init__(self, source: Input) -> None:
        self.source = source
        self.header, self._seed = container.read_header(source)
        self._first_block_at = source.position

    @cached_property
    def end(self) -> End:
        """The end record. Asking for it uses up a pipe, unless its blocks have all been read."""
        if self.source.size is None:
            self.check()
            return self.end
        if end := self.find_end():
            return end
        raise DamagedError("the stream is cut short, or its end is damaged")

    def find_end(self) -> End | None:
        """The end record of a file, if it is intact."""
        assert self.source.size is not None
        self.source.seek(max(self._first_block_at, self.source.size - END_BYTES))
        return container.read_end(self.source, self._seed)

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        """The blocks that hold frames `start` to `stop`, with their bytes and their order checked."""
        size = self.header.block_frames
        if self.source.size is None:
            # A pipe is read to its end, which alone shows that it was whole.
            for block in self._in_order(0):
                if start < block.number * size + block.frames and (stop is None or block.number * size < stop):
                    yield block
            return
        frames = self.end.frames
        stop = frames if stop is None else min(stop, frames)
        if start >= stop and frames:
            return
        for block in self._in_order(self._seek_near(start // size)):
            if block.frames != min(size, frames - block.number * size):
                raise DamagedError(f"block {block.number} does not fit the stream's length")
            if block.number >= start // size:
                yield block
            if stop <= (block.number + 1) * size < frames:
                return

    def check(self, start: int = 0, stop: int | None = None) -> None:
        """Raise if the bytes that hold these frames are damaged."""
        for _ in self.blocks(start, stop):
            pass

    def survey(self) -> dict[int, int]:
        """The offset of every intact block of a file, by its number, wherever it lies."""
        offsets: dict[int, int] = {}
        self.source.seek(self._first_block_at)
        while found := self._next_intact():
            offsets.setdefault(found[1].number, found[0])
        return offsets

    def block_at(self, offset: int) -> Block:
        self.source.seek(offset)
        if block := container.read_block(self.source, self.header, self._seed):
            return block
        raise DamagedError("the file changed while it was being read")

    def _in_order(self, number: int) -> Iterator[Block]:
        """From block `number`, which starts here, through the end record."""
        from_start, blocks_crc = number == 0, 0
        frames = number * self.header.block_frames
        while block := container.read_block(self.source, self.header, self._seed):
            if block.number * self.header.block_frames != frames:
                raise DamagedError(f"blocks are missing, repeated or out of order {self._at(frames)}")
            frames += block.frames
            blocks_crc = zlib.crc32(block.crc, blocks_crc)
            yield block
        end = container.read_end(self.source, self._seed)
        if end is None:
            raise DamagedError(f"the stream is cut or damaged {self._at(frames)}")
        if end.frames != frames:
            raise DamagedError(f"blocks are missing {self._at(frames)}")
        if from_start and end.blocks_crc != blocks_crc:
            raise DamagedError("a block belongs to another stream")
        if self.source.peek(1):
            raise DamagedError("there are more bytes after the end of the stream")
        self.end = end

    def _seek_near(self, number: int) -> int:
        """Bisect the file to block `number`, or to the last intact one before it. Returns the number reached."""
        assert self.source.size is not None
        best_offset, best_number = self._first_block_at, 0
        low, high = best_offset, self.source.size
        while best_number < number and low < high:
            middle = (low + high) // 2
            self.source.seek(middle)
            found = self._next_intact(high)
            if found and found[1].number <= number:
                best_offset, best_number, low = found[0], found[1].number, self.source.position
            else:
                high = middle
        self.source.seek(best_offset)
        return best_number

    def _next_intact(self, before: int | None = None) -> tuple[int, Block] | None:
        """The offset and content of the next intact block that starts before an offset."""
        source = self.source
        while (before is None or source.position < before) and len(window := source.peek(_SCAN_BYTES)) > 1:
            mark_at = window.find(BLOCK_MARK)
            offset = source.position + (len(window) - 1 if mark_at < 0 else mark_at)
            source.seek(offset)
            if mark_at >= 0:
                if block := container.read_block(source, self.header, self._seed):
                    return offset, block
                source.seek(offset + 1)
        return None

    def _at(self, frame: int) -> str:
        return f"at {frame / self.header.layout.rate:.2f} s"
