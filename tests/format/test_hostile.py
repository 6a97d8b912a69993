"""What fuzzing and hostile inputs have found."""

import io
import struct
import zlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from golden.signals import runaway

import rnnadpcm
from rnnadpcm.audio.metadata.model import MAX_EXTRAS, Extra, Metadata
from rnnadpcm.encoder.links import _packed
from rnnadpcm.format.block import BlockFormat, decode_block, join_channels
from rnnadpcm.format.container import records
from rnnadpcm.format.container.header import Header, Original
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.format.grids import FixedGrid, Kind
from rnnadpcm.format.links import Link
from rnnadpcm.format.model import choose_model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import Replay
from rnnadpcm.settings import Layout, Settings


def test_no_stream_decodes_to_a_subnormal_constant():
    """Its samples and their checksum would depend on whether the process flushes such numbers to zero."""
    samples = np.full(100, 1e-40, np.float32)
    assert not rnnadpcm.decode(rnnadpcm.encode(samples, 8000))[0].any()
    with pytest.raises(rnnadpcm.DamagedError):
        payload = bytes([Kind.CONSTANT]) + samples[0].tobytes()
        decode_block(payload, 100, BlockFormat(1, Layout(8000, 1, "float"), choose_model("rnn", 8000)))


def test_the_scale_cannot_run_away_at_a_fixed_rate(speech):
    """The step follows the scale and the scale the step, so a model that always stretches it could reach infinity."""
    assert np.isfinite(Replay(runaway(), FixedGrid(2).quantizer(), 2000).advance(RangeReader(b""))).all()
    rnnadpcm.encode(speech[:2000], 8000, model=runaway(), bits=2, verify=True)


def stream_with(*, payload=bytes([Kind.CONSTANT]), extras=b"", **changes):
    """Nine frames under good checksums, with some fields of the header changed."""
    header = Header(Layout(8000, 1, "16"), "PCM_16", 64, Settings(), 0, choose_model("rnn", 8000).ident)
    writer = StreamWriter(replace(header, **changes))
    metadata = writer.side(records.Kind.METADATA, zlib.compress(extras, wbits=-zlib.MAX_WBITS))
    return writer.packed_header + metadata + writer.block(9, payload) + writer.end(9, 0, 0)


def extra(name, body=b"body"):
    return struct.pack("<BI", len(name), len(body)) + name + body


@pytest.mark.parametrize("suffix", ["/../b.wav", ".x/y", ".x\\y", "..", ".a\0", "wav", "." + "x" * 16])
def test_a_sources_extension_cannot_name_another_file(suffix):
    assert rnnadpcm.info(io.BytesIO(stream_with(original=Original(".fläc")))).original == "rebuilt"
    with pytest.raises(rnnadpcm.DamagedError):
        rnnadpcm.info(io.BytesIO(stream_with(original=Original(suffix))))


@pytest.mark.parametrize(
    "changes",
    [
        {"settings": SimpleNamespace(mode="quality", value=5, effort=6, tune="snr")},
        {"settings": SimpleNamespace(mode="bits", value=6, effort=3, tune="snr")},
        {"layout": Layout(1_000_000, 1, "16")},
    ],
)
def test_a_header_past_todays_ranges_needs_a_newer_release(changes):
    with pytest.raises(rnnadpcm.UnsupportedError, match="needs a newer"):
        rnnadpcm.decode(stream_with(**changes))


@pytest.mark.parametrize("kind", [7, 13, 255])
def test_an_unknown_kind_of_remainder_needs_a_newer_release(kind):
    link = Link(source=0, grid_bits=15, tap_bits=0, taps=np.array([1]))
    payload = join_channels([bytes([Kind.CONSTANT]), _packed(link) + bytes([kind])])
    with pytest.raises(rnnadpcm.UnsupportedError, match="needs a newer"):
        rnnadpcm.decode(stream_with(payload=payload, layout=Layout(8000, 2, "16")))


@pytest.mark.parametrize("output", ["a.wav", "a.flac", "a.aiff"])
def test_extras_of_unknown_names_are_passed_over(cli, here, output):
    names = b"flac/pictures", b"flac/picture 2.0", b"wav/a later name", b"aiff/x"
    (here / "a.rna").write_bytes(stream_with(extras=b"".join(map(extra, names))))
    cli("decode", "a.rna", output)
    assert b"body" not in (here / output).read_bytes()


def test_a_few_bytes_cannot_stand_for_millions_of_extras(cli, here):
    (here / "a.rna").write_bytes(stream_with(extras=extra(b"", b"") * (MAX_EXTRAS + 1)))
    assert "metadata is malformed" in cli("decode", "a.rna", "a.wav", status=1).stderr
    with pytest.raises(rnnadpcm.AudioError, match="past the limit"):
        Metadata(extras=[Extra("wav/note", b"!")] * (MAX_EXTRAS + 1)).packed_extras()
