"""What decode writes: containers, sample formats and tags."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import read16

import rnnadpcm
from rnnadpcm.audio.containers import wav
from rnnadpcm.audio.containers.header import Shape
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.writing import AudioFormat, write_audio
from rnnadpcm.files.loading import load_audio
from rnnadpcm.format import pcm
from rnnadpcm.settings import Layout
from rnnadpcm.system.outputs import Output

CONTAINERS = {"wav": "WAV", "flac": "FLAC", "sph": "NIST", "aiff": "AIFF", "au": "AU", "caf": "CAF", "w64": "W64"}


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32", "PCM_U8", "ULAW", "ALAW", "FLOAT", "DOUBLE"])
def test_lossless_gives_every_container_the_same_samples(cli, speech, subtype):
    soundfile.write("in.wav", speech[:801] / 32768, 8000, subtype)
    cli("encode", "--lossless", "in.wav", "a.rna")
    for suffix, container in (CONTAINERS | {"rf64": "RF64"}).items():
        cli("decode", "a.rna", f"out.{suffix}")
        written = soundfile.info(f"out.{suffix}")
        assert written.format == container
        assert written.subtype == subtype or not soundfile.check_format(container, subtype)
        assert np.array_equal(soundfile.read(f"out.{suffix}")[0], soundfile.read("in.wav")[0])


@pytest.mark.parametrize(("source", "result"), [("ULAW", "PCM_16"), ("PCM_32", "PCM_32"), ("DOUBLE", "FLOAT")])
def test_lossy_output_has_the_depth_of_its_source(cli, speech, source, result):
    soundfile.write("in.wav", speech[:800] / 32768, 8000, source)
    cli("encode", "in.wav", "a.rna")
    cli("decode", "a.rna", "out.wav")
    assert soundfile.info("out.wav").subtype == result


def test_a_plain_wav_comes_back_byte_for_byte_with_its_time(cli, talk):
    os.utime("talk.wav", (1e9, 1e9))
    Path("talk.wav").chmod(0o600)
    cli("encode", "--lossless", "talk.wav")
    cli("decode", "talk.wav.rna", "back.wav")
    assert Path("back.wav").read_bytes() == Path("talk.wav").read_bytes()
    assert Path("back.wav").stat().st_mtime == 1e9
    assert Path("back.wav").stat().st_mode == Path("talk.wav").stat().st_mode


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_no_frames(cli, suffix):
    rnnadpcm.write("a.rna", np.zeros(0, np.int16), 8000)
    cli("decode", "a.rna", f"out.{suffix}")
    samples, audio = load_audio(f"out.{suffix}")
    assert (len(samples), audio.rate, audio.warnings) == (0, 8000, [])


def test_raw_samples_out_and_in(cli, talk):
    cli("encode", "--lossless", "talk.wav", "a.rna")
    cli("decode", "a.rna", "a.bytes", "--format", "raw", "--sample-format", "s16be")
    assert Path("a.bytes").read_bytes() == talk.astype(">i2").tobytes()
    cli("encode", "--lossless", "a.bytes", "b.rna", "--raw", "s16be", "--rate", 8000)
    cli("decode", "b.rna", "b.wav")
    assert Path("b.wav").read_bytes() == Path("talk.wav").read_bytes()


def test_clipping_is_reported(cli):
    rnnadpcm.write("a.rna", np.array([0.5, 2, -4]), 8000, lossless=True)
    assert "2 samples were clipped" in cli("decode", "a.rna", "a.wav", "--sample-format", "s16").stderr
    assert read16("a.wav").tolist() == [16384, 32767, -32768]


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_soundfile_reads_the_tags(cli, talk, suffix):
    tags = {"title": "Café", "artist": "Ada", "comment": "one\ntwo", "tracknumber": "7", "date": "2001"}
    rnnadpcm.write("a.rna", talk, 8000, tags=tags | {"any key": "stays in the stream"})
    cli("decode", "a.rna", f"a.{suffix}")
    with soundfile.SoundFile(f"a.{suffix}") as sound:
        assert sound.copy_metadata() == tags


def test_a_long_tag_does_not_spoil_an_aiff(cli, talk):
    rnnadpcm.write("a.rna", talk, 8000, tags={"title": "x" * 8000, "comment": "x" * 9000})
    cli("decode", "a.rna", "a.aiff")
    assert load_audio("a.aiff")[1].tags == {"title": "x" * 8000, "comment": "x" * 9000}
    assert np.array_equal(read16("a.aiff"), rnnadpcm.read("a.rna", dtype="int16")[0])


def test_sphere_fields_survive_but_not_a_false_checksum(cli, talk):
    fields = {"speaker_id": "007", "sample_max": "-12", "gain": "0.5", "prompt": "a b " * 400, "sample_checksum": "5"}
    rnnadpcm.write("exact.rna", talk, 8000, tags=fields, lossless=True)
    cli("decode", "exact.rna", "exact.sph")
    assert b"\nspeaker_id -s3 007\nsample_max -i -12\ngain -r 0.5\n" in Path("exact.sph").read_bytes()
    cli("encode", "exact.sph", "lossy.rna")
    assert rnnadpcm.info("lossy.rna").tags == fields
    cli("decode", "lossy.rna", "lossy.sph")
    assert load_audio("lossy.sph")[1].tags.keys() == fields.keys() - {"sample_checksum"}


@pytest.mark.parametrize("frames", [None, 3000])
def test_a_wav_past_the_limit_becomes_rf64(monkeypatch, speech, frames):
    monkeypatch.setattr(wav, "MAX_RIFF_BYTES", 5000)
    file, samples = io.BytesIO(), (speech[:3000, None] / 32768).astype(np.float32)
    form = AudioFormat("wav", pcm.Encoding("PCM_16"), Layout(8000, 1, "16"))
    write_audio(Output(file, rewritable=True), form, np.split(samples, 3), frames)
    assert file.getvalue().startswith(b"RF64")
    assert np.array_equal(soundfile.read(io.BytesIO(file.getvalue()), always_2d=True)[0], samples)


def test_the_limit_is_4_gib():
    assert wav.pack_header(Shape(8000, 1, "PCM_16"), 2**31 - 2**16, Metadata()).startswith(b"RIFF")
    assert wav.pack_header(Shape(8000, 1, "PCM_16"), 2**31, Metadata()).startswith(b"RF64")
