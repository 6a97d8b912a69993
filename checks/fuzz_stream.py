"""Fuzzes the decoder. An input is a stream's fields between separators, to which lengths and checksums are added."""

import contextlib
import io
import zlib
from dataclasses import replace
from itertools import islice
from unittest import mock

import numpy as np
import soundfile
from fuzzing import GOLDEN, assert_finite, fuzz, rnnadpcm, sealed

from rnnadpcm.decoder.restoring import restored
from rnnadpcm.decoder.salvage import Salvager
from rnnadpcm.decoder.scanning import intact_records
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.encoding import encode_file
from rnnadpcm.files.jobs import Running
from rnnadpcm.format import channel
from rnnadpcm.format.container import MAGIC, VERSION
from rnnadpcm.format.container.checksums import crc_of
from rnnadpcm.format.container.fields import Fields, sized
from rnnadpcm.format.container.records import Kind, pack_record
from rnnadpcm.format.container.tags import pack_tags
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.settings import make_settings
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


def archived(subtype):
    """A stream with a recipe."""
    wav, stream = io.BytesIO(), io.BytesIO()
    soundfile.write(wav, np.sin(np.arange(300) / 9) / 8, 8000, subtype, format="WAVEX")
    encode_file(io.BytesIO(wav.getvalue()), stream, EncodeOptions(make_settings(lossless=True)), Running())
    return stream.getvalue()


def test_one(data):
    stream = assemble(data)
    with contextlib.suppress(rnnadpcm.StreamError):
        rnnadpcm.info(io.BytesIO(stream))
    with contextlib.suppress(rnnadpcm.StreamError), open_input(io.BytesIO(stream)) as source:
        reader = StreamReader(source)
        if reader.header.restores:
            for _ in restored(reader, islice(Decoder(reader).pieces(1), MOST_BLOCKS)):
                pass
    kind, *excerpt = [(Decoder,), (Decoder,), (Decoder, 300, 500, 0), (Salvager,)][zlib.crc32(data) % 4]
    with contextlib.suppress(rnnadpcm.StreamError), open_input(io.BytesIO(stream)) as source:
        reader = StreamReader(source)
        for samples in () if reader.header.stored else islice(kind(reader, *excerpt).pieces(1), MOST_BLOCKS):
            assert_finite(samples)


if __name__ == "__main__":
    # Whoever makes a stream can give it the checksum of whatever it decodes to.
    channel.checksum = lambda samples: mock.ANY
    short = [path for path in sorted(GOLDEN.glob("*.rna")) if not path.name.startswith("long")]
    fuzz(test_one, list(map(take_apart, [*map(in_todays_container, short), archived("PCM_16"), archived("ULAW")])))
