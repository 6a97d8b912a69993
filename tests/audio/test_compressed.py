"""Compressed audio is read whole and right, or refused."""

import io
import struct
import subprocess
import sys
from pathlib import Path

import mutagen.ogg
import numpy as np
import pytest
import soundfile
from audio_files import SAMPLES, converted, sphere, written
from conftest import needs

from rnnadpcm import AudioError
from rnnadpcm.files.loading import load_audio

pytestmark = needs("ffmpeg")
LONG = np.tile(SAMPLES, 24)
TONE = (8000 * np.sin(np.arange(24000) / 5)).astype(np.int16)
DEEP = np.random.default_rng(5).integers(-(2**22), 2**22, (3000, 2)) / 2**23


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 16]) + data[place + 1 :]


def recounted(flac, frames, md5=None):
    return flac[:22] + frames.to_bytes(4) + (flac[26:42] if md5 is None else md5) + flac[42:]


def pages_of(data):
    file = io.BytesIO(data)
    return [mutagen.ogg.OggPage(file) for _ in range(data.count(b"OggS\0"))]


def test_flac_is_read_past_a_stale_count(load):
    samples, audio = load(recounted(written(LONG, "FLAC"), 5000, bytes(16)))
    assert np.array_equal(samples[:, 0] * 32768, LONG)
    assert audio.warnings == ["the header counts 5000 frames, but all 24024 were read"]


@pytest.mark.parametrize("md5", [None, bytes(16)])
def test_flac_between_id3_tags_is_whole(load, md5):
    flac = recounted(written(LONG, "FLAC"), len(LONG), md5)
    samples, audio = load(b"ID3\4\0\0\0\0\0\x20" + bytes(32) + flac + b"TAG" + bytes(125))
    assert np.array_equal(samples[:, 0] * 32768, LONG)
    assert audio.warnings == []


@pytest.mark.parametrize("count", [len(LONG), 0])
@pytest.mark.parametrize("place", [200, 10000, 20000, 36000])
def test_flac_with_audio_after_damage_is_refused(load, count, place):
    with pytest.raises(AudioError, match=r"damaged.*more audio follows"):
        load(flipped(recounted(written(LONG, "FLAC"), count, None if count else bytes(16)), place))


@pytest.mark.parametrize("subtype", ["PCM_S8", "PCM_16", "PCM_24"])
def test_flac_is_held_to_its_md5(load, subtype):
    flac = written(DEEP, "FLAC", subtype)
    assert len(load(flac)[0]) == len(DEEP)
    for wrong in flipped(flac, 30), recounted(flac, 2000):
        with pytest.raises(AudioError, match="MD5"):
            load(wrong)


@pytest.mark.parametrize("between", [b"", b"TAG" + bytes(125)])
def test_joined_mp3_files_are_all_read(load, between):
    one = converted("a.mp3", samples=TONE)
    samples, audio = load((one + between) * 3)
    assert 3 * len(TONE) <= len(samples) < 3 * (len(TONE) + 3000)
    assert audio.warnings == []
    with pytest.raises(AudioError, match="different rates"):
        load(one + between + converted("b.mp3", "-ar", 16000, samples=TONE))


