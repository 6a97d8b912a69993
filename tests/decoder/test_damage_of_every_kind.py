"""Each short golden stream of format 2 is cut, flipped and reordered. The result is an error, or the right audio."""

import io
import random
import warnings
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from conftest import Pipe
from golden.verify import FORMAT_2

import rnnadpcm
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.decoding import ORIGINAL, DecodeOptions, decode_file, open_decoder, verify_file
from rnnadpcm.files.jobs import Running
from rnnadpcm.format.container.checksums import CRC_BYTES, RecordsChecksum, crc_of, sealed
from rnnadpcm.format.container.records import Block, Kind, pack_end
from rnnadpcm.system.inputs import Input

STREAMS = [path for path in sorted(FORMAT_2.glob("*.rna")) if not path.name.startswith("long")]
TRIES = 6
"""Random places in each stream, beside the edges of its records."""
ONE_THREAD = Running(threads=1)


class Golden:
    def __init__(self, path):
        self.data, self.random = path.read_bytes(), random.Random(path.name)
        self.reader = reader = StreamReader(Input(io.BytesIO(self.data), path.name))
        self.header, self.records, edges = reader.header, [], [0, reader.records_at]
        while edges[-1] < len(self.data):
            reader.source.seek(edges[-1])
            self.records.append(reader.records.read())
            edges.append(reader.source.position)
        self.opening, *self.parts = (self.data[start:stop] for start, stop in pairwise(edges))
        near_edges = sorted({place for edge in edges for place in (edge - 1, edge) if 0 <= place < len(self.data)})
        self.places = near_edges[:4] + near_edges[4:][-4:] + self.random.sample(range(len(self.data)), TRIES)
        self.has_unknown_records = any(part[1] not in list(Kind) for part in self.parts)
        self.samples = samples_of(self.data) if self.header.layout.rate else None
        self.file = original_of(io.BytesIO(self.data)) if self.header.restores else None

    def flipped(self, data, place):
        return data[:place] + bytes([data[place] ^ 1 << self.random.randrange(8)]) + data[place + 1 :]


@pytest.fixture(scope="module", params=STREAMS, ids=lambda path: path.stem)
def golden(request):
    return Golden(request.param)


def samples_of(data, **excerpt):
    return rnnadpcm.decode(data, always_2d=True, jobs=1, **excerpt)[0]


def original_of(file):
    decode_file(file, output := io.BytesIO(), DecodeOptions(ORIGINAL), ONE_THREAD)
    return output.getvalue()


def push(data):
    decoder = rnnadpcm.Decoder()
    for start in range(0, len(data), 300):
        decoder.decode(data[start : start + 300])
    decoder.finish()


def assert_refused(golden, data):
    ways = [lambda: samples_of(data), lambda: rnnadpcm.read(Pipe(data), jobs=1), lambda: push(data)]
    for way in ways + [lambda: original_of(io.BytesIO(data))] * golden.header.restores:
        with pytest.raises(rnnadpcm.StreamError):
            way()


def assert_no_wrong_audio(golden, data):
    """An excerpt may miss the damage. A salvage gives the right samples or silence, and warns of any loss."""
    whole = golden.samples
    if golden.header.stored:
        return
    start, stop = len(whole) // 3, len(whole) // 2
    with suppress(rnnadpcm.StreamError):
        np.testing.assert_array_equal(samples_of(data, start=start, stop=stop), whole[start:stop])
    with suppress(rnnadpcm.StreamError), open_decoder(io.BytesIO(data), DecodeOptions(salvage=True)) as decoder:
        saved = np.concatenate([whole[:0], *decoder.pieces(1)])
        np.testing.assert_array_equal(saved, np.where(saved == 0, 0, whole[: len(saved)]))
        assert decoder.warnings or np.array_equal(saved, whole, equal_nan=True)


def test_cut(golden):
    for place in golden.places:
        assert_refused(golden, golden.data[:place])
        assert_no_wrong_audio(golden, golden.data[:place])


def test_flipped(golden):
    for place in golden.places:
        assert_refused(golden, data := golden.flipped(golden.data, place))
        assert_no_wrong_audio(golden, data)


def test_records_dropped_repeated_and_swapped(golden):
    parts, changed = golden.parts, []
    for at in golden.random.sample(range(len(parts)), min(len(parts), TRIES)):
        changed += [parts[:at] + parts[at + 1 :], parts[: at + 1] + parts[at:]]
        changed += [[*parts[: at - 1], parts[at], parts[at - 1], *parts[at + 1 :]]] if at else []
    for records in changed:
        data = b"".join([golden.opening, *records])
        assert_no_wrong_audio(golden, data)
        if sorted(records) != sorted(parts) or not golden.has_unknown_records:
            assert_refused(golden, data)
            continue
        # A record of a later release may stand anywhere, so moving it may do no harm.
        with suppress(rnnadpcm.StreamError):
            assert np.array_equal(samples_of(data), golden.samples, equal_nan=True)


def test_flipped_under_good_checksums(golden):
    """As by faulty memory in the encoder's machine. Only the checksums of the samples and the file can show it."""
    for _ in range(2 * TRIES * (len(golden.parts) > 1)):
        parts, checksum = golden.parts[:-1], RecordsChecksum()
        at = golden.random.randrange(len(parts))
        body = parts[at][:-CRC_BYTES]
        parts[at] = sealed(golden.flipped(body, golden.random.randrange(2, len(body))), golden.reader.seed)
        for record, part in zip(golden.records, parts, strict=False):
            (checksum.add_block if isinstance(record, Block) else checksum.add_other)(crc_of(part))
        end = golden.records[-1]._replace(records_crc=checksum.value)
        data = b"".join([golden.opening, *parts, pack_end(golden.header, end, golden.reader.seed)])
        with suppress(rnnadpcm.StreamError), warnings.catch_warnings(action="error"):
            verify_file(io.BytesIO(data), ONE_THREAD)
            assert np.array_equal(samples_of(data), golden.samples, equal_nan=True)
            assert not golden.file or original_of(io.BytesIO(data)) == golden.file
