"""Audio as users have it, by name and through a pipe."""

import contextlib
import io
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from audio_files import DATA, SAMPLES, TITLE, chunk, converted, riff, sphere, written
from conftest import Pipe, needs
from hypothesis import given
from hypothesis import strategies as st

import rnnadpcm
from rnnadpcm import AudioError, Error
from rnnadpcm.files.loading import load_audio


@pytest.mark.parametrize(
    ("container", "subtype", "endian"),
    [
        *(("WAV", subtype, "FILE") for subtype in ("PCM_U8", "PCM_24", "FLOAT", "DOUBLE", "ULAW", "ALAW")),
        *((container, "PCM_24", "FILE") for container in ("WAVEX", "RF64", "W64", "FLAC", "AIFF", "AU", "CAF", "NIST")),
        *(("WAV", "PCM_16", "BIG"), ("NIST", "PCM_16", "BIG"), ("NIST", "ULAW", "FILE"), ("WAV", "IMA_ADPCM", "FILE")),
    ],
)
def test_formats_read_as_in_soundfile(load, container, subtype, endian):
    stereo = np.random.default_rng(3).uniform(-1, 1, (3001, 2)).astype(np.float32)
    data = written(stereo, container, subtype, endian=endian)
    samples, audio = load(data)
    assert np.array_equal(samples, soundfile.read(io.BytesIO(data))[0])
    assert (audio.rate, audio.sample_format, audio.warnings) == (8000, subtype, [])