def test_mp3_in_wav_or_after_zeros_is_whole(load):
    for data in (
        converted("a.wav", "-c:a", "libmp3lame", samples=TONE),
        bytes(417) + converted("a.mp3", "-id3v2_version", 0, samples=TONE),
    ):
        samples, audio = load(data)
        assert len(TONE) <= len(samples) < len(TONE) + 3000
        assert audio.warnings == []


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "a.opus"])
def test_a_cut_file_gets_a_warning(load, name):
    data = converted(name, *("-page_duration", 100000) * (name != "a.mp3"), samples=LONG)
    samples, audio = load(data[: -len(data) // 5])
    assert len(LONG) / 2 < len(samples) < len(LONG)
    assert "cut short" in audio.warnings[0]


def test_gaps_in_opus_become_silence_in_their_place(load):
    whole = converted("a.opus", "-page_duration", 20000, samples=TONE)
    pages = pages_of(whole)
    before_gap = pages[51].position
    for page in pages[52:]:
        page.position += 48000
    samples, audio = load(b"".join(page.write() for page in pages))
    skipped = int.from_bytes(pages[0].packets[0][10:12], "little")
    assert np.array_equal(samples[:, 0], np.insert(load(whole)[0], (before_gap - skipped) // 6, np.zeros(8000)))
    assert audio.warnings == []


@pytest.mark.parametrize("name", ["a.ogg", "a.opus"])
def test_ogg_with_a_lost_or_damaged_page_is_refused(load, name):
    pages = [page.write() for page in pages_of(converted(name, "-page_duration", 100000, samples=LONG))]
    for middle in b"", flipped(pages[9], 80), flipped(pages[9], 0):
        with pytest.raises(AudioError, match="damaged in the middle"):
            load(b"".join([*pages[:9], middle, *pages[10:]]))


@pytest.mark.parametrize("name", ["a.ogg", "a.opus"])
def test_chained_ogg_is_read_to_its_end(load, name):
    samples, audio = load(converted(name, samples=TONE) + converted(name, samples=TONE))
    assert len(samples) / audio.rate == pytest.approx(6, abs=0.1)
    assert audio.warnings == []


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wv", "wavpack"), ("a.m4a", "alac"), ("a.oga", "flac"), ("a.mkv", "pcm_s24le")]
)
def test_av_keeps_the_full_depth(load, name, codec):
    samples, audio = load(converted(name, "-c:a", codec, samples=DEEP, subtype="PCM_24"))
    assert np.array_equal(samples, DEEP)
    # ffmpeg widens 24 bits to 32 when it writes WavPack.
    assert (audio.sample_format, audio.warnings) == ("PCM_32" if codec == "wavpack" else "PCM_24", [])


LOSSY = {
    "a.m4a": (),
    "a.gsm": (),
    "a.g722": ("-ar", 16000),
    "g726.wav": ("-c:a", "g726"),
    "a.mp4": ("-f", "lavfi", "-i", "color=s=16x16:d=3", "-c:v", "mpeg4"),
    "a.webm": (),
}


@pytest.mark.parametrize("name", LOSSY)
def test_av_reads_what_libsndfile_cannot_and_is_named_if_it_is_missing(here, monkeypatch, name):
    converted(name, *LOSSY[name], samples=TONE)
    samples, audio = load_audio(name)
    assert len(samples) / audio.rate == pytest.approx(3, abs=0.1)
    assert samples.std() == pytest.approx(TONE.std() / 32768, rel=0.1)
    assert audio.warnings == []
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(AudioError, match=r"rnnadpcm\[av\]"):
        load_audio(name)


def test_two_sound_tracks_are_refused(load):
    with pytest.raises(AudioError, match="2 sound tracks"):
        load(converted("a.mkv", "-map", 0, "-map", 0))


def test_a_playlist_is_not_followed(load):
    soundfile.write("private.wav", SAMPLES, 8000)
    with pytest.raises(AudioError, match="no audio header"):
        load(b"ffconcat version 1.0\nfile private.wav\n#\xff\x01\x02\n")


def shorten(samples):
    """Version 2, with no prediction: every number is a Rice code."""

    def rice(value, low_bits):
        return "0" * (value >> low_bits) + "1" + (f"{value % (1 << low_bits):0{low_bits}b}" if low_bits else "")

    def long(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    little_endian_16, channels, block_frames, plain_block, quit_ = 5, 1, 250, 0, 4
    bits = "".join(map(long, (little_endian_16, channels, block_frames, 0, 0, 0)))
    for block in samples.reshape(-1, block_frames).tolist():
        bits += rice(plain_block, 2) + rice(12, 3) + "".join(rice(2 * x if x >= 0 else ~(2 * x), 13) for x in block)
    bits += rice(quit_, 2)
    bits += "0" * (-len(bits) % 32)
    return b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8)


def test_shorten_sphere_is_read_with_its_fields(load):
    fields = "sample_count -i 1000", "sample_byte_format -s2 01", "speaker_id -s3 4k0"
    data = sphere(*fields, "sample_coding -s26 pcm,embedded-shorten-v2.00", data=shorten(SAMPLES[:1000]))
    samples, audio = load(data)
    assert np.array_equal(samples[:, 0] * 32768, SAMPLES[:1000])
    assert (audio.tags, audio.warnings) == ({"speaker_id": "4k0"}, [])


@needs("flac")
@pytest.mark.parametrize("bits", [12, 20, 32])
def test_flac_of_an_unusual_depth(load, bits):
    width = -(-bits // 8)
    values = np.random.default_rng(6).integers(-(2 ** min(bits - 2, 22)), 2 ** min(bits - 2, 22), 3000)
    wav = bytearray(written((values << 32 - bits).astype(np.int32), "WAVEX", f"PCM_{8 * width}"))
    wav[38] = bits
    Path("a.wav").write_bytes(wav)
    subprocess.run(["flac", "-s", "-f", "--lax", "a.wav"], check=True, capture_output=True)
    samples, audio = load(Path("a.flac").read_bytes())
    assert np.array_equal(samples[:, 0] * 2.0 ** (bits - 1), values)
    assert audio.warnings == []


@pytest.mark.parametrize(("name", "options"), [("a.wv", ()), ("a.m4a", ("-movflags", "faststart")), ("a.oga", ())])
@pytest.mark.parametrize("share", [0.5, 0.77])
def test_av_warns_of_a_cut_or_refuses_it(here, name, options, share):
    data = converted(name, *options, samples=np.tile(LONG, 4))
    Path(name).write_bytes(data[: int(share * len(data))])
    try:
        assert "cut short" in load_audio(name)[1].warnings[0]
    except AudioError as error:
        assert "damaged" in str(error)


@pytest.mark.parametrize("name", ["a.wv", "a.oga"])
def test_av_refuses_damage_in_the_middle(load, name):
    data = converted(name, samples=np.tile(LONG, 4))
    with pytest.raises(AudioError, match="damaged"):
        load(flipped(data, len(data) // 3))


@pytest.mark.parametrize(
    ("first", "second"),
    [("flac", "wav"), ("flac", "mp3"), ("flac", "ogg"), ("ogg", "wav"), ("opus", "flac"), ("ogg", "mp3")],
)
def test_another_format_joined_on_is_refused(load, first, second):
    with pytest.raises(AudioError, match="joined"):
        load(converted(f"a.{first}") + converted(f"b.{second}"))


def test_joined_m4a_files_are_refused(load):
    with pytest.raises(AudioError, match="joined"):
        load(converted("a.m4a") * 2)


def test_mp3_that_starts_inside_a_frame_is_read(here):
    Path("rip.mp3").write_bytes(converted("a.mp3", samples=TONE)[700:])
    assert len(load_audio("rip.mp3")[0]) > 0.7 * len(TONE)


def test_an_mp3_of_three_frames_is_read(here):
    converted("a.mp3", "-write_xing", 0, samples=TONE[:500])
    assert len(load_audio("a.mp3")[0]) >= 500


@pytest.mark.parametrize("counted", [0, 1])
def test_damage_inside_an_mp3_gets_a_warning(load, counted):
    whole = converted("a.mp3", "-write_xing", counted, samples=TONE)
    assert load(whole * 2)[1].warnings == []
    samples, audio = load(whole[:1500] + b"\x55" * 200 + whole[1700:])
    assert 0.8 * len(TONE) < len(samples) < len(load(whole)[0])
    assert len(audio.warnings) == 1
    assert "damaged near byte 1," in audio.warnings[0]


@pytest.mark.parametrize("size", [1 << 60, 0x63 << 56])
def test_av_is_not_sent_past_the_end_of_any_file(load, capfd, size):
    pytest.importorskip("av")
    soundfile.write(file := io.BytesIO(), TONE, 8000, "FLOAT", format="W64")
    data, at = bytearray(file.getvalue()), file.getvalue().index(b"data") + 16
    data[at : at + 8], data[78:80] = size.to_bytes(8, "little"), b"\x51\x74"  # And a depth that nothing reads.
    with pytest.raises(AudioError, match=r"cannot be read|no decoder"):
        load(bytes(data))
    assert not capfd.readouterr().err


def test_a_false_seek_among_the_packets_is_blamed_on_the_file(load):
    """`fuzz-wav` made this file."""
    pytest.importorskip("av")
    with pytest.raises(AudioError):
        load(Path(__file__).with_name("false-sizes.w64").read_bytes())


@pytest.mark.parametrize("counted", [0, 1])
@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
def test_audio_after_a_long_hole_in_an_mp3_is_read_or_refused(load, counted, filler):
    whole = converted("a.mp3", "-write_xing", counted, samples=TONE)
    try:
        assert len(load(whole + filler * 1_200_000 + whole)[0]) >= 2 * len(TONE)
    except AudioError as error:
        assert "more audio follows" in str(error)


def test_what_follows_the_last_mp3_frame_is_named(load):
    whole = converted("a.mp3", samples=TONE)
    assert f"near byte {len(whole):,}" in load(whole + b"\x55" * 200)[1].warnings[0]
    with pytest.raises(AudioError, match="joined"):
        load(whole + written(TONE, "WAV"))


def test_64_bit_integers_are_refused(load):
    pytest.importorskip("av")
    fields = struct.pack("<4sIHHIIHH4sI", b"fmt ", 16, 1, 1, 8000, 64000, 8, 64, b"data", 800)
    with pytest.raises(AudioError, match="64-bit integer"):
        load(b"RIFF" + struct.pack("<I", 836) + b"WAVE" + fields + bytes(800))
