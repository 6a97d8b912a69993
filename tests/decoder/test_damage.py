"""A damaged stream is always an error, and a salvage loses only the blocks that were hit."""

import io
import itertools
import tracemalloc
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import SMALL_BLOCK, Pipe, read16

import rnnadpcm
from rnnadpcm import DamagedError, StreamError, UnsupportedError
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.decoding import DecodeOptions, open_decoder
from rnnadpcm.format import container
from rnnadpcm.system.inputs import Input

FRAMES = 3 * SMALL_BLOCK + 20


def reader_of(stream):
    return StreamReader(Input(io.BytesIO(stream), "stream"))


def records_of(stream):
    """The header, each block and the end record."""
    cuts = [0, *reader_of(stream).survey().values(), len(stream) - container.END_BYTES, len(stream)]
    return [stream[start:stop] for start, stop in itertools.pairwise(cuts)]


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
        return np.concatenate([np.empty((0, 1)), *decoder.pieces(threads=1)])[:, 0], decoder.warnings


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
    Path("a.rna").write_bytes(flipped(stream, 8 * (len(stream) - container.END_BYTES - 1)))
    for command in ("decode", "a.rna", "a.wav"), ("test", "a.rna"):
        assert cli(*command, status=1).stderr == "error: a.rna: the stream is cut or damaged at 0.02 s\n"
    assert [path.name for path in here.iterdir()] == ["a.rna"]
    assert cli("decode", "--salvage", "a.rna", "a.wav").stderr.startswith("warning: a.rna: a gap from 0.024 to")
    assert np.array_equal(read16("a.wav") / 32768, muted(whole, 3))


def test_test_checks_the_samples_too(cli, stream):
    header, *blocks, _ = records_of(stream)
    end = reader_of(stream).end
    forged = container.pack_end(end._replace(decoded_crc=end.decoded_crc ^ 1), container.seed_of(header))
    Path("a.rna").write_bytes(b"".join([header, *blocks, forged]))
    assert "not those that the encoder recorded" in cli("test", "a.rna", status=1).stderr


def test_unknown_versions_and_models_are_refused_by_name(stream):
    with pytest.raises(UnsupportedError, match="version 2"):
        rnnadpcm.decode(stream[:4] + b"\2" + stream[5:])
    header = container.pack_header(replace(reader_of(stream).header, model_ident=b"\1\2\3\4"))
    empty = header + container.pack_end(container.End(0, 0, 0, 0), container.seed_of(header))
    with pytest.raises(UnsupportedError, match="01020304"):
        rnnadpcm.decode(empty)
    assert rnnadpcm.info(io.BytesIO(empty)).model == "unknown (01020304)"


def test_any_byte_of_a_header_with_a_good_checksum_is_read_or_refused(stream):
    body = records_of(stream)[0][:-4]
    refused = 0
    for place, value in itertools.product(range(6, len(body)), (0, 0x1F, 0x7F, 0x80, 0xFF)):
        forged = body[:place] + bytes([value]) + body[place + 1 :]
        try:
            header = reader_of(forged + zlib.crc32(forged).to_bytes(4, "little")).header
        except StreamError:
            refused += 1
        else:
            assert header.block_frames <= container.MAX_BLOCK_FRAMES
    assert refused > 20


def test_false_sizes_allocate_nothing(stream):
    header, *blocks, _ = records_of(stream)
    fields, seed = reader_of(stream).header, container.seed_of(header)
    forgeries = [
        header[:5] + b"\xff\xff\xff\xff\x7f" + stream[6:],
        container.pack_header(replace(fields, block_frames=1 << 30)),
        container.pack_header(replace(fields, layout=replace(fields.layout, channels=1 << 20))),
        header + container.BLOCK_MARK + b"\0\0\xff\xff\xff\xff\x7f",
        b"".join([header, *blocks, container.pack_end(container.End(container.MAX_FRAMES, 0, 0, 0), seed)]),
    ]
    tracemalloc.start()
    try:
        for forged in forgeries:
            assert_refused(forged)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
