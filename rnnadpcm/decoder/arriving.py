"""Decoding a stream while it arrives, without waiting for any byte that the samples so far do not need."""

from collections.abc import Callable, Generator

import numpy as np

from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.errors import DamagedError
from rnnadpcm.format.container import Block
from rnnadpcm.format.container.packet_blocks import HEAD_MARK, TAIL_BYTES, head, is_tail
from rnnadpcm.format.container.records import End
from rnnadpcm.format.model import Model
from rnnadpcm.format.packets.decoding import BlockDecoder
from rnnadpcm.settings import Samples

_LONGEST_HEAD_BYTES = 32
"""A record of any version has told its size within this many."""
_PIECE_BYTES = 1 << 16
_DOUBTFUL_PACKETS = 8
"""A packet's check lets about one wrong packet in five pass, so this many before one that fails are not trusted."""

Arrivals = Generator[Samples | None, None, None]


def arrivals(reader: StreamReader, model: Model, decode: Callable[[Block], Samples]) -> Arrivals:
    """The samples of a pipe, and None whenever it has given all that its input holds, until the end record.

    Packets are decoded while the reader stands before their block. Then it reads and checks that as it would any other.
    """
    source, header, records = reader.source, reader.header, reader.all_records()
    number, record = 0, None
    while not isinstance(record, End):
        while source.buffered < len(HEAD_MARK):
            yield None
        if header.packet_frames and source.peek(len(HEAD_MARK)) == HEAD_MARK:
            packets = BlockDecoder(header, model)
            yield from _packets(reader, packets, number)
            if not isinstance(record := next(records), Block) or record.frames != packets.frames:
                raise DamagedError(f"block {number} does not fit its packets")
            number += 1
            continue
        while source.buffered < (reader.records.claimed_size() or _LONGEST_HEAD_BYTES):
            yield None
        if isinstance(record := next(records), Block):
            yield decode(record)


def _packets(reader: StreamReader, packets: BlockDecoder, number: int) -> Arrivals:
    """A block's packets. It ends when the block's tail has arrived too."""
    source, opening = reader.source, head(number)

    def damage(where: str) -> DamagedError:
        seconds = (number * reader.header.block_frames + packets.frames) / reader.header.layout.rate
        return DamagedError(f"the stream is damaged {where} {seconds:.2f} s")

    fed = len(opening)
    while source.buffered < fed:
        yield None
    if source.peek(fed) != opening:
        raise damage("at")
    while not packets.ended:
        while source.buffered == fed:
            yield None
        piece = source.peek(min(source.buffered, fed + _PIECE_BYTES))[fed:]
        fed += len(piece)
        try:
            packets.add(piece)
        except DamagedError:
            yield from packets.take()
            raise damage("at") from None
        yield from packets.take()
    tail_at = fed - len(packets.unread)
    while source.buffered < tail_at + TAIL_BYTES:
        yield None
    # Without this, the reader would search on for a tail, and wait for the bytes.
    if not is_tail(source.peek(tail_at + TAIL_BYTES), tail_at, reader.seed):
        raise damage("before")


def packets_of_cut_block(reader: StreamReader, model: Model, offset: int, number: int) -> Samples:
    """What can be decoded of a block that has lost its tail, if it starts at this offset of a file."""
    source, header, opening = reader.source, reader.header, head(number)
    packets = BlockDecoder(header, model)
    source.seek(offset)
    try:
        if source.read(len(opening)) == opening:
            packets.add(source.read(header.max_payload()))
        sound = packets.take()
    except DamagedError:
        sound = packets.take()[:-_DOUBTFUL_PACKETS]
    return np.concatenate([np.empty((0, header.layout.channels), np.float32), *sound])
