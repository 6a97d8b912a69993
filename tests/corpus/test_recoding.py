"""Streams as the inputs of encode."""

from pathlib import Path

import pytest
import soundfile
from conftest import contents, run

import rnnadpcm


def test_a_lossless_archive_becomes_the_lossy_one_of_its_corpus(cli, talk):
    Path("corpus").mkdir()
    for name, sample_format in ("a.wav", "PCM_16"), ("b.flac", "PCM_24"), ("c.wav", "ULAW"), ("d.wav", "FLOAT"):
        with soundfile.SoundFile(f"corpus/{name}", "w", 8000, 1, sample_format) as file:
            file.title = "A title"
            file.write(talk / 32768)
    Path("corpus/a.txt").write_text("words")
    cli("encode", "-j1", "--lossless", "corpus", "archive")
    cli("encode", "-j1", "corpus", "direct")
    assert cli("encode", "-j1", "archive", "small").stderr.startswith("4 encoded, 1 copied;")
    assert contents("small") == contents("direct")
    assert rnnadpcm.info("small/b.flac.rna").tags["title"] == "A title"
    assert cli("encode", "-j1", "archive", "small").stderr.startswith("5 skipped")


@pytest.mark.parametrize(
    ("made_with", "asked", "coded_again"),
    [
        ("--quality 5", "", False),
        ("--quality 5", "--quality 8", False),
        ("--quality 5", "--quality 2", True),
        ("--quality 5", "--snr 10", False),
        ("--quality 5", "--bitrate 200", False),
        ("--quality 8", "--bitrate 8", True),
        ("--bitrate 20", "--bitrate 20", False),
        ("--max-error 8", "--max-error 4", False),
        ("--max-error 8", "--max-error 64", True),
    ],
)
def test_lossy_audio_is_coded_again_only_for_a_lower_rate(cli, talk, made_with, asked, coded_again):
    cli("encode", *made_with.split(), "talk.wav", "-o", "old")
    summary = cli("encode", *asked.split(), "old", "new").stderr
    old, new = (Path(folder, "talk.wav.rna").read_bytes() for folder in ("old", "new"))
    assert summary.startswith("1 encoded" if coded_again else "1 copied as lossy already")
    assert len(new) < len(old) if coded_again else new == old
    assert cli("encode", *asked.split(), "old", "new").stderr.startswith("1 skipped")


def test_stored_files_are_copied_unless_their_audio_is_asked_for_at_a_lower_rate(cli, talk):
    Path("corpus").mkdir()
    soundfile.write("corpus/a.mp3", talk, 8000)
    Path("corpus/text.wav").write_text("no audio")
    cli("encode", "--lossless", "corpus", "archive")
    cli("encode", "archive", "same")
    assert contents("same") == contents("archive")
    warning, summary = cli("encode", "--bitrate", 8, "archive", "small").stderr.splitlines()
    assert warning == "warning: archive/text.wav.rna: it holds nothing that can be read as audio"
    assert summary.startswith("1 encoded, 1 copied;")


def test_a_stream_through_a_pipe(talk):
    piped = run("encode", "-", "-", input=rnnadpcm.encode(talk, 8000, lossless=True, tags={"a": "b"}))
    assert piped.stdout == rnnadpcm.encode(talk, 8000, tags={"a": "b"})


def test_a_damaged_stream_is_neither_coded_nor_copied(cli, talk):
    for lossless in True, False:
        stream = rnnadpcm.encode(talk, 8000, lossless=lossless)
        Path("a.rna").write_bytes(stream[:100] + bytes(9) + stream[109:])
        assert "damaged" in cli("encode", "a.rna", "b.rna", status=1).stderr
        assert not Path("b.rna").exists()
