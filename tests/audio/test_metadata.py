"""Metadata goes from the source through a stream into the decoded file, or is named in a warning."""

import io
import json
import struct
import subprocess
from pathlib import Path

import mutagen.apev2
import mutagen.flac
import mutagen.id3
import mutagen.wave
import numpy as np
import pytest
import soundfile
from audio_files import DATA, SAMPLES, chunk, converted, riff, written
from conftest import needs, read16, run

import rnnadpcm
from rnnadpcm.audio.containers.chunks import LITTLE_ENDIAN
from rnnadpcm.audio.metadata import model
from rnnadpcm.decoder import stream_reader
from rnnadpcm.decoder.source_metadata import source_metadata
from rnnadpcm.files.loading import load_audio
from rnnadpcm.system.inputs import Input


def bext(time):
    return b"take one".ljust(338, b"\0") + struct.pack("<Q", time) + bytes(256)


def ixml(time):
    halves = ("HI", time >> 32), ("LO", time % 2**32)
    stamps = "".join("<{0}{1}>{2}</{0}{1}>".format("TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_", *half) for half in halves)
    return f"<BWFXML><SCENE>4</SCENE><SPEED>{stamps}</SPEED></BWFXML>".encode()


def cues(**frames):
    points = (struct.pack("<4sI4s8xI", name.encode(), frame, b"data", frame) for name, frame in frames.items())
    return struct.pack("<I", len(frames)) + b"".join(points)


def labels(*names):
    return b"adtl" + b"".join(chunk(b"labl", name.encode() * 2 + b"\0") for name in names)


def id3(*frames):
    tag, file = mutagen.id3.ID3(), io.BytesIO()
    for frame in frames:
        tag.add(frame)
    tag.save(file)
    return file.getvalue()


class Unseekable(io.BytesIO):
    def seekable(self):
        return False


def chunks_of(data):
    return dict(LITTLE_ENDIAN.split(data[12:]))


TIME = 2**32 - 100
COVER = mutagen.id3.APIC(mime="image/png", data=b"\x89PNG")
BEFORE = {b"bext": bext(TIME), b"iXML": ixml(TIME), b"own ": b"odd"}
AFTER = {
    b"cue ": cues(door=100, bark=500, bell=900),
    b"LIST": labels("door", "bark", "bell"),
    b"guan": b"GUANO|Version: 1.0\nTimestamp: 2022-05-01T04:00:00Z\n",
    b"id3 ": id3(mutagen.id3.TXXX(desc="room", text="7"), COVER),
}
RECORDING = riff(*(chunk(*each) for each in (BEFORE | {b"data": DATA} | AFTER).items()))


@pytest.fixture
def recording(here):
    Path("in.wav").write_bytes(RECORDING)


@pytest.mark.parametrize("mode", [(), ("--lossless",)])
def test_every_chunk_of_a_wav_survives(cli, recording, mode):
    cli("encode", *mode, "in.wav", "a.rna")
    assert "warning" not in cli("decode", "a.rna", "out.rf64").stderr
    assert all(chunk(*each) in Path("out.rf64").read_bytes() for each in (BEFORE | AFTER).items())
    assert struct.unpack_from("<Q", Path("out.rf64").read_bytes(), 20)[0] == Path("out.rf64").stat().st_size - 8
    assert len(read16("out.rf64")) == len(SAMPLES)


def test_a_lossless_stream_holds_a_chunk_once_and_gives_it_to_a_lossy_one(cli):
    noise = np.random.default_rng(1).bytes(20000)
    Path("in.wav").write_bytes(riff(chunk(b"data", bytes(40000)), chunk(b"own ", noise)))
    cli("encode", "--lossless", "in.wav", "a.rna")
    assert Path("a.rna").stat().st_size < 21000
    cli("encode", "a.rna", "b.rna")
    cli("decode", "b.rna", "out.wav")
    assert chunks_of(Path("out.wav").read_bytes())[b"own "] == noise


