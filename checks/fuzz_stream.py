"""Fuzzes the decoder. An input is a stream's fields between separators, to which lengths and checksums are added."""

import contextlib
import io
import zlib
from dataclasses import replace
from itertools import islice
from unittest import mock

from fuzzing import GOLDEN, assert_finite, fuzz, rnnadpcm, sealed

from rnnadpcm.decoder.salvage import Salvager
from rnnadpcm.decoder.scanning import intact_records
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.format import channel
from rnnadpcm.format.container import MAGIC, VERSION
from rnnadpcm.format.container.checksums import crc_of
from rnnadpcm.format.container.fields import Fields, sized
from rnnadpcm.format.container.records import Kind, pack_record
from rnnadpcm.format.container.tags import pack_tags
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.system.inputs import Input, open_input

SEPARATOR = b"\xf0SEP"
MOST_BLOCKS = 6
"""A valid stream may stand for any amount of silence, so only its start is decoded."""


def assemble(data):
    """From the header's body, then each record's kind and body."""
    body, *parts = data.split(SEPARATOR)
    header = sealed(MAGIC + bytes([VERSION]) + sized(body))
    records = [pack_record(part[0], part[1:], crc_of(header)) for part in parts if part]
    return b"".join([header, *records])


def take_apart(stream):
    reader = StreamReader(Input(io.BytesIO(stream), "seed"))
    parts = [Fields(stream[len(MAGIC) + 1 :], "").sized()]
    for start, stop, _ in intact_records(reader.source, reader.records, reader.records_at, len(stream)):
        parts.append(stream[start + 1 : start + 2] + Fields(stream[start + 2 : stop], "").sized())
    return SEPARATOR.join(parts)


def in_todays_container(path):
    """A golden stream's blocks and tags."""
    with open_input(path) as source:
        reader = StreamReader(source)
        writer = StreamWriter(replace(reader.header, version=VERSION))
        records = [writer.side(Kind.TAGS, pack_tags(reader.tags))]
        records += [writer.block(block.frames, block.payload) for block in reader.blocks()]
        return b"".join([writer.packed_header, *records, writer.end(*reader.end[:3])])


def test_one(data):
    stream = assemble(data)
    with contextlib.suppress(rnnadpcm.StreamError):
        rnnadpcm.info(io.BytesIO(stream))
    kind, *excerpt = [(Decoder,), (Decoder,), (Decoder, 300, 500, 0), (Salvager,)][zlib.crc32(data) % 4]
    with contextlib.suppress(rnnadpcm.StreamError), open_input(io.BytesIO(stream)) as source:
        for samples in islice(kind(StreamReader(source), *excerpt).pieces(1), MOST_BLOCKS):
            assert_finite(samples)


if __name__ == "__main__":
    # Whoever makes a stream can give it the checksum of whatever it decodes to.
    channel.checksum = lambda samples: mock.ANY
    short = [path for path in sorted(GOLDEN.glob("*.rna")) if not path.name.startswith("long")]
    fuzz(test_one, [take_apart(in_todays_container(path)) for path in short])
