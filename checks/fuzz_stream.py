"""Fuzzes the decoder. An input is a stream's fields between separators, to which lengths and checksums are added."""

import contextlib
import io
import zlib
from itertools import islice
from unittest import mock

from fuzzing import GOLDEN, assert_finite, fuzz, rnnadpcm, sealed

from rnnadpcm.decoder.salvage import Salvager
from rnnadpcm.decoder.stream import Decoder
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.format import channel, container
from rnnadpcm.system.inputs import open_input

SEPARATOR = b"\xf0SEP"
MOST_BLOCKS = 6
"""A valid stream may stand for any amount of silence, so only its start is decoded."""


def assemble(data):
    """From the header's body, then each block's number and shortfall and its payload, then the end's frames."""
    body, *parts = data.split(SEPARATOR)
    header = sealed(container.MAGIC + b"\1" + container._sized(body))
    seed = container.seed_of(header)
    pairs = zip(parts[::2], parts[1::2], strict=False)
    blocks = [sealed(container.BLOCK_MARK + place + container._sized(payload), seed) for place, payload in pairs]
    blocks_crc = zlib.crc32(b"".join(map(container.crc_of, blocks)))
    end = container.pack_end(container.End(int.from_bytes(b"".join(parts[-1:])[:5], "little"), 0, 0, blocks_crc), seed)
    return b"".join([header, *blocks, end])


def take_apart(path):
    with open_input(path) as source:
        reader = StreamReader(source)
        parts = [container._Fields(container.pack_header(reader.header)[5:], "").sized()]
        for block in reader.blocks():
            shortfall = reader.header.block_frames - block.frames
            parts += [container._varint(block.number) + container._varint(shortfall), block.payload]
        return SEPARATOR.join([*parts, reader.end.frames.to_bytes(5, "little")])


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
    channel._checksum = lambda samples: mock.ANY
    fuzz(test_one, [take_apart(path) for path in sorted(GOLDEN.glob("*.rna")) if not path.name.startswith("long")])
