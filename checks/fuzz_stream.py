"""Fuzzes the decoder with streams of both formats and of every kind.

An input is a stream's parts between separators: the header's version and body, then each record's kind and body.
Lengths, checksums and deflation are added afterwards, so that a mutation gets past them.
"""

import contextlib
import io
import zlib
from unittest import mock

from fuzzing import ONE_THREAD, Pipe, assert_finite, fuzz, rnnadpcm, sealed, short_streams

from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.decoding import DecodeOptions, decode_file, open_decoder, verify_file
from rnnadpcm.format import channel
from rnnadpcm.format.container import MAGIC, packet_blocks
from rnnadpcm.format.container.checksums import CRC_BYTES, RecordsChecksum, crc_of
from rnnadpcm.format.container.fields import Fields, sized, unsigned, varint
from rnnadpcm.format.container.records import MARK, Block, Kind, Side, block_place, pack_record, record_overhead
from rnnadpcm.format.packets import framing
from rnnadpcm.format.recipe.steps import RAW_DEFLATE
from rnnadpcm.system.inputs import Input

SEPARATOR = b"\xf0SEP"
INDEX_END = b"\xf0IDX"
"""An end record's part is its index, this, and the fields before its trailer size."""
AS_IT_IS, SEALED = 0, 1
"""Two more kinds of part: bytes such as a stored file's, and a record of format 1, which lacks only its checksum."""
MOST_SAMPLES = 1 << 19
"""A few bytes may stand for any amount of audio. A stream that claims more than this is read, but not decoded."""


def pack_part(kind, body, seed, trailer_bytes):
    if kind == AS_IT_IS:
        return body
    if kind == SEALED:
        return sealed(body, seed)
    if kind == Kind.PACKETS:
        return packet_blocks.sealed_block(packet_blocks.HEAD_MARK + body[4:], int.from_bytes(body[:4]), seed)
    if kind in (Kind.RECIPE, Kind.METADATA):
        body = zlib.compress(body, wbits=RAW_DEFLATE)
    if kind == Kind.END:
        index, _, fields = body.rpartition(INDEX_END)
        body = fields + varint(trailer_bytes) + index
        body += unsigned(len(body) + 2 + record_overhead(len(body) + 2), 2)
    return pack_record(kind, body, seed)


def assemble(data):
    first, *parts = data.split(SEPARATOR)
    header = sealed(MAGIC + first[:1] + sized(first[1:]))
    records, trailer_bytes = [], 0
    for part in filter(None, parts):
        records.append(pack_part(part[0], part[1:], crc_of(header), trailer_bytes))
        trailer_bytes = 0 if part[0] in (AS_IT_IS, Kind.BLOCK, Kind.PACKETS) else trailer_bytes + len(records[-1])
    return b"".join([header, *records])


def take_apart(stream):
    reader = StreamReader(Input(io.BytesIO(stream), "seed"))
    header, start = reader.header, reader.records_at
    parts = [bytes([header.version]) + Fields(stream[len(MAGIC) + 1 :], "").sized()]
    parts += [bytes([AS_IT_IS]) + stream[reader.header_bytes : start]] * header.stored
    recipe = b""
    for record in reader.all_records():
        if header.version == 1:
            size = len(stream) - start
            if isinstance(record, Block):
                size = len(bytes([MARK, Kind.BLOCK]) + block_place(header, *record[:2]) + sized(record.payload))
                size += CRC_BYTES
            parts.append(bytes([SEALED]) + stream[start : start + size - CRC_BYTES])
            start += size
        elif isinstance(record, Block) and header.packet_frames:
            parts.append(b"P" + record.frames.to_bytes(4) + varint(record.number) + record.payload)
        elif isinstance(record, Block):
            parts.append(b"R" + block_place(header, *record[:2]) + record.payload)
        elif isinstance(record, Side) and record.kind == Kind.RECIPE:
            recipe += record.body
        elif isinstance(record, Side):
            body = zlib.decompress(record.body, RAW_DEFLATE) if record.kind == Kind.METADATA else record.body
            parts.append(bytes([record.kind]) + body)
        else:
            parts += [b"r" + zlib.decompress(recipe, RAW_DEFLATE)] if recipe else []
            body = Fields(stream[reader.found_end[0] + 2 :], "").sized()[:-2]
            parts.append(
                b"E"
                + record.index_data
                + INDEX_END
                + body.removesuffix(varint(record.trailer_bytes) + record.index_data)
            )
    return SEPARATOR.join(parts)


def claimed_samples(stream):
    reader, frames = StreamReader(Input(io.BytesIO(stream), "stream")), 0
    offset = reader.records_at
    while (found := reader._read_at(offset))[0]:
        record, offset = found
        if not isinstance(record, Side):
            frames = max(frames, getattr(record, "number", 0) * reader.header.block_frames + record.frames)
    return max(frames, reader.header.block_frames * bool(reader.header.packet_frames)) * reader.header.layout.channels


def read_pieces(file, **options):
    with open_decoder(file, DecodeOptions(**options)) as decoder:
        for samples in decoder.pieces(1):
            if decoder.header.layout.depth not in ("float32", "float64"):
                assert_finite(samples)


def push(stream):
    decoder = rnnadpcm.Decoder()
    for start in range(0, len(stream), 100):
        decoder.decode(stream[start : start + 100])
    decoder.finish()


def convert(stream, container):
    decode_file(io.BytesIO(stream), io.BytesIO(), DecodeOptions(container), ONE_THREAD)


WAYS = [
    lambda stream: verify_file(io.BytesIO(stream), ONE_THREAD),
    lambda stream: verify_file(Pipe(stream), ONE_THREAD),
    lambda stream: read_pieces(Pipe(stream)),
    lambda stream: read_pieces(io.BytesIO(stream), start_s=0.035, duration_s=0.02, channel=0),
    lambda stream: read_pieces(io.BytesIO(stream), salvage=True),
    lambda stream: convert(stream, "wav"),
    lambda stream: convert(stream, "flac"),
    push,
]


def test_one(data):
    stream = assemble(data)
    with contextlib.suppress(rnnadpcm.StreamError):
        rnnadpcm.info(io.BytesIO(stream))
    with contextlib.suppress(rnnadpcm.Error):
        if claimed_samples(stream) <= MOST_SAMPLES:
            WAYS[zlib.crc32(data) % len(WAYS)](stream)


if __name__ == "__main__":
    seeds = [take_apart(path.read_bytes()) for path in short_streams()]
    # Whoever makes a stream can give it the checksums of whatever it holds and decodes to.
    channel.checksum, ending = lambda samples: mock.ANY, framing.ending
    framing.ending = lambda *arguments: ending(*arguments)._replace(value=mock.ANY)
    RecordsChecksum.value = mock.ANY
    for seed in seeds:
        verify_file(io.BytesIO(assemble(seed)), ONE_THREAD)
    fuzz(test_one, seeds)
