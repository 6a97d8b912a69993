"""FLAC files are coded as samples, come back byte for byte, and cost hardly more than WAV files."""

import io
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import needs
from test_archiving import archived, assert_kept, original, written

import rnnadpcm
from rnnadpcm.encoder.source import flac

ID3 = b"ID3\3\0\0\0\0\1\0" + bytes(128)


def converted(command, wav):
    Path("in.wav").write_bytes(wav)
    subprocess.run(command.split(), check=True, capture_output=True)
    return Path("in.flac").read_bytes()


@needs("flac", "ffmpeg")
@pytest.mark.parametrize("command", ["flac -5 in.wav", "flac -8 in.wav", "ffmpeg -i in.wav in.flac"])
def test_the_usual_encoders_cost_little_more_than_wav(here, speech, command):
    wav = written(speech[:40000])
    data = converted(command, wav)
    assert len(assert_kept(data, stored=False)) < min(1.01 * len(archived(wav)[0]), 0.9 * len(data))


@needs("flac", "ffmpeg")
@pytest.mark.parametrize(
    "command",
    [
        "flac -0 in.wav",
        "flac --lax -l 32 -b 9999 -r 0,8 -q 15 in.wav",
        "flac -b 16 in.wav",
        "ffmpeg -i in.wav -compression_level 12 -sample_fmt s32 in.flac",
    ],
)
def test_other_settings_come_back(here, speech, command):
    stereo = np.stack([speech[:12000], speech[:12000] // 2 + speech[9000:21000] // 64], 1)
    data = converted(command, written(np.pad(stereo, [(5000, 1), (0, 0)])))
    assert np.array_equal(rnnadpcm.decode(assert_kept(data, stored=False), dtype="int16")[0][5000:-1], stereo)


@pytest.mark.parametrize("subtype", ["PCM_S8", "PCM_16", "PCM_24"])
@pytest.mark.parametrize(("before", "after"), [(b"", b""), (ID3, b"TAG" + bytes(125))])
def test_a_file_of_several_runs_comes_back_with_its_tags(monkeypatch, speech, subtype, before, after):
    monkeypatch.setattr(flac, "RUN_FRAMES", 9000)
    assert_kept(before + written(speech[:20000] / 33000, "FLAC", subtype) + after, stored=False)


def test_the_command_gives_the_file_back_and_the_samples_too(cli, speech):
    soundfile.write("a.flac", speech[:9000], 8000)
    cli("encode", "--lossless", "--verify", "a.flac", "a.rna")
    cli("decode", "a.rna", "b.flac")
    cli("decode", "a.rna", "b.wav")
    assert Path("b.flac").read_bytes() == Path("a.flac").read_bytes()
    assert np.array_equal(soundfile.read("b.wav", dtype="int16")[0], speech[:9000])


@pytest.mark.parametrize("place", [5, 20, 30, 50, 90, 3000, -1])
def test_a_damaged_or_cut_file_comes_back_as_it_was(speech, place):
    data = bytearray(written(speech[:9000], "FLAC"))
    data[place] ^= 16
    for flawed in bytes(data), bytes(data[:place]):
        stream = archived(flawed)[0]
        assert original(stream) == flawed and len(stream) <= len(flawed) + 100


def test_frames_that_would_come_back_otherwise_are_stored(monkeypatch, speech):
    data, write_frames = written(speech[:9000], "FLAC"), flac.flac.write_frames
    monkeypatch.setattr(flac.flac, "write_frames", lambda *run: write_frames(*run)[::-1])
    stream = assert_kept(data, stored=True)
    assert np.array_equal(rnnadpcm.decode(stream)[0], soundfile.read(io.BytesIO(data))[0])