def test_chunks_that_follow_long_audio_survive_two_pipes(here):
    source = riff(chunk(b"data", bytes(600_000)), chunk(b"cue ", AFTER[b"cue "]))
    stream = run("encode", "-", "-", input=source).stdout
    assert b"warning" not in run("decode", "-", "out.wav", input=stream).stderr
    assert chunks_of(Path("out.wav").read_bytes()) == chunks_of(source) | {
        b"fmt ": chunks_of(written(SAMPLES, "WAV"))[b"fmt "]
    }
    assert b"stream: cue\n" in run("decode", "-", "-", input=stream).stderr


def test_the_chunks_of_a_piped_lossless_stream_are_named_when_stdout_cannot_have_them(cli, recording, monkeypatch):
    cli("encode", "--lossless", "in.wav", "a.rna")
    stream = Path("a.rna").read_bytes()
    assert b"bext, iXML, own, cue" in run("decode", "-", "-", input=stream).stderr
    monkeypatch.setattr(stream_reader, "_PIPED_RECIPE_BYTES", 10)
    reader = stream_reader.StreamReader(Input(Unseekable(stream), "a pipe"))
    reader.check()
    assert source_metadata(reader).names() == ["any chunks of the source"]


@needs("ffmpeg")
def test_the_cover_and_the_chapters_of_an_m4a_are_kept(cli):
    subprocess.run(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=s=16x16", "-frames:v", "1", "cover.png"], check=True
    )
    Path("chapters").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=100\ntitle=One\n")
    converted("plain.m4a")
    extras = "-i cover.png -i chapters -map 0 -map 1 -map_chapters 2 -c:v copy -disposition:v attached_pic"
    converted("in.m4a", *extras.split())
    samples, audio = load_audio("in.m4a")
    assert np.array_equal(samples, load_audio("plain.m4a")[0])
    assert dict(audio.extras)["ffmpeg/chapters"] == b"0.000000\t0.100000\tOne\n"
    cli("encode", "in.m4a", "a.rna")
    assert "stream: chapters\n" in cli("decode", "a.rna", "out.flac").stderr
    [picture] = mutagen.flac.FLAC("out.flac").pictures
    assert (picture.mime, picture.data) == ("image/png", Path("cover.png").read_bytes())


def test_a_piped_wav_has_no_chunk_of_odd_size(cli, recording):
    cli("encode", "in.wav", "a.rna")
    assert {len(body) % 2 for body in chunks_of(run("decode", "a.rna", "-").stdout).values()} == {0}


@pytest.mark.parametrize("mode", [(), ("--lossless",)])
def test_an_excerpt_moves_positions_and_names_what_it_cannot_move(cli, recording, mode):
    cli("encode", *mode, "in.wav", "a.rna")
    assert "stream: own, guan\n" in cli("decode", "a.rna", "out.wav", "--start", 0.05, "--duration", 0.05).stderr
    found = chunks_of(Path("out.wav").read_bytes())
    assert found.keys() == {b"fmt ", b"data", b"bext", b"iXML", b"cue ", b"LIST", b"id3 "}
    assert (found[b"bext"], found[b"iXML"]) == (bext(TIME + 400), ixml(TIME + 400))
    assert (found[b"cue "], found[b"LIST"]) == (cues(bark=100), labels("bark"))


def test_one_warning_for_a_whole_run(cli):
    Path("in").mkdir()
    for name in "ab":
        Path(f"in/{name}.wav").write_bytes(RECORDING)
    cli("encode", "in", "coded")
    assert "2 skipped" in cli("encode", "in", "coded").stderr
    warnings = [
        line for line in cli("decode", "coded", "out", "--format", "flac").stderr.splitlines() if "warn" in line
    ]
    assert len(warnings) == 1
    assert warnings[0].endswith("bext, iXML, own, cue, LIST, guan, ID3")


