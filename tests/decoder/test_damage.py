"""A damaged stream is always an error, and a salvage loses only the blocks that were hit."""

import io
import itertools
import tracemalloc
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, SMALL_BLOCK, Pipe, read16

import rnnadpcm
from rnnadpcm import DamagedError, StreamError, UnsupportedError
from rnnadpcm.decoder.scanning import intact_records
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.decoding import DecodeOptions, open_decoder
from rnnadpcm.format.container.checksums import crc_of, sealed
from rnnadpcm.format.container.fields import sized, varint
from rnnadpcm.format.container.header import MAX_BLOCK_FRAMES, MAX_FRAMES, pack_header
from rnnadpcm.format.container.records import Kind, Side, pack_end, pack_record
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.system.inputs import Input

FRAMES = 3 * SMALL_BLOCK + 20


def reader_of(stream):
    return StreamReader(Input(io.BytesIO(stream), "stream"))


def records_of(stream):
    """The header with the tags, each block, and the end record."""
    reader = reader_of(stream)
    found = intact_records(reader.source, reader.records, reader.records_at, len(stream))
    cuts = [0, *(offset for offset, _, record in found if not isinstance(record, Side)), len(stream)]
    return [stream[start:stop] for start, stop in itertools.pairwise(cuts)]


def header_of(stream):
    return stream[: reader_of(stream).header_bytes]


def with_end(stream, **changes):
    reader = reader_of(stream)
    end = pack_end(reader.header, reader.end._replace(**changes), crc_of(header_of(stream)))
    return b"".join([*records_of(stream)[:-1], end])


def flipped(stream, bit):
    changed = bytearray(stream)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def assert_refused(stream):
    for opener in io.BytesIO, Pipe:
        with pytest.raises(StreamError):
            rnnadpcm.read(opener(stream), jobs=1)


def salvage(stream):
    with open_decoder(io.BytesIO(stream), DecodeOptions(salvage=True)) as decoder:
        return np.concatenate([np.empty((0, decoder.channels)), *decoder.pieces(threads=1)])[:, 0], decoder.warnings


