"""Finding a stream's records, in order or by seeking. Nothing here decodes."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import takewhile

from rnnadpcm.decoder.scanning import intact_records
from rnnadpcm.errors import DamagedError
from rnnadpcm.format.container.checksums import RecordsChecksum
from rnnadpcm.format.container.fields import may_skip
from rnnadpcm.format.container.header import read_header
from rnnadpcm.format.container.index import Index
from rnnadpcm.format.container.packet_blocks import PacketRecordReader
from rnnadpcm.format.container.records import MARK, Block, End, Kind, Record, RecordReader, Side
from rnnadpcm.format.container.tags import parse_tags
from rnnadpcm.format.container.version1 import Version1Reader
from rnnadpcm.system.inputs import Input

_TAIL_BYTES = 1 << 12
"""Read from the end of a file at once. It holds the end record of an hour at 16 kHz, index and all."""
_AHEAD_BYTES = 1 << 22
"""An excerpt's blocks are fetched in one read up to this size, since on object storage each read is a request."""
_PIPED_RECIPE_BYTES = 1 << 24
"""As much of a pipe's recipe is held, for the metadata in it."""
_DESCRIPTIONS = Kind.TAGS, Kind.METADATA


class StreamReader:
    """Several of its iterators may be in use at once on a file. A pipe can be gone through only once."""

    def __init__(self, source: Input) -> None:
        self.source = source
        self.header, self.seed, old_tags = read_header(source)
        version2 = PacketRecordReader if self.header.packet_frames else RecordReader
        self.records = (Version1Reader if self.header.version == 1 else version2)(source, self.header, self.seed)
        self.header_bytes = source.position
        original = self.header.original
        self.records_at = self.header_bytes + ((original.stored_bytes or 0) if original else 0)
        self._descriptions: dict[int, bytes] = {Kind.TAGS: old_tags, Kind.METADATA: b""}
        self._described = self.header.version == 1
        self._leading: tuple[int, RecordsChecksum] | None = None
        self._piped_recipe: list[bytes] = []
        self._piped_recipe_bytes = 0

    @property
    def tags(self) -> dict[str, str]:
        """From a pipe, those that follow the audio are known only once it has all been read."""
        return parse_tags(self._description(Kind.TAGS))

    @property
    def metadata(self) -> bytes:
        """What the source said of its audio besides tags. A pipe gives it as it gives tags."""
        return self._description(Kind.METADATA)

    @cached_property
    def end(self) -> End:
        """The end record. Asking for it uses up a pipe, unless its blocks have all been read."""
        if self.source.size is None:
            self.check()
            return self.end
        if self.found_end is None:
            raise DamagedError("the stream is cut short, or its end is damaged", remedy="salvage")
        return self.found_end[1]

    @cached_property
    def found_end(self) -> tuple[int, End] | None:
        """The offset and the content of a file's end record, if it is intact."""
        size = self.source.size
        assert size is not None
        if size <= self.records_at:
            return None
        self.source.seek(max(self.records_at, size - _TAIL_BYTES))
        offset = max(self.records_at, size - self.records.end_size(self.source.peek(size - self.source.position)))
        self.source.seek(offset)
        self.source.peek(size - offset)
        record = self.records.read()
        return (offset, record) if isinstance(record, End) and self.source.position == size else None

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        """The blocks that hold frames `start` to `stop`, with their bytes and their order checked."""
        size = self.header.block_frames
        if self.source.size is None or (start == 0 and (stop is None or stop >= self.end.frames)):
            # A pipe is read to its end, which alone shows that it was whole.
            for block in self._all_blocks():
                if start < block.number * size + block.frames and (stop is None or block.number * size < stop):
                    yield block
            return
        stop = self.end.frames if stop is None else min(stop, self.end.frames)
        if start >= stop:
            return
        first, last = start // size, (stop - 1) // size
        number, offset = self._seek_near(first, last)
        for record in self._in_order(offset, number):
            if isinstance(record, Block) and record.number >= first:
                yield record
                if record.number == last:
                    return

    def check(self, start: int = 0, stop: int | None = None) -> None:
        """Raise if the bytes that hold these frames are damaged."""
        for _ in self.blocks(start, stop):
            pass

    def trailer(self) -> Iterator[Side]:
        """The records of a file that follow its blocks."""
        offset = self._blocks_end
        while True:
            record, offset = self._read_at(offset)
            if isinstance(record, End):
                return
            if not isinstance(record, Side):
                raise DamagedError("the stream is damaged after its audio")
            yield record

    def recipe(self) -> Iterator[bytes]:
        """The bodies of the recipe's records. A pipe gives those that have passed, if `holds_whole_recipe`."""
        if self.source.size is None:
            return iter(self._piped_recipe)
        return (side.body for side in self.trailer() if side.kind == Kind.RECIPE)

    @property
    def holds_whole_recipe(self) -> bool:
        return self._piped_recipe_bytes <= _PIPED_RECIPE_BYTES

    def stored_pieces(self) -> Iterator[bytes]:
        """The bytes of a stored file, unchecked."""
        for offset in range(self.header_bytes, self.records_at, _AHEAD_BYTES):
            self._go_to(offset)
            yield (piece := self.source.read(min(_AHEAD_BYTES, self.records_at - offset)))
            if not piece:
                return

    def describe_with(self, sides: list[Side]) -> None:
        """Take the tags and the metadata from these records, and read no others for them."""
        self._described = True
        for side in sides:
            self._note(side)

    def block_at(self, offset: int) -> Block:
        if isinstance(block := self._read_at(offset)[0], Block):
            return block
        raise DamagedError("the file changed while it was being read")

    @cached_property
    def _blocks_end(self) -> int:
        trailer_bytes = self.end.trailer_bytes
        assert self.found_end
        if self.found_end[0] - trailer_bytes < self.records_at:
            raise DamagedError("the end record is malformed")
        return self.found_end[0] - trailer_bytes

    def _description(self, kind: Kind) -> bytes:
        if not self._described:
            self._read_leading()
            if self.source.size is not None:
                for side in takewhile(lambda side: side.kind != Kind.RECIPE, self.trailer()):
                    self._note(side)
            self._described = True
        return self._descriptions[kind]

    def _note(self, side: Side) -> None:
        if side.kind in _DESCRIPTIONS:
            self._descriptions[side.kind] = side.body
        elif side.kind == Kind.RECIPE and self.source.size is None:
            self._piped_recipe_bytes += len(side.body)
            if side.body and self.holds_whole_recipe:
                self._piped_recipe.append(side.body)

    def _read_leading(self) -> tuple[int, RecordsChecksum]:
        """The end and the checksum of the records before the first block. A pipe can pass them only once."""
        if self._leading is None:
            offset, checksum = self.records_at, RecordsChecksum()
            while self._may_skip_at(offset):
                record, offset = self._read_at(offset)
                if not isinstance(record, Side):
                    raise DamagedError("the stream is cut or damaged before its audio")
                checksum.add_other(record.crc)
                self._note(record)
            self._leading = offset, checksum
        return self._leading[0], copy(self._leading[1])

    def _may_skip_at(self, offset: int) -> bool:
        self._go_to(offset)
        head = self.source.peek(2)
        return len(head) == 2 and head[0] == MARK and may_skip(head[1])

    def _go_to(self, offset: int) -> None:
        source = self.source
        while source.size is None and source.position < offset:
            if not source.read(min(offset - source.position, _AHEAD_BYTES)):
                return
        source.seek(offset if source.size is None else min(offset, source.size))

    def _read_at(self, offset: int) -> tuple[Record | None, int]:
        """The record at an offset, and the offset after it."""
        self._go_to(offset)
        return self.records.read(), self.source.position

    def _all_blocks(self) -> Iterator[Block]:
        self._read_leading()
        return (record for record in self.all_records() if isinstance(record, Block))

    def all_records(self) -> Iterator[Record]:
        """Through the end record, with each one checked. Those that were read for the tags are left out."""
        offset, checksum = self._read_leading() if self._leading else (self.records_at, RecordsChecksum())
        blocks_end, in_trailer = self.records_at, False
        for record in self._in_order(offset, 0):
            start, offset = offset, self.source.position
            # The records checksum does not tell where the other records stand among the blocks.
            if (isinstance(record, Block) and in_trailer) or (
                isinstance(record, End) and record.trailer_bytes != start - blocks_end
            ):
                raise DamagedError("a record is missing, repeated or out of its place")
            if isinstance(record, Block):
                checksum.add_block(record.crc)
                blocks_end = offset
            elif isinstance(record, Side):
                checksum.add_other(record.crc)
                self._note(record)
                in_trailer |= blocks_end > self.records_at and record.kind in list(Kind)
            elif record.records_crc != checksum.value:
                raise DamagedError("a record is missing, or belongs to another stream")
            elif self.source.peek(1):
                raise DamagedError("there are more bytes after the end of the stream")
            else:
                self.end = record
            yield record

    def _in_order(self, offset: int, number: int) -> Iterator[Record]:
        """The records from an offset through the end record, where the first block must be `number`."""
        size = self.header.block_frames
        frames, total = number * size, None if self.source.size is None else self.end.frames
        record: Record | None = None
        while not isinstance(record, End):
            record, offset = self._read_at(offset)
            if record is None:
                raise DamagedError(f"the stream is cut or damaged {self._at(frames)}")
            if isinstance(record, Block):
                if record.number * size != frames or self.header.stored:
                    raise DamagedError(f"blocks are missing, repeated or out of order {self._at(frames)}")
                if total is not None and record.frames != min(size, total - frames):
                    raise DamagedError(f"block {record.number} does not fit the stream's length")
                frames += record.frames
            elif isinstance(record, End) and record.frames != frames and not self.header.stored:
                raise DamagedError(f"blocks are missing {self._at(frames)}")
            yield record

    @cached_property
    def _index(self) -> Index | None:
        return Index(self.end.index_data, self._blocks_end) if self.end.index_data else None

    def _seek_near(self, first: int, last: int) -> tuple[int, int]:
        """The number and the offset of block `first`, or of one shortly before it."""
        if self._index:
            number, offset, size = self._index.locate(first, last)
            self.source.seek(offset)
            self.source.peek(min(size, _AHEAD_BYTES))
            return number, offset
        number, offset = 0, self.records_at
        low, high = offset, self._blocks_end
        while number < first and low < high:
            middle = (low + high) // 2
            found = intact_records(self.source, self.records, middle, high)
            start, stop, block = next((each for each in found if isinstance(each[2], Block)), (0, 0, None))
            if isinstance(block, Block) and block.number <= first:
                number, offset, low = block.number, start, stop
            else:
                high = middle
        return number, offset

    def _at(self, frame: int) -> str:
        return "after the stored file" if self.header.stored else f"at {frame / self.header.layout.rate:.2f} s"