@pytest.mark.parametrize("mode", [(), ("--lossless",)])
def test_strip_leaves_all_out(cli, recording, mode):
    Path("plain.wav").write_bytes(riff(chunk(b"data", DATA)))
    cli("encode", *mode, "--strip", "in.wav", "a.rna")
    cli("encode", *mode, "--strip", "plain.wav", "b.rna")
    assert Path("a.rna").read_bytes() == Path("b.rna").read_bytes()
    cli("encode", *mode, "in.wav", "c.rna")
    assert "warning" not in cli("decode", "--strip", "c.rna", "out.wav").stderr
    assert chunks_of(Path("out.wav").read_bytes()).keys() == {b"fmt ", b"data"}


def test_strip_does_not_pass_over_what_holds_metadata(cli, recording):
    cli("encode", "in.wav", "-o", "coded/")
    cli("decode", "coded", "back")
    cli("encode", "coded", "copied")
    cli("encode", "--strip", "in.wav", "-o", "coded/", status=1)
    cli("encode", "--strip", "coded", "copied", status=1)
    cli("encode", "--strip", "coded", "new", status=1)
    cli("decode", "--strip", "coded", "back", status=1)


def test_metadata_past_the_limit_is_refused_unless_stripped_or_lossless(cli, recording, monkeypatch):
    monkeypatch.setattr(model, "MAX_EXTRA_BYTES", 700)
    assert "--strip" in cli("encode", "in.wav", "a.rna", status=1).stderr
    cli("encode", "--strip", "in.wav", "a.rna")
    cli("encode", "--lossless", "in.wav", "b.rna")
    assert "iXML" in cli("decode", "b.rna", "out.rf64").stderr


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "caf", "sph"])
def test_any_tag_repeated_or_not_utf8_comes_back(cli, talk, suffix):
    tags = {"artist": "caller\0agent", "title": "R\udce9union", "SPEAKER_ID": "s12", "TDRC": "last week", "k": "a\0é"}
    rnnadpcm.write("a.rna", talk, 8000, tags=tags)
    assert "warning" not in cli("decode", "a.rna", f"out.{suffix}").stderr
    assert load_audio(f"out.{suffix}")[1].tags == tags
    assert b"R\xe9union" in Path(f"out.{suffix}").read_bytes()
    assert len(read16(f"out.{suffix}")) == len(talk)
    assert "artist=caller\n  tag     artist=agent\n" in cli("info", "a.rna").stdout
    assert json.loads(cli("info", "--json", "a.rna").stdout)["tags"] == tags


def test_our_tag_replaces_the_one_in_id3_and_spares_its_picture(cli, recording):
    cli("encode", "in.wav", "a.rna", "--tag", "room=8", "--tag", "speaker=carlo")
    cli("decode", "a.rna", "out.wav")
    tag = mutagen.wave.WAVE("out.wav").tags
    assert (tag["TXXX:room"], tag["TXXX:speaker"], tag["APIC:"].data) == ("8", "carlo", COVER.data)


@needs("ffmpeg", "flac")
@pytest.mark.parametrize("name", ["in.flac", "in.ogg", "in.opus"])
@pytest.mark.parametrize("mode", [(), ("--lossless",)])
def test_every_vorbis_comment_survives(cli, name, mode):
    converted(name)
    source = mutagen.File(name)
    source["ARTIST"], source["SPEAKER_ID"] = ["caller", "agent"], "s12"
    if name == "in.flac":
        source.add_picture(mutagen.flac.Picture())
    source.save()
    cli("encode", *mode, name, "a.rna")
    assert "warning" not in cli("decode", "a.rna", "out.flac", "--sample-format", "s24").stderr
    result = mutagen.File("out.flac")
    assert (sorted(result.tags), len(result.pictures)) == (sorted(source.tags), name == "in.flac")
    subprocess.run(["flac", "-ts", "out.flac"], check=True)


