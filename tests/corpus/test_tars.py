"""A tar as a tree."""

import gzip
import io
import json
import subprocess
import tarfile
import tempfile
import tracemalloc
from pathlib import Path

import pytest
import soundfile
from conftest import contents, needs, run

import rnnadpcm


def pack(members):
    """Bytes are a file's content. A pair is a member's type and where it leads."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.mode, info.mtime, info.uname, info.pax_headers = 0o640, 12345.5, "owner", {"comment": "kept"}
            if isinstance(content, bytes):
                info.size = len(content)
            else:
                (info.type, info.linkname), content = content, b""
            tar.addfile(info, io.BytesIO(content))
    return data.getvalue()


def unpack(name):
    with tarfile.open(name) as tar:
        assert all((each.mode, each.mtime, each.pax_headers["comment"]) == (0o640, 12345.5, "kept") for each in tar)
        return [
            (each.name, tar.extractfile(each).read() if each.isreg() else (each.type, each.linkname)) for each in tar
        ]


@pytest.fixture
def wav(talk):
    return Path("talk.wav").read_bytes()


@pytest.fixture
def members(talk, wav):
    soundfile.write("a.mp3", talk, 8000)
    return [
        ("s", (tarfile.DIRTYPE, "")),
        ("s/early", (tarfile.SYMTYPE, "9.wav")),
        *(pair for n in range(9, 0, -1) for pair in [(f"s/{n}.wav", wav[: -200 * n]), (f"s/{n}.json", b"{}")]),
        ("s/hard.wav", (tarfile.LNKTYPE, "s/3.wav")),
        ("s/soft", (tarfile.SYMTYPE, "./4.wav")),
        ("s/3.wav", wav),
        ("a.mp3", Path("a.mp3").read_bytes()),
        ("bare", wav),
        ("../caf\udce9" + "x" * 200 + ".wav", wav),
        ("big.txt", bytes(100_000)),
        ("empty", b""),
    ]


@pytest.mark.parametrize(("suffix", "jobs"), [(".tar", "-j1"), (".tar.gz", "-j2"), (".tar.xz", "-j2")])
def test_a_tar_comes_back_member_for_member(cli, here, members, talk, suffix, jobs, monkeypatch):
    members.append(("old.rna", rnnadpcm.encode(talk, 8000)))
    Path("in.tar").write_bytes(pack(members))
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(here / "scratch"))
    cli("encode", jobs, "--lossless", "in.tar", f"out{suffix}")
    coded = unpack(f"out{suffix}")
    assert [name for name, _ in coded[:4]] == ["s", "s/early", "s/9.wav.rna", "s/9.json"]
    assert dict(coded)["s/hard.wav.rna"] == (tarfile.LNKTYPE, "s/3.wav.rna")
    assert dict(coded)["s/soft.rna"] == (tarfile.SYMTYPE, "./4.wav.rna")
    assert cli("test", jobs, f"out{suffix}").stderr.splitlines()[-1].startswith("14 ok;")
    rows = [json.loads(line) for line in cli("info", "--json", f"out{suffix}").stdout.splitlines()]
    assert (len(rows), rows[0]["file"]) == (14, f"out{suffix}/s/9.wav.rna")
    cli("decode", jobs, f"out{suffix}", "back.tar")
    assert unpack("back.tar") == members
    assert not list(Path("scratch").iterdir())


def test_pipes_give_the_bytes_of_files(cli, members):
    Path("in.tar").write_bytes(pack(members))
    cli("encode", "-j1", "in.tar", "out.tar")
    coded = run("encode", "-j2", "-", "-", input=gzip.compress(pack(members))).stdout
    assert coded == Path("out.tar").read_bytes()
    assert run("test", "-", input=coded).stderr.startswith(b"13 ok;")
    assert len(run("info", "--json", "-", input=coded).stdout.splitlines()) == 13
    Path("back.tar").write_bytes(run("decode", "-", input=coded).stdout)
    assert [name for name, _ in unpack("back.tar")][-5:-3] == ["a.mp3.wav", "bare.wav"]


def test_members_are_the_streams_of_a_folder(cli, wav):
    for name in "1.tar", "2.tar":
        Path(name).write_bytes(pack([("a.wav", wav), ("a.txt", b"words")]))
    cli("encode", "talk.wav")
    cli("encode", "--audio-only", "1.tar", "2.tar", "-o", "shards")
    assert unpack("shards/1.tar") == unpack("shards/2.tar") == [("a.wav.rna", Path("talk.wav.rna").read_bytes())]


def test_a_bad_member_is_reported_and_the_rest_go_on(cli, wav, talk):
    link, stream = (tarfile.LNKTYPE, "bad.wav"), rnnadpcm.encode(talk, 8000)
    Path("in.tar").write_bytes(pack([("bad.wav", b"text"), ("link.wav", link), ("a.wav", wav), ("a.wav.rna", stream)]))
    lines = cli("encode", "in.tar", "out.tar", status=1).stderr.splitlines()
    assert [line.split(": ")[1] for line in lines[:3]] == ["in.tar/bad.wav", "in.tar/link.wav", "in.tar/a.wav.rna"]
    assert [name for name, _ in unpack("out.tar")] == ["a.wav.rna"]


def test_a_lossless_tar_keeps_members_whose_names_clash(cli, wav):
    members = [("d.wav", wav), ("d.wav.rna", (tarfile.DIRTYPE, "")), ("gone", (tarfile.SYMTYPE, "nowhere"))]
    members += [("e.wav.rna", (tarfile.SYMTYPE, "nowhere")), ("e.wav", wav), ("twice", b"words"), ("twice", wav)]
    Path("in.tar").write_bytes(pack(members))
    assert cli("encode", "--lossless", "in.tar", "out.tar").stderr.count("the tar holds both") == 2
    cli("decode", "out.tar", "back.tar")
    assert unpack("back.tar") == members


DAMAGE = {
    "cut in a member": lambda data, second: data[: second + 2000],
    "cut between members": lambda data, second: data[:second],
    "cut in a header": lambda data, second: data[: second + 100],
    "a bad header": lambda data, second: data[:second] + b"?" + data[second + 1 :],
    "a bad gzip checksum": lambda data, second: gzip.compress(data)[:-8] + bytes(8),
    "cut gzip": lambda data, second: gzip.compress(data)[:-20],
    "no tar": lambda data, second: b"text",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_tar_is_one_line_and_no_output(cli, here, wav, damage):
    data = pack([("a.wav", wav), ("b.wav", wav)])
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        Path("in.tar").write_bytes(DAMAGE[damage](data, tar.getmember("b.wav").offset))
    (line,) = cli("encode", "in.tar", "out.tar", status=1).stderr.splitlines()
    assert line.startswith("error: in.tar: the tar is cut short")
    assert set(contents(here)) == {"in.tar", "talk.wav"}


def test_tars_joined_by_cat_are_read_whole(cli, wav):
    Path("in.tgz").write_bytes(gzip.compress(pack([("a.wav", wav)])) + gzip.compress(pack([("b.wav", wav)])))
    assert cli("encode", "in.tgz", "out.tar").stderr.startswith("2 encoded")


@needs("tar")
def test_the_tar_program_at_both_ends(cli, wav):
    Path("A").mkdir()
    Path("C").mkdir()
    Path("A/a.wav").write_bytes(wav)
    Path("A/b.wav").hardlink_to("A/a.wav")
    with Path("A/holes").open("wb") as file:
        file.truncate(300_000)
    subprocess.run(["tar", "-cSf", "in.tar", "-C", "A", "."], check=True)
    cli("encode", "--lossless", "in.tar", "out.tar")
    cli("decode", "out.tar", "back.tar")
    subprocess.run(["tar", "-xf", "back.tar", "-C", "C"], check=True)
    assert contents("C") == contents("A")


def test_memory_does_not_grow_with_the_members(cli):
    peaks = []
    for count in 10, 300, 1000:
        Path("in.tar").write_bytes(pack((f"{number}.txt", b"words") for number in range(count)))
        tracemalloc.start()
        cli("encode", "-f", "-j1", "in.tar", "out.tar")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 150_000


@pytest.mark.parametrize("command", ["encode in.tar", "encode . out.tar"])
def test_a_tar_comes_from_a_tar_and_goes_to_one(cli, wav, command):
    Path("in.tar").write_bytes(pack([("a.wav", wav)]))
    assert "a tar" in cli(*command.split(), status=2).stderr


@pytest.mark.parametrize("damage", ["cut in a member", "cut between members", "cut in a header"])
def test_salvage_keeps_the_members_before_a_cut(cli, here, talk, damage):
    stream = rnnadpcm.encode(talk, 8000, lossless=True)
    data = pack([("a.wav.rna", stream), ("b.wav.rna", stream)])
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        Path("in.tar").write_bytes(DAMAGE[damage](data, tar.getmember("b.wav.rna").offset))
    done = run("decode", "-j1", "--salvage", "in.tar", "out.tar")
    assert done.returncode == 1
    assert b"the members before that were kept" in done.stderr
    [(name, content)] = unpack("out.tar")
    assert (name, soundfile.read(io.BytesIO(content), dtype="int16")[0].tolist()) == ("a.wav", talk.tolist())