def muted(samples, *numbers):
    return np.where(np.isin(np.arange(len(samples)) // SMALL_BLOCK, numbers), 0, samples)


@pytest.fixture
def stream(small_blocks, speech):
    return small_blocks(speech[:FRAMES], 8000, tags={"title": "t"})


@pytest.fixture
def whole(stream):
    return rnnadpcm.decode(stream)[0]


def test_cut_at_every_byte(stream, whole):
    ends = np.cumsum([len(record) for record in records_of(stream)])
    for length in range(len(stream)):
        assert_refused(stream[:length])
        if length >= ends[0]:
            samples, warnings = salvage(stream[:length])
            assert np.array_equal(samples, whole[: SMALL_BLOCK * np.count_nonzero(ends[1:] <= length)])
            assert "end is cut" in warnings[-1]


def test_flip_every_bit(stream):
    for bit in range(8 * len(stream)):
        assert_refused(flipped(stream, bit))


def test_salvage_loses_only_the_block_that_was_hit(stream, whole):
    header, *blocks, _ = records_of(stream)
    owners = [number for number, block in enumerate(blocks) for _ in block]
    for place, number in enumerate(owners):
        samples, warnings = salvage(flipped(stream, 8 * (len(header) + place) + place % 8))
        assert np.array_equal(samples, muted(whole, number))
        assert len(warnings) == 1
        assert f"frames {number * SMALL_BLOCK} to {min(FRAMES, (number + 1) * SMALL_BLOCK)}" in warnings[0]


@pytest.mark.parametrize("order", ["123", "013", "012", "03", "", "01123", "01233", "1023", "0213", "0132"])
def test_dropped_repeated_and_swapped_blocks(stream, whole, order):
    header, *blocks, end = records_of(stream)
    shuffled = b"".join([header, *(blocks[int(number)] for number in order), end])
    assert_refused(shuffled)
    lost = [number for number in range(4) if str(number) not in order]
    samples, warnings = salvage(shuffled)
    assert np.array_equal(samples, muted(whole, *lost))
    assert len(warnings) == bool(lost)


def test_bytes_after_the_end(stream):
    assert_refused(stream + b"\0")
    assert_refused(stream + stream)


@pytest.mark.parametrize("same_header", [False, True])
def test_a_block_of_another_stream(small_blocks, speech, stream, same_header):
    other = np.concatenate([speech[:SMALL_BLOCK] if same_header else speech[-SMALL_BLOCK:], speech[999 : 999 + FRAMES]])
    ours, theirs = records_of(stream), records_of(small_blocks(other, 8000, tags={"title": "t"}))
    assert (ours[0] == theirs[0]) == same_header
    mixed = b"".join([*ours[:2], theirs[2], *ours[3:]])
    assert_refused(mixed)
    assert ("another stream" if same_header else "gap") in salvage(mixed)[1][0]


def test_an_excerpt_needs_only_its_own_blocks(stream, whole):
    header, first, *_ = records_of(stream)
    damaged = flipped(stream, 8 * (len(header) + len(first) + 3))
    for start, stop in (0, SMALL_BLOCK), (2 * SMALL_BLOCK, None):
        assert np.array_equal(rnnadpcm.decode(damaged, start=start, stop=stop)[0], whole[start:stop])
    with pytest.raises(DamagedError):
        rnnadpcm.decode(damaged, start=SMALL_BLOCK + 1, stop=SMALL_BLOCK + 2)


def test_commands_on_a_damaged_file(cli, stream, whole, here):
    Path("a.rna").write_bytes(flipped(stream, 8 * (len(stream) - len(records_of(stream)[-1]) - 1)))
    for command in ("decode", "a.rna", "a.wav"), ("test", "a.rna"):
        assert cli(*command, status=1).stderr == "error: a.rna: the stream is cut or damaged at 0.02 s\n"
    assert [path.name for path in here.iterdir()] == ["a.rna"]
    assert cli("decode", "--salvage", "a.rna", "a.wav").stderr.startswith("warning: a.rna: a gap from 0.024 to")
    assert np.array_equal(read16("a.wav") / 32768, muted(whole, 3))


def test_test_checks_the_samples_too(cli, stream):
    Path("a.rna").write_bytes(with_end(stream, decoded_crc=reader_of(stream).end.decoded_crc ^ 1))
    assert "not those that the encoder recorded" in cli("test", "a.rna", status=1).stderr


def test_unknown_versions_and_models_are_refused_by_name(stream):
    with pytest.raises(UnsupportedError, match="version 3, which needs a newer"):
        rnnadpcm.decode(stream[:4] + b"\3" + stream[5:])
    writer = StreamWriter(replace(reader_of(stream).header, model_ident=b"\1\2\3\4"))
    empty = writer.packed_header + writer.end(0, 0, 0)
    with pytest.raises(UnsupportedError, match="01020304"):
        rnnadpcm.decode(empty)
    assert rnnadpcm.info(io.BytesIO(empty)).model == "unknown (01020304)"


def test_any_byte_of_a_header_with_a_good_checksum_is_read_or_refused(stream):
    body = header_of(stream)[:-4]
    refused = 0
    for place, value in itertools.product(range(6, len(body)), (0, 0x1F, 0x7F, 0x80, 0xFF)):
        forged = body[:place] + bytes([value]) + body[place + 1 :]
        try:
            header = reader_of(forged + zlib.crc32(forged).to_bytes(4, "little")).header
        except StreamError:
            refused += 1
        else:
            assert header.block_frames <= MAX_BLOCK_FRAMES[2]
    assert refused > 20


def test_false_sizes_allocate_nothing(stream):
    header, fields = header_of(stream), reader_of(stream).header
    forgeries = [
        header[:5] + b"\xff\xff\xff\xff\x7f" + stream[6:],
        pack_header(replace(fields, block_frames=1 << 30)),
        pack_header(replace(fields, layout=replace(fields.layout, channels=1 << 20))),
        header + b"\xb5R\xff\xff\xff\xff\x7f",
        with_end(stream, frames=MAX_FRAMES),
    ]
    tracemalloc.start()
    try:
        for forged in forgeries:
            assert_refused(forged)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_damaged_tags_spare_the_audio(stream, whole):
    for bit in range(8 * len(header_of(stream)), 8 * len(records_of(stream)[0])):
        samples, warnings = salvage(flipped(stream, bit))
        assert np.array_equal(samples, whole)
        assert warnings == ["the audio is whole, but tags or other bytes of the source are lost"]


def test_dropped_tags_are_noticed(stream):
    assert_refused(b"".join([header_of(stream), *records_of(stream)[1:]]))


def test_salvage_fills_in_no_more_than_the_file_could_hold(stream, whole):
    header, first, *_ = records_of(stream)
    far = varint(1 << 30) + b"\0" + next(reader_of(stream).blocks()).payload
    for forged, last in (
        (with_end(stream, frames=MAX_FRAMES), np.zeros(SMALL_BLOCK)),
        (header + first + pack_record(Kind.BLOCK, far, crc_of(header_of(stream))), whole[:SMALL_BLOCK]),
    ):
        samples, warnings = salvage(forged)
        assert len(samples) < len(forged) * SMALL_BLOCK / 8
        assert np.array_equal(samples[:SMALL_BLOCK], whole[:SMALL_BLOCK])
        assert np.array_equal(samples[-SMALL_BLOCK:], last)
        assert any("longer than this file could hold" in warning for warning in warnings)


@pytest.mark.parametrize("mark", [b"\xb5R", b"\xb5t" + varint(200_000)])
def test_salvage_tries_few_of_many_false_marks(monkeypatch, stream, whole, mark):
    header, *rest = records_of(stream)
    junk, checked, crc32 = mark * (1_000_000 // len(mark)) + bytes(20_000), [], zlib.crc32
    monkeypatch.setattr(
        zlib, "crc32", lambda data, *start: checked.append(memoryview(data).nbytes) or crc32(data, *start)
    )
    assert np.array_equal(salvage(b"".join([header, junk, *rest]))[0], whole)
    assert len(checked) < len(junk) / 50
    assert sum(checked) < 250 * len(junk)


@pytest.mark.parametrize("place", range(5))
def test_unknown_records_are_skipped_or_need_a_newer_release(stream, whole, place):
    reader = reader_of(stream)

    def with_record(kind):
        writer = StreamWriter(reader.header)
        steps = [partial(writer.block, block.frames, block.payload) for block in reader.blocks()]
        steps.insert(place, partial(writer.side, kind, b"of a later release"))
        return b"".join([writer.packed_header, *(step() for step in steps), writer.end(*reader.end[:3])])

    for opener, start in itertools.product((io.BytesIO, Pipe), (0, 100)):
        assert np.array_equal(rnnadpcm.read(opener(with_record(ord("z"))), start=start)[0], whole[start:])
    samples, warnings = salvage(with_record(ord("z")))
    assert np.array_equal(samples, whole)
    assert not warnings
    for attempt in rnnadpcm.decode, salvage:
        with pytest.raises(UnsupportedError, match="needs a newer"):
            attempt(with_record(ord("Z")))


def test_unknown_header_fields_are_skipped_or_need_a_newer_release(stream):
    def with_field(kind):
        return sealed(stream[:5] + sized(header_of(stream)[6:-4] + kind + sized(b"new")), 0)

    assert reader_of(with_field(b"z")).header == reader_of(stream).header
    with pytest.raises(UnsupportedError, match="needs a newer"):
        reader_of(with_field(b"Z"))


def test_version_1_is_still_checked_sought_and_salvaged():
    stream = (ROOT / "tests/golden/small-blocks.rna").read_bytes()
    whole, size = rnnadpcm.decode(stream, channel=0)[0], reader_of(stream).header.block_frames
    header, first, *_ = records_of(stream)
    for start in range(0, len(whole), size // 2 + 1):
        assert np.array_equal(rnnadpcm.decode(stream, start=start, stop=start + 9, channel=0)[0], whole[start:][:9])
    for place in range(0, len(stream), 7):
        assert_refused(flipped(stream, 8 * place))
    samples, warnings = salvage(flipped(stream, 8 * (len(header) + len(first) - 1)))
    assert np.array_equal(samples, np.concatenate([np.zeros(size), whole[size:]]))
    assert len(warnings) == 1


def test_a_block_that_needs_a_newer_release_is_not_silenced(stream):
    writer = StreamWriter(reader_of(stream).header)
    forged = writer.packed_header + writer.block(9, b"\x7f") + writer.end(9, 0, 0)
    for attempt in rnnadpcm.decode, salvage:
        with pytest.raises(UnsupportedError, match="needs a newer"):
            attempt(forged)