WHOLE = {
    "odd chunk": riff(chunk(b"iXML", b"<data>!"), chunk(b"data", DATA)),
    "odd chunk with no pad": riff(chunk(b"iXML", b"odd")[:-1], chunk(b"data", DATA)),
    "chunks after": riff(chunk(b"data", DATA), chunk(b"cue ", bytes(28))),
    "ID3 after": riff(chunk(b"data", DATA)) + b"TAG" + b"x" * 125,
    "zeros after": riff(chunk(b"data", DATA)) + bytes(500),
    **{f"pipe {size:x}": riff(chunk(b"data", DATA, size)) for size in (0xFFFFFFFF, 0x7FFFF000, 0x7FFFFFFF, 1 << 31)},
    "a pad that is not zero": riff(chunk(b"data", DATA), chunk(b"iXML", b"odd")[:-1] + b" ", TITLE),
    "a last chunk cut short": riff(chunk(b"data", DATA), TITLE)[:-9],
    "format after the audio": chunk(b"RIFF", b"WAVE" + chunk(b"data", DATA) + riff()[12:]),
    "SPHERE with no coding": sphere("sample_count -i 1001"),
    "SPHERE with no count": sphere(),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_odd_but_whole_files_get_no_warning(load, kind):
    samples, audio = load(WHOLE[kind])
    assert np.array_equal(samples[:, 0] * 32768, SAMPLES)
    assert audio.warnings == []


FLAWED = {
    "size 0": (riff(chunk(b"data", DATA, 0)), 1001, "no length"),
    "size too small": (riff(chunk(b"data", DATA, 1000)), 1001, "too short a length"),
    "size too small, then muted": (
        riff(chunk(b"data", DATA[:1000] + bytes(4000) + DATA[1000:], 1000)),
        None,
        "too short",
    ),
    "SPHERE count too small": (sphere("sample_count -i 1000"), 1001, "too short a length"),
    **{
        f"{container} size too small": (
            written(SAMPLES[:500], container) + SAMPLES[500:].astype(order).tobytes(),
            1001,
            "too short",
        )
        for container, order in (("AIFF", ">i2"), ("AU", ">i2"), ("CAF", ">i2"), ("W64", "<i2"), ("RF64", "<i2"))
    },
    "junk after the last chunk": (riff(chunk(b"data", DATA), TITLE) + b"\xff" * 99, 1001, "neither audio nor"),
    "cut WAV": (riff(chunk(b"data", DATA))[: 44 + 1201], 600, "600 of 1001"),
    "cut SPHERE": (sphere("sample_count -i 1001", data=DATA[:1200]), 600, "600 of 1001"),
    "cut AIFF": (written(SAMPLES, "AIFF")[:-802], 600, "cut short"),
    "cut AU": (written(SAMPLES, "AU")[:-802], 600, "cut short"),
}


@pytest.mark.parametrize("kind", FLAWED)
def test_flawed_files_give_what_is_there_and_one_warning(load, kind):
    data, frames, words = FLAWED[kind]
    samples, audio = load(data)
    wanted = SAMPLES[:frames] if frames else np.insert(SAMPLES, 500, np.zeros(2000))
    assert np.array_equal(samples[:, 0] * 32768, wanted)
    assert len(audio.warnings) == 1
    assert words in audio.warnings[0]


def test_cut_flac_keeps_its_whole_blocks(load):
    source = np.tile(SAMPLES, 10)
    samples, audio = load(written(source, "FLAC")[:-100])
    assert np.array_equal(samples[:, 0] * 32768, source[:8192])
    assert "8192 of 10010" in audio.warnings[0]


def test_flac_of_unknown_length_is_read_to_its_end(load):
    data = bytearray(written(np.tile(SAMPLES, 70), "FLAC"))
    data[22:26] = bytes(4)
    samples, audio = load(bytes(data))
    assert (len(samples), audio.warnings) == (70070, [])


@pytest.mark.parametrize("subtype", ["MS_ADPCM", "GSM610"])
def test_padding_of_the_last_block_is_not_audio(load, subtype):
    data = bytearray(written(SAMPLES, "WAV", subtype))
    struct.pack_into("<I", data, data.index(b"fact") + 8, 1001)
    assert len(load(bytes(data))[0]) == 1001


def test_unfinished_adpcm_is_recovered(load):
    data = bytearray(written(SAMPLES, "WAV", "IMA_ADPCM"))
    whole = load(bytes(data))[0]
    struct.pack_into("<I", data, data.index(b"data") + 4, 0)
    samples, audio = load(bytes(data))
    assert np.array_equal(samples, whole)
    assert len(audio.warnings) == 1


@needs("ffmpeg")
def test_mp3_with_no_frame_count_is_read_to_its_end(load):
    loud_then_silent = np.concatenate([np.tile(SAMPLES, 8), np.zeros(40000, np.int16)])
    command = ["ffmpeg", "-v", "error", "-i", "-", "-q:a", "2", "-f", "mp3", "-"]
    mp3 = subprocess.run(command, input=written(loud_then_silent, "WAV"), capture_output=True, check=True).stdout
    samples, audio = load(mp3)
    assert len(samples) >= len(loud_then_silent)
    assert audio.warnings == []


@pytest.mark.parametrize("chunks", [(TITLE, chunk(b"data", DATA)), (chunk(b"data", DATA), TITLE)])
def test_tags_before_or_after_the_audio(load, chunks):
    assert load(riff(*chunks))[1].tags == {"title": "Café", "IENG": "Ada"}


def test_tags_after_no_audio_are_not_audio(load):
    samples, audio = load(riff(chunk(b"data", b""), TITLE))
    assert (len(samples), audio.tags["title"], audio.warnings) == (0, "Café", [])


def test_floats_keep_their_scale_and_lose_their_nans(load):
    samples, audio = load(written(np.array([2.5, np.nan, -np.inf, 30000, 1e300]), "WAV", "DOUBLE"))
    assert samples[:, 0].tolist() == [2.5, 0, 0, 30000, 0]
    assert audio.warnings == ["3 samples were NaN or infinite, and became 0"]


def test_loud_vorbis_is_clipped_not_wrapped(load):
    data = written(np.sign(np.sin(np.arange(4000) / 9)), "OGG")
    samples, audio = load(data)
    assert np.abs(samples[:, 0] - soundfile.read(io.BytesIO(data))[0].clip(-1, 1)).max() <= 2**-15
    assert "clipped" in audio.warnings[0]


REFUSED = {
    "empty": b"",
    "text, not audio": "He said: déjà vu.\n".encode() * 99,
    "no audio header": b"\xff\xff\0\0" + DATA,
    "M4A cannot be read": b"\0\0\0\x1cftypM4A " + bytes(99),
    "joined": riff(chunk(b"data", DATA), TITLE) * 2,
    "files are joined": sphere("sample_count -i 1001") * 2,
    "audio files are joined": written(SAMPLES, "FLAC") * 2,
    "block align": riff(chunk(b"data", DATA)).replace(b"\2\0\x10\0", b"\3\0\x10\0", 1),
    "not interleaved": sphere("channel_count -i 2", "channels_interleaved -s5 FALSE"),
    "shorten.*sph2pipe": sphere("sample_coding -s26 pcm,embedded-shorten-v2.00"),
    "WAV header is incomplete": riff()[:30],
    "SPHERE header is incomplete": sphere()[:100],
    "sample_count is not a number": sphere("sample_count -i many"),
    "256 channels": riff(chunk(b"data", DATA), channels=257),
    "sample rate": riff(chunk(b"data", DATA), rate=0),
    "(past the limit|incomplete)": riff(chunk(b"JUNK", b"", 0xF0000000)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(load, cause):
    with pytest.raises(AudioError, match=f"^(misnamed.raw|<data>): .*{cause}"):
        load(REFUSED[cause])


@given(
    st.sampled_from([riff(TITLE, chunk(b"data", DATA[:40]), TITLE), sphere("sample_count -i 20", data=DATA[:40])]),
    st.lists(st.tuples(st.integers(0, 110), st.integers(0, 255)), max_size=4),
    st.integers(0, 60),
)
def test_mangled_headers_give_finite_audio_or_our_error(data, changes, cut):
    mangled = bytearray(data[: len(data) - cut])
    for place, value in changes:
        mangled[place % len(mangled)] = value
    try:
        samples, _ = load_audio(Pipe(bytes(mangled)))
    except Error as error:
        assert str(error).startswith("<data>: ")
    else:
        assert np.isfinite(samples).all()
        assert samples.size <= len(data)


@pytest.mark.parametrize("container", ["W64", "AIFF", "AU", "CAF"])
@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT", "ULAW"])
def test_mangled_containers_give_finite_audio_or_our_error(container, subtype):
    data, random = written(SAMPLES[:20], container, subtype), np.random.default_rng(4)
    for _ in range(100):
        mangled = bytearray(data[: len(data) - random.integers(30)])
        mangled[random.integers(4, min(len(mangled), 120))] = random.integers(256)
        with contextlib.suppress(AudioError):
            assert np.isfinite(load_audio(Pipe(bytes(mangled)))[0]).all()


@needs("ffmpeg")
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.w64", "pcm_f32le"),
        ("a.aiff", "pcm_s16le"),
        ("a.aiff", "pcm_f64be"),
        ("a.caf", "pcm_s24le"),
        ("a.au", "pcm_s32be"),
    ],
)
def test_uncompressed_files_from_ffmpeg(load, name, codec):
    samples, audio = load(converted(name, "-c:a", codec, samples=SAMPLES[:1000]))
    assert np.array_equal(samples[:, 0] * 32768, SAMPLES[:1000])
    assert audio.warnings == []
    assert audio.plain_samples


def test_gsm_of_an_odd_number_of_blocks_with_no_count_ends_without_noise(load):
    data = bytearray(written(SAMPLES[:960], "WAV", "GSM610"))
    struct.pack_into("<I", data, data.index(b"fact") + 8, 0x7FFFF000)
    struct.pack_into("<I", data, data.index(b"data") + 4, 0x7FFFF000)
    samples, audio = load(bytes(data))
    assert (len(samples), audio.warnings) == (960, [])


@pytest.mark.parametrize("name", ["a.sln12", "a.sln16", "a.sln48", "a.PCMU", "a.r8"])
def test_a_folder_of_a_telephone_switch_is_encoded(cli, name):
    Path("calls").mkdir()
    Path("calls", name).write_bytes(DATA)
    cli("encode", "calls", "out", "--raw", "s16le", "--rate", 12000)
    assert rnnadpcm.info(f"out/{name}.rna").frames == len(SAMPLES)


@pytest.mark.parametrize("channels", [0, 1, 512])
def test_a_second_format_chunk_after_the_audio_changes_nothing(load, channels):
    samples = np.arange(40, dtype=np.int16).reshape(-1, 2)
    soundfile.write(file := io.BytesIO(), samples, 8000, format="WAV")
    second = b"fmt " + struct.pack("<IHHIIHH", 16, 1, channels, 44100, 0, 2 * channels, 16)
    body = file.getvalue()[8:] + second
    loaded, audio = load(b"RIFF" + struct.pack("<I", len(body)) + body)
    assert audio.rate == 8000
    assert np.array_equal(loaded * 32768, samples)
