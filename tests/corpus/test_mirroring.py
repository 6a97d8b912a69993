"""A tree comes back whole, and its copy shows no more than it does."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import ROOT, contents

import rnnadpcm
from rnnadpcm.system import access

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


@pytest.fixture
def put(talk, monkeypatch):
    """Make a file, which is a WAV unless its bytes are given. The umask is 022."""
    monkeypatch.setattr(access, "_UMASK", 0o022)

    def make(name, data=None, mode=0o644):
        Path(name).parent.mkdir(0o755, parents=True, exist_ok=True)
        Path(name).write_bytes(Path("talk.wav").read_bytes() if data is None else data)
        Path(name).chmod(mode)

    return make


def modes(*names):
    return [stat.S_IMODE(Path(name).stat().st_mode) for name in names]


def assert_same(one, other):
    assert subprocess.run(["diff", "-r", one, other], capture_output=True).stdout == b""
    assert Path(other).is_dir()


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_any_tree_comes_back_byte_for_byte(cli, put, talk, jobs):
    lossy, wav = rnnadpcm.encode(talk, 8000), Path("talk.wav").read_bytes()
    files = {
        **dict.fromkeys(["talk.wav", "bare", "TIMIT.WAV", "wrong.flac", "._talk.wav", "x" * 251 + ".wav", "d.wav"]),
        **dict.fromkeys(["d.wav.rna/in.wav", "caf\udce9 \n.wav", "a.b-very-long-extension-indeed", "dot.", ".wav"]),
        **dict.fromkeys(["talk.rna", "talk.wav.rna", "stream", "stream.wav", ".rna", "..rna", "LOUD.RNA"], lossy),
        **dict.fromkeys(["empty", "empty.wav", "empty.rna", "a.tar", ".01234567-0123456789ab.rnapart"], b""),
        **dict.fromkeys(["text.wav", "genes.rna", "notes.rnapart", "sub/deep/notes.txt", "fake.mp3"], b"ACGU\n"),
        **{"cut.wav": wav[:999], "header.wav": wav[:30], "twice.wav": wav * 2},
    }
    for name, data in files.items():
        put(f"A/{name}", data)
    put("elsewhere/far.wav")
    soundfile.write("A/a.mp3", talk, 8000)
    soundfile.write("A/gsm.wav", talk, 8000, "GSM610")
    soundfile.write("A/a.flac", talk, 8000)
    Path("A/void/void").mkdir(parents=True)
    for link, way in {"near.wav": "talk.wav", "again": "sub", "out": "../elsewhere", "out2": "../elsewhere"}.items():
        Path("A", link).symlink_to(way)
    summary = cli("encode", jobs, "--lossless", "--verify", "A", "B").stderr.splitlines()[-1]
    assert "stored uncoded" in summary
    assert "1 link followed out of the tree" in summary
    cli("test", jobs, "B")
    cli("decode", jobs, "B", "C")
    assert_same("A", "C")
    for command in ("encode", "--lossless", "A", "B"), ("decode", "B", "C"):
        assert cli(*command, jobs).stderr.splitlines()[-1].split(";")[0].split(" ", 1)[1] == "skipped as done"


def test_links_to_nothing_come_back_as_links(cli, put):
    put("A/a.wav")
    ways = {"gone.wav": "../raw/gone.wav", "notes": "./a.wav/x", "loop": "loop"}
    for link, way in ways.items():
        Path("A", link).symlink_to(way)
    for _ in range(2):
        assert cli("encode", "--lossless", "A", "B").stderr.count("leads to nothing, and is kept as a link") == 3
    assert cli("test", "B").stderr.startswith("1 ok;")
    cli("decode", "B", "C")
    assert {link: os.readlink(f"C/{link}") for link in ways} == ways  # noqa: PTH115


def test_a_link_to_missing_audio_or_a_missing_stream_is_an_error(cli, put):
    put("A/a.wav")
    Path("A/gone.wav").symlink_to("nowhere")
    assert "A/gone.wav: No such file" in cli("encode", "A", "B", status=1).stderr
    Path("B/gone.wav.rna").symlink_to("nowhere")
    for command in ("test", "B"), ("decode", "B", "C"), ("encode", "--lossless", "B", "D"):
        assert "B/gone.wav.rna: No such file" in cli(*command, status=1).stderr


@pytest.mark.parametrize("way", ["../drive", "../drive/b.wav", "../drive/notes.txt"])
def test_a_kept_link_that_comes_alive_is_not_written_through(cli, put, way):
    put("A/a.wav")
    Path("A/far").symlink_to(way)
    cli("encode", "--lossless", "A", "B")
    put("drive/b.wav")
    put("drive/notes.txt", b"words")
    assert "delete that link" in cli("encode", "--lossless", "A", "B", status=1).stderr
    assert set(contents("drive")) == {"b.wav", "notes.txt"}
    Path("B/far").unlink()
    cli("encode", "--lossless", "A", "B")
    cli("decode", "B", "C")
    assert_same("A", "C")


def test_an_empty_tree_comes_back(cli):
    Path("A").mkdir()
    cli("encode", "--lossless", "A", "B")
    cli("decode", "B", "C")
    assert_same("A", "C")


def test_resuming_notices_a_change_outside_the_samples(cli, put):
    put("A/a.wav")
    cli("encode", "--lossless", "A", "B")
    cli("decode", "B", "C")
    for name in "A/a.wav", "C/a.wav":
        put(name, Path(name).read_bytes() + b"note\0\0\0\0")
    assert "A/a.wav has changed" in cli("encode", "--lossless", "A", "B", status=1).stderr
    assert "its bytes are not those" in cli("decode", "B", "C", status=1).stderr


def test_the_summary_counts_stored_files_and_the_saving(cli, put, talk):
    put("A/a.wav")
    soundfile.write("A/b.mp3", talk, 8000)
    summary = cli("encode", "--lossless", "A", "B").stderr
    before, after = (sum(map(len, contents(folder).values())) for folder in "AB")
    assert summary.startswith("1 encoded, 1 stored uncoded;")
    assert f"{before:,} -> {after:,} bytes ({1 - after / before:.1%} saved)" in summary


def test_a_tree_that_format_1_finished_is_finished(cli):
    streams = [path for path in sorted((ROOT / "tests/golden").rglob("*.rna")) if path.read_bytes()[4] == 1]
    kinds = {path: rnnadpcm.info(path) for path in streams}
    old = next(
        path
        for path, info in kinds.items()
        if (info.mode, info.sample_format, info.model, info.effort) == ("lossless", "PCM_16", "rnn-8k", 3)
    )
    for folder in "A/sub", "B/sub", "B/again":
        Path(folder).mkdir(parents=True)
    Path("A/again").symlink_to("sub")
    soundfile.write("A/sub/a.wav", *rnnadpcm.read(old, dtype="int16"))
    shutil.copy(old, "B/sub/a.wav.rna")
    shutil.copy(old, "B/again/a.wav.rna")
    warning, summary = cli("encode", "--lossless", "A", "B").stderr.splitlines()
    assert "2 finished streams of format 1 cannot give the files back" in warning
    assert summary.startswith("2 skipped as done;")


def test_a_name_goes_to_the_stream_that_was_made_from_it(cli, put, talk):
    put("B/talk.rna", rnnadpcm.encode(talk, 8000))
    put("B/talk.wav.rna", rnnadpcm.encode(talk, 8000, lossless=True))
    assert "B/talk.rna: its output" in cli("decode", "B", "C", status=1).stderr
    assert np.array_equal(soundfile.read("C/talk.wav", dtype="int16")[0], talk)


def test_permissions_are_mirrored(cli, put):
    put("A/private/a.wav")
    put("A/run.sh", b"#!/bin/sh\n", 0o755)
    put("A/b.wav", mode=0o640)
    Path("A/private").chmod(0o700)
    Path("A").chmod(0o750)
    cli("encode", "A", "B")
    cli("decode", "B", "C")
    assert modes("C", "C/private", "C/private/a.wav", "C/run.sh", "C/b.wav") == [0o750, 0o700, 0o644, 0o755, 0o640]


def test_an_output_folder_that_is_more_open_gets_private_files(cli, put):
    put("A/a.wav")
    put("B/other")
    Path("A").chmod(0o700)
    Path("B").chmod(0o755)
    cli("encode", "A", "B")
    assert modes("B", "B/a.wav.rna") == [0o755, 0o600]


@pytest.mark.parametrize("allowed", [True, False])
def test_a_group_is_kept_or_gets_nothing(cli, put, monkeypatch, allowed):
    groups = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    group = min(groups) if groups else pytest.skip("needs a second group")
    put("A/a.wav", mode=0o640)
    os.chown("A/a.wav", -1, group)
    if not allowed:
        monkeypatch.setattr(os, "chown", lambda *_: os.close(-1))
    cli("encode", "A", "B")
    kept = Path("B/a.wav.rna").stat().st_gid == group
    assert (kept, *modes("B/a.wav.rna")) == ((True, 0o640) if allowed else (False, 0o600))


def test_a_link_shows_no_more_than_the_way_to_its_target(cli, put):
    for name in "secret/a.txt", "secret/sub/b.txt", "A/private/c.txt", "A/open/d.txt":
        put(name, b"words")
    for link, way in {"a": "../secret/a.txt", "b": "../secret/sub", "c": "private/c.txt", "d": "open/d.txt"}.items():
        Path("A", link).symlink_to(way)
    for folder, mode in (".", 0o755), ("secret", 0o700), ("A/private", 0o700), ("A/open", 0o755):
        Path(folder).chmod(mode)
    assert "2 links followed out of the tree" in cli("encode", "A", "B").stderr
    assert modes("B/a", "B/b", "B/b/b.txt", "B/c", "B/d") == [0o600, 0o700, 0o600, 0o600, 0o644]


@pytest.mark.parametrize("way", ["..", "../.."])
def test_a_link_to_a_folder_above_is_not_followed(cli, put, way):
    put("home/A/a.wav")
    put("home/diary.txt", b"private")
    Path("home/A/up").symlink_to(way)
    assert "warning: home/A/up: left out" in cli("encode", "home/A", "B").stderr
    assert [path.name for path in Path("B").iterdir()] == ["a.wav.rna"]


def test_links_do_not_multiply_the_work(cli, put):
    put("far/14/a.wav")
    for level in range(14):
        Path(f"far/{level}").mkdir()
        for name in "ab":
            Path(f"far/{level}/{name}").symlink_to(f"../{level + 1}")
    assert cli("encode", "far/0", "B").stderr.startswith("1 encoded, 14 copied;")
    assert Path("B", *"ab" * 7, "a.wav.rna").is_file()


def test_audio_in_the_output_folder_is_named(cli, put):
    put("c/a.wav")
    put("c/archive/old.wav")
    for _ in range(2):
        warning, _ = cli("encode", "c", "c/archive").stderr.splitlines()
        assert warning == "warning: c/archive/old.wav: left out, since it lies in the output folder"


def test_only_our_own_unfinished_outputs_are_left_out(cli, put):
    for name in "a.wav", "notes.rnapart", ".01234567-0123456789ab.rnapart":
        put(f"A/{name}")
    assert "never finished" in cli("encode", "A", "B").stderr
    assert set(contents("B")) == {"a.wav.rna", "notes.rnapart.rna"}


def test_a_drive_that_numbers_every_file_0(cli, put, monkeypatch):
    def unnumbered(real):
        def call(*arguments, **options):
            status = real(*arguments, **options)
            times = {name: getattr(status, name) for name in ("st_atime_ns", "st_mtime_ns")}
            return os.stat_result((status[0], 0, *status[2:]), times)

        return call

    put("A/x/y/a.wav")
    put("B/x/y/a.wav.rna", b"old")
    with monkeypatch.context() as patch:
        for name in "stat", "lstat", "fstat":
            patch.setattr(os, name, unnumbered(getattr(os, name)))
        cli("encode", "-f", "A", "B")
    assert rnnadpcm.info("B/x/y/a.wav.rna").frames


def test_a_very_deep_tree(cli, put):
    deep = Path("A")
    try:
        for _ in range(1100):
            deep.mkdir()
            deep /= "d"
        put(deep.with_name("a.wav"))
        cli("encode", "--lossless", "A", "B")
        cli("decode", "B", "C")
        assert Path("C", *deep.parts[1:-1], "a.wav").read_bytes() == Path("talk.wav").read_bytes()
    finally:
        subprocess.run(["rm", "-rf", "A", "B", "C"], check=True)  # Too deep for pytest to clear away.


def test_a_fifo_at_an_outputs_name_is_not_written_to(cli, put):
    put("A/a.wav")
    Path("B").mkdir()
    for name in "B/a.wav.rna", "talk.wav.rna":
        os.mkfifo(name)
    assert "not a regular file" in cli("encode", "A", "B", status=1).stderr
    assert "already exists" in cli("encode", "talk.wav", status=1).stderr
    cli("encode", "-f", "A", "B")
    assert Path("B/a.wav.rna").is_file()
