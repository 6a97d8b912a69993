"""A lossless stream gives its source file back, byte for byte, and is hardly ever larger."""

import io
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import Pipe, read16
from hypothesis import given
from hypothesis import strategies as st

import rnnadpcm
from rnnadpcm import DamagedError, UnsupportedError
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.encoder.source import source_bytes, splitting
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.decoding import DecodeOptions, decode_file, verify_file
from rnnadpcm.files.encoding import encode_file
from rnnadpcm.files.jobs import Running
from rnnadpcm.format.container.records import Kind
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.format.recipe.steps import Packing, Step, literal, pack_step
from rnnadpcm.settings import make_settings
from rnnadpcm.system.inputs import Input

LOSSLESS = EncodeOptions(make_settings(lossless=True), verify=True)
RUNNING = Running(overwrite=True, threads=1)


def written(samples, container="WAV", subtype="PCM_16", **options):
    file = io.BytesIO()
    soundfile.write(file, samples, 8000, subtype, format=container, **options)
    return file.getvalue()


def with_chunks(wav, before=b"", after=b""):
    def chunk(body):
        return body and b"junk" + struct.pack("<I", len(body)) + body

    body = wav[8:36] + chunk(before) + wav[36:] + chunk(after)
    return b"RIFF" + struct.pack("<I", len(body)) + body


def archived(data, opener=io.BytesIO):
    stream = io.BytesIO()
    report = encode_file(opener(data), stream, LOSSLESS, RUNNING)
    assert report.stream_bytes == len(stream.getvalue())
    return stream.getvalue(), report


def original(stream, opener=io.BytesIO):
    back = io.BytesIO()
    decode_file(opener(stream), back, DecodeOptions("original"), RUNNING)
    return back.getvalue()


def assert_kept(data, *, stored):
    stream, report = archived(data)
    assert report.stored == stored
    assert len(stream) <= len(data) + 100
    assert original(stream) == data == original(stream, Pipe)
    assert archived(data, Pipe)[0] == stream
    return stream