@needs("ffmpeg")
@pytest.mark.parametrize("name", ["in.mp3", "in.m4a", "in.wv", "in.caf"])
def test_tags_of_other_formats_reach_a_wav(cli, name):
    converted(name, "-metadata", "title=Café", samples=np.tile(SAMPLES, 4) // 2)
    cli("encode", name, "a.rna")
    cli("decode", "a.rna", "out.wav")
    with soundfile.SoundFile("out.wav") as sound:
        assert sound.title == "Café"


def ape(**items):
    tag, file = mutagen.apev2.APEv2(), io.BytesIO()
    tag.update(items)
    tag.save(file)
    return file.getvalue()


@needs("ffmpeg")
@pytest.mark.parametrize("name", ["in.mp3", "in.flac", "in.ogg"])
@pytest.mark.parametrize("with_head", [True, False])
def test_tags_at_the_end_of_a_compressed_file_are_read(load, name, with_head):
    plain = converted(name, *("-write_xing", 0) * (name == "in.mp3"), samples=np.tile(SAMPLES, 4) // 2)
    tag, lyrics = ape(Artist="Ada Lovelace"), b"LYRICSBEGINLYR00002la000021LYRICS200"
    tag = tag if with_head else tag[32:-9] + bytes(9)
    old_tag = b"TAG" + b"Notes".ljust(30, b"\0") + b"Ada".ljust(94, b"\0") + b"\xff"
    samples, audio = load(plain + tag + lyrics + old_tag)
    assert (audio.tags["title"], audio.tags["artist"]) == ("Notes", "Ada Lovelace")
    assert (audio.extras, audio.warnings) == ([("other/Lyrics3", lyrics)], [])
    assert np.array_equal(samples, load(plain)[0])


def test_an_ape_tag_with_a_false_size_is_kept_as_bytes(load):
    tag = bytearray(ape(Artist="Ada"))
    tag[-20] = 250
    assert load(riff(chunk(b"data", DATA)) + tag)[1].extras == [("ape/APE", tag)]


def test_the_channel_mask_survives_unless_one_channel_is_taken(cli):
    source = bytearray(written(np.tile(SAMPLES[:, None], 4), "WAVEX"))
    struct.pack_into("<I", source, 40, 0x107)
    Path("in.wav").write_bytes(source)
    cli("encode", "in.wav", "a.rna")
    cli("decode", "a.rna", "all.wav")
    cli("decode", "a.rna", "one.wav", "--channel", 2)
    assert chunks_of(Path("all.wav").read_bytes())[b"fmt "] == chunks_of(bytes(source))[b"fmt "]
    assert Path("one.wav").stat().st_size == 44 + len(DATA)


@needs("ffmpeg")
def test_no_tag_becomes_the_structure_of_a_sphere_header(cli, talk):
    hostile = {"note": "a\rsample_rate -i 44100", "sample_rate_2": "44100", "end_header": "1", "sample_sig_bits": "8"}
    rnnadpcm.write("a.rna", talk, 8000, tags=hostile | {"channels_interleaved": "FALSE", "room": "7"}, lossless=True)
    assert f"{', '.join(hostile)}, channels_interleaved\n" in cli("decode", "a.rna", "a.sph").stderr
    assert load_audio("a.sph")[1].tags == {"room": "7"}
    subprocess.run(["ffmpeg", "-v", "error", "-i", "a.sph", "back.wav"], check=True)
    assert soundfile.info("back.wav").samplerate == 8000
    assert np.array_equal(read16("back.wav"), talk)


@pytest.mark.parametrize(
    "packed", [b"\xff", b"\x63\x60", model.Metadata(extras=[model.Extra("wav/a", b"b")]).packed_extras()[:-2]]
)
def test_malformed_extras_are_damage(packed):
    with pytest.raises(rnnadpcm.DamagedError):
        model.parse_extras(packed)


def test_an_unknown_frame_of_id3_version_3_outlasts_a_new_tag(here):
    unknown = b"XSOP" + struct.pack(">IH", 6, 0) + b"\0Smith"
    tag = b"ID3\x03\0\0" + len(unknown).to_bytes(4) + unknown
    Path("a.wav").write_bytes(riff(chunk(b"data", DATA), chunk(b"id3 ", tag)))
    assert run("encode", "--tag", "room=7", "a.wav", "a.rna").returncode == 0
    assert run("decode", "a.rna", "b.wav").returncode == 0
    assert unknown in Path("b.wav").read_bytes()
    assert mutagen.wave.WAVE("b.wav")["TXXX:room"].text == ["7"]
