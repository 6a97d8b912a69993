"""An excerpt goes straight to its blocks."""

import io
import zlib

import numpy as np
import pytest

import rnnadpcm
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.format.container import Header
from rnnadpcm.format.container.index import MAX_GROUPS
from rnnadpcm.format.container.records import Kind
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.settings import Layout, Settings
from rnnadpcm.system.inputs import Input


class Counting(io.BytesIO):
    reads = total = 0

    def read(self, count):
        data = super().read(count)
        self.reads, self.total = self.reads + 1, self.total + len(data)
        return data


def payload(number):
    return bytes([number % 251]) * (zlib.crc32(b"%d" % number) % 700 + 1)


def long_stream(blocks, size):
    """With made-up payloads, between large records that an excerpt has no use for."""
    writer = StreamWriter(Header(Layout(48000, 1, "16"), "PCM_16", size, Settings(), 0, bytes(4)))
    records = [writer.packed_header, writer.side(Kind.METADATA, bytes(300_000))]
    records += [writer.block(size, payload(number)) for number in range(blocks)]
    return b"".join([*records, writer.side(Kind.RECIPE, bytes(300_000)), writer.end(blocks * size, 0, 0)])


@pytest.mark.parametrize("blocks", [2, 879, MAX_GROUPS, MAX_GROUPS + 1, 2 * MAX_GROUPS + 3])
def test_an_excerpt_takes_four_reads_and_little_besides_its_blocks(blocks):
    size = 16384
    stream = long_stream(blocks, size)
    for first in 0, blocks // 3, blocks // 2 - 1, blocks - 2:
        file = Counting(stream)
        found = list(StreamReader(Input(file, "long")).blocks(first * size + 5, (first + 1) * size + 5))
        assert [block.payload for block in found] == [payload(first), payload(first + 1)]
        assert file.reads <= 4
        assert file.total < 64_000


def test_the_container_takes_about_fifty_bytes():
    assert len(rnnadpcm.encode(np.zeros(0, np.int16), 16000)) <= 50