@pytest.mark.parametrize(
    ("container", "subtype", "endian"),
    [
        *(("WAV", subtype, "FILE") for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")),
        *((container, "PCM_24", "FILE") for container in ("WAVEX", "RF64", "NIST")),
        ("WAV", "FLOAT", "BIG"),
        ("NIST", "ALAW", "FILE"),
        ("NIST", "PCM_16", "BIG"),
    ],
)
def test_uncompressed_files_are_coded_and_come_back(speech, container, subtype, endian):
    data = written(np.stack([speech[:2001], speech[500:2501]], 1) / 32768, container, subtype, endian=endian)
    stream = assert_kept(data, stored=False)
    assert len(stream) < 0.8 * len(data)
    assert np.array_equal(rnnadpcm.decode(stream)[0], soundfile.read(io.BytesIO(data))[0])


@pytest.mark.parametrize(("subtype", "frames"), [("PCM_16", 1000), ("PCM_16", 0), ("PCM_U8", 999), ("PCM_24", 999)])
def test_a_plain_wav_header_costs_four_bytes(cli, speech, subtype, frames):
    soundfile.write("a.wav", speech[:frames], 8000, subtype)
    cli("encode", "--lossless", "a.wav", "a.rna")
    kept_as = "PCM_24" if subtype == "PCM_24" else "PCM_16"
    samples_alone = rnnadpcm.encode(soundfile.read("a.wav")[0], 8000, lossless=True, sample_format=kept_as)
    assert Path("a.rna").stat().st_size == len(samples_alone) + 4


def test_the_other_zero_of_mu_law_costs_little(speech):
    samples = np.concatenate([speech[:3000], np.zeros(4000, np.int16)])
    plain = written(samples, subtype="ULAW")
    zeros = np.random.default_rng(1).choice([0x7F, 0xFF], 4000).astype(np.uint8).tobytes()
    assert len(assert_kept(plain[:-4000] + zeros, stored=False)) < len(archived(plain)[0]) + 4000 * 2 / 8


@pytest.mark.parametrize(("container", "subtype"), [("WAV", "GSM610"), ("WAV", "IMA_ADPCM"), ("OGG", "VORBIS")])
def test_compressed_audio_is_stored_and_can_still_be_read(cli, speech, container, subtype):
    Path("a.bin").write_bytes(written(speech[:6400], container, subtype))
    stream = assert_kept(Path("a.bin").read_bytes(), stored=True)
    expected = soundfile.read("a.bin", frames=6400)[0]
    for opener in io.BytesIO, Pipe:
        assert np.allclose(rnnadpcm.read(opener(stream), start=99, stop=5000)[0], expected[99:5000], atol=2**-15)
        info = rnnadpcm.info(opener(stream))
        assert (info.rate, info.frames, info.original) == (8000, len(rnnadpcm.decode(stream)[0]), "stored")
    Path("a.rna").write_bytes(stream)
    cli("decode", "a.rna", "part.wav", "--start", 0.1, "--duration", 0.1)
    assert np.allclose(read16("part.wav") / 32768, expected[800:1600], atol=2**-15)


@given(st.binary(max_size=300), st.sampled_from([b"", b"RIFF\xff\0\0\0WAVE", b"fLaC\0", b"NIST_1A\n", b"\x89RNA\2"]))
def test_any_bytes_are_kept(data, opening):
    assert_kept(opening + data, stored=True)


def test_what_is_not_audio_says_so(cli):
    Path("a.wav").write_text("Not found")
    assert "kept as it is" in cli("encode", "--lossless", "a.wav", "a.rna").stderr
    assert "text, not audio" in cli("decode", "a.rna", "a.flac", status=1).stderr
    assert rnnadpcm.info("a.rna").rate == 0
    cli("info", "a.rna")
    cli("test", "a.rna")


def test_a_long_tag_does_not_make_storing_look_smaller(cli, talk):
    cli("encode", "--lossless", "--tag", "transcript=" + "word " * 1000, "talk.wav", "a.rna")
    assert rnnadpcm.info("a.rna").original == "rebuilt"


def test_noise_that_would_grow_is_stored_from_a_file_or_a_pipe(cli):
    noise = np.random.default_rng(2).integers(-32768, 32768, 20_000).astype(">i2")
    Path("a.raw").write_bytes(noise.tobytes())
    cli("encode", "--lossless", "--raw", "s16be", "--rate", 8000, "a.raw", "a.rna")
    assert Path("a.rna").stat().st_size <= noise.nbytes + 100
    assert np.array_equal(rnnadpcm.read("a.rna", dtype="int16")[0], noise)
    wav = written(noise.astype(np.int16))
    assert encode_file(Pipe(wav), "b.rna", LOSSLESS, RUNNING).stored
    assert original(Path("b.rna").read_bytes()) == wav


@pytest.mark.parametrize("cut", [1, 2, 777])
def test_a_cut_file_comes_back_cut(speech, cut):
    assert_kept(written(speech[:2000], subtype="PCM_24")[:-cut], stored=False)


def test_the_extension_decides_between_the_original_and_a_conversion(cli, speech):
    data = written(speech[:2000], "NIST")
    Path("timit.WAV").write_bytes(data)
    cli("encode", "--lossless", "timit.WAV", "a.rna")
    for same in ("a.wav",), ("b.bin", "--format", "original"):
        cli("decode", "a.rna", *same)
        assert Path(same[0]).read_bytes() == data
    for converted in ("c.wav", "--format", "wav"), ("d.wav", "--start", 0.1), ("e.wav", "--salvage"), ("f",):
        cli("decode", "a.rna", *converted)
        assert Path(converted[0]).read_bytes().startswith(b"RIFF")
    assert "whole" in cli("decode", "a.rna", "g.wav", "--format", "original", "--channel", 0, status=2).stderr
    rnnadpcm.write("b.rna", speech[:99], 8000, lossless=True)
    assert "not the file" in cli("decode", "b.rna", "g.wav", "--format", "original", status=1).stderr


@pytest.mark.parametrize("subtype", ["PCM_16", "GSM610"])
def test_any_flipped_bit_is_noticed(speech, subtype):
    stream = archived(written(speech[:100], subtype=subtype) + b"a trailer")[0]
    for place in range(len(stream)):
        changed = stream[:place] + bytes([stream[place] ^ 1 << place % 8]) + stream[place + 1 :]
        with pytest.raises(rnnadpcm.StreamError):
            verify_file(io.BytesIO(changed), RUNNING)


def test_verify_restores_the_file(monkeypatch, talk, here):
    monkeypatch.setattr(splitting, "literal", lambda data: literal(data[:-1] + b"?"))
    with pytest.raises(rnnadpcm.StreamError, match="verification failed: the restored bytes are not"):
        encode_file("talk.wav", "talk.rna", LOSSLESS, RUNNING)
    assert [path.name for path in here.iterdir()] == ["talk.wav"]


@pytest.mark.parametrize(
    ("steps", "error"),
    [
        (pack_step(Step(Packing.PCM, 101, b"\1")), DamagedError),
        (pack_step(Step(Packing.PCM, 99, b"\1")), DamagedError),
        (pack_step(Step(Packing.PCM, 100, b"\1" + bytes(201))), DamagedError),
        (pack_step(Step(Packing.PCM, 100, b"")), DamagedError),
        (pack_step(Step(Packing.PCM, 1 << 40, b"\1")), DamagedError),
        (pack_step(literal(b"cut"))[:-1], DamagedError),
        (pack_step(Step(Packing.PCM, 100, b"\x7f")), UnsupportedError),
        (b"\x63\0\0", UnsupportedError),
    ],
)
def test_a_false_recipe_is_refused_and_spares_the_audio(speech, steps, error):
    reader = StreamReader(Input(io.BytesIO(archived(written(speech[:100]))[0]), "stream"))
    writer, (block,) = StreamWriter(reader.header), reader.blocks()
    records = writer.block(100, block.payload), writer.side(Kind.RECIPE, zlib.compress(steps, wbits=-15))
    forged = b"".join([writer.packed_header, *records, writer.end(*reader.end[:3])])
    with pytest.raises(error, match=r"recipe|newer"):
        original(forged)
    assert np.array_equal(rnnadpcm.decode(forged, dtype="int16")[0], speech[:100])


def test_a_long_pipe_is_not_kept_whole(monkeypatch, speech):
    monkeypatch.setattr(source_bytes, "_KEPT_BYTES", 100_000)
    data = with_chunks(written(np.concatenate([speech[:500], np.zeros(900_000, np.int16)])), b"head", b"tail" * 99_999)
    assert_kept(data, stored=False)


def test_memory_is_flat_for_large_chunks(here, speech):
    chunk = bytes(range(250)) * 400_000
    Path("a.wav").write_bytes(with_chunks(written(speech[:500]), b"", chunk))
    archived(written(speech[:500]))
    tracemalloc.start()
    try:
        assert not encode_file("a.wav", "a.rna", LOSSLESS, RUNNING).stored
        decode_file("a.rna", "b.wav", DecodeOptions(), RUNNING)
        assert tracemalloc.get_traced_memory()[1] < len(chunk) * 0.8
    finally:
        tracemalloc.stop()
    assert Path("a.wav").read_bytes() == Path("b.wav").read_bytes()
